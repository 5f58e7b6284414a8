#include "providers/onednn/parts.h"

#include <math.h>
#include <stdlib.h>

static float *small_array(const struct parts *parts, enum small which) {
    return parts->small + which * parts->problem->n * parts->padded;
}

/* Each sample's row has a value for every `step` channels. Without `own`, they share one row. */
static void spread(const struct parts *parts, enum small which, const float *from, bool own,
                   int64_t step, double factor) {
    int64_t count = parts->problem->c / step;
    for (int64_t n = 0; from && n < parts->problem->n; n++)
        for (int64_t i = 0; i < count; i++)
            small_array(parts, which)[n * (parts->padded / step) + i] =
                (float)(from[(own ? n * count : 0) + i] * factor);
}

static void divide(struct parts *parts, const innorm_problem *p) {
    int64_t block = innorm_block_channels(p), group = innorm_group_channels(p);
    *parts = (struct parts){.problem = p, .each = *p, .padded = p->c};
    if (p->format != INNORM_NCHW && block % group == 0) {
        parts->padded = innorm_ceil_div(p->c, block) * block;
        parts->each.format = INNORM_NHWC;
        parts->each.c = block;
        parts->each.groups = block / group;
    }
    if (parts->each.c < parts->padded || p->flags & (INNORM_SAMPLE_WEIGHTS | INNORM_PRE_BIAS))
        parts->each.n = 1;
    if (p->flags & INNORM_BACKWARD) {
        parts->each.epsilon = 0; /* the variance comes from rstd, which includes it */
        parts->as_batch = group == 1 && (p->dtype == INNORM_FP32 || !(p->flags & INNORM_PRE_BIAS));
    }
    if (parts->as_batch)
        parts->each.n = 1;
    if (parts->as_batch && p->format == INNORM_NCHW)
        parts->each.groups = parts->each.c = p->n * p->c;
    parts->calls = p->n * parts->padded / (parts->each.n * parts->each.c);
}

/* Weights do not change from call to call, so this is not timed. */
bool parts_open(struct parts *parts, const innorm_problem *p, const innorm_tensors *t) {
    divide(parts, p);
    parts->small = calloc(SMALLS * (size_t)(p->n * parts->padded), sizeof(float));
    size_t bytes = 64 * (size_t)innorm_ceil_div(innorm_stored_elements(&parts->each), 16);
    bool staged = t->dy && p->activation != INNORM_IDENTITY;
    parts->sum = t->pre_bias ? aligned_alloc(64, bytes) : NULL;
    parts->stage = staged ? aligned_alloc(64, bytes) : NULL;
    if (!parts->small || (t->pre_bias && !parts->sum) || (staged && !parts->stage))
        return false;
    spread(parts, SMALL_SCALE, t->scale, p->flags & INNORM_SAMPLE_WEIGHTS, 1, 1);
    spread(parts, SMALL_BIAS, t->bias, p->flags & INNORM_SAMPLE_WEIGHTS, 1, 1);
    for (int i = 0; i < innorm_post_op_count(p); i++)
        if (p->post_ops[i].operand == INNORM_OPERAND_CHANNEL)
            spread(parts, SMALL_POST_OP + i, innorm_operand_of(p, t, i), false, 1, 1);
    return true;
}

void parts_close(struct parts *parts) {
    free(parts->small);
    free(parts->sum);
    free(parts->stage);
}

void parts_begin(const struct parts *parts, const innorm_tensors *t) {
    double per_unit = 1 / input_unit(parts->problem);
    int64_t group = innorm_group_channels(parts->problem);
    spread(parts, SMALL_PRE_BIAS, t->pre_bias, true, 1, per_unit);
    spread(parts, SMALL_MEAN, t->given_mean, true, group, per_unit);
    spread(parts, SMALL_VARIANCE, t->given_variance, true, group, per_unit * per_unit);
    if (!t->dy)
        return;
    spread(parts, SMALL_MEAN, t->mean, true, group, 1);
    spread(parts, SMALL_VARIANCE, t->rstd, true, group, 1);
    float *variance = small_array(parts, SMALL_VARIANCE);
    for (int64_t i = 0; i < parts->problem->n * parts->padded / group; i++)
        variance[i] = 1 / (variance[i] * variance[i]);
}

