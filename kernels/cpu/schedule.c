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

static void measure_part(struct job *job, struct slab slab, struct pixel_range pixels,
                         void *records) {
    struct task task = {.slab = slab, .pixels = pixels};
    innorm_cpu_pace_measuring(job, &task);
    passes_of(job->plan)->measure(job, &task, records);
}

/* For the second pass. */
static void cover(struct task *task, const struct cpu_plan *plan, struct slab slab,
                  struct pixel_range pixels) {
    task->slab = slab;
    task->pixels = pixels;
    if (plan->block == 1)
        task->pixels.count *= slab.width;
}

static void pool_bundle(const struct job *job, int64_t first_slab) {
    const struct cpu_plan *plan = job->plan;
    struct slab first = innorm_cpu_slab(plan, first_slab);
    int64_t channels = first.channels;
    for (int64_t slab = first_slab + 1; slab < first_slab + plan->bundle; slab++)
        channels += innorm_cpu_slab(plan, slab).channels;
    passes_of(plan)->pool(job, first.instance, channels);
}

static void measure_whole(struct job *job, struct slab slab, void *total) {
    const struct cpu_plan *plan = job->plan;
    struct records more;
    measure_part(job, slab, innorm_cpu_part(plan, 0), total);
    for (int64_t part = 1; part < plan->parts; part++) {
        struct pixel_range pixels = innorm_cpu_part(plan, part);
        measure_part(job, slab, pixels, &more);
        passes_of(plan)->merge(job, total, pixels.first, &more, pixels.count, slab.width);
    }
}

static int64_t start_of_part(const struct cpu_plan *plan, int64_t index) {
    if (index >= plan->slabs * plan->parts)
        return innorm_stored_elements(&plan->problem);
    return innorm_cpu_slab(plan, index / plan->parts).offset +
           index % plan->parts * plan->part_pixels * plan->block;
}

/* All three count parts from the tensor's first. A last round is its own next, so that nothing
 * beyond it is fetched. */
static void begin_round(struct job *job, int64_t first, int64_t end, int64_t next) {
    int64_t end_element = start_of_part(job->plan, end);
    innorm_cpu_begin_round(job, start_of_part(job->plan, first), end_element,
                           next == end ? end_element : start_of_part(job->plan, next));
}

static void end_round(struct job *job, int64_t first_slab, struct share turns,
                      const char *partials) {
    job->backlog = (struct backlog){first_slab, turns, turns.end, partials};
    if (job->plan->pacing != INTERLEAVED)
        innorm_cpu_write_backlog(job);
}

/* The backlog needs its totals while the next bundle's are found, in `spare`. */
static void run_whole_bundles(struct job *job, char *spare) {
    const struct cpu_plan *plan = job->plan;
    const int64_t bundle = plan->bundle;
    struct share mine = my_share(job, plan->slabs / bundle);
    for (int64_t first = mine.first * bundle; first < mine.end * bundle; first += bundle) {
        int64_t next = first + bundle < mine.end * bundle ? first + bundle : first;
        begin_round(job, first * plan->parts, (first + bundle) * plan->parts, next * plan->parts);
        char *records = spare;
        for (int64_t i = 0; i < bundle; i++)
            measure_whole(job, innorm_cpu_slab(plan, first + i), records + i * record_bytes(plan));
        innorm_cpu_catch_up(job);
        spare = job->totals;
        job->totals = records;
        pool_bundle(job, first);
        end_round(job, first, (struct share){0, bundle}, NULL);
    }
}

