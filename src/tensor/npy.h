/* NumPy's .npy files. Every index is in C order, whatever the file's own order. */
#ifndef TENSOR_NPY_H
#define TENSOR_NPY_H

#include "base/error.h"
#include "tensor/dtype.h"

#include <stdio.h>

#define NPY_MAX_RANK 8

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
