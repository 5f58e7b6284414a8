/* An operation: the tensors that it reads and writes, and the truth about those that it writes.
 * Allocation, rotation, generation, poisoning, guards, dumps and byte counts walk this table. */
#ifndef OP_OP_H
#define OP_OP_H

#include "op/case.h"
#include "op/generate.h"

struct expectation;
struct inputs;
struct reference;

enum extent {
    EXTENT_ABSENT,
    EXTENT_LIKE_X,    /* in x's format, and in its dtype or, if written, the output's */
    EXTENT_CHANNELS,  /* C fp32 values */
    EXTENT_INSTANCES, /* N * C fp32 values */
    EXTENT_GROUPS     /* N * groups fp32 values */
};

/* One value of a small output. Nothing is judged where `unit`, the error unit, is NaN. */
struct truth {
    double value, unit;
    double stored; /* the size of the terms in it that a provider may have stored, and so rounded */
};

struct op_tensor {
    const char *noun; /* in a message */
    bool written;
    bool shifted;  /* it lies `offset` elements off its alignment */
    bool per_call; /* a small input that, unlike a weight, changes from call to call */

    enum stream stream; /* of an input's generated values */
    float (*generate)(const struct inputs *inputs, enum tensor tensor,
                      int64_t index); /* if small, and not derived */
    float neutral; /* a small input's value beside an `expected` file, if it has no file */

    struct truth (*truth)(const struct reference *reference, int64_t index); /* of a small output */
};

struct op {
    struct op_tensor tensors[TENSOR_COUNT];
    enum tensor output;      /* the one that a row's figures and a dump are of */
    enum tensor summed;      /* the input whose values a kernel adds up */
    enum tensor overwritten; /* the input that it replaces in place */

    enum extent (*extent)(const struct bench_case *c, enum tensor tensor);
    uint32_t (*additions)(const struct bench_case *c); /* what a provider must understand */

    /* Both may be NULL. Once the statistics are known, the first finishes inputs that depend on
     * them, and the second adds to the reference whatever else it has to sum. */
    void (*derive)(const struct reference *reference, struct inputs *inputs);
    bool (*sum)(struct reference *reference);

    /* For an output like x: once for a strip, and then for each of its tiles. */
    void (*start)(struct expectation *e, const struct patch *strip);
    void (*expect)(struct expectation *e, const struct patch *tile);
};

/* The post-op whose operand that tensor is, or NULL. */
static inline const innorm_post_op *operand_reader(const innorm_problem *problem,
                                                   enum tensor tensor) {
    return innorm_operand_reader(problem, (int)tensor - TENSOR_OPERAND0);
}

const struct op *op_of(const struct bench_case *c);

/* The file of the values that an output is expected to have, or NULL. */
static inline const char *expected_file(const struct bench_case *c, enum tensor output) {
    return c->files.tensor[output == op_of(c)->output ? TENSOR_Y : output];
}

/* Whether any output has one. */
bool case_has_expected(const struct bench_case *c);

/* The name of an addition that the case uses and a provider's `understands` lacks, or NULL. */
const char *op_addition_beyond(const struct bench_case *c, uint32_t understood);

/* What the table makes of one tensor in one case. All zeros if the case does not have it. */
struct tensor_form {
    enum extent extent;
    bool read, written;
    bool large;    /* like x. A launch's time is for moving these */
    bool per_call; /* each buffer set has its own, and probes change an input's values */
    innorm_dtype dtype;
    int64_t count; /* without padding */
    size_t bytes;  /* with it */
};

struct tensor_form tensor_form(const struct bench_case *c, enum tensor tensor);

/* Writes the extents of its logical array, and returns the rank. */
int tensor_dims(const struct bench_case *c, enum tensor tensor, int64_t dims[CASE_MAX_RANK]);

#endif
