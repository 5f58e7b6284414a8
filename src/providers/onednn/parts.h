/* A problem as calls of oneDNN, and the small arrays in the form that those take.
 *
 * Only its reference code reads padded or blocked formats. So where the groups allow, those are
 * shown to it as the plain channels-last tensors that they are made of, with the padding as further
 * channels. Its weights are one row, so weights or a pre_bias for each sample take a call for each.
 *
 * Its group norm's backward pass is reference code, so instances go to its batch norm: those of a
 * sample at a time, or in nchw all of them as one sample.
 */
#ifndef PROVIDERS_ONEDNN_PARTS_H
#define PROVIDERS_ONEDNN_PARTS_H

#include "providers/onednn/pass.h"

enum small {
    SMALL_SCALE,
    SMALL_BIAS,
    SMALL_PRE_BIAS,
    SMALL_MEAN,
    SMALL_VARIANCE,
    SMALL_DSCALE,
    SMALL_DBIAS,
    SMALL_DPRE_BIAS,
    SMALL_POST_OP,
    SMALLS = SMALL_POST_OP + INNORM_MAX_POST_OPS
};

struct parts {
    const innorm_problem *problem;
    innorm_problem each; /* what one call covers */
    int64_t calls;
    int64_t padded; /* the channels of a sample, as oneDNN sees them */
    float *small;   /* SMALLS arrays of N * padded values */
    float *sum;     /* one call's x + pre_bias */
    void *stage;    /* backward: one call's input to the activation, and then its dy * slope */
    bool as_batch;
};

/* False without memory. It needs parts_close() either way. */
bool parts_open(struct parts *parts, const innorm_problem *p, const innorm_tensors *t);
void parts_close(struct parts *parts);

/* Before the first call, for each, and after the last. */
void parts_begin(const struct parts *parts, const innorm_tensors *t);
void parts_point(const struct parts *parts, const innorm_tensors *t, int64_t call,
                 const void *data[OPERANDS]);
void parts_end(const struct parts *parts, const innorm_tensors *t);

#endif
