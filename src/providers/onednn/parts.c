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
    parts->calls = p->n * parts->padded / (parts->each.n * parts->each.c);
}

/* Weights do not change from call to call, so this is not timed. */
bool parts_open(struct parts *parts, const innorm_problem *p, const innorm_tensors *t) {
    divide(parts, p);
    parts->small = calloc(SMALLS * (size_t)(p->n * parts->padded), sizeof(float));
    if (t->pre_bias)
        parts->sum = aligned_alloc(
            64, 64 * (size_t)innorm_ceil_div(innorm_stored_elements(&parts->each), 16));
    if (!parts->small || (t->pre_bias && !parts->sum))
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
}

void parts_begin(const struct parts *parts, const innorm_tensors *t) {
    double per_unit = 1 / input_unit(parts->problem);
    int64_t group = innorm_group_channels(parts->problem);
    spread(parts, SMALL_PRE_BIAS, t->pre_bias, true, 1, per_unit);
    spread(parts, SMALL_MEAN, t->given_mean, true, group, per_unit);
    spread(parts, SMALL_VARIANCE, t->given_variance, true, group, per_unit * per_unit);
}

static const void *element(const void *tensor, innorm_dtype dtype, int64_t index) {
    return tensor ? (const char *)tensor + index * innorm_dtype_bytes(dtype) : NULL;
}

void parts_point(const struct parts *parts, const innorm_tensors *t, int64_t call,
                 const void *data[OPERANDS]) {
    const innorm_problem *p = &parts->each;
    int64_t channel = call * p->c, at = call * innorm_stored_elements(p);
    data[OPERAND_X] = element(t->x, p->dtype, at);
    data[OPERAND_Y] = element(t->y, p->output_dtype, at);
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

void parts_end(const struct parts *parts, const innorm_tensors *t) {
    const innorm_problem *p = parts->problem;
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
