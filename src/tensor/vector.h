/* Helpers for element loops that the compiler is to vectorize. */
#ifndef TENSOR_VECTOR_H
#define TENSOR_VECTOR_H

#include <stdint.h>
#include <string.h>

/* Compiles a function once for each instruction set, and picks one when the program loads. The
 * thread sanitizer is not yet running then. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define VECTORIZED
#endif

/* For what a VECTORIZED function calls: a call left in a loop would keep it scalar. */
#define INLINED static inline __attribute__((always_inline))

INLINED int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINED double double_of(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINED uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINED float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* 2^floor(log2 |value|) */
INLINED double power_of_two_in(double value) {
    return double_of(bits_of(value) & 0x7ff0000000000000);
}

/* Unlike fmax() and fmin(), one instruction. A NaN `value` stays NaN. */
INLINED double at_least(double value, double low) {
    return value < low ? low : value;
}

INLINED double at_most(double value, double high) {
    return value > high ? high : value;
}

#endif
