/* From a slab's moments to what the second pass needs, in float64. Short instances spend much of
 * their time here, so every loop is one that vectorizes. */
#ifndef INNORM_CPU_COEFFICIENTS_H
#define INNORM_CPU_COEFFICIENTS_H

#include "moments.h"

#include <math.h>
#include <string.h>

/* A slab's share of `values`, or of `otherwise` if they are NULL. A planar slab may run on into the
 * next sample, and only then is a copy needed. */
static const float *per_channel(const float *values, float otherwise, int64_t channels,
                                const struct slab *slab, float *copy) {
    int64_t c = slab->instance % channels;
    if (values && c + slab->channels <= channels)
        return values + c;
    for (int i = 0; i < slab->channels; i++, c = c + 1 < channels ? c + 1 : 0)
        copy[i] = values ? values[c] : otherwise;
    return copy;
}

static void repeat_for_fold(void *row, int width, int fold) {
    for (size_t done = width * sizeof(float); fold > 1; fold /= 2, done *= 2)
        memcpy((char *)row + done, row, done);
}

/* Zeroes the padding, and repeats the slab's columns over a row. */
static void finish_rows(const struct cpu_plan *plan, const struct slab *slab,
                        struct coefficients *k) {
    for (int i = slab->channels; i < slab->width; i++) {
        k->centre[i] = k->gain[i] = k->shift[i] = 0;
        k->keep[i] = 0;
    }
    repeat_for_fold(k->centre, slab->width, plan->write_fold);
    repeat_for_fold(k->gain, slab->width, plan->write_fold);
    repeat_for_fold(k->shift, slab->width, plan->write_fold);
    repeat_for_fold(k->keep, slab->width, plan->write_fold);
}

/* Of the groups that begin in the slab. */
static void save_statistics(const innorm_problem *p, const innorm_tensors *tensors,
                            const struct slab *slab, const struct moments *channels,
                            const float *rstd) {
    int64_t group = innorm_group_channels(p), at = innorm_ceil_div(slab->instance, group);
    double unit = input_unit(p);
    for (int64_t i = at * group - slab->instance; i < slab->channels; i += group, at++) {
        if (tensors->mean)
            tensors->mean[at] =
                (float)(channels[i].mean * unit + pre_bias_of(tensors, slab->instance + i));
        if (tensors->rstd)
            tensors->rstd[at] = rstd[i];
    }
}

static void spread_operands(const struct cpu_plan *plan, const innorm_tensors *tensors,
                            const struct slab *slab, struct coefficients *k) {
    const innorm_problem *p = &plan->problem;
    for (int i = 0; i < innorm_post_op_count(p); i++) {
        const innorm_post_op *op = &p->post_ops[i];
        const float *array =
            op->operand == INNORM_OPERAND_CHANNEL ? innorm_operand_of(p, tensors, i) : NULL;
        memmove(k->operands[i], per_channel(array, op->number, p->c, slab, k->operands[i]),
                slab->channels * sizeof(float));
        repeat_for_fold(k->operands[i], slab->width, plan->write_fold);
    }
}

static void find_coefficients(const struct cpu_plan *plan, const innorm_tensors *tensors,
                              const struct slab *slab, const struct moments *channels,
                              enum epilogue_class kind, bool save, struct coefficients *k) {
    const innorm_problem *p = &plan->problem;
    double unit = input_unit(p);
    double to_variance = unit * unit / (double)p->spatial, epsilon = p->epsilon;
    double to_output = kind == BARE && innorm_is_8bit(p->output_dtype) ? 1.0 / p->output_scale : 1;
    int count = slab->channels;

    float scales[MAX_WIDTH], biases[MAX_WIDTH], rstd[MAX_WIDTH];
    const float *scale = per_channel(tensors->scale, 1, innorm_weight_count(p), slab, scales);
    const float *bias = per_channel(tensors->bias, 0, innorm_weight_count(p), slab, biases);
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double r = 1 / sqrt(fabs(channels[i].m2) * to_variance + epsilon);
        double gain = scale[i] * r * unit * to_output;
        float centre = (float)channels[i].mean;
        k->centre[i] = centre;
        k->gain[i] = (float)gain;
        k->shift[i] = (float)(bias[i] * to_output - (channels[i].mean - centre) * gain);
        k->keep[i] = -1;
        rstd[i] = (float)r;
    }
    if (save && (tensors->mean || tensors->rstd))
        save_statistics(p, tensors, slab, channels, rstd);
    if (kind == CHAINED)
        spread_operands(plan, tensors, slab, k);
    finish_rows(plan, slab, k);
}

#endif
