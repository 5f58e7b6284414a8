/* Which thread measures and writes what. */
#include "groups.h"

#include <omp.h>
#include <string.h>

/* Divided by a smaller output scale, a gain or a shift could overflow, and y be NaN instead of
 * saturating. */
#define MIN_FOLDED_SCALE 0x1p-32F

struct job {
    const struct cpu_plan *plan;
    const innorm_tensors *tensors;
    enum epilogue_class kind;
    measure_pass *measure;
    write_pass *write;
    int thread, threads;    /* fewer than planned inside another parallel region */
    struct moments *totals; /* of a bundle's channels */
};

struct share {
    int64_t first, end;
};

static struct share my_share(const struct job *job, int64_t tasks) {
    return (struct share){tasks * job->thread / job->threads,
                          tasks * (job->thread + 1) / job->threads};
}

/* The thread's next slab is `step` further on, if that is before `end`. */
static struct turn turn_at(const struct cpu_plan *plan, int64_t slab, int64_t step, int64_t end,
                           bool first, struct pixel_range pixels) {
    struct turn turn = {innorm_cpu_slab(plan, slab), pixels, first, 0};
    if (slab + step < end)
        turn.to_next = innorm_cpu_slab(plan, slab + step).offset - turn.slab.offset;
    return turn;
}

static void measure_pixels(const struct job *job, const struct turn *turn,
                           struct pixel_range pixels, struct moments *channels) {
    struct task task = {turn->slab, pixels, look_ahead(job->plan, turn, MEASURING)};
    job->measure(job->plan, job->tensors->x, &task, channels);
}

static void write_turn(const struct job *job, const struct turn *turn,
                       const struct coefficients *k) {
    struct task task = {turn->slab, turn->pixels, look_ahead(job->plan, turn, WRITING)};
    job->write(job->plan, job->tensors, &task, k);
}

static struct moments *totals_of(const struct job *job, int64_t slab) {
    return job->totals + slab % job->plan->bundle * job->plan->width;
}

static void pool_bundle(const struct job *job, int64_t first_slab) {
    const struct cpu_plan *plan = job->plan;
    if (innorm_group_channels(&plan->problem) == 1)
        return;
    int64_t channels = 0;
    for (int64_t slab = first_slab; slab < first_slab + plan->bundle; slab++)
        channels += innorm_cpu_slab(plan, slab).channels;
    innorm_cpu_pool(&plan->problem, job->tensors, innorm_cpu_slab(plan, first_slab).instance,
                    channels, job->totals);
}

static void measure_whole(const struct job *job, const struct turn *turn, struct moments *total) {
    const struct cpu_plan *plan = job->plan;
    struct moments more[MAX_WIDTH];
    measure_pixels(job, turn, innorm_cpu_part(plan, 0), total);
    for (int64_t part = 1; part < plan->parts; part++) {
        struct pixel_range pixels = innorm_cpu_part(plan, part);
        measure_pixels(job, turn, pixels, more);
        plan->isa->kernels->merge(total, pixels.first, more, pixels.count, turn->slab.width);
    }
}

static void run_whole_bundles(const struct job *job, struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    const int64_t bundle = plan->bundle;
    struct share mine = my_share(job, plan->slabs / bundle);
    struct pixel_range all = {0, plan->problem.spatial};
    for (int64_t index = mine.first; index < mine.end; index++) {
        for (enum pass pass = MEASURING; pass <= WRITING; pass++) {
            for (int64_t i = 0; i < bundle; i++) {
                struct turn turn = turn_at(plan, index * bundle + i, bundle, mine.end * bundle,
                                           index == mine.first, all);
                struct moments *total = job->totals + i * plan->width;
                if (pass == MEASURING) {
                    measure_whole(job, &turn, total);
                    continue;
                }
                plan->isa->kernels->coefficients(plan, job->tensors, &turn.slab, total, job->kind,
                                                 true, k);
                write_turn(job, &turn, k);
            }
            if (pass == MEASURING)
                pool_bundle(job, index * bundle);
        }
    }
}

/* With nothing to measure, the threads share all the parts. */
static void run_given(const struct job *job, struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    struct share mine = my_share(job, plan->slabs * plan->parts);
    for (int64_t i = mine.first; i < mine.end; i++) {
        int64_t part = i % plan->parts;
        struct task task = {innorm_cpu_slab(plan, i / plan->parts),
                            innorm_cpu_part(plan, part),
                            {.offset = plan->lead}};
        if (part == 0 || i == mine.first) {
            innorm_cpu_take_given(&plan->problem, job->tensors, &task.slab, job->totals);
            plan->isa->kernels->coefficients(plan, job->tensors, &task.slab, job->totals, job->kind,
                                             part == 0, k);
        }
        job->write(plan, job->tensors, &task, k);
    }
}

