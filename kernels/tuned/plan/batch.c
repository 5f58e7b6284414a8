/* The batch path: how many instances or sheets a block takes, and its shared memory. */
#include "tuned/plan/launch.h"

static const char *add_columns(const struct tuned_task *task, struct tuned_launch *launch) {
    struct batch_parameters *p = &launch->parameters.batch;
    int64_t pixels = task->problem.spatial, lanes = launch->shape.instance_lanes;
    int64_t columns = task->sheets * task->block_channels;
    if (pixels < lanes || pixels > lanes * TUNED_BATCH_STEPS || columns > INT32_MAX / 2)
        return "each lane of an interleaved instance takes 1 to 16 pixels, of up to 2^30 instances";
    p->padded = task->problem.c % task->block_channels;
    if (p->padded && (task->residual || p->op.activation == ACTIVATION_CLAMP ||
                      p->op.activation == ACTIVATION_SIGMOID))
        return "on the batch path, padding needs an epilogue that keeps a zero";
    p->pixels = (int)pixels;
    p->channels = (uint32_t)task->problem.c;
    p->pixel = fastdiv_by((uint32_t)task->block_channels);
    p->stored_channels = fastdiv_by((uint32_t)(columns / task->problem.n));
    return NULL;
}

const char *batch_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    bool planar = task_is_planar(task);
    if (!is_lane_group(shape->instance_lanes))
        return "the batch path needs instance_lanes of 1, 2, 4, 8, 16 or 32";
    int64_t spatial = task->sheet_elements;
    int64_t room = (int64_t)TUNED_CHUNK * shape->threads * task->vector / spatial;
    int64_t aligned = 1; /* instances that end on a vector */
    while (planar && aligned * spatial % task->vector)
        aligned *= 2;
    bool tiny = planar && spatial <= task->vector, by_value = tiny || !planar;
    int64_t at_once = by_value ? room : shape->threads / shape->instance_lanes;
    int64_t batch = innorm_min(at_once, room) / aligned * aligned;
    if (tiny && shape->instance_lanes > 1)
        return "an instance within a vector has one lane";
    if (batch == 0)
        return "a block of that size cannot hold an aligned batch of these instances";
    if (innorm_ceil_div(task->sheets, batch) > INT32_MAX ||
        innorm_weight_count(&task->problem) > INT32_MAX / 2)
        return "it needs more blocks, or more channels, than 32 bits count";
    launch->parameters.batch = (struct batch_parameters){
        .op = operation_of(&task->problem),
        .instances = task->sheets,
        .weights = fastdiv_by((uint32_t)innorm_weight_count(&task->problem)),
        .last_batch = (int)((task->sheets - 1) % batch + 1),
        .spatial = fastdiv_by((uint32_t)spatial),
        .batch = (int)batch,
        .tiny = tiny,
        .results_offset = TUNED_CHUNK * shape->threads * task_vector_bytes(task) + 16,
        .lanes_shift = floor_log2(shape->instance_lanes),
    };
    launch->grid.blocks = (uint32_t)innorm_ceil_div(task->sheets, batch);
    launch->grid.shared_bytes = launch->parameters.batch.results_offset +
                                (int)(by_value ? 4 * (batch * spatial + task->vector) : 8 * batch);
    return planar ? NULL : add_columns(task, launch);
}