static const void *element(const void *tensor, innorm_dtype dtype, int64_t index) {
    return tensor ? (const char *)tensor + index * innorm_dtype_bytes(dtype) : NULL;
}

void parts_point(const struct parts *parts, const innorm_tensors *t, int64_t call,
                 const void *data[OPERANDS]) {
    const innorm_problem *p = &parts->each;
    int64_t channel = call * p->c, at = call * innorm_stored_elements(p);
    data[OPERAND_X] = element(t->x, p->dtype, at);
    data[OPERAND_Y] = t->dy ? parts->stage : element(t->y, p->output_dtype, at);
    data[OPERAND_DY] = element(t->dy, p->dtype, at);
    data[OPERAND_H] = t->dresidual   ? element(t->dresidual, p->dtype, at)
                      : parts->stage ? parts->stage
                                     : data[OPERAND_DY];
    data[OPERAND_DX] = element(t->dx, p->dtype, at);
    data[OPERAND_DSCALE] = small_array(parts, SMALL_DSCALE) + channel;
    data[OPERAND_DBIAS] = small_array(parts, SMALL_DBIAS) + channel;
    data[OPERAND_DPRE_BIAS] = small_array(parts, SMALL_DPRE_BIAS) + channel;
    data[OPERAND_RESIDUAL] = element(t->residual, p->dtype, at);
    data[OPERAND_SCALE] = small_array(parts, SMALL_SCALE) + channel;
    data[OPERAND_BIAS] = small_array(parts, SMALL_BIAS) + channel;
    data[OPERAND_PRE_BIAS] = small_array(parts, SMALL_PRE_BIAS) + channel;
    data[OPERAND_MEAN] = small_array(parts, SMALL_MEAN) + call * innorm_groups(p);
    data[OPERAND_VARIANCE] = small_array(parts, SMALL_VARIANCE) + call * innorm_groups(p);
    data[OPERAND_SUM] = parts->sum;
    data[OPERAND_OUTPUT_SCALE] = &p->output_scale;
    data[OPERAND_SCRATCHPAD] = t->workspace;
    for (int i = 0; i < INNORM_MAX_POST_OPS; i++) {
        const void *const by_kind[] = {
            [INNORM_OPERAND_NUMBER] = &p->post_ops[i].number,
            [INNORM_OPERAND_CHANNEL] = small_array(parts, SMALL_POST_OP + i) + channel,
            [INNORM_OPERAND_TENSOR] = p->post_ops[i].operand == INNORM_OPERAND_TENSOR
                                          ? element(innorm_operand_of(p, t, i), p->dtype, at)
                                          : NULL};
        data[OPERAND_POST_OP + i] = by_kind[p->post_ops[i].operand];
    }
}

/* The reverse of spread(). Without `own`, the samples' rows are added up. */
static void collect(const struct parts *parts, enum small which, float *to, bool own) {
    const innorm_problem *p = parts->problem;
    for (int64_t n = 0; to && n < p->n; n++)
        for (int64_t c = 0; c < p->c; c++)
            to[(own ? n * p->c : 0) + c] =
                small_array(parts, which)[n * parts->padded + c] + (own || n == 0 ? 0 : to[c]);
}

void parts_end(const struct parts *parts, const innorm_tensors *t) {
    const innorm_problem *p = parts->problem;
    if (t->dy) {
        collect(parts, SMALL_DSCALE, t->dscale, p->flags & INNORM_SAMPLE_WEIGHTS);
        collect(parts, SMALL_DBIAS, t->dbias, p->flags & INNORM_SAMPLE_WEIGHTS);
        collect(parts, SMALL_DPRE_BIAS, t->dpre_bias, true);
        return;
    }
    double unit = input_unit(p);
    int64_t groups = innorm_groups(p), padded = parts->padded / innorm_group_channels(p);
    for (int64_t n = 0; (t->mean || t->rstd) && n < p->n; n++) {
        const float *mean = small_array(parts, SMALL_MEAN) + n * padded;
        const float *variance = small_array(parts, SMALL_VARIANCE) + n * padded;
        for (int64_t i = 0; t->mean && i < groups; i++)
            t->mean[n * groups + i] = (float)(mean[i] * unit);
        for (int64_t i = 0; t->rstd && i < groups; i++)
            t->rstd[n * groups + i] = 1 / sqrtf((float)(variance[i] * unit * unit + p->epsilon));
    }
}
