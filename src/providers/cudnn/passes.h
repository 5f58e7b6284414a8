/* The small kernels that do, around a cuDNN call, what cuDNN does not. */
#ifndef PROVIDERS_CUDNN_PASSES_H
#define PROVIDERS_CUDNN_PASSES_H

#include "problem.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The dtype in which cuDNN normalizes the problem's input: it has no 8-bit norm. */
static inline innorm_dtype working_dtype(const innorm_problem *problem) {
    return innorm_is_8bit(problem->dtype) ? INNORM_FP32 : problem->dtype;
}

/* Copies x, at any alignment, to `staged` in the working dtype. */
innorm_status pass_stage(const innorm_problem *problem, const void *x, void *staged, void *stream,
                         innorm_message *why);

/* y = activation(normalized + residual), from the working dtype to the output's. y may be
 * `normalized`, and the residual NULL. */
innorm_status pass_finish(const innorm_problem *problem, const void *normalized,
                          const void *residual, void *y, void *stream, innorm_message *why);

/* `count` channels in samples of `padded`, of which the first `c` are real. */
struct channel_run {
    int64_t count, c, padded;
};

/* Repeats scale and bias (either may be NULL) for each sample, with zeros in the padding. */
struct spread_pass {
    struct channel_run run;
    const float *scale, *bias;
    float *scales, *biases;
    bool own; /* each sample has its own already */
};

innorm_status pass_spread(struct spread_pass pass, void *stream, innorm_message *why);

/* Collects the real channels' statistics. */
struct gather_pass {
    struct channel_run run;
    const float *means, *spreads;
    float *mean, *rstd; /* either may be NULL */
    /* 0 if a spread is r already; else r = 1 / sqrt(spread * to_variance + epsilon). */
    double to_variance, epsilon;
};

innorm_status pass_gather(struct gather_pass pass, void *stream, innorm_message *why);

/* Adds up, for each of `weights` values of dscale and dbias, the real channels that share it. */
struct gradients_pass {
    struct channel_run run;
    const float *dscales, *dbiases;
    float *dscale, *dbias; /* either may be NULL */
    int64_t weights;
};

innorm_status pass_add_samples(struct gradients_pass pass, void *stream, innorm_message *why);

#ifdef __cplusplus
}
#endif

#endif
