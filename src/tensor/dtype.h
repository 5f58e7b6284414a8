/* The names of dtypes, formats and activations, and conversions between doubles and stored values.
 * 8-bit values are the integers q here: their scale is the caller's business. */
#ifndef TENSOR_DTYPE_H
#define TENSOR_DTYPE_H

#include "innorm.h"

#include <math.h>
#include <string.h>

/* A row of a vocabulary, whose index is the enum's value. A NULL name ends the vocabulary. */
struct word {
    const char *name;
    const char *aliases[8]; /* ends with NULL */
};

extern const struct word dtype_words[], format_words[], activation_words[];

static inline const char *dtype_name(innorm_dtype dtype) {
    return dtype_words[dtype].name;
}

static inline const char *format_name(innorm_format format) {
    return format_words[format].name;
}

static inline const char *activation_name(innorm_activation activation) {
    return activation_words[activation].name;
}

/* The value of a 16-bit float with `fraction` bits after the point: 10 for fp16, 7 for bf16. */
static inline double float16_decode(uint16_t stored, int fraction) {
    int bias = (1 << (14 - fraction)) - 1;
    int exponent = (stored & 0x7fff) >> fraction;
    int digits = stored & ((1 << fraction) - 1);
    if (exponent == 2 * bias + 1)
        return digits ? NAN : stored >> 15 ? -INFINITY : INFINITY;
    uint64_t bits = (uint64_t)(stored >> 15) << 63 |
                    (uint64_t)((exponent ? exponent : 1) - bias - fraction + 1023) << 52;
    double signed_step;
    memcpy(&signed_step, &bits, sizeof bits);
    return signed_step * (exponent ? digits | 1 << fraction : digits);
}

/* Rounds once, to nearest even; going through float would round twice. */
static inline uint16_t float16_encode(double value, int fraction) {
    int bias = (1 << (14 - fraction)) - 1;
    uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t sign = bits >> 63 << 15;
    if (isnan(value))
        return (uint16_t)(infinity | 1U << (fraction - 1));
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + bias;
    int dropped = 52 - fraction + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return (uint16_t)sign;
    uint64_t digits = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    digits = (digits + (1ULL << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    /* The leading digit, and any carry out of the rounding, add into the exponent. */
    uint64_t magnitude = ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction) + digits;
    return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

/* Rounds to nearest even within low...high; NaN becomes 0. */
static inline int integer_encode(double value, double low, double high) {
    if (isnan(value))
        return 0;
    double held = value < low ? low : value > high ? high : value;
    return (int)((held + 0x1.8p52) - 0x1.8p52); /* the sum has no bits left for a fraction */
}

/* Element `index` of the array at `base`, exactly. */
static inline double dtype_load(innorm_dtype dtype, const void *base, int64_t index) {
    switch (dtype) {
    case INNORM_FP32:
        return ((const float *)base)[index];
    case INNORM_FP16:
        return float16_decode(((const uint16_t *)base)[index], 10);
    case INNORM_BF16:
        return float16_decode(((const uint16_t *)base)[index], 7);
    case INNORM_INT8:
        return ((const int8_t *)base)[index];
    default:
        return ((const uint8_t *)base)[index];
    }
}

/* Rounds to nearest even. Floats overflow to infinity; int8 is held to +-127, uint8 to 0...255. */
static inline void dtype_store(innorm_dtype dtype, void *base, int64_t index, double value) {
    switch (dtype) {
    case INNORM_FP32:
        ((float *)base)[index] = (float)value;
        break;
    case INNORM_FP16:
        ((uint16_t *)base)[index] = float16_encode(value, 10);
        break;
    case INNORM_BF16:
        ((uint16_t *)base)[index] = float16_encode(value, 7);
        break;
    case INNORM_INT8:
        ((int8_t *)base)[index] = (int8_t)integer_encode(value, -127, 127);
        break;
    default:
        ((uint8_t *)base)[index] = (uint8_t)integer_encode(value, 0, 255);
    }
}

#endif
