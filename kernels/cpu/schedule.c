/* Which thread measures and writes what. */
#include "job.h"

#include <omp.h>
#include <string.h>

/* Room for a slab's records, of either pass. */
struct records {
    _Alignas(LINE_BYTES) char bytes[MAX_WIDTH * sizeof(struct gradient_record)];
};

static const struct passes *passes_of(const struct cpu_plan *plan) {
    return plan->problem.flags & INNORM_BACKWARD ? &innorm_cpu_backward : &innorm_cpu_forward;
}

/* Of a full slab's records. */
static int64_t record_bytes(const struct cpu_plan *plan) {
    return plan->width * (int64_t)passes_of(plan)->record_bytes;
}

/* The thread's next slab is `step` further on, if that is before `end`. */
static struct turn turn_at(const struct cpu_plan *plan, int64_t slab, int64_t step, int64_t end,
                           bool first, struct pixel_range pixels) {
    struct turn turn = {innorm_cpu_slab(plan, slab), pixels, first, 0};
    if (slab + step < end)
        turn.to_next = innorm_cpu_slab(plan, slab + step).offset - turn.slab.offset;
    return turn;
}

static void measure_pixels(struct job *job, const struct turn *turn, struct pixel_range pixels,
                           void *records) {
    struct task task = {turn->slab, pixels, look_ahead(job->plan, turn, MEASURING)};
    passes_of(job->plan)->measure(job, &task, records);
}

static void write_turn(const struct job *job, const struct turn *turn) {
    struct task task = {turn->slab, turn->pixels, look_ahead(job->plan, turn, WRITING)};
    passes_of(job->plan)->write(job, &task);
}

static void pool_bundle(const struct job *job, int64_t first_slab) {
    const struct cpu_plan *plan = job->plan;
    struct slab first = innorm_cpu_slab(plan, first_slab);
    int64_t channels = first.channels;
    for (int64_t slab = first_slab + 1; slab < first_slab + plan->bundle; slab++)
        channels += innorm_cpu_slab(plan, slab).channels;
    passes_of(plan)->pool(job, first.instance, channels);
}

static void measure_whole(struct job *job, const struct turn *turn, void *total) {
    const struct cpu_plan *plan = job->plan;
    struct records more;
    measure_pixels(job, turn, innorm_cpu_part(plan, 0), total);
    for (int64_t part = 1; part < plan->parts; part++) {
        struct pixel_range pixels = innorm_cpu_part(plan, part);
        measure_pixels(job, turn, pixels, &more);
        passes_of(plan)->merge(job, total, pixels.first, &more, pixels.count, turn->slab.width);
    }
}

static void run_whole_bundles(struct job *job) {
    const struct cpu_plan *plan = job->plan;
    const int64_t bundle = plan->bundle;
    struct share mine = my_share(job, plan->slabs / bundle);
    struct pixel_range all = {0, plan->problem.spatial};
    for (int64_t first = mine.first * bundle; first < mine.end * bundle; first += bundle) {
        bool unfetched = first == mine.first * bundle;
        for (int64_t i = 0; i < bundle; i++) {
            struct turn turn = turn_at(plan, first + i, bundle, mine.end * bundle, unfetched, all);
            measure_whole(job, &turn, job->totals + i * record_bytes(plan));
        }
        pool_bundle(job, first);
        for (int64_t i = 0; i < bundle; i++) {
            struct turn turn = turn_at(plan, first + i, bundle, mine.end * bundle, unfetched, all);
            passes_of(plan)->conclude(job, &turn.slab, job->totals + i * record_bytes(plan), true);
            write_turn(job, &turn);
        }
    }
}

/* With nothing to measure, the threads share all the parts. */
static void run_given(struct job *job) {
    const struct cpu_plan *plan = job->plan;
    struct share mine = my_share(job, plan->slabs * plan->parts);
    for (int64_t i = mine.first; i < mine.end; i++) {
        int64_t part = i % plan->parts;
        struct task task = {innorm_cpu_slab(plan, i / plan->parts),
                            innorm_cpu_part(plan, part),
                            {.offset = plan->lead}};
        if (part == 0 || i == mine.first) {
            innorm_cpu_take_given(job, &task.slab);
            innorm_cpu_forward.conclude(job, &task.slab, job->totals, part == 0);
        }
        innorm_cpu_forward.write(job, &task);
    }
}

