/* y for each element of a tile, and the terms of its error unit. */
#include "op/forward/forward.h"

#include "tensor/vector.h"

#include <math.h>

void forward_start(struct expectation *e, const struct patch *strip) {
    const struct reference *reference = e->reference;
    static const struct instance padding = {0};
    const struct inputs *inputs = reference->inputs;
    const struct instance *first = &reference->instances[strip->n * strip->layout->c + strip->c];
    for (int lane = 0; lane < strip->width; lane++) {
        bool live = lane < strip->live;
        const struct instance *instance = live ? &first[lane] : &padding;
        double scale = live && inputs->scale ? inputs->scale[strip->c + lane] : 1;
        double bias = live && inputs->bias ? inputs->bias[strip->c + lane] : 0;
        e->mean[lane] = instance->mean;
        e->gain[lane] = scale * instance->rstd;
        e->bias[lane] = bias;
        e->size[lane] = fabs(scale) * (1 + fabs(instance->mean) * instance->rstd) + fabs(bias);
        e->per_scale[lane] = !instance->judged ? -1 : fabs(scale) > 0 ? 1 / fabs(scale) : 0;
    }
    repeat_over_tile(strip, e->mean);
    repeat_over_tile(strip, e->gain);
    repeat_over_tile(strip, e->bias);
    repeat_over_tile(strip, e->size);
    repeat_over_tile(strip, e->per_scale);
}

/* e^x to twelve digits, as 2^k times a Taylor series: a call to exp() would not vectorize. Beyond
 * +-700 it stops changing, which no sigmoid can show in fp32. */
INLINED double exponential(double x) {
    const double rounder = 0x1.8p52; /* adding it leaves the nearest integer in the low bits */
    double held = at_most(at_least(x, -700), 700);
    double shifted = held * M_LOG2E + rounder;
    double t = held - (shifted - rounder) * M_LN2, t2 = t * t;
    double even =
        1 +
        t2 * (1. / 2 + t2 * (1. / 24 + t2 * (1. / 720 + t2 * (1. / 40320 + t2 * (1. / 3628800)))));
    double odd = 1 + t2 * (1. / 6 + t2 * (1. / 120 + t2 * (1. / 5040 + t2 * (1. / 362880))));
    return (even + t * odd) * double_of(((bits_of(shifted) + 1023) & 0x7ff) << 52);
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

VECTORIZED static void activate(const innorm_problem *p, double *values, int count) {
    switch (p->activation) {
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
        apply(INNORM_SILU, values, count, p->activation == INNORM_WSILU ? 4 : 1, 0, 0);
        break;
    case INNORM_GELU:
        apply(INNORM_GELU, values, count, 0, 0, 0);
    }
}

/* e->value holds x on entry. */
VECTORIZED static void normalize(struct expectation *e, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double scaled = (e->value[i] - e->mean[i]) * e->gain[i];
        e->value[i] = e->affine[i] = scaled + e->bias[i];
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

void forward_expect(struct expectation *e, const struct patch *tile) {
    const struct reference *reference = e->reference;
    source_read(&reference->sources[TENSOR_X], tile, e->value);
    normalize(e, tile->count);
    if (source_exists(&reference->sources[TENSOR_RESIDUAL])) {
        double residual[TILE];
        source_read(&reference->sources[TENSOR_RESIDUAL], tile, residual);
        add_residual(e, residual, tile->count);
    }
    activate(&reference->inputs->problem, e->value, tile->count);
}
