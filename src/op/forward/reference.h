/* The truth, in float64. Only the statistics are kept; expected values are worked out as needed. */
#ifndef OP_FORWARD_REFERENCE_H
#define OP_FORWARD_REFERENCE_H

#include "op/inputs.h"
#include "tensor/source.h"

struct instance {
    double mean, variance, rstd; /* rstd is NaN where the instance holds a NaN or an infinity */
    bool judged;                 /* false: beyond what fp32 statistics can hold */
};

struct reference {
    const struct inputs *inputs; /* must stay where it is, unchanged */
    struct layout layout;
    struct source x, residual;
    struct instance *instances; /* N * C */
    int64_t unjudged, spoiled;  /* counts of instances */
};

/* Also fits inputs->problem.output_scale, unless the case gives it. On failure there is nothing to
 * free. */
bool reference_make(struct reference *reference, struct inputs *inputs, struct error *err);

/* The reference of another x and residual of the same shape. */
bool reference_make_from(struct reference *reference, const struct inputs *inputs,
                         const struct source *x, const struct source *residual, struct error *err);

/* Also takes a reference that is all zeros. */
void reference_free(struct reference *reference);

/* The host memory that a case's inputs and reference take together. Outputs are the caller's. */
size_t reference_host_bytes(const struct bench_case *c);

#endif
