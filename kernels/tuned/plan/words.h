/* What the words path's launches and its candidates both go by. */
#ifndef INNORM_TUNED_PLAN_WORDS_H
#define INNORM_TUNED_PLAN_WORDS_H

#include "tuned/plan/launch.h"

enum { WORD = 4, SECTOR_WORDS = 8 };

/* Padding comes out as a NaN, which only 8 bits turn into 0. */
static inline bool words_take(const struct tuned_task *task) {
    const innorm_problem *problem = &task->problem;
    return (innorm_is_8bit(problem->output_dtype) ||
            (innorm_is_8bit(problem->dtype) && problem->c % task->block_channels == 0)) &&
           !task->family && !task_is_planar(task) && task->vector > 1;
}

/* Whether blocks merge moments, and do not add up integers. */
static inline bool words_merge(const struct tuned_task *task) {
    return task->problem.dtype == INNORM_FP16;
}

/* Of one thread's chunk. */
static inline int words_chunk_bytes(const struct tuned_task *task) {
    return TUNED_CHUNK * WORD * innorm_dtype_bytes(task->problem.dtype);
}

/* The most that a thread of a flat block concludes. */
static inline int words_most_columns(const struct tuned_task *task) {
    return words_merge(task) ? 1 : TUNED_WORDS_WIDE;
}

/* Of shared memory, for a block's moments; see reduction/word_moments.cuh. */
static inline int words_entry_bytes(const struct tuned_task *task, int64_t threads) {
    return words_merge(task) * (9 * (int)threads + TUNED_WORD_ENDS) * (int)sizeof(float);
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

/* The columns that a block concludes, which a cluster of bytes shares out evenly. */
static inline int64_t words_summed(const struct tuned_task *task, int64_t run, int64_t parts,
                                   bool cooperative) {
    return cooperative || words_merge(task) ? run : innorm_ceil_div(run, parts) * parts;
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
