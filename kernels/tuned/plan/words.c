/* The words path: how a block lies over a sheet, and its shared memory. */
#include "tuned/plan/words.h"

enum {
    MOST_PIXELS = 1 << 23,                  /* see exact_moments() */
    MOST_SUMMED = UINT32_MAX / (127 * 128), /* pixels of a block; see WordTotals */
    LINE_WORDS = 16                         /* tallies to a line of the cache */
};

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
    if (!words_take(task))
        return "the words path takes an instance norm from 8 bits to 8, interleaved and unpadded";
    int64_t width = task->block_channels, pixels = task->problem.spatial;
    int64_t run = shape->channels ? shape->channels : width, parts = innorm_max(shape->parts, 1);
    int64_t units = shape->threads / words_unit(task, run), rows = units * words_period(task);
    int64_t runs = innorm_ceil_div(width, run), busy = units * words_unit(task, run);
    if (shape->channels > 0 && run > width - (WORD - 1))
        return "channels is at least 3 fewer than a pixel has, or 0 for them all";
    if (shape->cooperative && parts == 1)
        return "cooperative is for several parts";
    int64_t share = innorm_ceil_div(run, parts);
    bool clustered = parts > 1 && !shape->cooperative;
    if (clustered && !words_may_cluster(task, parts))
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
        .lane_period = flat ? (int)words_unit(task, run) : 32,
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
