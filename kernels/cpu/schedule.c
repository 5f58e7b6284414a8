/* Which thread measures and writes what. */
#include "moments.h"

#include <omp.h>

/* Divided by a smaller output scale, a gain or a shift could overflow, and y be NaN instead of
 * saturating. */
#define MIN_FOLDED_SCALE 0x1p-32F

struct job {
    const struct cpu_plan *plan;
    const innorm_tensors *tensors;
    enum epilogue_class kind;
    measure_pass *measure;
    write_pass *write;
    int thread, threads; /* fewer than planned inside another parallel region */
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

static void run_whole_slabs(const struct job *job, struct coefficients *k) {
    const struct cpu_plan *plan = job->plan;
    const struct cpu_kernels *kernels = plan->isa->kernels;
    struct moments total[MAX_WIDTH], more[MAX_WIDTH];
    struct share mine = my_share(job, plan->slabs);
    struct pixel_range all = {0, plan->problem.spatial};
    for (int64_t slab = mine.first; slab < mine.end; slab++) {
        struct turn turn = turn_at(plan, slab, 1, mine.end, slab == mine.first, all);
        measure_pixels(job, &turn, innorm_cpu_part(plan, 0), total);
        for (int64_t part = 1; part < plan->parts; part++) {
            struct pixel_range pixels = innorm_cpu_part(plan, part);
            measure_pixels(job, &turn, pixels, more);
            kernels->merge(total, pixels.first, more, pixels.count, turn.slab.width);
        }
        kernels->coefficients(plan, job->tensors, &turn.slab, total, job->kind, true, k);
        write_turn(job, &turn, k);
    }
}

static void merge_parts(const struct cpu_plan *plan, const struct moments *partials, int width,
                        struct moments *total) {
    for (int64_t part = 0; part < plan->parts; part++) {
        struct pixel_range pixels = innorm_cpu_part(plan, part);
        plan->isa->kernels->merge(total, pixels.first, partials + part * plan->width, pixels.count,
                                  width);
    }
}

static struct turn turn_in_wave(const struct cpu_plan *plan, int64_t first_slab, int64_t index) {
    return turn_at(plan, first_slab + index / plan->parts, plan->wave, plan->slabs, first_slab == 0,
                   innorm_cpu_part(plan, index % plan->parts));
}

/* A thread writes the parts that it measured, the latest first: those are the likeliest to be in
 * its cache. It merges their slabs for itself, which is cheaper than a second barrier. */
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
        int64_t part = i % plan->parts;
        if (part == plan->parts - 1 || i == mine.end - 1) {
            struct moments total[MAX_WIDTH];
            bool has_first_part = i - part >= mine.first;
            merge_parts(plan, partials + (i - part) * plan->width, turn.slab.width, total);
            plan->isa->kernels->coefficients(plan, job->tensors, &turn.slab, total, job->kind,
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
    const struct job job = {
        plan,   tensors, kind, kernels->measure[from], kernels->write[from][to][kind],
        thread, threads};
    struct coefficients k = {0}; /* a row's last vector reads lanes beyond the row */
    if (plan->wave)
        run_waves(&job, &k);
    else
        run_whole_slabs(&job, &k);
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
