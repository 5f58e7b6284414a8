/* NumPy's .npy files. Every index is in C order, whatever the file's own order. */
#ifndef TENSOR_NPY_H
#define TENSOR_NPY_H

#include "base/error.h"
#include "innorm.h"

#include <stdio.h>

#define NPY_MAX_RANK 8

/* A type that is also an innorm_dtype has its value. NumPy has no bf16. */
enum npy_type {
    NPY_FLOAT32 = INNORM_FP32,
    NPY_FLOAT16 = INNORM_FP16,
    NPY_INT8 = INNORM_INT8,
    NPY_UINT8 = INNORM_UINT8,
    NPY_FLOAT64,
    NPY_INT32,
    NPY_INT64
};

/* The type that holds `dtype` exactly: bf16 goes as float32. */
static inline enum npy_type npy_type_of(innorm_dtype dtype) {
    return dtype == INNORM_BF16 ? NPY_FLOAT32 : (enum npy_type)dtype;
}

/* The dtype nearest to `type`: fp32 for the wide ones. */
static inline innorm_dtype npy_dtype(enum npy_type type) {
    return type >= NPY_FLOAT64 ? INNORM_FP32 : (innorm_dtype)type;
}

struct npy_array {
    enum npy_type type;
    int rank;
    int64_t dims[NPY_MAX_RANK];
    int64_t count; /* the product of dims */

    bool swapped, fortran_order;
    const unsigned char *data;
    void *mapping;
    size_t mapping_size;
};

/* Maps the file, after checking that it holds all that its header says. Errors name `path`. */
bool npy_open(struct npy_array *array, const char *path, struct error *err);

/* The same for a file's bytes, which must outlive the array. */
bool npy_parse(struct npy_array *array, const void *bytes, size_t size, struct error *err);

/* Element `index`, from 0 to count - 1. Any number of threads may call it at once. */
double npy_get(const struct npy_array *array, int64_t index);

/* Also takes an array that is all zeros, or that failed to open. */
void npy_close(struct npy_array *array);

struct npy_writer {
    FILE *file;
    const char *path;
    enum npy_type type;
};

/* `path` must outlive the writer. Append every element, then finish. */
bool npy_create(struct npy_writer *writer, const char *path, enum npy_type type, int rank,
                const int64_t *dims, struct error *err);

/* Rounds each value to the file's type; int8 keeps -128. npy_finish reports a failure to write. */
void npy_append(struct npy_writer *writer, const double *values, size_t count);

bool npy_finish(struct npy_writer *writer, struct error *err);

#endif
