/* When the backlog is written, and what each pass prefetches. */
#include "job.h"

void innorm_cpu_begin_round(struct job *job, int64_t start, int64_t end, int64_t next) {
    struct pace *pace = &job->pace;
    pace->backlog_to_next = next - pace->start;
    pace->matched = pace->start = start;
    pace->rounds++;
    pace->end = end;
    pace->next = next;
    pace->lead = next == end ? job->plan->lead : innorm_min(job->plan->lead, end - start);
}

/* What the thread will measure a lead after element `at`, where slabs are contiguous. */
static int64_t beyond(const struct pace *pace, int64_t at) {
    int64_t wanted = at + pace->lead;
    return wanted < pace->end ? wanted : wanted - pace->end + pace->next;
}

/* For a pass that goes on from element `from`, and shares the prefetches with the other. */
static struct lookahead at_half_pace(int64_t wanted, int64_t from) {
    return (struct lookahead){.offset = wanted - (from >> 1), .halved = 1};
}

/* Interleaved passes' prefetches follow the mean of their progress. */
static struct lookahead between_steps(const struct pace *pace, int64_t measured, int64_t from) {
    return at_half_pace(beyond(pace, (measured + pace->matched) >> 1), from);
}

static int64_t start_of(const struct cpu_plan *plan, const struct task *task) {
    return task->slab.offset + task->pixels.first * plan->block;
}

static bool has_backlog(struct job *job) {
    struct pace *pace = &job->pace;
    if (!pace->unwritten && innorm_cpu_open_turn(job, &pace->task))
        pace->unwritten = pace->task.pixels.count;
    return pace->unwritten;
}

static inline void write_pixels(struct job *job, int64_t count) {
    struct task *task = &job->pace.task;
    task->pixels.count = count;
    job->pace.unwritten -= count;
    job->write(job->plan, job->tensors, task, &job->k);
    task->pixels.first += task->pixels.count;
}

/* A planar step ends on a cache line. Slabs that are not contiguous cannot share one stream of
 * prefetches: there the second pass fetches its own pixels of the next round. */
static void write_step(struct job *job, int64_t measured) {
    const struct cpu_plan *plan = job->plan;
    struct pace *pace = &job->pace;
    int64_t from = start_of(plan, &pace->task);
    int64_t past_line = plan->block == 1 ? from & (LINE_BYTES - 1) : 0;
    int64_t count = innorm_min(plan->step_pixels - past_line, pace->unwritten);
    pace->task.ahead = innorm_cpu_contiguous(plan)
                           ? between_steps(pace, measured, from)
                           : (struct lookahead){.offset = pace->backlog_to_next};
    pace->matched += count * plan->block;
    write_pixels(job, count);
}

struct lookahead innorm_cpu_stop_at(struct job *job, int64_t at, int64_t *next_stop) {
    const struct cpu_plan *plan = job->plan;
    const struct pace *pace = &job->pace;
    const int64_t step = plan->step_pixels * plan->block;
    while (has_backlog(job) && pace->matched + step <= at)
        write_step(job, at);
    *next_stop = pace->unwritten ? pace->matched + step : INT64_MAX;
    if (!innorm_cpu_contiguous(plan))
        return (struct lookahead){.offset = plan->lead};
    if (pace->unwritten)
        return between_steps(pace, at, at);
    if (at + pace->lead < pace->end)
        *next_stop = pace->end - pace->lead;
    return (struct lookahead){.offset = beyond(pace, at) - at};
}

/* Alternating passes each fetch half of the next round. The second fetches it all where the first
 * has its own to fetch, or where it is not contiguous. */
static bool shares_next_round(const struct job *job) {
    return job->plan->pacing == ALTERNATING && job->pace.rounds > 1 &&
           innorm_cpu_contiguous(job->plan);
}

void innorm_cpu_pace_measuring(struct job *job, struct task *task) {
    const struct cpu_plan *plan = job->plan;
    struct pace *pace = &job->pace;
    int64_t from = start_of(plan, task);
    if (task->pixels.first == 0 && !innorm_cpu_contiguous(plan))
        pace->matched = from; /* this slab is beside the last, and not after it */
    task->job = job;
    task->first_stop = plan->pacing == INTERLEAVED ? from : INT64_MAX;
    task->ahead = shares_next_round(job) ? at_half_pace(pace->next + (from - pace->start) / 2, from)
                                         : (struct lookahead){.offset = plan->lead};
}

void innorm_cpu_catch_up(struct job *job) {
    while (has_backlog(job))
        write_step(job, job->pace.end);
}

void innorm_cpu_write_backlog(struct job *job) {
    const struct cpu_plan *plan = job->plan;
    struct pace *pace = &job->pace;
    while (has_backlog(job)) {
        int64_t from = start_of(plan, &pace->task);
        if (shares_next_round(job))
            pace->task.ahead =
                at_half_pace(pace->next + (pace->end + from) / 2 - pace->start, from);
        else
            pace->task.ahead = (struct lookahead){
                .offset = plan->pacing == UNCACHED ? plan->lead : pace->next - pace->start};
        write_pixels(job, pace->unwritten);
    }
}
