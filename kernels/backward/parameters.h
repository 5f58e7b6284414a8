/* The backward pass on a GPU: what its planner and its kernel agree on. `tuned` and the classics
 * share both, and differ in their layouts: where threads lie, and how a block adds up their sums.
 *
 * A slab is whole groups of one sample, cut into spans of `width` channels. Each span has `parts`
 * blocks, which take its pixels in turn, and all of a slab's blocks are its team. A thread meets
 * the same channels at every step, and moves a batch of steps at once. */
#ifndef INNORM_BACKWARD_PARAMETERS_H
#define INNORM_BACKWARD_PARAMETERS_H

#include "cuda/fastdiv.h"
#include "cuda/operation.h"
#include "cuda/stagger.h"

enum {
    BACKWARD_MAX_THREADS = 512,
    BACKWARD_TERMS_ROW = 8,      /* a gap follows so many in their table, against bank conflicts */
    BACKWARD_SHARES_AT_ONCE = 8, /* that a thread loads; see samples.cuh */
    BACKWARD_RUN_STEPS = 64 /* about as many are added up in fp32 before the block takes over */
};

/* What a kernel can do, each class more than the last and in more registers. */
enum backward_class {
    BACKWARD_BARE,
    BACKWARD_ACTIVE, /* ReLU, leaky ReLU, clamp and SiLU */
    BACKWARD_GENERAL /* every activation, the residual, and the gradient of pre_bias */
};

enum backward_form {
    BACKWARD_FLAT,     /* resident, with short ragged instances; see flat.cuh */
    BACKWARD_RESIDENT, /* a block has one batch of one slab, and all its channels: nothing loops */
    BACKWARD_LOOPING,
    BACKWARD_FORMS
};

struct backward_key {
    bool planar;
    bool scalar;    /* one element to a vector: for any alignment */
    bool irregular; /* planar instances are ragged, or there is padding; others take that too */
    enum backward_form form;
    enum backward_class kind;
    int held; /* steps of a batch */
};

/* What the first loads need comes first, up to op.x: each line of the constant cache costs a wait.
 * A row is a pixel or, if planar, a vector of an instance. */
struct backward_parameters {
    const void *dy;
    int64_t sample_elements, spatial, block_channels;
    uint32_t stride;    /* bytes from one of a thread's steps to the next */
    int steps;          /* that every thread has */
    uint32_t long_rows; /* the first rows of a span's blocks, which have one more */
    uint32_t rows;      /* that a block moves in a step */
    uint32_t stored_channels, slab_channels;
    struct fastdiv slabs_per_sample;
    struct fastdiv lanes; /* adjacent threads that share a pixel or, if planar, an instance */
    struct stagger stagger;
    bool blocked;        /* chw32 */
    struct operation op; /* y is dx; mean and rstd are read */
    void *dresidual;
    float *dscale, *dbias, *dpre_bias;

    uint32_t samples, channels, slabs, spans;
    struct fastdiv group_channels, parts, width;
    struct fastdiv pixels; /* flat */
    bool clustered;        /* a team is a cluster */
    bool direct;           /* planar, with nothing beyond a block: each thread concludes its own */
    int prefetch;          /* steps of the next slab to bring into L2 before waiting for the team */
    int batches, kept;     /* one batch stays in registers, and `kept` more in shared memory */
    int entries;           /* partial sums that a block has for each channel, at most */
    int members_shift, sample_members_shift; /* see members.cuh */

    /* Bytes into shared memory, which begins with the terms of the block's channels. */
    int gains_offset, pool_offset, entries_offset, inbox_offset, kept_offset;

    uint64_t *boards;   /* see exchange.cuh; NULL without a team, or in a cluster */
    uint64_t *shares;   /* see samples.cuh; NULL where no samples are added up */
    uint32_t *counters; /* likewise */
};

#endif
