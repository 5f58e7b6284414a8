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

/* Defines unpack_NAME() and pack_NAME() from what each does to element i. */
#define CONVERSIONS(name, type, unpacked, packed)                                                  \
    VECTORIZED static void unpack_##name(const void *from, double step, double *values,            \
                                         int count) {                                              \
        const type *stored = from;                                                                 \
        (void)step;                                                                                \
        _Pragma("omp simd") for (int i = 0; i < count; i++) values[i] = unpacked;                  \
    }                                                                                              \
    VECTORIZED static void pack_##name(const double *values, double step, void *to, int count) {   \
        (void)step;                                                                                \
        _Pragma("omp simd") for (int i = 0; i < count; i++)((type *)to)[i] = (type)(packed);       \
    }

CONVERSIONS(fp32, float, stored[i], values[i])
CONVERSIONS(fp16, uint16_t, from_fp16(stored[i]), to_fp16(values[i]))
CONVERSIONS(bf16, uint16_t, float_of((uint32_t)stored[i] << 16),
            float_bits(rounded(values[i], 7, 0x1p-126)) >> 16)
CONVERSIONS(int8, int8_t, (stored[i] * step), integer_encode(values[i] / step, -127, 127))
CONVERSIONS(uint8, uint8_t, (stored[i] * step), integer_encode(values[i] / step, 0, 255))

#define FLOATING(relative, least, overflow)                                                        \
    { relative, least, overflow, -INFINITY, INFINITY }
#define STEPS(low, high)                                                                           \
    { 0, 0.5, INFINITY, low, high }

/* Each row: the enum's value, the name, its .npy type, its rounding, and other spellings. */
// clang-format off
#define DTYPES(ROW) \
    ROW(INNORM_FP32, fp32, NPY_FLOAT32, FLOATING(0x1p-24, 0x1p-150, 0x1p128 - 0x1p103), \
        "float32", "float", "f32", "single") \
    ROW(INNORM_FP16, fp16, NPY_FLOAT16, FLOATING(0x1p-11, 0x1p-25, 65520), \
        "float16", "half", "f16") \
    ROW(INNORM_BF16, bf16, NPY_FLOAT32, FLOATING(0x1p-8, 0x1p-134, 0x1p128 - 0x1p119), \
        "bfloat16", "bfloat") \
    ROW(INNORM_INT8, int8, NPY_INT8, STEPS(-127, 127), "s8", "i8", "qint8") \
    ROW(INNORM_UINT8, uint8, NPY_UINT8, STEPS(0, 255), "u8", "quint8")
// clang-format on

#define FACTS(value, name, npy, rounding, ...)                                                     \
    [value] = {npy, rounding, unpack_##name, pack_##name},
#define WORD(value, name, npy, rounding, ...) [value] = {#name, {__VA_ARGS__}},

const struct dtype dtypes[] = {DTYPES(FACTS)};
const struct word dtype_words[] = {DTYPES(WORD){0}};

innorm_dtype npy_dtype(enum npy_type type) {
    for (size_t dtype = 0; dtype < sizeof dtypes / sizeof *dtypes; dtype++)
        if (dtypes[dtype].npy == type)
            return (innorm_dtype)dtype;
    return INNORM_FP32;
}

struct rounding rounding_of(innorm_dtype dtype, double step) {
    struct rounding r = dtypes[dtype].rounding;
    return r.relative > 0
               ? r
               : (struct rounding){0, r.least * step, r.overflow, r.low * step, r.high * step};
}

const struct word format_words[] = {
    [INNORM_NCHW] = {"nchw", {"ncdhw", "ncl", "linear", "channels_first"}},
    [INNORM_NHWC] = {"nhwc", {"ndhwc", "nlc", "channels_last", "channels_last_3d", "hwc", "dhwc"}},
    [INNORM_HWC8] = {"hwc8", {"dhwc8"}},
    [INNORM_CHW32] = {"chw32", {"cdhw32"}},
    {0},
};

const struct word activation_words[] = {
    [INNORM_IDENTITY] = {"none", {"identity"}},
    [INNORM_RELU] = {"relu", {0}},
    [INNORM_LEAKY_RELU] = {"leaky_relu", {"leakyrelu"}},
    [INNORM_CLAMP] = {"clamp", {"clip"}},
    [INNORM_SIGMOID] = {"sigmoid", {0}},
    [INNORM_SILU] = {"silu", {"swish"}},
    [INNORM_WSILU] = {"wsilu", {0}},
    [INNORM_GELU] = {"gelu", {0}},
    {0},
};
