/* A span's digest is the sum of one term for each aligned 8-byte word that it touches, so any
 * number of threads can work on it in any order. For a given position, distinct words have
 * distinct terms. */
#ifndef DEVICE_DIGEST_H
#define DEVICE_DIGEST_H

#include "device/device.h"

#include <string.h>

#ifdef __CUDACC__
#define DIGEST_FUNCTION static inline __host__ __device__
#else
#define DIGEST_FUNCTION static inline
#endif

DIGEST_FUNCTION size_t digest_words(struct device_span span) {
    return span.bytes ? ((uintptr_t)span.data % 8 + span.bytes + 7) / 8 : 0;
}

DIGEST_FUNCTION uint64_t digest_mix(uint64_t word, size_t index) {
    word += (index + 1) * 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93U;
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93U;
    return word ^ word >> 32;
}

DIGEST_FUNCTION uint64_t digest_term(struct device_span span, size_t index) {
    size_t lead = (uintptr_t)span.data % 8;
    size_t first = index * 8;
    const unsigned char *bytes = (const unsigned char *)span.data - lead + first;
    uint64_t word = 0;
    if (first >= lead && first + 8 <= lead + span.bytes) {
        memcpy(&word, __builtin_assume_aligned(bytes, 8), 8);
    } else {
        for (size_t i = 0; i < 8; i++)
            if (first + i >= lead && first + i < lead + span.bytes)
                word |= (uint64_t)bytes[i] << 8 * i;
    }
    return digest_mix(word, index);
}

#endif
