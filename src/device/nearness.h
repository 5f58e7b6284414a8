/* Whether two outputs of one dtype are near each other, element by element. */
#ifndef DEVICE_NEARNESS_H
#define DEVICE_NEARNESS_H

#include "device/digest.h"

#include <math.h>

DIGEST_FUNCTION int nearness_bytes(innorm_dtype dtype) {
    return dtype == INNORM_FP32 ? 4 : dtype == INNORM_FP16 || dtype == INNORM_BF16 ? 2 : 1;
}

DIGEST_FUNCTION uint32_t nearness_bits(innorm_dtype dtype, const void *base, size_t index) {
    int bytes = nearness_bytes(dtype);
    return bytes == 4   ? ((const uint32_t *)base)[index]
           : bytes == 2 ? ((const uint16_t *)base)[index]
                        : ((const uint8_t *)base)[index];
}

DIGEST_FUNCTION float nearness_value(innorm_dtype dtype, uint32_t bits) {
    if (nearness_bytes(dtype) == 1)
        return dtype == INNORM_INT8 ? (float)(int8_t)bits : (float)bits;
    float factor = 1;
    if (dtype == INNORM_BF16) {
        bits <<= 16;
    } else if (dtype == INNORM_FP16) {
        uint32_t not_finite = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
        bits = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | not_finite;
        factor = 0x1p112F; /* the difference between the exponents' biases */
    }
    float value;
    memcpy(&value, &bits, sizeof value);
    return value * factor;
}

DIGEST_FUNCTION bool nearness_holds(struct device_nearness rule, const void *y, size_t index) {
    uint32_t got_bits = nearness_bits(rule.dtype, y, index);
    uint32_t known_bits = nearness_bits(rule.dtype, rule.known, index);
    if (got_bits == known_bits)
        return true;
    float got = nearness_value(rule.dtype, got_bits);
    float known = nearness_value(rule.dtype, known_bits);
    if (!(fabsf(got - known) < INFINITY))
        return got != got && known != known;
    if (nearness_bytes(rule.dtype) == 1)
        return fabsf(got - known) <= 1;
    return got_bits + 1 == known_bits || known_bits + 1 == got_bits ||
           fabsf(got - known) <= rule.absolute + rule.relative * fabsf(known);
}

#endif
