/* The tile path: a tile's rows, its shared memory, and the order that suits the banks there. */
#include "tuned/plan/launch.h"

#include <float.h>

enum { BANKS = 32, STEPS_TRIED = 2 };

/* The most words in one bank, when a warp reads a value of its quads' first columns. */
static int words_in_a_bank(const struct tile_parameters *p, int bytes, int step) {
    int words[BANKS][32], count[BANKS] = {0}, most = 0;
    int lanes = 1 << p->lanes_shift, spacing = 32 / lanes, width = (int)p->width;
    for (int lane = 0; lane < 32; lane++) {
        int column = lane % spacing * (p->adjacent ? TUNED_QUAD : 1), member = lane / spacing;
        int steps = (p->pixels - member + lanes - 1) / lanes;
        int turned = lane * lanes & p->turning;
        int skipped = TUNED_TILE_BUNCH * (turned * p->bunches / 32);
        int row = member + (skipped + step) % steps * lanes;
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

/* Of the orders of a warp's accesses, and for a run of a few pitches. */
static void spare_banks(struct tile_parameters *p, int bytes, int vector, bool may_turn) {
    struct tile_parameters other = *p;
    int pitch = p->pitch, choices = p->runs.divisor > 1 ? 12 : 4;
    double least = tile_conflicts(p, bytes);
    for (int choice = 1; choice < choices && least > 0; choice++) {
        other.turning = choice & may_turn ? 31 : 0;
        other.adjacent = choice & 2;
        other.pitch = pitch + choice / 4 * vector;
        double conflicts = tile_conflicts(&other, bytes);
        if (conflicts < least) {
            least = conflicts;
            *p = other;
        }
    }
    p->height = p->pixels * p->pitch;
}

static const char *misfit(const struct tuned_task *task, const struct launch_shape *shape) {
    int64_t pixels = task->problem.spatial, lanes = shape->instance_lanes;
    if (!is_lane_group(shape->instance_lanes) || shape->channels == 0)
        return "the tile path needs channels, and instance_lanes of 1, 2, 4, 8, 16 or 32";
    if (pixels < lanes || pixels > lanes * tile_most_steps(task))
        return "on the tile path, a lane takes 1 to 32 pixels of an instance, or 128 in 8 bits";
    if (shape->channels > task->block_channels && shape->channels % task->block_channels)
        return "channels is a part of one pixel, or the whole pixels of several samples";
    if (innorm_ceil_div(shape->channels, TUNED_QUAD) * lanes > shape->threads)
        return "a tile needs instance_lanes threads for every four channels";
    if (task->sheets * task->block_channels > INT32_MAX / 2 ||
        task->sheet_elements > INT32_MAX / 128)
        return "it has more instances, or a larger sample, than 32 bits count";
    return NULL;
}

const char *tile_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const char *fault = misfit(task, shape);
    if (fault)
        return fault;
    int v = task->vector, pixels = (int)task->problem.spatial, columns = shape->channels;
    int width = (int)task->block_channels, runs = (int)innorm_ceil_div(width, columns);
    int turn_sheets = (int)innorm_max(columns / width, 1);
    int sheets = turn_sheets * (int)innorm_max(shape->turns, 1);
    int length = runs > 1 ? columns : sheets * (int)task->sheet_elements;
    bool ragged =
        task->shifted || length % v || (runs > 1 ? width : task->sheets * task->sheet_elements) % v;
    /* A residual may lie against vectors in any way. */
    int reach = length + (ragged || task->residual ? v - 1 : 0),
        row_vectors = (int)innorm_ceil_div(reach, v);
    int64_t stored_channels = task->sheets / task->problem.n * width;
    uint32_t weights = (uint32_t)innorm_weight_count(&task->problem);
    struct tile_parameters *p = &launch->parameters.tile;
    *p = (struct tile_parameters){
        .op = operation_of(&task->problem),
        .runs = fastdiv_by((uint32_t)runs),
        .width = (uint32_t)width,
        .columns = (uint32_t)columns,
        .sheets = (uint32_t)sheets,
        .all_sheets = (uint32_t)task->sheets,
        .sheet_elements = (uint32_t)task->sheet_elements,
        .pixels = pixels,
        /* No two rows share a vector, and each lies against them as its pixel does. */
        .pitch = runs > 1 ? reach + ((width - reach) & (v - 1)) : width,
        .row_vectors = fastdiv_by((uint32_t)row_vectors),
        .rows_at_once = shape->threads / row_vectors,
        .ragged = ragged,
        .folds = task_folds_steps(task),
        .reloads = task->problem.flags & INNORM_SAMPLE_WEIGHTS ||
                   (int64_t)turn_sheets * width % stored_channels,
        .quads = (int)innorm_ceil_div(columns, TUNED_QUAD),
        .turn_sheets = turn_sheets,
        .lanes_shift = floor_log2(shape->instance_lanes),
        .column_pitch = (uint32_t)(width == 1 ? pixels : 1),
        .over_width = runs > 1 || width == 1 ? 0 : UINT32_MAX / (uint32_t)width + 1,
        .channels = (uint32_t)task->problem.c,
        .stored_channels = fastdiv_by((uint32_t)stored_channels),
        .weights = weights,
        .over_weights = UINT32_MAX / weights,
    };
    if (runs > 1 && p->rows_at_once == 0)
        return "a run needs a thread for each of its vectors";
    int bytes = innorm_dtype_bytes(task->problem.dtype);
    int output_bytes = innorm_dtype_bytes(task->problem.output_dtype);
    p->bunches = pixels / shape->instance_lanes / TUNED_TILE_BUNCH;
    p->few.count = (float)pixels;
    p->few.root = sqrtf(p->few.count);
    if (task->problem.epsilon > 0)
        p->few.epsilon = fmaxf(powf(p->few.count, 3) * p->op.step_epsilon, FLT_MIN);
    if (p->folds)
        p->curves = step_curves_of(&p->op);
    spare_banks(p, bytes, v, p->bunches > 1 && !launch->key.width);
    p->bunched = TUNED_TILE_BUNCH * p->bunches * shape->instance_lanes * p->pitch;
    for (int k = 0; k < TUNED_TILE_FEW; k++) {
        p->load_steps[k] = k * shape->instance_lanes * p->pitch * bytes;
        p->store_steps[k] = p->load_steps[k] * (int)innorm_max(output_bytes / bytes, 1);
    }
    int places =
        (int)innorm_ceil_div(reach + (runs > 1) * (sheets * p->height - p->pitch), 16) * 16;
    int inputs = places * bytes * (1 + task->residual);
    p->residual_offset = places * bytes;
    p->output_offset = output_bytes <= bytes ? 0 : inputs;
    launch->grid.blocks = (uint32_t)(innorm_ceil_div(task->sheets, sheets) * runs);
    launch->grid.shared_bytes = inputs + (output_bytes > bytes) * places * output_bytes;
    return NULL;
}
