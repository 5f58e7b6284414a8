/* The words path: how a block lies over a sheet, and its shared memory. */
#include "tuned/plan/words.h"

enum {
    MOST_PIXELS = 1 << 23, /* see exact_moments() */
    LINE_WORDS = 16,       /* tallies to a line of the cache */
    /* Words of a thread. A block may sum twice as many pixels; see WordTotals. */
    MOST_SUMMED = UINT32_MAX / (127 * 128),
    MOST_MERGED = 1024 /* likewise of fp16, whose rounding errors add up */
};

int64_t words_flat_periods(const struct tuned_task *task, int64_t threads, bool may_grow) {
    int64_t unit = words_unit(task, task->block_channels), pixels = task->problem.spatial;
    int64_t all = innorm_ceil_div(pixels, words_period(task));
    int64_t most = innorm_min(threads / unit, pixels / words_period(task));
    int64_t even = most - most % (SECTOR_WORDS / innorm_gcd(unit, SECTOR_WORDS));
    if (even == 0)
        return most;
    int64_t chunks = innorm_ceil_div(all, TUNED_CHUNK * most);
    return innorm_ceil_div(all, TUNED_CHUNK * even) <= chunks + may_grow * chunks / 8 ? even : most;
}

struct kernel_key words_key(const struct tuned_task *task, const struct launch_shape *shape) {
    int64_t summed =
        words_summed(task, task->block_channels, innorm_max(shape->parts, 1), shape->cooperative);
    return (struct kernel_key){
        .path = PATH_WORDS,
        .activation =
            task_folds_steps(task) ? operation_of(&task->problem).activation : ANY_ACTIVATION,
        .layout = shape->channels           ? WORDS_RUNS
                  : summed > shape->threads ? WORDS_WIDE
                                            : WORDS_FLAT,
        .general = task->residual || !task_folds_steps(task),
    };
}

static const char *lay_out_shared(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const struct gpu_properties *gpu = &task->gpu;
    struct words_parameters *p = &launch->parameters.words;
    p->table_pitch = WORD * ((int)p->run.divisor * 33 / 32 + 1);
    int slot_bytes = words_chunk_bytes(task) * shape->threads;
    int entry_bytes = words_entry_bytes(task, shape->threads);
    int64_t share = gpu->shared_per_multiprocessor / innorm_max(shape->per_sm, 1);
    int64_t room = innorm_min(gpu->shared_per_block, share - gpu->shared_reserved_per_block);
    int rounds = words_merge(task) ? 1 : 2;
    int inbox_bytes =
        launch->grid.clustered * (2 + rounds * p->inbox_words) * (int)sizeof(uint64_t);
    int table_bytes = 2 * p->table_pitch + words_merge(task) * (2 * p->table_pitch % 16);
    int64_t slots = (room - table_bytes - entry_bytes - inbox_bytes) / slot_bytes;
    p->words = (int)innorm_ceil_div(p->sheet_elements, p->stride.divisor);
    int64_t chunks = innorm_ceil_div(p->words, TUNED_CHUNK);
    if (chunks > slots && (shape->per_sm == 0 || slots < 2))
        return "shared memory holds too little of it; a smaller block, or per_sm, may do";
    int64_t rows = launch->key.layout != WORDS_RUNS
                       ? innorm_ceil_div(WORD * shape->threads, p->width)
                       : p->rows;
    if (words_merge(task) && p->words > MOST_MERGED)
        return "a thread would sum too many values in a row";
    if (p->words > MOST_SUMMED ||
        innorm_min(p->words * rows + 2 * WORD, p->pixels) > 2 * MOST_SUMMED)
        return "a block's sums would not fit 32 bits";
    p->segment = (int)(chunks > slots ? slots / 2 : chunks);
    p->slots = chunks > slots ? 2 * p->segment : p->segment;
    p->segments = (int)innorm_ceil_div(chunks, p->segment);
    p->table_offset = p->slots * slot_bytes;
    p->entries_offset = p->table_offset + table_bytes;
    p->inbox_offset = p->entries_offset + entry_bytes;
    launch->grid.shared_bytes = p->inbox_offset + inbox_bytes;
    return NULL;
}

static const char *misfit(const struct tuned_task *task, const struct launch_shape *shape) {
    if (!words_take(task))
        return "the words path takes an interleaved instance norm to 8 bits, or with no padding "
               "from them";
    int64_t width = task->block_channels, pixels = task->problem.spatial;
    int64_t parts = innorm_max(shape->parts, 1);
    if (shape->channels > 0 && shape->channels > width - (WORD - 1))
        return "channels is at least 3 fewer than a pixel has, or 0 for them all";
    if (shape->cooperative && parts == 1)
        return "cooperative is for several parts";
    if (shape->relay && !(shape->cooperative && words_merge(task)))
        return "on the words path, relay is for a cooperative team of fp16";
    if (parts > 1 && !shape->cooperative && !words_may_cluster(task, parts))
        return "that many parts, or pixels, need cooperative";
    int64_t runs = shape->channels ? innorm_ceil_div(width, shape->channels) : 1;
    if (pixels > MOST_PIXELS || task->sheet_elements > INT32_MAX / 4 || task->sheets > UINT16_MAX ||
        task->sheets * width > INT32_MAX || parts >> TUNED_TALLY_BITS ||
        task->sheets * runs * parts > INT32_MAX)
        return "it has more pixels, samples or parts than the words path counts";
    return NULL;
}

