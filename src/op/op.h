/* An operation: the tensors that it reads and writes, and the truth about those that it writes.
 * Allocation, rotation, generation, poisoning, guards, dumps and byte counts walk this table. */
#ifndef OP_OP_H
#define OP_OP_H

#include "op/case.h"
#include "op/generate.h"

struct expectation;
struct reference;

enum extent {
    EXTENT_ABSENT,
    EXTENT_LIKE_X,   /* in x's format, and in its dtype or, if written, the output's */
    EXTENT_CHANNELS, /* C fp32 values */
    EXTENT_INSTANCES /* N * C fp32 values */
};

/* One value of a small output. Nothing is judged where `unit`, the error unit, is NaN. */
struct truth {
    double value, unit;
};

struct op_tensor {
    enum extent (*extent)(const struct bench_case *c); /* NULL if the operation never has it */
    const char *noun;                                  /* in a message */
    bool written;
    bool shifted; /* it lies `offset` elements off its alignment */

    enum stream stream; /* of an input's generated values */
    float neutral;      /* a small input's value beside an `expected` file, if it has no file */

    struct truth (*truth)(const struct reference *reference, int64_t index); /* of a small output */
};

/* Something that the released operation did not have. */
struct addition {
    const char *name;
    uint32_t bit; /* of a provider's `understands` */
    bool (*in_use)(const struct bench_case *c);
};

struct op {
    struct op_tensor tensors[TENSOR_COUNT];
    enum tensor output;      /* the one that a row's figures and a dump are of */
    enum tensor overwritten; /* the input that it replaces in place */

    const struct addition *additions; /* NULL, or ends with a NULL name */

    /* For an output like x: once for a strip, and then for each of its tiles. */
    void (*start)(struct expectation *e, const struct patch *strip);
    void (*expect)(struct expectation *e, const struct patch *tile);
};

const struct op *op_of(const struct bench_case *c);

/* The name of an addition that the case uses and a provider's `understands` lacks, or NULL. */
const char *op_addition_beyond(const struct bench_case *c, uint32_t understood);

/* What the table makes of one tensor in one case. All zeros if the case does not have it. */
struct tensor_form {
    enum extent extent;
    bool read, written;
    bool large; /* like x. A launch's time is for moving these, so each buffer set has its own */
    innorm_dtype dtype;
    int64_t count; /* without padding */
    size_t bytes;  /* with it */
};

struct tensor_form tensor_form(const struct bench_case *c, enum tensor tensor);

/* Writes the extents of its logical array, and returns the rank. */
int tensor_dims(const struct bench_case *c, enum tensor tensor, int64_t dims[CASE_MAX_RANK]);

#endif
