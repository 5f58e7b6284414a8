#include "tuned/plan/cost.h"

#include <math.h>

static enum cost_family family_of(const struct tuned_task *task,
                                  const struct tuned_launch *launch) {
    bool planar = launch->key.planar;
    if (task_is_given(task))
        return planar ? FAMILY_GIVEN_PLANAR : FAMILY_GIVEN_COLUMNS;
    if (task->family && launch->shape.path == PATH_RESIDENT)
        return planar ? FAMILY_RESIDENT_BUNDLES : FAMILY_RESIDENT_GROUPS;
    if (task->family)
        return planar ? FAMILY_RING_BUNDLES : FAMILY_RING_GROUPS;
    switch (launch->shape.path) {
    case PATH_BATCH:
        return FAMILY_BATCH;
    case PATH_TILE:
        return launch->key.width                     ? FAMILY_FEW_TILE
               : innorm_is_8bit(task->problem.dtype) ? FAMILY_BYTE_TILE
               : task_has_bytes(task)                ? FAMILY_QUANTIZED_TILE
                                                     : FAMILY_TILE;
    case PATH_WORDS:
        if (task->problem.dtype == INNORM_FP16)
            return launch->key.layout == WORDS_RUNS ? FAMILY_MERGED_RUNS : FAMILY_MERGED_FLAT;
        return launch->key.layout == WORDS_WIDE   ? FAMILY_WIDE_WORDS
               : launch->key.layout != WORDS_RUNS ? FAMILY_FLAT_WORDS
                                                  : FAMILY_WORD_RUNS;
    case PATH_THREAD:
        return planar ? FAMILY_QUADS : launch->key.scalar ? FAMILY_SPREAD : FAMILY_THREAD;
    case PATH_RING:
        return planar                        ? FAMILY_RING_PLANAR
               : launch->shape.pixel_vectors ? FAMILY_RING_COLUMNS
                                             : FAMILY_RING_FLAT;
    default:
        return planar                  ? FAMILY_RESIDENT_PLANAR
               : launch->key.wrapped   ? FAMILY_RESIDENT_WRAPPED
               : launch->key.width     ? FAMILY_RESIDENT_NARROW
               : launch->key.irregular ? FAMILY_RESIDENT_IRREGULAR
                                       : FAMILY_RESIDENT_COLUMNS;
    }
}

/* A row stands for a pixel, and a board's rows for the parts. */
static void describe_wrapped(const struct tuned_task *task, const struct tuned_launch *launch,
                             struct work *w) {
    const struct slab_parameters *p = &launch->parameters.slab;
    w->turn_mb /= p->row_pixels;
    w->values = ceil((double)task->sheet_elements / p->stride) * w->vector;
    w->pixel_bytes *= p->row_pixels;
    w->split_sectors = fmod(w->pixel_bytes, 32) > 0 ? 32 / w->run_bytes : 0;
    w->irregular = task->block_channels < TUNED_WRAPPED_WIDTH;
    if (launch->grid.cooperative) {
        w->parts = p->board_rows;
        w->totals = fmin(w->totals, p->block_channels);
    }
}

/* The resident and ring paths. */
static void describe_slabs(const struct tuned_task *task, const struct tuned_launch *launch,
                           struct work *w) {
    const struct slab_parameters *p = &launch->parameters.slab;
    const struct launch_shape *shape = &launch->shape;
    double bytes = innorm_dtype_bytes(task->problem.dtype), width = p->width.divisor * bytes;
    double pixel_bytes = (double)task->block_channels * bytes;
    w->turn_mb = (double)(task->problem.spatial * task->bundle) * width * slabs_per_block(shape) /
                 p->parts.divisor / 1e6;
    w->totals = launch_totals(launch);
    if (shape->path == PATH_RING) {
        w->rounds = ceil((double)p->slabs / p->teams);
        w->chunks = p->chunks;
        w->column_passes = ceil(w->totals / shape->threads) - 1;
    }
    if (p->chunks > p->slots)
        w->reread = fmax(0, 1 - (shape->held + TUNED_CHUNK * p->slots) * w->vector / w->values);
    if (p->slabs_per_sheet.divisor > 1) {
        w->run_bytes = width;
        w->pixel_bytes = pixel_bytes;
        w->pixel_blocks = (double)p->slabs_per_sheet.divisor * p->parts.divisor;
        if (task->shifted || fmod(pixel_bytes, 32) || (task->family && fmod(width, 32)))
            w->split_sectors = 32 / width;
    }
    if (shape->row_pixels)
        describe_wrapped(task, launch, w);
    if (shape->instance_lanes && fmod((double)task->sheet_elements * bytes, 32))
        w->split_sectors = 1.0 / shape->instance_lanes;
    w->merging =
        launch->key.planar ? log2(p->rows) / 1e1 : (double)p->width.divisor / shape->threads;
    w->relay = p->relayed;
    w->prefetch = shape->prefetch;
}

