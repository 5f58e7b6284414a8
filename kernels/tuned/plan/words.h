/* What the words path's launches and its candidates both go by. */
#ifndef INNORM_TUNED_PLAN_WORDS_H
#define INNORM_TUNED_PLAN_WORDS_H

#include "tuned/plan/launch.h"

enum { WORD = 4, SECTOR_WORDS = 8 };

static inline bool words_take(const struct tuned_task *task) {
    const innorm_problem *problem = &task->problem;
    return innorm_is_8bit(problem->dtype) && problem->output_dtype == problem->dtype &&
           !task->family && !task_is_planar(task) && task->vector > 1;
}

/* The fewest pixels that are whole words. */
static inline int64_t words_period(const struct tuned_task *task) {
    return WORD / innorm_gcd(task->block_channels, WORD);
}

/* The threads that cover a period. */
static inline int64_t words_unit(const struct tuned_task *task, int64_t run) {
    if (run == task->block_channels)
        return words_period(task) * run / WORD;
    bool whole = words_period(task) == 1 && run % WORD == 0 && !task->shifted;
    return words_period(task) * innorm_ceil_div(run + (whole ? 0 : WORD - 1), WORD);
}

/* The columns that a block concludes, which a cluster shares out evenly. */
static inline int64_t words_summed(int64_t run, int64_t parts, bool cooperative) {
    return cooperative ? run : innorm_ceil_div(run, parts) * parts;
}

/* How many periods a flat team of `threads` takes at a step. Warps that begin within a sector are
 * slow, so it leaves some threads idle if that makes whole sectors and no more chunks; or a few
 * more, if those `may_grow` and still leave room for the other blocks. */
int64_t words_flat_periods(const struct tuned_task *task, int64_t threads, bool may_grow);

/* The kernel for a shape. */
struct kernel_key words_key(const struct tuned_task *task, const struct launch_shape *shape);

static inline bool words_may_cluster(const struct tuned_task *task, int64_t parts) {
    return parts > 1 && parts <= task->gpu.largest_cluster &&
           task->problem.spatial <= TUNED_MAX_BYTE_SUMS;
}

#endif
