/* One case: a problem, the data to run it on, and how to judge it. */
#ifndef OP_CASE_H
#define OP_CASE_H

#include "op/tensors.h"
#include "problem.h"

#include <stdbool.h>

#define CASE_ID_SIZE 256 /* with the terminator; so an id fits a file name */
#define CASE_MAX_RANK 5

enum data_kind {
    DATA_VARIED,
    DATA_NORMAL,
    DATA_UNIFORM,
    DATA_CONSTANT,
    DATA_CHECKERBOARD,
    DATA_SPARSE,
    DATA_OUTLIER,
    DATA_APART
};

enum affine { AFFINE_NONE, AFFINE_BOTH, AFFINE_SCALE, AFFINE_BIAS, AFFINE_SAMPLE };
enum pass { PASS_FORWARD, PASS_BACKWARD };
enum stats { STATS_COMPUTED, STATS_GIVEN };

struct case_data {
    enum data_kind kind;
    double mean, std;
};

/* .npy paths that open from the working directory, or NULL. Their shapes have been checked. An
 * input's file holds its values, and an output's those that are expected; the main output's is `y`
 * in either pass. */
struct case_files {
    TENSOR_POINTERS(const char, const char);
    uint64_t hash; /* of the values in them all */
};

struct provider_tolerance {
    const char *provider;
    double units;
};

struct case_tolerance {
    double units; /* for any provider that is not listed */
    const struct provider_tolerance *providers;
    size_t provider_count;
};

/* A plain value: copy it freely. What it points to belongs to its struct config. */
struct bench_case {
    char id[CASE_ID_SIZE];
    const char *name; /* never NULL; "" if there is none */
    int64_t count;
    /* Bit sets of the dtypes and formats that its entry named, where a flag overruled them. */
    unsigned written_dtypes, written_formats;

    /* A scale that is to be fitted, or is not in use, is 1 here. `groups` is never C. */
    innorm_problem problem;
    int64_t d, h, w;
    int rank; /* of the logical array, N and C included: 3, 4 or 5 */
    enum pass pass;
    enum affine affine;
    enum stats stats;
    bool pre_bias, residual, in_place, save_stats;
    bool input_scale_given, output_scale_given; /* false: fit it to the data */
    int64_t offset;                             /* elements */

    struct case_data data, dy_data;
    double pre_bias_mean;
    uint64_t seed;
    struct case_files files;

    struct case_tolerance tolerance;
    double expected_tolerance; /* absolute, for the `expected` file */
    double threshold;          /* percent; negative if the flag's applies */
};

/* Writes the `rank` extents of the logical array, and returns the rank. */
static inline int case_dims(const struct bench_case *c, int64_t dims[CASE_MAX_RANK]) {
    const int64_t space[] = {c->d, c->h, c->w};
    dims[0] = c->problem.n;
    dims[1] = c->problem.c;
    for (int axis = 2; axis < c->rank; axis++)
        dims[axis] = space[3 - c->rank + axis];
    return c->rank;
}

/* The values that one mean and variance are of. */
static inline int64_t case_group_size(const struct bench_case *c) {
    return innorm_group_channels(&c->problem) * c->problem.spatial;
}

/* N * C * S, without padding. */
static inline int64_t case_elements(const struct bench_case *c) {
    return c->problem.n * c->problem.c * c->problem.spatial;
}

#endif
