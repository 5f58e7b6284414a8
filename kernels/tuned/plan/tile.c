/* The tile path: a tile's rows, its shared memory, and the order that suits the banks there. */
#include "tuned/plan/launch.h"

enum { BANKS = 32, STEPS_TRIED = 2 };

/* The most words in one bank, when a warp reads a value of its quads' first columns. */
static int words_in_a_bank(const struct tile_parameters *p, int bytes, int step) {
    int words[BANKS][32], count[BANKS] = {0}, most = 0;
    int lanes = 1 << p->lanes_shift, spacing = 32 / lanes, width = (int)p->width;
    for (int lane = 0; lane < 32; lane++) {
        int column = lane % spacing * (p->adjacent ? TUNED_QUAD : 1), member = lane / spacing;
        int steps = (p->pixels - member + lanes - 1) / lanes;
        int row = member + ((lane * lanes & p->turning) * steps / 32 + step) % steps * lanes;
        int word =
            (column / width * (int)p->sheet_elements + column % width + row * p->pitch) * bytes / 4;
        int *known = words[word % BANKS], *n = &count[word % BANKS], i = 0;
        while (i < *n && known[i] != word)
            i++;
        known[i] = word;
        most = (int)innorm_max(most, *n += i == *n);
    }
    return most;
}

double tile_conflicts(const struct tile_parameters *p, int bytes) {
    int words = 0;
    for (int step = 0; step < STEPS_TRIED; step++)
        words += words_in_a_bank(p, bytes, step);
    return (double)words / STEPS_TRIED - 1;
}

static void choose_order(struct tile_parameters *p, int bytes) {
    struct tile_parameters other = *p;
    double least = tile_conflicts(p, bytes);
    for (int order = 1; order < 4 && least > 0; order++) {
        other.turning = order & 1 ? 31 : 0;
        other.adjacent = order & 2;
        double conflicts = tile_conflicts(&other, bytes);
        if (conflicts < least) {
            least = conflicts;
            *p = other;
        }
    }
}

static int columns_at_once(const struct launch_shape *shape) {
    return TUNED_QUAD * shape->threads / shape->instance_lanes;
}

static const char *misfit(const struct tuned_task *task, const struct launch_shape *shape) {
    int64_t pixels = task->problem.spatial, lanes = shape->instance_lanes;
    if (!is_lane_group(shape->instance_lanes) || shape->channels == 0)
        return "the tile path needs channels, and instance_lanes of 1, 2, 4, 8, 16 or 32";
    if (pixels < lanes || pixels > lanes * tile_most_steps(task))
        return "on the tile path, a lane takes 1 to 32 pixels of an instance, or 128 in 8 bits";
    if (shape->channels > task->block_channels && shape->channels % task->block_channels)
        return "channels is a part of one pixel, or the whole pixels of several samples";
    if (innorm_min(shape->channels, task->block_channels) > columns_at_once(shape))
        return "a tile needs instance_lanes threads for every four channels of a sample";
    if (task->sheets * task->block_channels > INT32_MAX / 2 || task->sheet_elements > INT32_MAX / 2)
        return "it has more instances, or a larger sample, than 32 bits count";
    if (pixels * shape->channels > task->gpu.shared_per_block)
        return "a multiprocessor cannot hold such a block";
    return NULL;
}

const char *tile_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const char *fault = misfit(task, shape);
    if (fault)
        return fault;
    int v = task->vector, pixels = (int)task->problem.spatial, columns = shape->channels;
    int width = (int)task->block_channels, runs = (int)innorm_ceil_div(width, columns);
    int sheets = (int)innorm_max(columns / width, 1), rows = runs > 1 ? pixels : 1;
    int length = runs > 1 ? columns : columns * pixels;
    bool ragged =
        task->shifted || length % v || (runs > 1 ? width : task->sheets * task->sheet_elements) % v;
    /* No two rows share a vector, and each lies against them as its pixel does. */
    int reach = length + (ragged ? v - 1 : 0);
    int pitch = runs > 1 ? reach + ((width - reach) & (v - 1)) : width;
    int places = (int)innorm_ceil_div((rows - 1) * pitch + reach, 16) * 16;
    int bytes = innorm_dtype_bytes(task->problem.dtype);
    int output_bytes = innorm_dtype_bytes(task->problem.output_dtype);
    int64_t stored_channels = task->sheets / task->problem.n * width;
    int turn_sheets = (int)innorm_min(sheets, innorm_max(columns_at_once(shape) / width, 1));
    while (sheets % turn_sheets)
        turn_sheets--;
    int turn_columns = columns / sheets * turn_sheets;
    int inputs = places * bytes * (1 + task->residual);
    uint32_t weights = (uint32_t)innorm_weight_count(&task->problem);
    struct tile_parameters *p = &launch->parameters.tile;
    *p = (struct tile_parameters){
        .op = operation_of(&task->problem),
        .runs = fastdiv_by((uint32_t)runs),
        .width = (uint32_t)width,
        .over_width = runs > 1 || width == 1 ? 0 : UINT32_MAX / (uint32_t)width + 1,
        .column_pitch = (uint32_t)(width == 1 ? pixels : 1),
        .row_vectors = fastdiv_by((uint32_t)innorm_ceil_div(reach, v)),
        .sheets = (uint32_t)sheets,
        .columns = (uint32_t)columns,
        .all_columns = (uint32_t)(task->sheets * width),
        .sheet_elements = (uint32_t)task->sheet_elements,
        .pixels = pixels,
        .rows = rows,
        .pitch = pitch,
        .height = pixels * pitch,
        .residual_offset = places * bytes,
        .output_offset = output_bytes == bytes ? 0 : inputs,
        .lanes_shift = floor_log2(shape->instance_lanes),
        .ragged = ragged,
        .quads = (int)innorm_ceil_div(turn_columns, TUNED_QUAD),
        .turn_columns = turn_columns,
        .turn_places = turn_columns * pixels,
        .reloads = task->problem.flags & INNORM_SAMPLE_WEIGHTS || turn_columns % stored_channels,
        .channels = (uint32_t)task->problem.c,
        .stored_channels = fastdiv_by((uint32_t)stored_channels),
        .weights = weights,
        .over_weights = UINT32_MAX / weights,
    };
    choose_order(p, bytes);
    launch->grid.blocks = (uint32_t)(innorm_ceil_div(task->sheets, sheets) * runs);
    launch->grid.shared_bytes = inputs + (output_bytes != bytes) * places * output_bytes;
    return NULL;
}