/* `partials` begin with those of the bundle's first part. */
static void merge_bundle(const struct job *job, int64_t first_slab, const char *partials) {
    const struct cpu_plan *plan = job->plan;
    for (int64_t i = 0; i < plan->bundle; i++) {
        int width = innorm_cpu_slab(plan, first_slab + i).width;
        for (int64_t part = 0; part < plan->parts; part++, partials += record_bytes(plan)) {
            struct pixel_range pixels = innorm_cpu_part(plan, part);
            passes_of(plan)->merge(job, job->totals + i * record_bytes(plan), pixels.first,
                                   partials, pixels.count, width);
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
static void run_wave(struct job *job, int64_t first_slab, char *partials) {
    const struct cpu_plan *plan = job->plan;
    struct share mine =
        my_share(job, innorm_min(plan->wave, plan->slabs - first_slab) * plan->parts);
    for (int64_t i = mine.first; i < mine.end; i++) {
        struct turn turn = turn_in_wave(plan, first_slab, i);
        measure_pixels(job, &turn, turn.pixels, partials + i * record_bytes(plan));
    }
    if (job->threads > 1) {
#pragma omp barrier
    }
    for (int64_t i = mine.end - 1; i >= mine.first; i--) {
        struct turn turn = turn_in_wave(plan, first_slab, i);
        int64_t part = i % plan->parts, in_bundle = i % (plan->bundle * plan->parts);
        if (in_bundle == plan->bundle * plan->parts - 1 || i == mine.end - 1)
            merge_bundle(job, first_slab + (i - in_bundle) / plan->parts,
                         partials + (i - in_bundle) * record_bytes(plan));
        if (part == plan->parts - 1 || i == mine.end - 1) {
            bool has_first_part = i - part >= mine.first;
            passes_of(plan)->conclude(job, &turn.slab,
                                      job->totals + in_bundle / plan->parts * record_bytes(plan),
                                      has_first_part);
        }
        write_turn(job, &turn);
    }
}

/* The workspace holds what the operation keeps there, the partials of two waves, and the threads'
 * totals. Waves alternate, because a fast thread starts measuring the next while a slow one is
 * still merging this one. */
static int64_t partials_at(const struct cpu_plan *plan, int64_t set) {
    int64_t own = passes_of(plan)->own_bytes ? (int64_t)passes_of(plan)->own_bytes(plan) : 0;
    return own + set * plan->wave * plan->parts * record_bytes(plan);
}

/* 0 where they fit a thread's stack. Threads keep a line apart. */
static int64_t totals_bytes(const struct cpu_plan *plan) {
    return plan->bundle * plan->width > MAX_WIDTH ? plan->bundle * record_bytes(plan) + LINE_BYTES
                                                  : 0;
}

size_t innorm_cpu_workspace_size(const struct cpu_plan *plan) {
    return (size_t)(partials_at(plan, 2) + plan->threads * totals_bytes(plan));
}

static void run_share(const struct cpu_plan *plan, const innorm_tensors *tensors, int thread,
                      int threads) {
    const struct passes *passes = passes_of(plan);
    char *workspace = tensors->workspace;
    struct records few;
    struct job job;
    job.plan = plan;
    job.tensors = tensors;
    job.kernels = plan->isa->kernels;
    job.kind = passes->class_of(plan, tensors);
    job.thread = thread;
    job.threads = threads;
    job.totals = totals_bytes(plan) ? workspace + partials_at(plan, 2) + thread * totals_bytes(plan)
                                    : few.bytes;
    /* A row's last vector reads lanes beyond the row. */
    memset(&job.k, 0, job.kind >= CHAINED ? sizeof job.k : offsetof(struct coefficients, operands));
    if (tensors->given_mean)
        run_given(&job);
    else if (!plan->wave)
        run_whole_bundles(&job);
    for (int64_t wave = 0; plan->wave && wave * plan->wave < plan->slabs; wave++)
        run_wave(&job, wave * plan->wave, workspace + partials_at(plan, wave % 2));
    job.kernels->finish();
    if (passes->finish)
        passes->finish(&job);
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