/* A thread's columns stand for the elements of a vector, each of which has its own cost. */
static void describe_tiles(const struct tuned_task *task, const struct tuned_launch *launch,
                           struct work *w) {
    const struct tile_parameters *p = &launch->parameters.tile;
    int bytes = innorm_dtype_bytes(task->problem.dtype);
    double lanes = launch->shape.instance_lanes, warps = launch->shape.threads / 32.0;
    double busy = ceil(p->quads * lanes / 32) / warps;
    w->chunks = (double)p->bands / p->turn_bands;
    w->values = TUNED_QUAD * busy * w->chunks * ceil(p->pixels / lanes);
    w->vector = TUNED_QUAD * busy * w->chunks * (1 + p->lanes_shift / 5.0 + p->reloads / 2.0);
    w->merging = tile_conflicts(p, bytes) * w->tensor_mb / bytes / 1e1;
    if (!launch->key.width) /* a row costs half as much again alone */
        w->values += 0.5 * TUNED_QUAD * busy * w->chunks *
                     (ceil(p->pixels / lanes) - TUNED_TILE_BUNCH * p->bunches);
    w->column_passes = p->reloads * (w->chunks - 1);
    w->irregular = p->ragged && p->runs.divisor > 1;
    w->within_warps = false;
    if (p->runs.divisor == 1)
        return;
    w->run_bytes = (double)p->columns * p->column_span * bytes;
    w->pixel_bytes = (double)p->width * p->column_span * bytes;
    w->split_sectors = p->ragged ? 32 / w->run_bytes : 0;
}

/* A tally stands for a relay. */
static void describe_words(const struct tuned_task *task, const struct tuned_launch *launch,
                           struct work *w) {
    const struct words_parameters *p = &launch->parameters.words;
    double run = p->run.divisor, bytes = innorm_dtype_bytes(task->problem.dtype);
    w->turn_mb = run * bytes * p->pixels / fmax(w->parts, 1) / 1e6;
    w->vector = TUNED_QUAD;
    w->chunks = ceil((double)p->words / TUNED_CHUNK);
    w->values = w->chunks * TUNED_CHUNK * w->vector;
    if (!launch->key.general) /* a word costs a third more when it goes alone */
        w->values = fmin(w->values, (p->words + p->words % TUNED_CHUNK / 3.0) * w->vector);
    w->reread = fmax(1 - p->slots / w->chunks, 0);
    w->merging = fmax(log2(32.0 / p->lane_period), 0) / 1e1;
    if (bytes > 1) /* the entries that a member gathers, and the members' own merging */
        w->merging = ceil(launch->shape.threads / run / (1 << p->members_shift)) / 1e1 +
                     p->members_shift / 4e1;
    w->totals = run;
    w->relay = p->tally_pitch > 0 || p->relays;
    w->irregular = launch->key.layout == WORDS_RUNS && p->row_words.divisor * 4 > p->run.divisor;
    w->column_passes = ceil(run / launch->shape.threads) - 1;
    w->split_sectors = p->stride.divisor % 32 ? 0.25 : 0;
    if (launch->key.layout != WORDS_RUNS)
        return;
    w->run_bytes = run;
    w->pixel_bytes = p->width;
    w->pixel_blocks = ceil(p->width / run) * fmax(w->parts, 1);
    if (task->shifted || p->width % 32 || p->run.divisor % 32)
        w->split_sectors = 0.25 + 32 / run;
}

struct work launch_work(const struct tuned_task *task, const struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    double bytes = innorm_dtype_bytes(task->problem.dtype);
    struct work w = {
        .family = family_of(task, launch),
        .gpu = &task->gpu,
        .grid = &launch->grid,
        .blocks_per_sm = launch->blocks_per_sm,
        .capacity = launch->capacity,
        .rounds = 1,
        .parts = shape->parts,
        .tensor_mb = (double)(task->sheets * task->sheet_elements) * bytes / 1e6,
        .moved = 1 + task->residual + innorm_dtype_bytes(task->problem.output_dtype) / bytes,
        .vector = launch->key.scalar && shape->path == PATH_THREAD ? TUNED_QUAD
                                                                   : task->vector >> shape->halved,
        .held = shape->held,
        .general = launch->key.general,
        .irregular = launch->key.irregular,
        .smooth = operation_of(&task->problem).activation >= ACTIVATION_SIGMOID,
        .bytes = bytes == 1,
        .within_warps = shape->instance_lanes,
    };
    if (w.family < FAMILY_TWINS && task_has_bytes(task))
        w.family += FAMILY_TWINS;
    w.turn_mb = w.tensor_mb / launch->grid.blocks;
    if (shape->path == PATH_TILE || shape->path == PATH_WORDS) {
        (shape->path == PATH_TILE ? describe_tiles : describe_words)(task, launch, &w);
        return w;
    }
    if (shape->path == PATH_BATCH) {
        double steps = ceil(w.turn_mb * 1e6 / (w.vector * bytes) / shape->threads);
        w.values = (double)innorm_max(task->sheet_elements / shape->instance_lanes,
                                      (int64_t)(steps * w.vector));
        return w;
    }
    if (shape->path == PATH_THREAD && launch->key.planar) {
        w.vector = TUNED_QUAD * shape->held;
        w.values = w.vector * (double)task->sheet_elements;
        return w;
    }
    w.values = (launch->parameters.slab.steps + (launch->parameters.slab.long_rows > 0)) * w.vector;
    if (shape->path == PATH_RESIDENT || shape->path == PATH_RING)
        describe_slabs(task, launch, &w);
    return w;
}
