/* The backward pass. Each instance's share of dscale and dbias waits in the workspace, and the
 * samples are added up at the end, in order. */
#include "job.h"

#include <string.h>

struct weight_share {
    double dscale, dbias;
};

static bool sums_samples(const innorm_problem *p) {
    return innorm_weight_count(p) < p->n * p->c;
}

static size_t shares_bytes(const struct cpu_plan *plan) {
    const innorm_problem *p = &plan->problem;
    return sums_samples(p) ? (size_t)(p->n * p->c) * sizeof(struct weight_share) : 0;
}

static enum epilogue_class class_of(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    bool padded = plan->problem.c % plan->block != 0;
    if (plan->problem.activation >= INNORM_SIGMOID)
        return SMOOTH_GRADIENT;
    return plan->problem.activation != INNORM_IDENTITY || tensors->residual || padded
               ? PIECEWISE_GRADIENT
               : BARE_GRADIENT;
}

static void measure(struct job *job, const struct task *task, void *records) {
    job->kernels->sum_gradients[job->plan->problem.dtype][job->kind - BARE_GRADIENT](
        job->plan, job->tensors, task, &job->k, records);
}

static void merge(const struct job *job, void *total, int64_t seen, const void *more, int64_t added,
                  int width) {
    (void)job, (void)added;
    struct gradient_record *to = total;
    const struct gradient_record *from = more;
    if (seen == 0)
        memcpy(to, from, sizeof *to * (size_t)width);
    for (int i = 0; seen > 0 && i < width; i++) {
        to[i].h += from[i].h;
        to[i].hx += from[i].hx;
        to[i].x += from[i].x;
    }
}

static void pool(const struct job *job, int64_t first_instance, int64_t count) {
    const innorm_problem *p = &job->plan->problem;
    const float *scale = job->tensors->scale;
    int64_t size = innorm_group_channels(p), weights = innorm_weight_count(p),
            weight = first_instance % weights;
    double per_value = 1 / (double)(size * p->spatial);
    struct gradient_record *group = (struct gradient_record *)job->totals;
    for (; count > 0;
         count -= size, group += size, weight = weight + size < weights ? weight + size : 0) {
        double g = 0, gx = 0;
        for (int64_t i = 0; i < size; i++) {
            g += (scale ? scale[weight + i] : 1) * group[i].h;
            gx += (scale ? scale[weight + i] : 1) * group[i].hx;
        }
        for (int64_t i = 0; i < size; i++) {
            group[i].mean_g = g * per_value;
            group[i].mean_gx = gx * per_value;
        }
    }
}

static void save_weight_gradients(const innorm_tensors *t, int64_t at, struct weight_share share) {
    if (t->dscale)
        t->dscale[at] = (float)share.dscale;
    if (t->dbias)
        t->dbias[at] = (float)share.dbias;
}

static void conclude(struct job *job, const struct slab *slab, const void *totals, bool save) {
    const struct gradient_record *records = totals;
    struct weight_share *shares =
        sums_samples(&job->plan->problem) ? job->tensors->workspace : NULL;
    job->kernels->gradient_coefficients(job->plan, job->tensors, slab, records, save, &job->k);
    for (int i = 0; save && i < slab->channels; i++) {
        struct weight_share share = {records[i].hx, records[i].h};
        if (shares)
            shares[slab->instance + i] = share;
        else
            save_weight_gradients(job->tensors, slab->instance + i, share);
    }
}

static void add_samples(const struct job *job) {
    const innorm_problem *p = &job->plan->problem;
    struct weight_share *shares = job->tensors->workspace;
    if (!sums_samples(p) || (!job->tensors->dscale && !job->tensors->dbias))
        return;
    if (job->threads > 1) {
#pragma omp barrier
    }
    struct share mine = my_share(job, p->c);
    for (int64_t n = 1; n < p->n; n++)
        for (int64_t c = mine.first; c < mine.end; c++) {
            shares[c].dscale += shares[n * p->c + c].dscale;
            shares[c].dbias += shares[n * p->c + c].dbias;
        }
    for (int64_t c = mine.first; c < mine.end; c++)
        save_weight_gradients(job->tensors, c, shares[c]);
}

const struct passes innorm_cpu_backward = {
    .record_bytes = sizeof(struct gradient_record),
    .own_bytes = shares_bytes,
    .class_of = class_of,
    .measure = measure,
    .merge = merge,
    .pool = pool,
    .conclude = conclude,
    .finish = add_samples,
};
