/* The names of dtypes, formats and activations, and all that the host knows of a dtype. */
#ifndef TENSOR_DTYPE_H
#define TENSOR_DTYPE_H

#include "problem.h"

#include <math.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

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

/* Rounds to nearest even within low...high; NaN becomes 0. */
static inline int integer_encode(double value, double low, double high) {
    if (isnan(value))
        return 0;
    double held = value < low ? low : value > high ? high : value;
    return (int)((held + 0x1.8p52) - 0x1.8p52); /* the sum has no bits left for a fraction */
}

enum npy_type { NPY_FLOAT32, NPY_FLOAT16, NPY_INT8, NPY_UINT8, NPY_FLOAT64, NPY_INT32, NPY_INT64 };

/* Half a step at v is max(relative * 2^floor(log2 |v|), least). */
struct rounding {
    double relative, least;
    double overflow;  /* the least magnitude that rounds to infinity */
    double low, high; /* the range to which values are held; infinite for a float */
};

/* `step` is what an 8-bit 1 means; the float types ignore it. */
struct dtype {
    enum npy_type npy;        /* holds it exactly */
    struct rounding rounding; /* at a step of 1 */
    void (*unpack)(const void *stored, double step, double *values, int count);
    /* Rounds once, to nearest even. */
    void (*pack)(const double *values, double step, void *stored, int count);
};

extern const struct dtype dtypes[];

/* The dtype nearest to `type`: fp32 for the wide ones. */
innorm_dtype npy_dtype(enum npy_type type);

struct rounding rounding_of(innorm_dtype dtype, double step);

/* One element, with 8-bit values as their steps. */
static inline double dtype_load(innorm_dtype dtype, const void *base, int64_t index) {
    double value;
    dtypes[dtype].unpack((const char *)base + index * innorm_dtype_bytes(dtype), 1, &value, 1);
    return value;
}

static inline void dtype_store(innorm_dtype dtype, void *base, int64_t index, double value) {
    dtypes[dtype].pack(&value, 1, (char *)base + index * innorm_dtype_bytes(dtype), 1);
}

#ifdef __cplusplus
}
#endif

#endif