/* With nothing to measure, the threads share all the parts. */
static void run_given(struct job *job) {
    const struct cpu_plan *plan = job->plan;
    struct share mine = my_share(job, plan->slabs * plan->parts);
    for (int64_t i = mine.first; i < mine.end; i++) {
        int64_t part = i % plan->parts;
        struct task task = {.ahead = {.offset = plan->lead}, .streams = job->pace.task.streams};
        cover(&task, plan, innorm_cpu_slab(plan, i / plan->parts), innorm_cpu_part(plan, part));
        if (part == 0 || i == mine.first) {
            innorm_cpu_take_given(job, &task.slab);
            innorm_cpu_forward.conclude(job, &task.slab, job->totals, part == 0);
        }
        job->write(plan, job->tensors, &task, &job->k);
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

static struct share share_of_wave(const struct job *job, int64_t first_slab) {
    const struct cpu_plan *plan = job->plan;
    return my_share(job, innorm_min(plan->wave, plan->slabs - first_slab) * plan->parts);
}

static void run_wave(struct job *job, int64_t first_slab, char *partials) {
    const struct cpu_plan *plan = job->plan;
    struct share mine = share_of_wave(job, first_slab);
    int64_t base = first_slab * plan->parts;
    int64_t next_slab =
        first_slab + plan->wave < plan->slabs ? first_slab + plan->wave : first_slab;
    begin_round(job, base + mine.first, base + mine.end,
                next_slab * plan->parts + share_of_wave(job, next_slab).first);
    for (int64_t i = mine.first; i < mine.end; i++)
        measure_part(job, innorm_cpu_slab(plan, first_slab + i / plan->parts),
                     innorm_cpu_part(plan, i % plan->parts), partials + i * record_bytes(plan));
    innorm_cpu_catch_up(job);
    if (job->threads > 1) {
#pragma omp barrier
    }
    end_round(job, first_slab, mine, partials);
}

/* A thread merges its parts' bundles for itself, which is cheaper than a second barrier. */
static void open_part(struct job *job, int64_t turn, struct task *task) {
    const struct cpu_plan *plan = job->plan;
    const struct backlog *backlog = &job->backlog;
    int64_t part = turn % plan->parts, in_bundle = turn % (plan->bundle * plan->parts);
    bool latest = turn == backlog->turns.end - 1;
    cover(task, plan, innorm_cpu_slab(plan, backlog->first_slab + turn / plan->parts),
          innorm_cpu_part(plan, part));
    if (latest || in_bundle == plan->bundle * plan->parts - 1)
        merge_bundle(job, backlog->first_slab + (turn - in_bundle) / plan->parts,
                     backlog->partials + (turn - in_bundle) * record_bytes(plan));
    if (latest || part == plan->parts - 1) {
        bool has_first_part = turn - part >= backlog->turns.first;
        passes_of(plan)->conclude(job, &task->slab,
                                  job->totals + in_bundle / plan->parts * record_bytes(plan),
                                  has_first_part);
    }
}

static void open_slab(struct job *job, int64_t turn, struct task *task) {
    const struct cpu_plan *plan = job->plan;
    cover(task, plan, innorm_cpu_slab(plan, job->backlog.first_slab + turn),
          (struct pixel_range){0, plan->problem.spatial});
    passes_of(plan)->conclude(job, &task->slab, job->totals + turn * record_bytes(plan), true);
}

/* The latest first: those are the likeliest to be in the thread's cache. */
bool innorm_cpu_open_turn(struct job *job, struct task *task) {
    if (job->backlog.opened == job->backlog.turns.first)
        return false;
    (job->plan->wave ? open_part : open_slab)(job, --job->backlog.opened, task);
    return true;
}

/* The workspace holds what the operation keeps there, the partials of two waves, and two sets of
 * totals for each thread. Waves alternate, because one is merged while the next is measured. */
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
    return (size_t)(partials_at(plan, 2) + 2 * plan->threads * totals_bytes(plan));
}

static char *totals_of(const struct job *job, int set, struct records *on_stack) {
    const struct cpu_plan *plan = job->plan;
    if (!totals_bytes(plan))
        return on_stack[set].bytes;
    return (char *)job->tensors->workspace + partials_at(plan, 2) +
           (2 * job->thread + set) * totals_bytes(plan);
}

static void run_share(const struct cpu_plan *plan, const innorm_tensors *tensors, int thread,
                      int threads) {
    const struct passes *passes = passes_of(plan);
    char *workspace = tensors->workspace;
    struct records few[2];
    struct job job;
    job.plan = plan;
    job.tensors = tensors;
    job.kernels = plan->isa->kernels;
    job.kind = passes->class_of(plan, tensors);
    job.write = job.kernels->write[plan->problem.dtype][plan->problem.output_dtype][job.kind];
    job.thread = thread;
    job.threads = threads;
    job.totals = totals_of(&job, 0, few);
    job.backlog = (struct backlog){0};
    job.pace = (struct pace){.task.streams = innorm_cpu_streams(plan, tensors)};
    /* A row's last vector reads lanes beyond the row. */
    memset(&job.k, 0, job.kind >= CHAINED ? sizeof job.k : offsetof(struct coefficients, operands));
    if (tensors->given_mean)
        run_given(&job);
    else if (!plan->wave)
        run_whole_bundles(&job, totals_of(&job, 1, few));
    for (int64_t wave = 0; plan->wave && wave * plan->wave < plan->slabs; wave++)
        run_wave(&job, wave * plan->wave, workspace + partials_at(plan, wave % 2));
    innorm_cpu_write_backlog(&job);
    job.kernels->finish();
    if (passes->finish)
        passes->finish(&job);
}

/* Only streamed stores repay interleaving. libgomp would allocate a team of one on every call. */
void innorm_cpu_run(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    struct cpu_plan alternating;
    if (plan->pacing == INTERLEAVED && !innorm_cpu_streams(plan, tensors)) {
        alternating = *plan;
        innorm_cpu_alternate(&alternating);
        plan = &alternating;
    }
    if (plan->threads == 1) {
        run_share(plan, tensors, 0, 1);
        return;
    }
#pragma omp parallel num_threads(plan->threads)
    run_share(plan, tensors, omp_get_thread_num(), omp_get_num_threads());
}
