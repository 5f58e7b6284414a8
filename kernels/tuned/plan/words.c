/* The words path: how a block lies over a sheet, its shared memory, and the shapes to choose from.
 */
#include "tuned/plan/launch.h"

enum {
    WORD = 4,
    MOST_PIXELS = 1 << 23,                  /* see exact_moments() */
    MOST_SUMMED = UINT32_MAX / (127 * 128), /* pixels of a block; see WordTotals */
    LINE_WORDS = 16,                        /* tallies to a line of the cache */
    COLUMN_BYTES = 25,                      /* of a cluster's table and inbox, at most */
    LEAST_RUN = 56
};

static bool takes(const struct tuned_task *task) {
    const innorm_problem *problem = &task->problem;
    return innorm_is_8bit(problem->dtype) && problem->output_dtype == problem->dtype &&
           !task->family && !task_is_planar(task) && task->vector > 1 &&
           problem->c % task->block_channels == 0;
}

/* The fewest pixels that are whole words. */
static int64_t period_of(const struct tuned_task *task) {
    return WORD / innorm_gcd(task->block_channels, WORD);
}

/* The threads that cover a period. */
static int64_t unit_of(const struct tuned_task *task, int64_t run) {
    if (run == task->block_channels)
        return period_of(task) * run / WORD;
    bool whole = period_of(task) == 1 && run % WORD == 0 && !task->shifted;
    return period_of(task) * innorm_ceil_div(run + (whole ? 0 : WORD - 1), WORD);
}

static bool may_cluster(const struct tuned_task *task, int64_t parts) {
    return parts > 1 && parts <= task->gpu.largest_cluster &&
           task->problem.spatial <= TUNED_MAX_BYTE_SUMS;
}

static const char *lay_out_shared(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const struct gpu_properties *gpu = &task->gpu;
    struct words_parameters *p = &launch->parameters.words;
    p->table_pitch = WORD * ((int)p->run.divisor * 33 / 32 + 1);
    int slot_bytes = TUNED_CHUNK * WORD * shape->threads;
    int64_t share = gpu->shared_per_multiprocessor / innorm_max(shape->per_sm, 1);
    int64_t room = innorm_min(gpu->shared_per_block, share - gpu->shared_reserved_per_block);
    int inbox_bytes = launch->grid.clustered * 2 * (1 + p->inbox_words) * (int)sizeof(uint64_t);
    int64_t slots = (room - 2 * p->table_pitch - inbox_bytes) / slot_bytes;
    p->words = (int)innorm_ceil_div(p->sheet_elements, p->stride.divisor);
    int64_t chunks = innorm_ceil_div(p->words, TUNED_CHUNK);
    if (chunks > slots && (shape->per_sm == 0 || slots / 2 * 2 <= TUNED_WORDS_LEAD))
        return "shared memory holds too little of it; a smaller block, or per_sm, may do";
    if (chunks * TUNED_CHUNK * p->rows + 2 * WORD > MOST_SUMMED)
        return "a block's sums would not fit 32 bits";
    p->segment = (int)(chunks > slots ? slots / 2 : chunks);
    p->slots = chunks > slots ? 2 * p->segment : p->segment;
    p->segments = (int)innorm_ceil_div(chunks, p->segment);
    p->table_offset = p->slots * slot_bytes;
    p->inbox_offset = p->table_offset + 2 * p->table_pitch;
    launch->grid.shared_bytes = p->inbox_offset + inbox_bytes;
    return NULL;
}

/* This spares a multiplication. On other paths, the constants' registers would cost as much. */
static void fold_gelu(struct words_parameters *p) {
    static const float curve[] = GELU_CURVE;
    double power = 1;
    p->op.prescale = p->op.inverse_output_scale;
    for (int k = 0; k < GELU_TERMS; k++) {
        power *= p->op.prescale;
        p->curve[k] = (float)(curve[k] / power);
    }
}

