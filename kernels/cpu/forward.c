/* The forward pass. A channel's record is its moments, as they would be if it were normalized alone
 * to the same effect. */
#include "job.h"

/* Divided by a smaller output scale, a gain or a shift could overflow, and y be NaN instead of
 * saturating. */
#define MIN_FOLDED_SCALE 0x1p-32F

static enum epilogue_class class_of(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    innorm_activation activation = plan->problem.activation;
    if (innorm_post_op_count(&plan->problem))
        return CHAINED;
    if (activation >= INNORM_SIGMOID)
        return SMOOTH;
    if (innorm_is_8bit(plan->problem.output_dtype) && plan->problem.output_scale < MIN_FOLDED_SCALE)
        return PIECEWISE;
    bool padded = plan->problem.c % plan->block != 0;
    return activation != INNORM_IDENTITY || tensors->residual || padded ? PIECEWISE : BARE;
}

static void measure(struct job *job, const struct task *task, void *records) {
    job->kernels->measure[job->plan->problem.dtype](job->plan, job->tensors->x, task, records);
}

static void merge(const struct job *job, void *total, int64_t seen, const void *more, int64_t added,
                  int width) {
    job->kernels->merge(total, seen, more, added, width);
}

static void pool(const struct job *job, int64_t first_instance, int64_t count) {
    const innorm_problem *p = &job->plan->problem;
    const innorm_tensors *tensors = job->tensors;
    struct moments *channels = (struct moments *)job->totals;
    int64_t size = innorm_group_channels(p);
    double per_unit = 1 / input_unit(p), per_channel = 1 / (double)size;
    for (int64_t first = 0; size > 1 && first < count; first += size) {
        struct moments *group = channels + first;
        double sum = 0, within = 0, between = 0;
        for (int64_t i = 0; i < size; i++) {
            group[i].mean += pre_bias_of(tensors, first_instance + first + i) * per_unit;
            sum += group[i].mean - group[0].mean; /* so a constant stays one */
        }
        double mean = group[0].mean + sum * per_channel;
        for (int64_t i = 0; i < size; i++) {
            within += group[i].m2;
            between += (group[i].mean - mean) * (group[i].mean - mean);
        }
        double m2 = (within + between * (double)p->spatial) * per_channel;
        for (int64_t i = 0; i < size; i++)
            group[i] = (struct moments){
                mean - pre_bias_of(tensors, first_instance + first + i) * per_unit, m2};
    }
}

void innorm_cpu_take_given(const struct job *job, const struct slab *slab) {
    const innorm_problem *p = &job->plan->problem;
    const innorm_tensors *tensors = job->tensors;
    struct moments *channels = (struct moments *)job->totals;
    int64_t size = innorm_group_channels(p), group = slab->instance / size;
    int64_t left = size - slab->instance % size;
    double per_unit = 1 / input_unit(p), to_m2 = per_unit * per_unit * (double)p->spatial;
    for (int i = 0; i < slab->channels; i++) {
        double mean = tensors->given_mean[group] - pre_bias_of(tensors, slab->instance + i);
        channels[i] = (struct moments){mean * per_unit, tensors->given_variance[group] * to_m2};
        if (--left == 0) {
            group++;
            left = size;
        }
    }
}

static void conclude(struct job *job, const struct slab *slab, const void *totals, bool save) {
    job->kernels->coefficients(job->plan, job->tensors, slab, totals, job->kind, save, &job->k);
}

const struct passes innorm_cpu_forward = {
    .record_bytes = sizeof(struct moments),
    .class_of = class_of,
    .measure = measure,
    .merge = merge,
    .pool = pool,
    .conclude = conclude,
};
