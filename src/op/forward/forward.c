#include "op/forward/forward.h"

#include <math.h>

static enum extent like_x(const struct bench_case *c) {
    (void)c;
    return EXTENT_LIKE_X;
}

static enum extent weights(const struct bench_case *c) {
    return c->affine ? EXTENT_CHANNELS : EXTENT_ABSENT;
}

static enum extent residual(const struct bench_case *c) {
    return c->residual ? EXTENT_LIKE_X : EXTENT_ABSENT;
}

static enum extent saved(const struct bench_case *c) {
    return c->save_stats ? EXTENT_INSTANCES : EXTENT_ABSENT;
}

static struct truth true_mean(const struct reference *reference, int64_t index) {
    const struct instance *of = &reference->instances[index];
    return (struct truth){of->mean, of->judged ? 0x1p-24 * (fabs(of->mean) + 1 / of->rstd) : NAN};
}

static struct truth true_rstd(const struct reference *reference, int64_t index) {
    const struct instance *of = &reference->instances[index];
    double unit = 0x1p-24 * (of->rstd * (1 + fabs(of->mean) * of->rstd));
    return (struct truth){of->rstd, of->judged ? unit : NAN};
}

const struct op op_forward = {
    .tensors =
        {
            [TENSOR_X] = {like_x, "its input x", .shifted = true, .stream = STREAM_X},
            [TENSOR_SCALE] = {weights, "scale", .stream = STREAM_SCALE, .neutral = 1},
            [TENSOR_BIAS] = {weights, "bias", .stream = STREAM_BIAS},
            [TENSOR_RESIDUAL] = {residual, "the residual", .stream = STREAM_RESIDUAL},
            [TENSOR_Y] = {like_x, "its output", .written = true, .shifted = true},
            [TENSOR_MEAN] = {saved, "the saved mean", .written = true, .truth = true_mean},
            [TENSOR_RSTD] = {saved, "the saved rstd", .written = true, .truth = true_rstd},
        },
    .output = TENSOR_Y,
    .overwritten = TENSOR_X,
    .start = forward_start,
    .expect = forward_expect,
};
