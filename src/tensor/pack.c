#include "tensor/pack.h"

#include "tensor/dtype.h"
#include "tensor/vector.h"

enum { FP16_SIGN = 0x8000, FP16_INFINITY = 0x7c00, FP16_NAN = 0x7e00, FP32_INFINITY = 0x7f800000 };

/* An fp16's bits, moved up 13 places, are a float that is smaller by this much, subnormals too. */
#define FP16_REBIAS 0x1p112F

INLINED float from_fp16(uint32_t stored) {
    uint32_t size = stored & (FP16_SIGN - 1);
    uint32_t bits = float_bits(float_of(size << 13) * FP16_REBIAS);
    return float_of(bits | (size >= FP16_INFINITY ? FP32_INFINITY : 0) | (stored ^ size) << 16);
}

/* Rounds to `fraction` bits after the point, by way of a sum that has no room for more. */
INLINED float rounded(double value, int fraction, double least_normal) {
    double power = at_most(at_least(power_of_two_in(value), least_normal), 0x1p128);
    double large = power * (double)(1LL << (52 - fraction));
    return (float)copysign(fabs(value) + large - large, value);
}

INLINED uint16_t to_fp16(double value) {
    float exact = rounded(value, 10, 0x1p-14);
    uint32_t size = float_bits(fabsf(exact) * (1 / FP16_REBIAS)) >> 13;
    size = isnan(exact) ? FP16_NAN : size < FP16_INFINITY ? size : FP16_INFINITY;
    return (uint16_t)(size | (float_bits(exact) >> 16 & FP16_SIGN));
}

#define EACH_I(count) _Pragma("omp simd") for (int i = 0; i < (count); i++)

/* NOLINTBEGIN(bugprone-branch-clone): it takes all OpenMP loops for the same. */

VECTORIZED static void unpack(innorm_dtype dtype, double step, const void *stored, double *values,
                              int count) {
    switch (dtype) {
    case INNORM_FP32:
        EACH_I(count) values[i] = ((const float *)stored)[i];
        break;
    case INNORM_FP16:
        EACH_I(count) values[i] = from_fp16(((const uint16_t *)stored)[i]);
        break;
    case INNORM_BF16:
        EACH_I(count) values[i] = float_of((uint32_t)((const uint16_t *)stored)[i] << 16);
        break;
    case INNORM_INT8:
        EACH_I(count) values[i] = ((const int8_t *)stored)[i] * step;
        break;
    case INNORM_UINT8:
        EACH_I(count) values[i] = ((const uint8_t *)stored)[i] * step;
    }
}

VECTORIZED static void pack(innorm_dtype dtype, double step, int lowest, const double *values,
                            void *stored, int count) {
    float *words = stored;
    uint16_t *halves = stored;
    uint8_t *bytes = stored;
    double low = dtype == INNORM_INT8 ? lowest : 0, high = dtype == INNORM_INT8 ? 127 : 255;
    switch (dtype) {
    case INNORM_FP32:
        EACH_I(count) words[i] = (float)values[i];
        break;
    case INNORM_FP16:
        EACH_I(count) halves[i] = to_fp16(values[i]);
        break;
    case INNORM_BF16:
        EACH_I(count) halves[i] = (uint16_t)(float_bits(rounded(values[i], 7, 0x1p-126)) >> 16);
        break;
    default:
        EACH_I(count) bytes[i] = (uint8_t)integer_encode(values[i] / step, low, high);
    }
}

/* NOLINTEND(bugprone-branch-clone) */

/* Compilers differ in how they name a VECTORIZED function, so none is called from another file. */

void unpack_values(innorm_dtype dtype, double step, const void *stored, double *values, int count) {
    unpack(dtype, step, stored, values, count);
}

void pack_values(innorm_dtype dtype, double step, int lowest, const double *values, void *stored,
                 int count) {
    pack(dtype, step, lowest, values, stored, count);
}
