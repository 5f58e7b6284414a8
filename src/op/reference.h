/* The truth, in float64. Only the statistics are kept; expected values are worked out as needed. */
#ifndef OP_REFERENCE_H
#define OP_REFERENCE_H

#include "op/inputs.h"
#include "tensor/source.h"

/* What normalizes one channel of one sample. Its group's channels differ only in `mean`. */
struct instance {
    double mean;           /* the group's, less this channel's pre_bias */
    double variance, rstd; /* rstd is NaN where the group holds a NaN or an infinity */
    double distance;       /* |the group's mean| + its largest |pre_bias| */
    bool judged;           /* false: beyond what fp32 statistics can hold */
};

/* Sums over one instance, with h = dy * slope. */
struct gradient_sums {
    double h, hx, x;                /* of h, h * x^ and x^ */
    double h_unit, hx_unit, x_size; /* of the terms of the first two's errors, and of |x^| */
    double mean_g, mean_gx, unit_g, unit_gx; /* over its group */
};

struct reference {
    const struct inputs *inputs; /* must stay where it is, unchanged */
    struct layout layout;
    struct source sources[TENSOR_COUNT]; /* of the inputs like x */
    struct instance *instances;          /* N * C */
    struct gradient_sums *sums;          /* N * C, in the backward pass */
    int64_t unjudged, spoiled;           /* counts of instances */
};

static inline double reference_pre_bias(const struct reference *reference, int64_t instance) {
    return reference->inputs->pre_bias ? reference->inputs->pre_bias[instance] : 0;
}

/* An instance's scale or bias, or `absent` if `weights` is NULL. */
static inline double reference_weight(const struct reference *reference, const float *weights,
                                      int64_t instance, double absent) {
    bool own = reference->inputs->of->affine == AFFINE_SAMPLE;
    return weights ? weights[own ? instance : instance % reference->layout.c] : absent;
}

/* Also fits inputs->problem.output_scale, unless the case gives it. On failure there is nothing to
 * free. */
bool reference_make(struct reference *reference, struct inputs *inputs, struct error *err);

/* The reference of other values for the inputs like x. */
bool reference_make_from(struct reference *reference, const struct inputs *inputs,
                         const struct source sources[TENSOR_COUNT], struct error *err);

/* Also takes a reference that is all zeros. */
void reference_free(struct reference *reference);

/* The host memory that a case's inputs and reference take together. Outputs are the caller's. */
size_t reference_host_bytes(const struct bench_case *c);

/* The truth about an output like x. It is set up for a strip, and indexed like that strip's tiles.
 */
struct expectation {
    const struct reference *reference;
    enum tensor output;
    double mean[TILE], gain[TILE], bias[TILE]; /* gain is scale * rstd */
    double size[TILE];                         /* |scale| * (1 + distance * rstd) + |bias| */
    double per_scale[TILE]; /* 1 / |scale|; 0 for a scale of 0; negative where nothing is judged */

    /* In the backward pass: the statistics, the group's means of g and of g * x^, and their units.
     */
    double scale[TILE], rstd[TILE], distance[TILE];
    double mean_g[TILE], mean_gx[TILE], unit_g[TILE], unit_gx[TILE];

    /* Of the latest tile. */
    double affine[TILE];    /* the size of what a provider may store before a separate pass */
    double steepness[TILE]; /* the most by which an error in that is then multiplied */
    double value[TILE];     /* before any rounding or saturation */
    double terms[TILE];     /* the error unit's sum of magnitudes, less |value| */
};

static inline void expectation_start(struct expectation *e, const struct reference *reference,
                                     enum tensor output, const struct patch *strip) {
    e->reference = reference;
    e->output = output;
    op_of(reference->inputs->of)->start(e, strip);
}

static inline void expect_tile(struct expectation *e, const struct patch *tile) {
    op_of(e->reference->inputs->of)->expect(e, tile);
}

#endif
