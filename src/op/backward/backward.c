#include "op/backward/backward.h"

#include "op/forward/forward.h"
#include "providers/innorm_provider.h"
#include "tensor/dtype.h"

/* A gradient has the extent of what it is of. */
static enum extent extent(const struct bench_case *c, enum tensor tensor) {
    switch (tensor) {
    case TENSOR_Y:
        return EXTENT_ABSENT;
    case TENSOR_MEAN:
    case TENSOR_RSTD:
        return EXTENT_GROUPS;
    case TENSOR_DY:
    case TENSOR_DX:
        return EXTENT_LIKE_X;
    case TENSOR_DSCALE:
        return forward_extent(c, TENSOR_SCALE);
    case TENSOR_DBIAS:
        return forward_extent(c, TENSOR_BIAS);
    case TENSOR_DRESIDUAL:
        return forward_extent(c, TENSOR_RESIDUAL);
    case TENSOR_DPRE_BIAS:
        return forward_extent(c, TENSOR_PRE_BIAS);
    default:
        return op_backward.tensors[tensor].noun ? forward_extent(c, tensor) : EXTENT_ABSENT;
    }
}

static uint32_t additions(const struct bench_case *c) {
    return forward_additions(c) | INNORM_UNDERSTANDS_BACKWARD;
}

/* The margin also covers a provider that finds the slope from values rounded to the dtype. */
static double clear_kinks_in_strip(const struct patch *strip, const void *context) {
    const struct reference *reference = context;
    const innorm_problem *p = &reference->inputs->problem;
    const struct rounding *rounding = &dtypes[p->dtype].rounding;
    struct expectation e;
    struct gradient_terms t;
    e.reference = reference;
    gradient_terms_start(&e, strip);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        gradient_terms_of(&e, &tile, &t);
        for (int i = 0; i < tile.count; i++) {
            double rounded = fabs(t.z[i]) + fabs(e.scale[i] * t.x[i] + e.bias[i]);
            double margin = KINK_UNITS * 0x1p-24 * t.z_unit[i] +
                            2 * (rounding->relative * rounded + rounding->least);
            if (distance_to_kink(p, t.z[i]) <= margin)
                dtype_store(p->dtype, reference->inputs->dy, tile.offset + i, 0);
        }
    }
    return 0;
}

static void derive(const struct reference *reference, struct inputs *inputs) {
    const innorm_problem *p = &inputs->problem;
    for (int64_t i = 0; i < p->n * innorm_groups(p); i++) {
        int64_t first = i * innorm_group_channels(p);
        inputs->mean[i] =
            (float)(reference->instances[first].mean + reference_pre_bias(reference, first));
        inputs->rstd[i] = (float)reference->instances[first].rstd;
    }
    if (!inputs->of->files.dy && isfinite(distance_to_kink(p, 0)))
        layout_walk(&reference->layout, clear_kinks_in_strip, reference);
}

static bool is_judged(const struct reference *reference, int64_t instance) {
    return reference->instances[instance].judged && !isnan(reference->instances[instance].rstd);
}

static struct truth truth_of_sum(double value, double terms) {
    return (struct truth){value, 0x1p-24 * terms + 0x1p-126, STORED_ROUNDINGS * terms};
}

/* A weight's gradient is summed over the instances that share it. */
static struct truth weight_gradient(const struct reference *reference, int64_t index,
                                    bool of_scale) {
    const innorm_problem *p = &reference->inputs->problem;
    double value = 0, terms = 0;
    for (int64_t i = index; i < p->n * p->c; i += innorm_weight_count(p)) {
        const struct gradient_sums *of = &reference->sums[i];
        value += of_scale ? of->hx : of->h;
        terms += is_judged(reference, i) ? (of_scale ? of->hx_unit : of->h_unit) : NAN;
    }
    return truth_of_sum(value, terms);
}

static struct truth true_dscale(const struct reference *reference, int64_t index) {
    return weight_gradient(reference, index, true);
}

static struct truth true_dbias(const struct reference *reference, int64_t index) {
    return weight_gradient(reference, index, false);
}

/* The sums of dx, and of its unit. */
static struct truth true_dpre_bias(const struct reference *reference, int64_t index) {
    const struct instance *instance = &reference->instances[index];
    const struct gradient_sums *of = &reference->sums[index];
    double scale = reference_weight(reference, reference->inputs->scale, index, 1);
    double count = (double)reference->layout.spatial;
    double x_unit = count * (1 + instance->distance * instance->rstd) + of->x_size;
    double terms = fabs(scale) * of->h_unit + count * of->unit_g + of->x_size * of->unit_gx +
                   x_unit * size_of_mean(of->mean_gx, of->unit_gx);
    return truth_of_sum(instance->rstd * (scale * of->h - count * of->mean_g - of->x * of->mean_gx),
                        is_judged(reference, index) ? instance->rstd * terms : NAN);
}

const struct op op_backward = {
    .tensors =
        {
            FORWARD_INPUTS,
            [TENSOR_MEAN] = {"the saved mean", .per_call = true},
            [TENSOR_RSTD] = {"the saved rstd", .per_call = true},
            [TENSOR_DY] = {"dy", .shifted = true, .stream = STREAM_DY},
            [TENSOR_DX] = {"dx", .written = true, .shifted = true},
            [TENSOR_DSCALE] = {"dscale", .written = true, .truth = true_dscale},
            [TENSOR_DBIAS] = {"dbias", .written = true, .truth = true_dbias},
            [TENSOR_DRESIDUAL] = {"the residual's gradient", .written = true},
            [TENSOR_DPRE_BIAS] = {"pre_bias's gradient", .written = true, .truth = true_dpre_bias},
        },
    .extent = extent,
    .output = TENSOR_DX,
    .summed = TENSOR_DY,
    .overwritten = TENSOR_DY,
    .additions = additions,
    .derive = derive,
    .sum = backward_sum,
    .start = backward_start,
    .expect = backward_expect,
};
