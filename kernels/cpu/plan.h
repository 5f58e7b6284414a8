/* How the CPU backend divides a tensor.
 *
 * A slab is all the pixels of a run of channels: measured, then written while it is still in cache.
 * Where B = 1 ("planar") it is a run of whole instances; otherwise it is a run of one channel
 * block's columns. Its pixels are cut into parts, whose moments are merged in order. The parts
 * depend on the problem alone, and no channel's arithmetic depends on the width of its slab, so the
 * bits do not depend on the number of threads. A bundle is the fewest slabs in a row that hold
 * whole groups. */
#ifndef INNORM_CPU_PLAN_H
#define INNORM_CPU_PLAN_H

#include "problem.h"

#define MAX_WIDTH 512 /* of a slab: its per-channel arrays are on the stack, and stay in L1 */
#define LINE_BYTES 64
#define GROUP 4          /* vectors that a loop takes at once, whose chains of additions overlap */
#define CHUNK_ROWS 32    /* summed in registers between two updates of a column's centre */
#define MIN_BAND_ROWS 4  /* to repay loading and storing the columns' sums */
#define SHORT_PIXELS 256 /* in the longest planar instances that are measured side by side */

struct cpu_isa {
    const char *name;
    bool (*available)(void);
    const struct cpu_kernels *kernels;
    bool can_stream;
};

/* How a thread's passes follow one another. */
enum pacing {
    UNCACHED,    /* in turn, each fetching its own pixels: a next round would push this one out */
    ALTERNATING, /* in turn, while both fetch the next round */
    INTERLEAVED, /* the first stops every few KiB, for a step of the second over the last round */
};

struct cpu_plan {
    innorm_problem problem;
    const struct cpu_isa *isa;
    int threads;
    int64_t block;  /* B */
    int width;      /* channels in a full slab */
    int fold;       /* pixels read as one row, so that a narrow block fills whole vectors */
    int write_fold; /* `fold` times a power of two: the second pass gains from longer rows */
    int band_rows;  /* that the first pass walks down at a time; they divide CHUNK_ROWS */
    int64_t slabs, bundle;
    int64_t parts, part_pixels;
    int64_t wave; /* slabs whose parts the threads share at a time; 0: a bundle to a thread */
    bool streams; /* y goes past the caches, where its alignment allows */
    enum pacing pacing;
    int64_t step_pixels; /* written at a stop */
    int64_t lead;        /* elements by which prefetches run ahead */
};

struct slab {
    int64_t offset;   /* of its first element */
    int64_t instance; /* n * C + c of its first channel */
    int width;        /* padding included */
    int channels;     /* the rest of the width is padding */
};

struct pixel_range {
    int64_t first, count;
};

/* Whether a slab is one stretch of memory, which the next slab continues. */
static inline bool innorm_cpu_contiguous(const struct cpu_plan *plan) {
    return plan->width >= plan->block;
}

/* Chooses all that follows from `problem`, `isa` and `threads`, which it may lower. */
void innorm_cpu_divide(struct cpu_plan *plan);

/* Turns an interleaved plan into one for a y that is not streamed. The bits stay the same. */
void innorm_cpu_alternate(struct cpu_plan *plan);

struct slab innorm_cpu_slab(const struct cpu_plan *plan, int64_t index);
struct pixel_range innorm_cpu_part(const struct cpu_plan *plan, int64_t part);

/* Whether y is streamed; NULL stands for well-aligned tensors. */
bool innorm_cpu_streams(const struct cpu_plan *plan, const innorm_tensors *tensors);

size_t innorm_cpu_workspace_size(const struct cpu_plan *plan);
void innorm_cpu_run(const struct cpu_plan *plan, const innorm_tensors *tensors);

#endif
