#include "op/forward/forward.h"

#include "providers/innorm_provider.h"

#include <float.h>
#include <math.h>

enum extent forward_extent(const struct bench_case *c, enum tensor tensor) {
    const innorm_post_op *reader = operand_reader(&c->problem, tensor);
    switch (tensor) {
    case TENSOR_X:
    case TENSOR_Y:
        return EXTENT_LIKE_X;
    case TENSOR_SCALE:
    case TENSOR_BIAS:
        if (c->affine == AFFINE_NONE ||
            c->affine == (tensor == TENSOR_BIAS ? AFFINE_SCALE : AFFINE_BIAS))
            return EXTENT_ABSENT;
        return c->affine == AFFINE_SAMPLE ? EXTENT_INSTANCES : EXTENT_CHANNELS;
    case TENSOR_RESIDUAL:
        return c->residual ? EXTENT_LIKE_X : EXTENT_ABSENT;
    case TENSOR_MEAN:
    case TENSOR_RSTD:
        return c->save_stats ? EXTENT_GROUPS : EXTENT_ABSENT;
    case TENSOR_PRE_BIAS:
        return c->pre_bias ? EXTENT_INSTANCES : EXTENT_ABSENT;
    case TENSOR_GIVEN_MEAN:
    case TENSOR_GIVEN_VARIANCE:
        return c->stats == STATS_GIVEN ? EXTENT_GROUPS : EXTENT_ABSENT;
    default:
        if (!reader)
            return EXTENT_ABSENT;
        return reader->operand == INNORM_OPERAND_TENSOR ? EXTENT_LIKE_X : EXTENT_CHANNELS;
    }
}

float forward_factor(const struct inputs *inputs, enum tensor tensor, int64_t index) {
    return generate_factor(inputs->of->seed, op_forward.tensors[tensor].stream, index);
}

float forward_term(const struct inputs *inputs, enum tensor tensor, int64_t index) {
    return generate_term(inputs->of->seed, op_forward.tensors[tensor].stream, index);
}

float forward_pre_bias(const struct inputs *inputs, enum tensor tensor, int64_t index) {
    const struct bench_case *c = inputs->of;
    return (float)(c->pre_bias_mean +
                   c->data.std * generate_noise(c->seed, op_forward.tensors[tensor].stream, index));
}

/* Given statistics suit the data, and are not its own. */
static double given_deviation(const struct inputs *inputs) {
    return inputs->of->data.std > 0 ? inputs->of->data.std : 1;
}

static float given_mean(const struct inputs *inputs, enum tensor tensor, int64_t index) {
    double centre =
        inputs->of->data.mean + inputs->of->pre_bias_mean + inputs_centre(inputs, TENSOR_X);
    return (float)(centre + given_deviation(inputs) * forward_term(inputs, tensor, index));
}

static float given_variance(const struct inputs *inputs, enum tensor tensor, int64_t index) {
    return (float)fmin(pow(given_deviation(inputs) * forward_factor(inputs, tensor, index), 2),
                       FLT_MAX);
}

static float operand(const struct inputs *inputs, enum tensor tensor, int64_t index) {
    innorm_step step = operand_reader(&inputs->problem, tensor)->step;
    return (step == INNORM_STEP_MUL || step == INNORM_STEP_DIV ? forward_factor : forward_term)(
        inputs, tensor, index);
}

static struct truth true_mean(const struct reference *reference, int64_t index) {
    int64_t first = index * innorm_group_channels(&reference->inputs->problem);
    const struct instance *of = &reference->instances[first];
    return (struct truth){.value = of->mean + reference_pre_bias(reference, first),
                          .unit = of->judged ? 0x1p-24 * (of->distance + 1 / of->rstd) : NAN};
}

static struct truth true_rstd(const struct reference *reference, int64_t index) {
    const struct instance *of =
        &reference->instances[index * innorm_group_channels(&reference->inputs->problem)];
    double unit = 0x1p-24 * (of->rstd * (1 + of->distance * of->rstd));
    return (struct truth){.value = of->rstd, .unit = of->judged ? unit : NAN};
}

uint32_t forward_additions(const struct bench_case *c) {
    bool lone = c->affine == AFFINE_SCALE || c->affine == AFFINE_BIAS;
    return (c->problem.groups ? INNORM_UNDERSTANDS_GROUPS : 0) |
           (lone ? INNORM_UNDERSTANDS_LONE_WEIGHT : 0) |
           (c->affine == AFFINE_SAMPLE ? INNORM_UNDERSTANDS_SAMPLE_WEIGHTS : 0) |
           (c->pre_bias ? INNORM_UNDERSTANDS_PRE_BIAS : 0) |
           (c->stats == STATS_GIVEN ? INNORM_UNDERSTANDS_GIVEN_STATISTICS : 0) |
           (innorm_post_op_count(&c->problem) ? INNORM_UNDERSTANDS_POST_OPS : 0);
}

#define OPERAND(i)                                                                                 \
    [TENSOR_OPERAND##i] = {"operand " #i, .stream = STREAM_OPERAND##i, .generate = operand}

const struct op op_forward = {
    .tensors =
        {
            FORWARD_INPUTS,
            [TENSOR_Y] = {"its output", .written = true, .shifted = true},
            [TENSOR_MEAN] = {"the saved mean", .written = true, .truth = true_mean},
            [TENSOR_RSTD] = {"the saved rstd", .written = true, .truth = true_rstd},
            [TENSOR_GIVEN_MEAN] = {"the given mean", .per_call = true, .stream = STREAM_MEAN,
                                   .generate = given_mean},
            [TENSOR_GIVEN_VARIANCE] = {"the given variance", .per_call = true,
                                       .stream = STREAM_VARIANCE, .generate = given_variance,
                                       .neutral = 1},
            OPERAND(0),
            OPERAND(1),
            OPERAND(2),
            OPERAND(3),
        },
    .extent = forward_extent,
    .output = TENSOR_Y,
    .summed = TENSOR_X,
    .overwritten = TENSOR_X,
    .additions = forward_additions,
    .start = forward_start,
    .expect = forward_expect,
};
