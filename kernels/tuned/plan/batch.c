/* The batch path: how many instances a block takes, and its shared memory. */
#include "tuned/plan/launch.h"

const char *batch_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    if (!task_is_planar(task) || !is_lane_group(shape->instance_lanes))
        return "the batch path needs a planar format, and instance_lanes of 1, 2, 4, 8, 16 or 32";
    int64_t spatial = task->sheet_elements;
    int64_t room = (int64_t)TUNED_CHUNK * shape->threads * task->vector / spatial;
    int64_t aligned = 1; /* instances that end on a vector */
    while (aligned * spatial % task->vector)
        aligned *= 2;
    bool tiny = spatial <= task->vector;
    int64_t at_once = tiny ? room : shape->threads / shape->instance_lanes;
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
                                (int)(tiny ? 4 * (batch * spatial + task->vector) : 8 * batch);
    return NULL;
}
