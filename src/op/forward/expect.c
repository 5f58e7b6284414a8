/* y for each element of a tile, and the terms of its error unit. */
#include "op/forward/forward.h"

#include "tensor/vector.h"

#include <math.h>

#define STEEPEST_ACTIVATION 1.13

static enum tensor operand_tensor(const innorm_problem *p, const innorm_post_op *op) {
    enum tensor tensor = TENSOR_OPERAND0;
    while (operand_reader(p, tensor) != op)
        tensor++;
    return tensor;
}

/* Of a post-op whose operand is not like x. */
static double channel_operand(const struct inputs *inputs, const innorm_post_op *op, int64_t c) {
    if (op->operand == INNORM_OPERAND_NUMBER)
        return op->number;
    return ((const float *)inputs->tensor[operand_tensor(&inputs->problem, op)])[c];
}

/* By which a step multiplies the size of y, and so of its errors. */
static double magnification(innorm_step step, double operand) {
    return step == INNORM_STEP_MUL   ? fabs(operand)
           : step == INNORM_STEP_DIV ? 1 / fabs(operand)
                                     : 1;
}

/* What x^ is multiplied by in the end, operands like x aside. */
static double overall_scale(const struct inputs *inputs, double scale, int64_t c) {
    const innorm_post_op *ops = inputs->problem.post_ops;
    for (const innorm_post_op *op = ops; op < ops + innorm_post_op_count(&inputs->problem); op++)
        if (op->operand != INNORM_OPERAND_TENSOR)
            scale *= magnification(op->step, channel_operand(inputs, op, c));
    return fabs(scale);
}

void forward_start(struct expectation *e, const struct patch *strip) {
    const struct reference *reference = e->reference;
    static const struct instance padding = {0};
    const struct inputs *inputs = reference->inputs;
    int64_t first = strip->n * strip->layout->c + strip->c;
    for (int lane = 0; lane < strip->width; lane++) {
        bool live = lane < strip->live;
        const struct instance *instance = live ? &reference->instances[first + lane] : &padding;
        double scale = reference_weight(reference, live ? inputs->scale : NULL, first + lane, 1);
        double bias = reference_weight(reference, live ? inputs->bias : NULL, first + lane, 0);
        double overall = live ? overall_scale(inputs, scale, strip->c + lane) : 1;
        e->mean[lane] = instance->mean;
        e->gain[lane] = scale * instance->rstd;
        e->bias[lane] = bias;
        e->size[lane] = fabs(scale) * (1 + instance->distance * instance->rstd) + fabs(bias);
        e->per_scale[lane] = !instance->judged ? -1 : overall > 0 ? 1 / overall : 0;
    }
    repeat_over_tile(strip, e->mean);
    repeat_over_tile(strip, e->gain);
    repeat_over_tile(strip, e->bias);
    repeat_over_tile(strip, e->size);
    repeat_over_tile(strip, e->per_scale);
}

INLINED double activated(innorm_activation activation, double y, double alpha, double low,
                         double high) {
    switch (activation) {
    case INNORM_LEAKY_RELU:
        return y < 0 ? alpha * y : y;
    case INNORM_CLAMP:
        return at_most(at_least(y, low), high);
    case INNORM_SIGMOID:
        return 1 / (1 + exponential(-y));
    case INNORM_SILU:
        return y / (1 + exponential(-alpha * y));
    default:
        return 0.5 * y * erfc(-y * M_SQRT1_2);
    }
}

/* For a SiLU, `alpha` multiplies the sigmoid's argument. */
INLINED void apply(innorm_activation activation, double *values, int count, double alpha,
                   double low, double high) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = activated(activation, values[i], alpha, low, high);
}

