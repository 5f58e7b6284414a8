/* A backward launch, as the cost model sees it. Its input is x and dy together. */
#include "backward/plan.h"

#include <math.h>

static enum cost_family family_of(bool planar, enum backward_form form) {
    bool resident = form == BACKWARD_RESIDENT;
    if (form == BACKWARD_FLAT)
        return FAMILY_BACKWARD_FLAT;
    if (planar)
        return resident ? FAMILY_BACKWARD_RESIDENT_PLANAR : FAMILY_BACKWARD_LOOPING_PLANAR;
    return resident ? FAMILY_BACKWARD_RESIDENT_COLUMNS : FAMILY_BACKWARD_LOOPING_COLUMNS;
}

struct work backward_work(const struct backward_task *task, const struct backward_launch *launch) {
    const struct backward_parameters *p = &launch->parameters;
    const struct gpu_grid *grid = &launch->grid;
    const struct backward_shape shape = launch->shape;
    bool planar = backward_is_planar(task);
    double bytes = innorm_dtype_bytes(task->problem.dtype);
    double turns = (double)p->slabs * grid->height;
    struct work w = {
        .family = family_of(planar, launch->form),
        .gpu = &task->gpu,
        .grid = grid,
        .blocks_per_sm = launch->blocks_per_sm,
        .capacity = (double)launch->capacity,
        .rounds = ceil(turns / grid->blocks),
        .parts = grid->height,
        .tensor_mb = 2 * (double)innorm_stored_elements(&task->problem) * bytes / 1e6,
        .turn_mb = 2 * (double)p->spatial * shape.channels * bytes / shape.parts / 1e6,
        .moved = 1.5,
        .reread = (double)(p->batches - 1 - p->kept) / p->batches,
        .vector = task->vector,
        .held = shape.held,
        .values = (double)(p->steps + (p->long_rows > 0)) * task->vector,
        .chunks = launch->form == BACKWARD_LOOPING ? p->batches : 0,
        .merging = (planar ? p->lanes.shift : log2(shape.channels)) / 1e1,
        .totals = shape.channels,
        .general = task->kind != BACKWARD_BARE,
        .irregular = p->spans > 1,
        .within_warps = planar && p->entries == 1,
        .prefetch = p->prefetch,
    };
    if (!planar && shape.channels < p->block_channels) {
        w.run_bytes = shape.channels * bytes;
        w.pixel_bytes = (double)p->block_channels * bytes;
        w.pixel_blocks = (double)p->slabs_per_sample.divisor * grid->height;
        w.split_sectors = fmod(w.pixel_bytes, 32) || fmod(w.run_bytes, 32) ? 32 / w.run_bytes : 0;
    }
    if (launch->form == BACKWARD_FLAT) {
        w.values = (double)p->spatial * shape.channels / shape.threads;
        w.merging = (double)(shape.channels << p->members_shift) / shape.threads;
    } else if (planar && fmod((double)p->spatial * bytes, 32)) {
        w.split_sectors = 1.0 / p->lanes.divisor;
    }
    if (backward_adds_samples(&task->problem))
        w.sample_trips = (double)innorm_ceil_div(task->problem.n, BACKWARD_SHARES_AT_ONCE
                                                                      << p->sample_members_shift);
    return w;
}
