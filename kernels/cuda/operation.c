#include "cuda/operation.h"

#define LOG2_E 1.4426950408889634F

struct operation operation_of(const innorm_problem *problem) {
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
    return (struct operation){
        .epsilon = (float)problem->epsilon,
        .inverse_count = (float)(1 / (double)innorm_max(problem->spatial, 1)),
        .input_scale = innorm_is_8bit(problem->dtype) ? problem->input_scale : 1,
        .inverse_output_scale =
            innorm_is_8bit(problem->output_dtype) ? 1 / problem->output_scale : 1,
        .slope = activations[problem->activation].slope,
        .low = activations[problem->activation].low,
        .high = activations[problem->activation].high,
        .activation = activations[problem->activation].activation,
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
    op->loose_residual = ((uintptr_t)tensors->x - (uintptr_t)tensors->residual) % 16;
}

bool operation_is_general(const struct operation *op) {
    return op->residual || op->activation > ACTIVATION_LEAKY;
}
