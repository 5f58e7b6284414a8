/* From a problem and a launch shape to a kernel's grid and parameters. Plain C: the device is only
 * described, so all of this is tested without one. */
#ifndef INNORM_TUNED_PLAN_LAUNCH_H
#define INNORM_TUNED_PLAN_LAUNCH_H

#include "cuda/runtime.h"
#include "tuned/plan/shape.h"

/* A problem, seen as sheets of vectors, on a device. */
struct tuned_task {
    innorm_problem problem;
    struct gpu_properties gpu;
    /* Blocks of that kernel that a multiprocessor holds; 0 if there is no such kernel. */
    int (*occupancy)(const struct tuned_task *task, struct kernel_key key, int threads, int shared);
    bool general; /* see epilogue.cuh */
    int vector;   /* elements of an access; 1 serves any alignment */
    int64_t block_channels;
    int64_t sheets;
    int64_t sheet_elements;
    int64_t period; /* vectors after which a flat slab's channels repeat */
};

/* Fills in what follows from `problem`. Vectors are used if `aligned`, and if the sheets allow. */
void task_prepare(struct tuned_task *task, bool aligned, bool residual);

static inline bool task_is_planar(const struct tuned_task *task) {
    return task->block_channels == 1;
}

struct tuned_launch {
    struct launch_shape shape;
    struct kernel_key key;
    struct gpu_grid grid; /* without the kernel's address */
    int blocks_per_sm;
    size_t workspace_bytes;
    union {
        struct slab_parameters slab;
        struct batch_parameters batch;
    } parameters; /* without the tensors */
};

/* Returns NULL, or else why that shape cannot run that task. */
const char *launch_build(const struct tuned_task *task, const struct launch_shape *shape,
                         struct tuned_launch *launch);

#endif