/* `partials` begin with those of the bundle's first part. */
static void merge_bundle(const struct job *job, int64_t first_slab,
                         const struct moments *partials) {
    const struct cpu_plan *plan = job->plan;
    for (int64_t slab = first_slab; slab < first_slab + plan->bundle; slab++) {
        int width = innorm_cpu_slab(plan, slab).width;
        for (int64_t part = 0; part < plan->parts; part++, partials += plan->width) {
            struct pixel_range pixels = innorm_cpu_part(plan, part);
            plan->isa->kernels->merge(totals_of(job, slab), pixels.first, partials, pixels.count,
                                      width);
        }
    }
    pool_bundle(job, first_slab);
}

static struct turn turn_in_wave(const struct cpu_plan *plan, int64_t first_slab, int64_t index) {
    return turn_at(plan, first_slab + index / plan->parts, plan->wave, plan->slabs, first_slab == 0,
                   innorm_cpu_part(plan, index % plan->parts));
}

/* A thread writes the parts that it measured, the latest first: those are the likeliest to be in
 * its cache. It merges their bundles for itself, which is cheaper than a second barrier. */
static void run_wave(const struct job *job, int64_t first_slab, struct moments *partials,
                     struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    struct share mine =
        my_share(job, innorm_min(plan->wave, plan->slabs - first_slab) * plan->parts);
    for (int64_t i = mine.first; i < mine.end; i++) {
        struct turn turn = turn_in_wave(plan, first_slab, i);
        measure_pixels(job, &turn, turn.pixels, partials + i * plan->width);
    }
    if (job->threads > 1) {
#pragma omp barrier
    }
    for (int64_t i = mine.end - 1; i >= mine.first; i--) {
        struct turn turn = turn_in_wave(plan, first_slab, i);
        int64_t part = i % plan->parts, in_bundle = i % (plan->bundle * plan->parts);
        if (in_bundle == plan->bundle * plan->parts - 1 || i == mine.end - 1)
            merge_bundle(job, first_slab + (i - in_bundle) / plan->parts,
                         partials + (i - in_bundle) * plan->width);
        if (part == plan->parts - 1 || i == mine.end - 1) {
            bool has_first_part = i - part >= mine.first;
            plan->isa->kernels->coefficients(plan, job->tensors, &turn.slab,
                                             totals_of(job, i / plan->parts), job->kind,
                                             has_first_part, k);
        }
        write_turn(job, &turn, k);
    }
}

/* Waves alternate between two sets of partials, because a fast thread starts measuring the next
 * wave while a slow one is still merging this one. */
static int64_t partials_in_wave(const struct cpu_plan *plan) {
    return plan->wave * plan->parts * plan->width;
}

/* A thread's totals follow the partials, unless they fit its stack. Threads keep a line apart. */
static int64_t totals_in_workspace(const struct cpu_plan *plan) {
    int64_t count = plan->bundle * plan->width;
    return count > MAX_WIDTH ? count + LINE_BYTES / (int64_t)sizeof(struct moments) : 0;
}

size_t innorm_cpu_workspace_size(const struct cpu_plan *plan) {
    return (size_t)(2 * partials_in_wave(plan) + plan->threads * totals_in_workspace(plan)) *
           sizeof(struct moments);
}

static void run_waves(const struct job *job, struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    struct moments *partials = job->tensors->workspace;
    for (int64_t wave = 0; wave * plan->wave < plan->slabs; wave++)
        run_wave(job, wave * plan->wave, partials + wave % 2 * partials_in_wave(plan), k);
}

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

static void run_share(const struct cpu_plan *plan, const innorm_tensors *tensors, int thread,
                      int threads) {
    const struct cpu_kernels *kernels = plan->isa->kernels;
    innorm_dtype from = plan->problem.dtype, to = plan->problem.output_dtype;
    enum epilogue_class kind = class_of(plan, tensors);
    struct moments few[MAX_WIDTH], *totals = few;
    if (totals_in_workspace(plan))
        totals = (struct moments *)tensors->workspace + 2 * partials_in_wave(plan) +
                 thread * totals_in_workspace(plan);
    const struct job job = {
        plan,   tensors, kind,  kernels->measure[from], kernels->write[from][to][kind],
        thread, threads, totals};
    struct coefficients k; /* a row's last vector reads lanes beyond the row */
    memset(&k, 0, kind == CHAINED ? sizeof k : offsetof(struct coefficients, operands));
    if (tensors->given_mean)
        run_given(&job, &k);
    else if (plan->wave)
        run_waves(&job, &k);
    else
        run_whole_bundles(&job, &k);
    kernels->finish();
}

/* libgomp would allocate a team of one on every call. */
void innorm_cpu_run(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    if (plan->threads == 1) {
        run_share(plan, tensors, 0, 1);
        return;
    }
#pragma omp parallel num_threads(plan->threads)
    run_share(plan, tensors, omp_get_thread_num(), omp_get_num_threads());
}
