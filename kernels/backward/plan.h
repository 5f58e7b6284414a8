/* From a backward problem to the launches that can run it, and their estimated costs. Plain C: the
 * device is only described. */
#ifndef INNORM_BACKWARD_PLAN_H
#define INNORM_BACKWARD_PLAN_H

#include "backward/parameters.h"
#include "cost/model.h"
#include "cuda/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kernels of one set of layouts. */
struct backward_kernels {
    int classic_lanes; /* threads to a pixel, each with 4 channels; 0 for any, with 16 bytes each */
    const void *(*find)(innorm_dtype dtype, struct backward_key key); /* NULL if there is none */
};

struct backward_kernels tuned_backward_kernels(void);

/* Whether those have that kernel. */
static inline bool backward_is_compiled(struct backward_key key) {
    bool bare = key.kind == BACKWARD_BARE;
    if (key.form == BACKWARD_FLAT && !(key.planar && key.irregular))
        return false;
    if (key.form == BACKWARD_LOOPING)
        return key.held == (key.scalar || bare ? 8 : 4);
    if (key.scalar || key.kind == BACKWARD_GENERAL || (key.irregular && !key.planar))
        return false;
    return key.held == 4 || (key.held == 8 && bare && !key.irregular);
}

struct backward_task {
    innorm_problem problem;
    struct gpu_properties gpu;
    struct backward_kernels kernels;
    int (*occupancy)(const void *kernel, int threads, int shared_bytes);
    int (*clusters_at_once)(const struct gpu_grid *grid);
    enum backward_class kind;
    int vector; /* elements of an access; 1 serves any alignment */
    bool starts_early;
};

struct backward_shape {
    int threads, channels, held; /* of a block; of a block; steps of a batch */
    int parts;
    bool cooperative; /* a team is no cluster, and the grid loops over the slabs */
};

struct backward_launch {
    struct backward_shape shape;
    enum backward_form form;
    struct gpu_grid grid;
    int blocks_per_sm;
    int64_t capacity; /* blocks that the device holds at once */
    size_t board_bytes;
    struct backward_parameters parameters; /* without the tensors and the workspace */
};

static inline bool backward_is_planar(const struct backward_task *task) {
    return task->problem.format == INNORM_NCHW || innorm_block_channels(&task->problem) == 1;
}

/* Whether dscale and dbias are sums over several samples. */
static inline bool backward_adds_samples(const innorm_problem *problem) {
    return innorm_weight_count(problem) < problem->n * problem->c;
}

/* Chooses `vector` and `kind`. A plain call has no residual. */
void backward_prepare(struct backward_task *task, bool plain, bool scalar);

const void *backward_kernel(const struct backward_task *task, int held, enum backward_form form);

/* In the first form that it fits. Returns NULL, or else why that shape cannot run that task. */
const char *backward_build(const struct backward_task *task, struct backward_shape shape,
                           struct backward_launch *launch);

typedef void backward_visitor(const struct backward_launch *launch, void *context);
void backward_candidates(const struct backward_task *task, backward_visitor *visit, void *context);

/* The result points into both. */
struct work backward_work(const struct backward_task *task, const struct backward_launch *launch);

/* In microseconds. */
static inline double backward_cost(const struct backward_task *task,
                                   const struct backward_launch *launch) {
    return cost_of(backward_work(task, launch));
}

#ifdef __cplusplus
}
#endif

#endif