const char *words_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    if (!takes(task))
        return "the words path takes an instance norm from 8 bits to 8, interleaved and unpadded";
    int64_t width = task->block_channels, pixels = task->problem.spatial;
    int64_t run = shape->channels ? shape->channels : width, parts = innorm_max(shape->parts, 1);
    int64_t units = shape->threads / unit_of(task, run), rows = units * period_of(task);
    int64_t runs = innorm_ceil_div(width, run), busy = units * unit_of(task, run);
    if (shape->channels > 0 && run > width - (WORD - 1))
        return "channels is at least 3 fewer than a pixel has, or 0 for them all";
    if (shape->cooperative && parts == 1)
        return "cooperative is for several parts";
    int64_t share = innorm_ceil_div(run, parts);
    bool clustered = parts > 1 && !shape->cooperative;
    if (clustered && !may_cluster(task, parts))
        return "that many parts, or pixels, need cooperative";
    if (units == 0 || (clustered ? share * parts : run) > shape->threads)
        return "that many channels need more threads";
    if (parts * rows > pixels)
        return "it has more rows than pixels";
    if (pixels > MOST_PIXELS || task->sheet_elements > INT32_MAX / 4 || task->sheets > UINT16_MAX ||
        task->sheets * width > INT32_MAX || parts >> TUNED_TALLY_BITS)
        return "it has more pixels, samples or parts than the words path counts";
    bool flat = runs == 1;
    int64_t row_words = flat ? busy : busy / rows;
    int64_t lines = innorm_ceil_div(run, LINE_WORDS) * (1 + (pixels > TUNED_ONE_TALLY));
    bool has_boards = parts <= TUNED_WORDS_BOARD && pixels <= TUNED_MAX_BYTE_SUMS / 2;
    int64_t team_words = 2 * (has_boards ? parts * run : lines * LINE_WORDS);
    struct words_parameters *p = &launch->parameters.words;
    *p = (struct words_parameters){
        .sheet_elements = (uint32_t)task->sheet_elements,
        .width = (uint32_t)width,
        .last_pixel = (uint32_t)(task->sheet_elements - width),
        .rows = (uint32_t)rows,
        .busy = (uint32_t)busy,
        .row_words = fastdiv_by((uint32_t)row_words),
        .stride = fastdiv_by((uint32_t)(parts * rows * width)),
        .run = fastdiv_by((uint32_t)run),
        .flat = flat,
        .folds = task_folds(task),
        .op = operation_of(&task->problem),
        .pixels = (uint32_t)pixels,
        .weights = fastdiv_by((uint32_t)innorm_weight_count(&task->problem)),
        .lane_period = flat ? (int)unit_of(task, run) : 32,
        .tally_pitch = (uint32_t)(has_boards || clustered ? 0 : lines * LINE_WORDS),
        .inbox_words = (int)(clustered ? share * parts : 0),
        .share = fastdiv_by((uint32_t)share),
    };
    if (p->folds && p->op.activation == ACTIVATION_GELU)
        fold_gelu(p);
    launch->grid.height = (uint32_t)parts;
    launch->grid.depth = (uint32_t)task->sheets;
    launch->grid.blocks = (uint32_t)(runs * parts * task->sheets);
    launch->grid.clustered = clustered;
    launch->grid.cooperative = shape->cooperative;
    if (launch->grid.cooperative)
        launch->workspace_bytes = (size_t)(runs * task->sheets * team_words) * sizeof(uint64_t);
    return lay_out_shared(task, launch);
}

struct listener {
    const struct tuned_task *task;
    void (*visit)(const void *, struct launch_shape);
    const void *context;
};

/* The fewest rows that take no more chunks than `limit` threads would. */
static void offer_block(const struct listener *to, int64_t run, int64_t parts, int64_t limit,
                        bool cooperative) {
    const struct tuned_task *task = to->task;
    int64_t unit = unit_of(task, run), runs = innorm_ceil_div(task->block_channels, run);
    int64_t periods = innorm_ceil_div(task->problem.spatial, parts * period_of(task));
    int64_t per_sm = innorm_ceil_div(task->sheets * runs * parts, task->gpu.multiprocessors);
    int64_t summing = cooperative ? run : innorm_ceil_div(run, parts) * parts;
    if (limit < unit || limit * per_sm < 256 || summing > TUNED_WORDS_THREADS)
        return;
    int64_t chunks = innorm_ceil_div(periods, TUNED_CHUNK * (limit / unit));
    int64_t busy = unit * innorm_ceil_div(periods, TUNED_CHUNK * chunks);
    struct launch_shape shape = {
        .path = PATH_WORDS,
        .threads = (int)innorm_ceil_div(innorm_max(busy, summing), 32) * 32,
        .channels = runs > 1 ? (int)run : 0,
        .parts = parts > 1 ? (int)parts : 0,
        .cooperative = cooperative,
    };
    /* Beyond its lead, a thread's chunks may have to take turns. */
    if (chunks > TUNED_WORDS_LEAD + 2)
        shape.per_sm = (int)innorm_min(per_sm, TUNED_WORDS_THREADS / limit);
    if (chunks > 1)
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
    int64_t unit = unit_of(task, run), shared = gpu->shared_per_multiprocessor;
    int64_t periods = innorm_ceil_div(task->problem.spatial, period_of(task));
    if (3 * task->sheets * task->sheet_elements < shared * gpu->multiprocessors)
        return;
    for (int64_t per_sm = 1; per_sm <= 8; per_sm += 1 + per_sm / 4) {
        int64_t limit = TUNED_WORDS_THREADS / per_sm / 32 * 32, units = limit / unit;
        int64_t room = shared / per_sm - gpu->shared_reserved_per_block - COLUMN_BYTES * (run + 16);
        if (units == 0)
            return;
        int64_t slots = room / (TUNED_CHUNK * WORD * 32 * innorm_ceil_div(units * unit, 32));
        int64_t parts = innorm_ceil_div(periods, TUNED_CHUNK * units * innorm_max(slots, 1));
        if (may_cluster(task, parts))
            offer_block(to, run, parts, limit, false);
        if (parts & (parts - 1) && may_cluster(task, 2 << floor_log2(parts)))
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
    if (innorm_ceil_div(width, run) != runs || run > TUNED_WORDS_THREADS)
        return;
    if (2 * teams > sms)
        offer_blocks(to, run, 1, false);
    for (int64_t deep = 1; deep <= 10; deep++) {
        int64_t parts = deep * sms / teams, fewer = deep * (sms - sms / 11) / teams;
        if (parts > 1)
            offer_blocks(to, run, parts, true);
        if (may_cluster(task, parts))
            offer_blocks(to, run, parts, false);
        if (fewer < parts && may_cluster(task, fewer))
            offer_blocks(to, run, fewer, false);
    }
    offer_waves(to, run);
}

void words_shapes(const struct tuned_task *task, void (*visit)(const void *, struct launch_shape),
                  const void *context) {
    if (!takes(task))
        return;
    int64_t width = task->block_channels, sms = task->gpu.multiprocessors, last = 0;
    int64_t fewest = innorm_ceil_div(width, TUNED_WORDS_THREADS);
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
