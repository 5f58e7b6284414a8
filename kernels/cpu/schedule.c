/* Which thread measures and writes what. */
#include "moments.h"

#include <omp.h>

struct job {
    const struct cpu_plan *plan;
    const innorm_tensors *tensors;
    measure_pass *measure;
    write_pass *write;
};

struct share {
    int64_t first, end;
};

/* The team may be smaller than the plan asked for, as it is inside another parallel region. */
static struct share my_share(int64_t tasks) {
    int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    return (struct share){tasks * thread / threads, tasks * (thread + 1) / threads};
}

static void run_whole_slabs(const struct job *job, struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    struct moments total[MAX_WIDTH], more[MAX_WIDTH];
    struct share mine = my_share(plan->slabs);
    for (int64_t index = mine.first; index < mine.end; index++) {
        struct slab slab = innorm_cpu_slab(plan, index);
        job->measure(plan, job->tensors->x, &slab, innorm_cpu_part(plan, 0), total);
        for (int64_t part = 1; part < plan->parts; part++) {
            struct pixel_range pixels = innorm_cpu_part(plan, part);
            job->measure(plan, job->tensors->x, &slab, pixels, more);
            merge_moments(total, pixels.first, more, pixels.count, slab.width);
        }
        innorm_cpu_coefficients(plan, job->tensors, &slab, total, true, k);
        job->write(plan, job->tensors, &slab, (struct pixel_range){0, plan->problem.spatial}, k);
    }
}

static void merge_parts(const struct cpu_plan *plan, const struct moments *partials, int width,
                        struct moments *total) {
    for (int64_t part = 0; part < plan->parts; part++) {
        struct pixel_range pixels = innorm_cpu_part(plan, part);
        merge_moments(total, pixels.first, partials + part * plan->width, pixels.count, width);
    }
}

/* A thread writes the parts that it measured, which are in its own cache. It merges their slabs for
 * itself: that is cheaper than a second barrier. */
static void run_wave(const struct job *job, int64_t first_slab, struct moments *partials,
                     struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    struct share mine = my_share(innorm_min(plan->wave, plan->slabs - first_slab) * plan->parts);
    for (int64_t task = mine.first; task < mine.end; task++) {
        struct slab slab = innorm_cpu_slab(plan, first_slab + task / plan->parts);
        job->measure(plan, job->tensors->x, &slab, innorm_cpu_part(plan, task % plan->parts),
                     partials + task * plan->width);
    }
#pragma omp barrier
    for (int64_t task = mine.first; task < mine.end; task++) {
        struct slab slab = innorm_cpu_slab(plan, first_slab + task / plan->parts);
        int64_t part = task % plan->parts;
        if (part == 0 || task == mine.first) {
            struct moments total[MAX_WIDTH];
            merge_parts(plan, partials + (task - part) * plan->width, slab.width, total);
            innorm_cpu_coefficients(plan, job->tensors, &slab, total, part == 0, k);
        }
        job->write(plan, job->tensors, &slab, innorm_cpu_part(plan, part), k);
    }
}

/* Waves alternate between two sets of partials, because a fast thread starts measuring the next
 * wave while a slow one is still merging this one. */
static int64_t partials_in_wave(const struct cpu_plan *plan) {
    return plan->wave * plan->parts * plan->width;
}

size_t innorm_cpu_workspace_size(const struct cpu_plan *plan) {
    return 2 * (size_t)partials_in_wave(plan) * sizeof(struct moments);
}

static void run_waves(const struct job *job, struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    struct moments *partials = job->tensors->workspace;
    for (int64_t wave = 0; wave * plan->wave < plan->slabs; wave++)
        run_wave(job, wave * plan->wave, partials + wave % 2 * partials_in_wave(plan), k);
}

static enum epilogue_class class_of(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    innorm_activation activation = plan->problem.activation;
    if (activation >= INNORM_SIGMOID)
        return SMOOTH;
    bool padded = plan->problem.c % plan->block != 0;
    return activation != INNORM_IDENTITY || tensors->residual || padded ? PIECEWISE : BARE;
}

void innorm_cpu_run(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    const struct cpu_kernels *kernels = plan->isa->kernels;
    innorm_dtype from = plan->problem.dtype, to = plan->problem.output_dtype;
    const struct job job = {plan, tensors, kernels->measure[from],
                            kernels->write[from][to][class_of(plan, tensors)]};
#pragma omp parallel num_threads(plan->threads)
    {
        struct coefficients k = {0}; /* a row's last vector reads lanes beyond the row */
        if (plan->wave)
            run_waves(&job, &k);
        else
            run_whole_slabs(&job, &k);
    }
}
