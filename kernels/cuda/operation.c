#include "cuda/operation.h"

#include <math.h>

#define LOG2_E 1.4426950408889634F

static struct post_op activation_of(const innorm_problem *problem, innorm_activation activation) {
    const struct {
        enum activation activation;
        float slope, low, high;
    } activations[] = {
        [INNORM_IDENTITY] = {ACTIVATION_NONE, 0, 0, 0},
        [INNORM_RELU] = {ACTIVATION_RELU, 0, 0, 0},
        [INNORM_LEAKY_RELU] = {ACTIVATION_LEAKY, problem->alpha, 0, 0},
        [INNORM_CLAMP] = {ACTIVATION_CLAMP, 0, problem->min, problem->max},
        [INNORM_SIGMOID] = {ACTIVATION_SIGMOID, -LOG2_E, 0, 0},
        [INNORM_SILU] = {ACTIVATION_SILU, -LOG2_E, 0, 0},
        [INNORM_WSILU] = {ACTIVATION_SILU, -4 * LOG2_E, 0, 0},
        [INNORM_GELU] = {ACTIVATION_GELU, 0, 0, 0},
    };
    return (struct post_op){.activation = activations[activation].activation,
                            .slope = activations[activation].slope,
                            .low = activations[activation].low,
                            .high = activations[activation].high};
}

static bool is_loose(const innorm_tensors *tensors, const void *other) {
    return ((uintptr_t)tensors->x - (uintptr_t)other) % 16;
}

struct post_ops post_ops_of(const innorm_problem *problem, const innorm_tensors *tensors) {
    struct post_ops all = {.count = innorm_post_op_count(problem)};
    for (int i = 0; i < all.count; i++) {
        const innorm_post_op *given = &problem->post_ops[i];
        struct post_op *op = &all.steps[i];
        *op = activation_of(problem, given->activation);
        op->step = given->step;
        op->operand =
            given->step == INNORM_STEP_ACTIVATION ? INNORM_OPERAND_NUMBER : given->operand;
        op->number = given->number;
        op->array = innorm_operand_of(problem, tensors, i);
        op->loose = is_loose(tensors, op->array);
    }
    return all;
}

struct operation operation_of(const innorm_problem *problem) {
    struct post_op own = activation_of(problem, problem->activation);
    double step = innorm_is_8bit(problem->dtype) ? problem->input_scale : 1;
    float steps = innorm_is_8bit(problem->output_dtype) ? 1 / problem->output_scale : 1;
    bool bends = innorm_is_8bit(problem->output_dtype) &&
                 (own.activation == ACTIVATION_RELU || own.activation == ACTIVATION_LEAKY);
    double odd = bends ? fmax((1.0 + own.slope) / 2, 0x1p-26) : 1;
    return (struct operation){
        .epsilon = (float)problem->epsilon,
        .inverse_count = (float)(1 / (double)innorm_max(problem->spatial, 1)),
        .input_scale = (float)step,
        .step_epsilon = (float)(problem->epsilon / (step * step)),
        .inverse_output_scale = steps,
        /* ReLU and leaky ReLU commute with the output's scale, and the smooth ones do not. */
        .prescale = own.activation == ACTIVATION_SILU || own.activation == ACTIVATION_SIGMOID
                        ? own.slope
                    : own.activation == ACTIVATION_GELU ? 1
                                                        : (float)(steps * odd),
        .bend = (float)((1.0 - own.slope) / 2 / odd),
        .slope = own.slope,
        .low = own.low,
        .high = own.high,
        .activation = own.activation,
        .sample_weights = problem->flags & INNORM_SAMPLE_WEIGHTS,
        .signed_input = problem->dtype == INNORM_INT8,
        .signed_output = problem->output_dtype == INNORM_INT8,
    };
}

void operation_bind(struct operation *op, const innorm_tensors *tensors) {
    op->x = tensors->x;
    op->y = tensors->y;
    op->residual = tensors->residual;
    op->scale = tensors->scale;
    op->bias = tensors->bias;
    op->mean = tensors->mean;
    op->rstd = tensors->rstd;
    op->saves = tensors->mean || tensors->rstd;
    op->loose_residual = is_loose(tensors, tensors->residual);
    op->pre_bias = tensors->pre_bias;
    op->given_mean = tensors->given_mean;
    op->given_variance = tensors->given_variance;
}

bool operation_is_general(const struct operation *op) {
    return op->residual || op->given_mean || op->activation > ACTIVATION_LEAKY;
}
