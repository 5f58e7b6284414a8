/* The little that host code needs of the CUDA runtime: what the device and a kernel can do, and a
 * launch. A kernel is known by its address, and takes one struct. */
#ifndef INNORM_RUNTIME_H
#define INNORM_RUNTIME_H

#include "problem.h"

#ifdef __cplusplus
extern "C" {
#endif

struct gpu_properties {
    int multiprocessors;
    int shared_per_multiprocessor; /* bytes */
    int shared_per_block;          /* the most that a kernel can opt in to */
    int shared_reserved_per_block; /* what the driver adds to each block */
    int l2_bytes;
    int largest_cluster; /* blocks; 0 until gpu_largest_cluster() has said */
};

struct gpu_grid {
    const void *kernel;
    uint32_t blocks;
    uint32_t height, depth; /* of the grid that they make; 0 for 1 */
    int threads;
    int shared_bytes;
    bool cooperative; /* all blocks resident at once, so that they may wait for one another */
    bool clustered;   /* the blocks of each height are a cluster */
    bool early;       /* it may start while the last kernel's writes still drain; see start.cuh */
};

innorm_status gpu_read_properties(struct gpu_properties *gpu, innorm_message *why);

/* Lets the kernel use all of a block's shared memory, and gives its registers a thread. */
innorm_status gpu_prepare_kernel(const void *kernel, const struct gpu_properties *gpu,
                                 int *registers, innorm_message *why);

/* The blocks of a prepared kernel that one multiprocessor holds; 0 if not even one fits. */
int gpu_occupancy(const void *kernel, int threads, int shared_bytes);

/* Of a prepared kernel; 1 where the device, or the code that it runs, has no clusters. */
int gpu_largest_cluster(const void *kernel, int threads, int shared_bytes);

/* The most lanes of a warp that should share the reading of each of a board's columns. L2 serves a
 * line to one warp at a time, so a warp had better take whole sectors, of four columns. */
static inline int gpu_board_members(int columns) {
    return columns > 2 ? 8 : 32 / columns;
}

/* Whether a grid may be `early`. The code that has clusters is the code that can wait. */
bool gpu_starts_early(const struct gpu_properties *gpu);

/* Of a clustered grid of a prepared kernel. */
int gpu_clusters_at_once(const struct gpu_grid *grid);

innorm_status gpu_launch(const struct gpu_grid *grid, void *parameters, void *stream,
                         innorm_message *why);

#ifdef __cplusplus
}
#endif

#endif
