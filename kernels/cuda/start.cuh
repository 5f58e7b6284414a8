/* How a block begins. */
#pragma once

#include "cuda/head.h"
#include "cuda/ptx.cuh"
#include "cuda/stagger.h"

/* `order` counts the grid's blocks, and `piece` those that share what lies at `from`. */
__device__ __forceinline__ void prefetch_head(head of, uint32_t order, const void *from,
                                              uint32_t piece) {
    if (threadIdx.x > 0 || order >= of.blocks)
        return;
    const uint32_t bytes = 16 * of.vectors;
    await_earlier_kernels();
    prefetch_vectors_l2((reinterpret_cast<uintptr_t>(from) & ~15ull) + piece * bytes, bytes);
}

/* A grid may start `early`, so nothing touches global memory before this. `order` counts the grid's
 * teams, or its lone blocks, as they are launched. */
__device__ __forceinline__ void await_start(stagger by, uint32_t order) {
    await_earlier_kernels();
    if (__builtin_expect(order < by.teams, false))
        for (const uint32_t from = cycles_now();
             cycles_now() - from < order * by.sixteenths / 16;) {
        }
}
