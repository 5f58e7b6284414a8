/* The tile path: a tile's rows, its shared memory, and the order that suits the banks there. */
#include "tuned/plan/launch.h"

#include <float.h>

enum { BANKS = 32, STEPS_TRIED = 2 };

/* The most words in one bank, when a warp reads a value of its quads' first columns. */
static int words_in_a_bank(const struct tile_parameters *p, int bytes, int step) {
    int words[BANKS][32], count[BANKS] = {0}, most = 0;
    int lanes = 1 << p->lanes_shift, spacing = 32 / lanes;
    for (int lane = 0; lane < 32; lane++) {
        int column = lane % spacing * (p->adjacent ? TUNED_QUAD : 1), member = lane / spacing;
        int steps = (p->pixels - member + lanes - 1) / lanes;
        int turned = lane * lanes & p->turning;
        int skipped = TUNED_TILE_BUNCH * (turned * p->bunches / 32);
        int row = member + (skipped + step) % steps * lanes;
        int sheet = (int)((uint64_t)column * p->over_width >> 32);
        int word = (column * (int)p->column_pitch + sheet * (int)p->sheet_gap + row * p->pitch) *
                   bytes / 4;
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

/* Of the orders of a warp's accesses, and for a run of pixels a few pitches. */
static void spare_banks(struct tile_parameters *p, int bytes, int vector, bool may_turn) {
    struct tile_parameters other = *p;
    int pitch = p->pitch, choices = p->runs.divisor > 1 && p->column_span == 1 ? 12 : 4;
    double least = tile_conflicts(p, bytes);
    for (int choice = 1; choice < choices && least > 0; choice++) {
        other.turning = may_turn && choice % 2 ? 31 : 0;
        other.adjacent = choice & 2;
        other.pitch = pitch + choice / 4 * vector;
        double conflicts = tile_conflicts(&other, bytes);
        if (conflicts < least) {
            least = conflicts;
            *p = other;
        }
    }
}

static const char *misfit(const struct tuned_task *task, const struct launch_shape *shape) {
    int64_t pixels = task->problem.spatial, lanes = shape->instance_lanes;
    if (!is_lane_group(shape->instance_lanes) || shape->channels == 0)
        return "the tile path needs channels, and instance_lanes of 1, 2, 4, 8, 16 or 32";
    if (pixels < lanes || pixels > lanes * tile_most_steps(task))
        return "on the tile path, a lane takes 1 to 32 pixels of an instance, or 128 of an 8-bit x";
    if (shape->channels > task->block_channels && shape->channels % task->block_channels)
        return "channels is a part of one pixel, or the whole pixels of several samples";
    if (innorm_ceil_div(shape->channels, TUNED_QUAD) * lanes > shape->threads)
        return "a tile needs instance_lanes threads for every four channels";
    if (task->sheets * task->block_channels > INT32_MAX / 2 ||
        task->sheet_elements > INT32_MAX / 128)
        return "it has more instances, or a larger sample, than 32 bits count";
    return NULL;
}

bool tile_spans_samples(const struct tuned_task *task, int64_t channels, int turns) {
    int64_t sample = task->sheets / task->problem.n * task->block_channels;
    return turns > 1 && task->problem.n >= 4 * turns && channels >= task->block_channels &&
           channels < sample && sample * task->problem.spatial <= INT32_MAX / 128 &&
           task->problem.spatial > 1 && TUNED_QUAD * task->problem.spatial < task->vector &&
           !(task->problem.flags & INNORM_SAMPLE_WEIGHTS);
}

/* How the tile lies in the tensor and in shared memory. Returns the places of a row. */
static int lay_out_rows(const struct tuned_task *task, const struct launch_shape *shape,
                        struct tile_parameters *p) {
    int v = task->vector, sheet_width = (int)task->block_channels, columns = shape->channels;
    bool samples = tile_spans_samples(task, columns, shape->turns);
    int width = samples ? (int)p->stored_channels.divisor : sheet_width;
    int runs = (int)innorm_ceil_div(width, columns), span = samples ? p->pixels : 1;
    p->runs = fastdiv_by((uint32_t)runs);
    p->width = (uint32_t)width;
    p->turn_bands = (int)innorm_max(columns / width, 1);
    p->bands = (uint32_t)(p->turn_bands * innorm_max(shape->turns, 1));
    p->all_bands = (uint32_t)(samples ? task->problem.n : task->sheets);
    p->band_elements = (uint32_t)(width * p->pixels);
    p->band_rows = (uint16_t)(p->pixels / span);
    p->column_span = (uint16_t)span;
    int length = runs > 1 ? columns * span : (int)(p->bands * p->band_elements);
    p->ragged = task->shifted || length % v ||
                (runs > 1 ? (int64_t)width * span : task->sheets * task->sheet_elements) % v;
    /* A residual may lie against vectors in any way. */
    int reach = length + (p->ragged || task->residual ? v - 1 : 0);
    p->row_vectors = fastdiv_by((uint32_t)innorm_ceil_div(reach, v));
    p->rows_at_once = shape->threads / (int)p->row_vectors.divisor;
    /* No two rows share a vector, and each lies against them as it does in the tensor. */
    p->row_pitch = reach + ((width * span - reach) & (v - 1));
    p->pitch = columns < sheet_width ? p->row_pitch : sheet_width;
    p->column_pitch = (uint32_t)(sheet_width == 1 ? p->pixels : 1);
    if (columns >= sheet_width && sheet_width > 1)
        p->over_width = UINT32_MAX / (uint32_t)sheet_width + 1;
    p->sheet_gap = (uint32_t)(task->sheet_elements - sheet_width);
    return reach;
}

const char *tile_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const char *fault = misfit(task, shape);
    if (fault)
        return fault;
    int pixels = (int)task->problem.spatial;
    int64_t stored_channels = task->sheets / task->problem.n * task->block_channels;
    uint32_t weights = (uint32_t)innorm_weight_count(&task->problem);
    struct tile_parameters *p = &launch->parameters.tile;
    *p = (struct tile_parameters){
        .op = operation_of(&task->problem),
        .columns = (uint32_t)shape->channels,
        .pixels = pixels,
        .quads = (int)innorm_ceil_div(shape->channels, TUNED_QUAD),
        .lanes_shift = floor_log2(shape->instance_lanes),
        .channels = (uint32_t)task->problem.c,
        .stored_channels = fastdiv_by((uint32_t)stored_channels),
        .weights = weights,
        .over_weights = UINT32_MAX / weights,
        .bunches = pixels / shape->instance_lanes / TUNED_TILE_BUNCH,
        .folds = task_folds_steps(task),
        .few = {(float)pixels, sqrtf((float)pixels), 0},
    };
    int reach = lay_out_rows(task, shape, p);
    bool is_run = p->runs.divisor > 1;
    if (is_run && p->rows_at_once == 0)
        return "a run needs a thread for each of its vectors";
    p->reloads = task->problem.flags & INNORM_SAMPLE_WEIGHTS ||
                 (int64_t)p->turn_bands * p->width % stored_channels;
    if (task->problem.epsilon > 0)
        p->few.epsilon = fmaxf(powf(p->few.count, 3) * p->op.step_epsilon, FLT_MIN);
    if (p->folds)
        p->curves = step_curves_of(&p->op);
    int bytes = innorm_dtype_bytes(task->problem.dtype);
    int output_bytes = innorm_dtype_bytes(task->problem.output_dtype);
    spare_banks(p, bytes, task->vector, p->bunches > 1 && !launch->key.width);
    p->height = pixels * p->pitch;
    if (p->column_span == 1)
        p->row_pitch = p->pitch;
    p->row_gap = p->width * p->column_span - (uint32_t)p->row_pitch;
    p->copy_pitch = p->rows_at_once * p->row_pitch;
    p->copy_gap = (uint32_t)p->rows_at_once * p->row_gap;
    p->turn_places = p->turn_bands * p->band_rows * p->row_pitch;
    p->bunched = TUNED_TILE_BUNCH * p->bunches * shape->instance_lanes * p->pitch;
    for (int k = 0; k < TUNED_TILE_FEW; k++) {
        p->load_steps[k] = k * shape->instance_lanes * p->pitch * bytes;
        p->store_steps[k] = p->load_steps[k] * (int)innorm_max(output_bytes / bytes, 1);
    }
    int later_rows = is_run ? (int)p->bands * p->band_rows - 1 : 0;
    int places = (int)innorm_ceil_div(reach + later_rows * p->row_pitch, 16) * 16;
    int inputs = places * bytes * (1 + task->residual);
    p->residual_offset = places * bytes;
    p->output_offset = output_bytes <= bytes ? 0 : inputs;
    launch->grid.blocks = (uint32_t)(innorm_ceil_div(p->all_bands, p->bands) * p->runs.divisor);
    launch->grid.shared_bytes = inputs + (output_bytes > bytes) * places * output_bytes;
    return NULL;
}