VECTORIZED static void activate(const innorm_problem *p, innorm_activation activation,
                                double *values, int count) {
    switch (activation) {
    case INNORM_IDENTITY:
        break;
    case INNORM_RELU:
        apply(INNORM_CLAMP, values, count, 0, 0, INFINITY);
        break;
    case INNORM_CLAMP:
        apply(INNORM_CLAMP, values, count, 0, p->min, p->max);
        break;
    case INNORM_LEAKY_RELU:
        apply(INNORM_LEAKY_RELU, values, count, p->alpha, 0, 0);
        break;
    case INNORM_SIGMOID:
        apply(INNORM_SIGMOID, values, count, 0, 0, 0);
        break;
    case INNORM_SILU:
    case INNORM_WSILU:
        apply(INNORM_SILU, values, count, activation == INNORM_WSILU ? 4 : 1, 0, 0);
        break;
    case INNORM_GELU:
        apply(INNORM_GELU, values, count, 0, 0, 0);
    }
}

/* e->value holds x on entry. With groups a provider may store x^ itself, and half a step of that
 * is, once scaled, under a whole step of scale * x^. */
VECTORIZED static void normalize(struct expectation *e, int count) {
    double unscaled = e->reference->inputs->problem.groups ? 2 : 0;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double scaled = (e->value[i] - e->mean[i]) * e->gain[i];
        e->value[i] = scaled + e->bias[i];
        e->affine[i] = at_least(fabs(e->value[i]), unscaled * fabs(scaled));
        e->steepness[i] = STEEPEST_ACTIVATION;
        e->terms[i] = e->size[i] + fabs(scaled);
    }
}

VECTORIZED static void add_residual(struct expectation *e, const double *residual, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        e->value[i] += residual[i];
        e->terms[i] += fabs(residual[i]);
    }
}

static double combined(innorm_step step, double y, double operand) {
    switch (step) {
    case INNORM_STEP_ADD:
        return y + operand;
    case INNORM_STEP_SUB:
        return y - operand;
    case INNORM_STEP_MUL:
        return y * operand;
    case INNORM_STEP_DIV:
        return y / operand;
    default:
        return isnan(y) || (step == INNORM_STEP_MIN ? y < operand : y > operand) ? y : operand;
    }
}

static void read_operand(const struct reference *reference, const innorm_post_op *op,
                         const struct patch *tile, double values[TILE]) {
    const struct inputs *inputs = reference->inputs;
    if (op->operand == INNORM_OPERAND_TENSOR) {
        source_read(&reference->sources[operand_tensor(&inputs->problem, op)], tile, values);
        return;
    }
    for (int lane = 0; lane < tile->width; lane++)
        values[lane] = lane < tile->live ? channel_operand(inputs, op, tile->c + lane) : 1;
    repeat_over_tile(tile, values);
}

/* Each step rounds what comes to it, and passes on the errors that came with that. */
static void apply_post_op(struct expectation *e, const innorm_post_op *op,
                          const struct patch *tile) {
    for (int i = 0; i < tile->count; i++)
        e->terms[i] += fabs(e->value[i]);
    if (op->step == INNORM_STEP_ACTIVATION) {
        for (int i = 0; i < tile->count; i++)
            e->steepness[i] *= STEEPEST_ACTIVATION;
        activate(&e->reference->inputs->problem, op->activation, e->value, tile->count);
        return;
    }
    double operand[TILE];
    read_operand(e->reference, op, tile, operand);
    for (int i = 0; i < tile->count; i++) {
        e->value[i] = combined(op->step, e->value[i], operand[i]);
        e->terms[i] *= magnification(op->step, operand[i]);
        e->steepness[i] *= magnification(op->step, operand[i]);
        if (op->step == INNORM_STEP_ADD || op->step == INNORM_STEP_SUB)
            e->terms[i] += fabs(operand[i]);
    }
}

void forward_expect(struct expectation *e, const struct patch *tile) {
    const struct reference *reference = e->reference;
    source_read(&reference->sources[TENSOR_X], tile, e->value);
    normalize(e, tile->count);
    if (source_exists(&reference->sources[TENSOR_RESIDUAL])) {
        double residual[TILE];
        source_read(&reference->sources[TENSOR_RESIDUAL], tile, residual);
        add_residual(e, residual, tile->count);
    }
    const innorm_problem *p = &reference->inputs->problem;
    activate(p, p->activation, e->value, tile->count);
    for (int i = 0; i < innorm_post_op_count(p); i++)
        apply_post_op(e, &p->post_ops[i], tile);
}
