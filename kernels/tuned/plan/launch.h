/* From a problem and a launch shape to a kernel's grid and parameters. Plain C: the device is only
 * described, so all of this is tested without one. */
#ifndef INNORM_TUNED_PLAN_LAUNCH_H
#define INNORM_TUNED_PLAN_LAUNCH_H

#include "cuda/runtime.h"
#include "tuned/plan/shape.h"

/* How x and y lie against 16-byte boundaries. */
enum alignment {
    ALIGNMENT_WHOLE,
    ALIGNMENT_SHIFTED, /* both off by as many elements */
    ALIGNMENT_NONE
};

struct tuned_launch;

/* A problem, seen as sheets of vectors, on a device. */
struct tuned_task {
    innorm_problem problem;
    struct gpu_properties gpu;
    /* Blocks of that kernel that a multiprocessor holds; 0 if there is no such kernel. */
    int (*occupancy)(const struct tuned_task *task, struct kernel_key key, int threads, int shared);
    /* Clusters of that launch that the device holds at once. */
    int (*clusters)(const struct tuned_task *task, const struct tuned_launch *launch);
    bool general; /* see epilogue.cuh */
    bool family;  /* it has groups, given statistics or post-ops */
    bool shifted, residual;
    int vector; /* elements of an access; 1 serves any alignment */
    int64_t block_channels;
    int64_t bundle; /* instances that are taken as one planar sheet */
    int64_t sheets;
    int64_t sheet_elements;
    int64_t period; /* vectors after which a flat slab's channels repeat */
};

/* Of an access: 16 bytes of x or of y, whichever has the wider dtype. */
static inline int vector_elements(const innorm_problem *problem) {
    return 16 / (int)innorm_max(innorm_dtype_bytes(problem->dtype),
                                innorm_dtype_bytes(problem->output_dtype));
}

/* Whether the tile and words paths fold the activation; see epilogue/steps.cuh. */
bool task_folds_steps(const struct tuned_task *task);

/* For such an activation. This also sets the `prescale` of GELU. */
struct step_curves step_curves_of(struct operation *op);

/* Fills in what follows from `problem`. */
void task_prepare(struct tuned_task *task, enum alignment alignment, bool residual);

/* The same task, as a `halved` shape sees it. */
struct tuned_task task_halved(const struct tuned_task *whole);

static inline bool task_is_planar(const struct tuned_task *task) {
    return task->block_channels == 1;
}

/* In x, in y, or both. */
static inline bool task_has_bytes(const struct tuned_task *task) {
    return innorm_is_8bit(task->problem.dtype) || innorm_is_8bit(task->problem.output_dtype);
}

static inline bool task_is_given(const struct tuned_task *task) {
    return task->problem.flags & INNORM_GIVEN_STATISTICS;
}

/* Whether every pixel begins on a vector; if planar, every instance. */
static inline bool task_is_aligned(const struct tuned_task *task) {
    return !task->shifted &&
           (task_is_planar(task) ? task->problem.spatial : task->block_channels) % task->vector ==
               0;
}

/* Pixels after which their skew repeats. */
static inline int task_skew_period(const struct tuned_task *task) {
    return (int)(task->period * task->vector / task->block_channels);
}

/* Whether a channel's columns lie in several slabs, if that many pixels make a wrapped row. */
static inline bool task_entwines(const struct tuned_task *task, int row_pixels) {
    return row_pixels > 1 && row_pixels * task->block_channels > TUNED_WRAPPED_WIDTH;
}

static inline int task_vector_bytes(const struct tuned_task *task) {
    return task->vector * innorm_dtype_bytes(task->problem.dtype);
}

struct tuned_launch {
    struct launch_shape shape;
    struct kernel_key key;
    struct gpu_grid grid; /* without the kernel's address */
    int blocks_per_sm;
    int capacity; /* blocks that the device holds at once */
    size_t workspace_bytes;
    union {
        struct slab_parameters slab;
        struct family_parameters family; /* begins with `slab` */
        struct batch_parameters batch;
        struct tile_parameters tile;
        struct words_parameters words;
    } parameters; /* without the tensors */
};

#define MEMBER_OF(launch, name)                                                                    \
    ((launch)->shape.path == PATH_BATCH   ? &(launch)->parameters.batch.name                       \
     : (launch)->shape.path == PATH_TILE  ? &(launch)->parameters.tile.name                        \
     : (launch)->shape.path == PATH_WORDS ? &(launch)->parameters.words.name                       \
                                          : &(launch)->parameters.slab.name)

/* Returns NULL, or else why that shape cannot run that task. */
const char *launch_build(const struct tuned_task *given, const struct launch_shape *shape,
                         struct tuned_launch *launch);

/* Its parts in batch.c, tile.c, words.c and, for the resident and ring paths, slab.c. */
const char *batch_build(const struct tuned_task *task, struct tuned_launch *launch);
const char *tile_build(const struct tuned_task *task, struct tuned_launch *launch);
const char *words_build(const struct tuned_task *task, struct tuned_launch *launch);
const char *slab_build(const struct tuned_task *task, struct tuned_launch *launch);

/* For the launch that is to run. See pace.c. */
void launch_pace(const struct tuned_task *task, struct tuned_launch *launch);

/* Whether a tile's turns go from sample to sample. That pays for instances of 2 or 3 bytes, which
 * cost less than their weights. */
bool tile_spans_samples(const struct tuned_task *task, int64_t channels, int turns);

/* The extra turns that shared memory takes over a warp's access to elements of that size. */
double tile_conflicts(const struct tile_parameters *p, int bytes);

/* Values that a lane sums in a row, which keeps floats accurate and bytes within 32 bits. */
static inline int tile_most_steps(const struct tuned_task *task) {
    return innorm_is_8bit(task->problem.dtype) ? 128 : 32;
}

/* The words path's shapes that are worth a look. Some may not build. */
void words_shapes(const struct tuned_task *task, void (*visit)(const void *, struct launch_shape),
                  const void *context);

/* Whether the kernel sums an interleaved slab by groups, and not by columns. */
static inline bool key_sums_groups(struct kernel_key key) {
    return key.family && key.path == PATH_RESIDENT && !key.planar && !key.general;
}

/* The words that a block passes on to its team. */
static inline int launch_totals(const struct tuned_launch *launch) {
    return key_sums_groups(launch->key) ? launch->parameters.family.slab_groups
                                        : (int)launch->parameters.slab.width.divisor;
}

static inline int slabs_per_block(const struct launch_shape *shape) {
    return shape->instance_lanes ? shape->threads / shape->instance_lanes : 1;
}

static inline bool is_lane_group(int n) {
    return n > 0 && n <= 32 && (n & (n - 1)) == 0;
}

static inline int floor_log2(int64_t n) {
    return 63 - __builtin_clzll((unsigned long long)n);
}

#endif
