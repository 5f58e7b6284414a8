/* The shapes of the words path that the planner chooses from. */
#include "tuned/plan/words.h"

enum {
    COLUMN_BYTES = 25, /* of a cluster's table and inbox, at most; fp16 takes more */
    LEAST_RUN = 56,
    SURE_BYTES = 170 /* that a thread has room for, except in the widest clusters */
};

struct listener {
    const struct tuned_task *task;
    void (*visit)(const void *, struct launch_shape);
    const void *context;
};

/* The fewest threads that take no more chunks than `limit` would. */
static void offer_block(const struct listener *to, int64_t run, int64_t parts, int64_t limit,
                        bool cooperative) {
    const struct tuned_task *task = to->task;
    int64_t unit = words_unit(task, run), runs = innorm_ceil_div(task->block_channels, run);
    int64_t pooled = runs == 1 ? parts : 1; /* blocks whose threads make periods together */
    int64_t periods = innorm_ceil_div(task->problem.spatial, parts / pooled * words_period(task));
    int64_t per_sm = innorm_ceil_div(task->sheets * runs * parts, task->gpu.multiprocessors);
    int64_t summing = words_summed(task, run, parts, cooperative);
    int64_t at_once = runs == 1 ? words_flat_periods(task, parts * limit, true) : limit / unit;
    if (runs == 1 && summing > limit)
        summing = innorm_ceil_div(summing, words_most_columns(task));
    if (at_once == 0 || limit * per_sm < 256 || summing > (runs == 1 ? limit : TUNED_WORDS_THREADS))
        return;
    int64_t chunks = innorm_ceil_div(periods, TUNED_CHUNK * at_once);
    int64_t grain = runs == 1 ? SECTOR_WORDS / innorm_gcd(unit, SECTOR_WORDS) : 1;
    grain = at_once % grain ? 1 : grain;
    int64_t busy = unit * grain * innorm_ceil_div(periods, TUNED_CHUNK * chunks * grain);
    struct launch_shape shape = {
        .path = PATH_WORDS,
        .threads =
            (int)innorm_ceil_div(innorm_max(innorm_ceil_div(busy, pooled), summing), 32) * 32,
        .channels = runs > 1 ? (int)run : 0,
        .parts = parts > 1 ? (int)parts : 0,
        .cooperative = cooperative,
    };
    if (chunks * words_chunk_bytes(task) + words_entry_bytes(task, 1) > SURE_BYTES)
        shape.per_sm = (int)innorm_min(per_sm, TUNED_WORDS_THREADS / limit);
    if (chunks * words_chunk_bytes(task) <= 16)
        return;
    to->visit(to->context, shape);
    /* A relay costs a second wait, which only saving much of the polling can repay. */
    shape.relay = cooperative && words_merge(task) && parts > 8 && parts * run > 2 * shape.threads;
    if (shape.relay)
        to->visit(to->context, shape);
}

/* A few sizes of block, and the largest with which all are on the chip at once, as teams must be.
 */
static void offer_blocks(const struct listener *to, int64_t run, int64_t parts, bool cooperative) {
    const struct tuned_task *task = to->task;
    int64_t blocks = task->sheets * innorm_ceil_div(task->block_channels, run) * parts;
    int64_t most =
        TUNED_WORDS_THREADS / innorm_ceil_div(blocks, task->gpu.multiprocessors) / 32 * 32;
    for (int size = 128; size <= TUNED_WORDS_THREADS; size += size < 512 ? 128 : 256)
        if (size < most || parts == 1)
            offer_block(to, run, parts, size, cooperative);
    offer_block(to, run, parts, most, cooperative);
}

/* For a large tensor, clusters that each hold their slab, and follow one another. */
static void offer_waves(const struct listener *to, int64_t run) {
    const struct tuned_task *task = to->task;
    const struct gpu_properties *gpu = &task->gpu;
    int64_t unit = words_unit(task, run), shared = gpu->shared_per_multiprocessor;
    int64_t periods = innorm_ceil_div(task->problem.spatial, words_period(task));
    if (3 * task->sheets * task->sheet_elements * innorm_dtype_bytes(task->problem.dtype) <
        shared * gpu->multiprocessors)
        return;
    int64_t column_bytes = words_merge(task) ? 3 * COLUMN_BYTES : COLUMN_BYTES;
    for (int64_t per_sm = 1; per_sm <= 8; per_sm += 1 + per_sm / 4) {
        int64_t limit = TUNED_WORDS_THREADS / per_sm / 32 * 32;
        int64_t busy = run == task->block_channels ? limit : limit / unit * unit;
        int64_t room = shared / per_sm - gpu->shared_reserved_per_block -
                       column_bytes * (run + 16) - words_entry_bytes(task, limit);
        if (busy == 0)
            return;
        int64_t slots = room / (words_chunk_bytes(task) * 32 * innorm_ceil_div(busy, 32));
        int64_t parts = innorm_ceil_div(periods * unit, TUNED_CHUNK * busy * innorm_max(slots, 1));
        if (words_may_cluster(task, parts))
            offer_block(to, run, parts, limit, false);
        if (parts & (parts - 1) && words_may_cluster(task, 2 << floor_log2(parts)))
            offer_block(to, run, 2 << floor_log2(parts), limit, false);
    }
}

/* Lone blocks where those are many, and teams that fill the chip a few blocks deep. Clusters may
 * not reach it all. */
static void offer_runs(const struct listener *to, int64_t runs) {
    const struct tuned_task *task = to->task;
    int64_t width = task->block_channels, grain = task_is_aligned(task) ? task->vector : 1;
    grain = width % WORD ? 1 : innorm_max(grain, WORD);
    int64_t run = runs == 1 ? width : innorm_ceil_div(width, runs * grain) * grain;
    int64_t teams = task->sheets * runs, sms = task->gpu.multiprocessors;
    if (innorm_ceil_div(width, run) != runs ||
        run > TUNED_WORDS_THREADS * (runs == 1 ? words_most_columns(task) : 1))
        return;
    if (2 * teams > sms)
        offer_blocks(to, run, 1, false);
    for (int64_t deep = 1; deep <= 10; deep++) {
        int64_t parts = deep * sms / teams, fewer = deep * (sms - sms / 11) / teams;
        if (parts > 1)
            offer_blocks(to, run, parts, true);
        if (words_may_cluster(task, parts))
            offer_blocks(to, run, parts, false);
        if (fewer < parts && words_may_cluster(task, fewer))
            offer_blocks(to, run, fewer, false);
    }
    offer_waves(to, run);
}

void words_shapes(const struct tuned_task *task, void (*visit)(const void *, struct launch_shape),
                  const void *context) {
    if (!words_take(task))
        return;
    int64_t width = task->block_channels, sms = task->gpu.multiprocessors, last = 0;
    int64_t fewest = innorm_ceil_div(width, TUNED_WORDS_THREADS);
    if (fewest > 1)
        offer_runs(&(struct listener){task, visit, context}, 1);
    /* Half as many runs again each time, and those between that fill the chip with lone blocks. */
    for (int64_t runs = fewest; runs == 1 || width / runs >= LEAST_RUN; runs++) {
        bool fills = false;
        for (int64_t deep = 1; deep <= 8; deep++)
            fills |= deep * sms / task->sheets == runs;
        if (!fills && runs > fewest + 3 && 2 * runs < 3 * last)
            continue;
        offer_runs(&(struct listener){task, visit, context}, runs);
        last = fills ? last : runs;
    }
}
