/* How a problem is cut up for the classic kernel.
 *
 * A slab is a matrix: one sample's pixels as rows, and 4 * L stored channels as columns. A team of
 * `parts` blocks takes a slab, a run of rows to each. A block moves a step of threads / L rows with
 * one access a thread, and a batch of steps with all their accesses in flight at once.
 *
 * Pixels that would fill half the columns or fewer, as in nchw, are folded: a row is then the next
 * `row_stride` elements of a sheet (an instance in nchw, else a sample), so that several columns
 * have one channel. Short sheets get short rows, and a slab has several of them side by side.
 *
 * Where such adjacent columns would be short, part empty or unaligned, a slab is gathered instead:
 * its columns are the next 4 * L instances, of whatever samples. */
#ifndef CLASSIC_PLAN_H
#define CLASSIC_PLAN_H

#include "cuda/fastdiv.h"
#include "cuda/operation.h"
#include "cuda/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    CLASSIC_THREADS = 512, /* of a block, unless fewer suit a short slab */
    CLASSIC_BLOCKS_PER_SM = 2,
    CLASSIC_FEW_THREADS = 256,
    CLASSIC_CACHED_STEPS = 32, /* of a gathered thread, that are in cache when read again */
    CLASSIC_VECTOR = 4         /* adjacent columns to a thread */
};

/* One reduction, compiled for one pair of dtypes. */
struct classic_variant {
    const char *name; /* NULL ends a table */
    int lanes;        /* L */
    int batch_steps;
    int scratch_bytes; /* of shared memory, ahead of the threads' sums and the kept batches */
    const void *plain_kernel;   /* aligned vectors, no residual, a piecewise linear activation */
    const void *general_kernel; /* any other adjacent columns */
    const void *gathered_kernel, *few_kernel;
};

/* In the order that they are stored, padding included. */
struct classic_instances {
    uint32_t count;
    struct fastdiv block_channels, stored_channels;
    uint32_t block_gap; /* the elements of a block of channels that follow its first pixel */
    struct fastdiv sheet_elements; /* where each slab is written as one run; otherwise 0 */
};

enum classic_kind { CLASSIC_ADJACENT, CLASSIC_GATHERED, CLASSIC_FEW /* see few.cuh */ };

/* Distances are in elements. */
struct classic_shape {
    enum classic_kind kind;
    bool laborious;                     /* bound by instructions rather than memory */
    struct classic_instances instances; /* unless the columns are adjacent */
    int64_t slabs, slabs_per_sample;
    int64_t sample_stride, row_stride;
    int64_t rows;
    int64_t channels;
    int64_t live_columns, stored_columns; /* of a sample, without and with its padding */
    int pixel_columns;                    /* folded: those of one pixel; otherwise 0 */
    int slab_sheets;                      /* folded: side by side */
    int64_t sheets;                       /* folded: of the tensor */
    int tail;     /* folded: the values left after a sheet's last whole row */
    bool blocked; /* chw32: each row_stride of columns is a matrix of its own */

    int threads;
    int64_t part_rows; /* the last part may have fewer */
    uint32_t parts, teams;
    /* Adjacent blocks keep one pace, so those that share sectors meet in L2. They are a folded
     * slab's parts, and otherwise one part of each team. */
    struct fastdiv adjacent_blocks;
    int kept_batches; /* in shared memory; one more stays in registers */
};

struct classic_params {
    struct operation op;
    struct classic_shape shape;
    uint64_t *workspace;
    bool aligned; /* every thread's columns are one aligned vector */
};

/* The most batches that a block may keep in shared memory. */
int classic_keepable_batches(const struct classic_variant *variant, const innorm_problem *problem,
                             const struct gpu_properties *gpu);

int classic_shared_bytes(const struct classic_variant *variant, const innorm_problem *problem,
                         int threads, int kept_batches);

/* Whether each thread's adjacent columns are a vector, where the tensors are aligned. */
bool classic_has_vectors(const struct classic_shape *shape);

/* Of a thread: in a whole part, and in a batch. */
int64_t classic_steps(const struct classic_variant *variant, const struct classic_shape *shape);
int classic_batch_steps(const struct classic_variant *variant, const struct classic_shape *shape);

int classic_fewest_threads(const struct classic_variant *variant);

/* Each is for a problem that is not empty, on a device that holds `resident` blocks at once.
 * Columns that are no vectors are `laborious` in any case. */
struct classic_shape classic_adjacent_shape(const struct classic_variant *variant,
                                            const innorm_problem *problem, bool laborious,
                                            int keepable, int resident);
struct classic_shape classic_gathered_shape(const struct classic_variant *variant,
                                            const innorm_problem *problem, int resident);
struct classic_shape classic_few_shape(const innorm_problem *problem);

/* The best of those, in choice.c, for tensors that are `aligned` to a vector or not. */
struct classic_shape classic_shape_of(const struct classic_variant *variant,
                                      const innorm_problem *problem, bool aligned, int keepable,
                                      int resident);

#ifdef __cplusplus
}
#endif

#endif
