/* One case: a problem, the data to run it on, and how to judge it. */
#ifndef CONFIG_CASE_H
#define CONFIG_CASE_H

#include "innorm.h"

#include <cjson/cJSON.h>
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
    DATA_OUTLIER
};

struct case_data {
    enum data_kind kind;
    double mean, std;
};

/* .npy paths that open from the working directory, or NULL. Their shapes have been checked: scale
 * and bias hold C values, the others the case's elements. */
struct case_files {
    const char *x, *scale, *bias, *residual, *expected;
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

    innorm_problem problem; /* a scale that is to be fitted, or is not in use, is 1 here */
    int64_t d, h, w;
    int rank; /* of the logical array, N and C included: 3, 4 or 5 */
    bool affine, residual, in_place, save_stats;
    int64_t offset;                             /* elements */
    bool input_scale_given, output_scale_given; /* false: fit it to the data */

    struct case_data data;
    uint64_t seed;
    struct case_files files;

    struct case_tolerance tolerance;
    double expected_tolerance; /* absolute, for the `expected` file */
    double threshold;          /* percent; negative if the flag's applies */
};

/* To build a case in code: case_init, set what differs, case_finish. */

/* Every key at its default, with C = 1 and rank 5. output_dtype is fp16, like dtype: set both. */
void case_init(struct bench_case *c);

/* Derives problem.spatial and the id from the other fields. */
void case_finish(struct bench_case *c);

/* Writes the `rank` extents of the logical array, and returns the rank. */
int case_dims(const struct bench_case *c, int64_t dims[CASE_MAX_RANK]);

/* N * C * S, without padding. */
int64_t case_elements(const struct bench_case *c);

/* The error units allowed to `provider`; anything from a ':' on in its name is ignored. */
double case_tolerance(const struct bench_case *c, const char *provider);

/* A new object that reads back as a config of this one case: N, C, D, H, W, dtype, format and every
 * other key that is in use and has a value. It has no "id". NULL if memory runs out. */
cJSON *case_to_json(const struct bench_case *c);

/* "--shape 2x3x5 --dtype fp32 --format nchw --set epsilon=0.001", quoted for a shell: the flags
 * that run this case. The caller frees it. NULL if memory runs out. */
char *case_to_flags(const struct bench_case *c);

#endif