/* A member is worth its instructions for eight entries, or for four rows of a team. */
static int members_shift_of(const struct launch_shape *shape, int64_t run) {
    int64_t most = innorm_max(shape->threads / run, 1);
    int64_t wanted = innorm_max(most / 2, innorm_max(shape->relay ? 0 : shape->parts - 1, 2) / 2);
    return floor_log2(innorm_min(innorm_min(most, wanted), 32));
}

const char *words_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const char *fault = misfit(task, shape);
    if (fault)
        return fault;
    int64_t width = task->block_channels, pixels = task->problem.spatial;
    int64_t run = shape->channels ? shape->channels : width, parts = innorm_max(shape->parts, 1);
    int64_t runs = innorm_ceil_div(width, run), unit = words_unit(task, run);
    bool flat = launch->key.layout != WORDS_RUNS, clustered = parts > 1 && !shape->cooperative;
    bool may_grow =
        shape->per_sm > 0 &&
        (!shape->cooperative || task->sheets * parts <= shape->per_sm * task->gpu.multiprocessors);
    int64_t units =
        flat ? words_flat_periods(task, parts * shape->threads, may_grow) : shape->threads / unit;
    int64_t rows = units * words_period(task), team_rows = flat ? rows : parts * rows;
    if (team_rows > pixels || parts * words_period(task) > pixels)
        return "it has more rows than pixels";
    if (words_merge(task) && 2 * team_rows > pixels)
        return "in fp16, a thread takes at least two pixels";
    uint32_t stride = (uint32_t)(team_rows * width);
    int64_t columns =
        flat && (!shape->cooperative || pixels <= TUNED_ONE_TALLY) ? words_most_columns(task) : 1;
    if (stride == 0 || words_summed(task, run, parts, !clustered) > shape->threads * columns)
        return "that many channels need more threads";
    int64_t share = words_merge(task) ? run : innorm_ceil_div(run, parts);
    int64_t sector = stride % (WORD * SECTOR_WORDS) ? WORD : WORD * SECTOR_WORDS;
    int64_t lines = innorm_ceil_div(run, LINE_WORDS) * (1 + (pixels > TUNED_ONE_TALLY));
    bool has_boards =
        words_merge(task) || (launch->key.layout != WORDS_WIDE && parts <= TUNED_WORDS_BOARD &&
                              pixels <= TUNED_MAX_BYTE_SUMS / 2);
    int members_shift = members_shift_of(shape, run);
    int64_t board_columns =
        words_merge(task) && !shape->relay ? shape->threads >> members_shift : run;
    int64_t team_words =
        2 * (has_boards ? (parts + shape->relay) * board_columns : lines * LINE_WORDS);
    struct words_parameters *p = &launch->parameters.words;
    *p = (struct words_parameters){
        .sheet_elements = (uint32_t)task->sheet_elements,
        .width = (uint32_t)width,
        .last_pixel = (uint32_t)(task->sheet_elements - width),
        .rows = (uint32_t)(flat ? sector - 1 : rows), /* or skew_mask */
        .busy = (uint32_t)(units * unit),
        .row_words = fastdiv_by((uint32_t)(flat ? 1 : unit / words_period(task))),
        .stride = fastdiv_by(stride),
        .run = fastdiv_by((uint32_t)run),
        .bytes = {1, 1 << 8, 1 << 16, 1 << 24},
        .folds = task_folds_steps(task),
        .op = operation_of(&task->problem),
        .pixels = (uint32_t)pixels,
        .channels = (uint32_t)task->problem.c,
        .stored_channels = fastdiv_by((uint32_t)(task->sheets / task->problem.n * width)),
        .lane_period = flat ? (int)unit : 32,
        .tally_pitch = (uint32_t)(has_boards || clustered ? 0 : lines * LINE_WORDS),
        .inbox_words = (int)(clustered ? share * parts : 0),
        .share = fastdiv_by((uint32_t)share),
        .members_shift = members_shift,
        .relays = shape->relay,
        .team_rows = (uint32_t)team_rows,
    };
    if (p->folds)
        p->curves = step_curves_of(&p->op);
    launch->grid.height = (uint32_t)parts;
    launch->grid.depth = (uint32_t)task->sheets;
    launch->grid.blocks = (uint32_t)(runs * parts * task->sheets);
    launch->grid.clustered = clustered;
    launch->grid.cooperative = shape->cooperative;
    if (launch->grid.cooperative)
        launch->workspace_bytes = (size_t)(runs * task->sheets * team_words) * sizeof(uint64_t);
    return lay_out_shared(task, launch);
}
