/* x^ and dy * slope for each element of a tile, with the terms of their error units. */
#include "op/backward/backward.h"

#include "op/forward/forward.h"
#include "tensor/vector.h"

void gradient_terms_start(struct expectation *e, const struct patch *strip) {
    const struct reference *reference = e->reference;
    int64_t first = strip->n * strip->layout->c + strip->c;
    forward_start(e, strip);
    for (int lane = 0; lane < strip->width; lane++) {
        bool live = lane < strip->live;
        e->scale[lane] =
            reference_weight(reference, live ? reference->inputs->scale : NULL, first + lane, 1);
        e->rstd[lane] = live ? reference->instances[first + lane].rstd : 0;
        e->distance[lane] = live ? reference->instances[first + lane].distance : 0;
    }
    repeat_over_tile(strip, e->scale);
    repeat_over_tile(strip, e->rstd);
    repeat_over_tile(strip, e->distance);
}

double distance_to_kink(const innorm_problem *p, double z) {
    if (p->activation == INNORM_CLAMP)
        return fmin(fabs(z - p->min), fabs(z - p->max));
    return p->activation == INNORM_RELU || p->activation == INNORM_LEAKY_RELU ? fabs(z) : INFINITY;
}

/* terms->h holds dy on entry. Where a file's dy is not zero at a kink, either slope must pass. */
static void apply_piecewise(const struct inputs *inputs, struct gradient_terms *t, int count) {
    const innorm_problem *p = &inputs->problem;
    bool clamps = p->activation == INNORM_CLAMP;
    double low = clamps ? p->min : 0, high = clamps ? p->max : INFINITY;
    double outside = p->activation == INNORM_LEAKY_RELU ? p->alpha : 0;
    double jump_units = (1 - outside) * 0x1p24 / fmax(inputs->of->tolerance.units, 1);
    for (int i = 0; i < count; i++) {
        double dy = t->h[i];
        t->h[i] = dy * (t->z[i] > low && t->z[i] < high ? 1 : outside);
        t->h_unit[i] = fabs(t->h[i]);
        if (inputs->of->files.dy &&
            distance_to_kink(p, t->z[i]) < KINK_UNITS * 0x1p-24 * t->z_unit[i])
            t->h_unit[i] += fabs(dy) * jump_units;
    }
}

/* An error in z moves the slope by up to `curvature` times as much. */
INLINED void apply_smooth(innorm_activation activation, double rate, double curvature,
                          struct gradient_terms *t, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double z = rate * t->z[i], slope;
        if (activation == INNORM_GELU) {
            slope = 0.5 * erfc(-z * M_SQRT1_2) +
                    z * exponential(-0.5 * z * z) * (0.5 * M_2_SQRTPI * M_SQRT1_2);
        } else {
            double sigmoid = 1 / (1 + exponential(-z)), rise = sigmoid * (1 - sigmoid);
            slope = activation == INNORM_SIGMOID ? rise : sigmoid + z * rise;
        }
        t->h_unit[i] = fabs(t->h[i]) * (1 + curvature * t->z_unit[i]);
        t->h[i] *= slope;
    }
}

VECTORIZED static void apply_slope(const struct inputs *inputs, struct gradient_terms *t,
                                   int count) {
    switch (inputs->problem.activation) {
    case INNORM_IDENTITY:
        for (int i = 0; i < count; i++)
            t->h_unit[i] = fabs(t->h[i]);
        break;
    case INNORM_SIGMOID:
        apply_smooth(INNORM_SIGMOID, 1, 0.1, t, count);
        break;
    case INNORM_SILU:
        apply_smooth(INNORM_SILU, 1, 0.5, t, count);
        break;
    case INNORM_WSILU:
        apply_smooth(INNORM_SILU, 4, 2, t, count);
        break;
    case INNORM_GELU:
        apply_smooth(INNORM_GELU, 1, 0.8, t, count);
        break;
    default:
        apply_piecewise(inputs, t, count);
    }
}

/* t->x holds x on entry, and t->z the residual. */
VECTORIZED static void normalize(const struct expectation *e, struct gradient_terms *t, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        t->x[i] = (t->x[i] - e->mean[i]) * e->rstd[i];
        t->x_unit[i] = 1 + fabs(t->x[i]) + e->distance[i] * e->rstd[i];
        t->z_unit[i] = e->size[i] + fabs(e->scale[i] * t->x[i]) + fabs(t->z[i]);
        t->z[i] += e->scale[i] * t->x[i] + e->bias[i];
    }
}

void gradient_terms_of(const struct expectation *e, const struct patch *tile,
                       struct gradient_terms *terms) {
    const struct source *sources = e->reference->sources;
    source_read(&sources[TENSOR_X], tile, terms->x);
    source_read(&sources[TENSOR_DY], tile, terms->h);
    if (source_exists(&sources[TENSOR_RESIDUAL]))
        source_read(&sources[TENSOR_RESIDUAL], tile, terms->z);
    else
        memset(terms->z, 0, sizeof *terms->z * tile->count);
    normalize(e, terms, tile->count);
    apply_slope(e->reference->inputs, terms, tile->count);
}
