/* How a block begins. */
#pragma once

#include "cuda/ptx.cuh"
#include "cuda/stagger.h"

/* For one thread: a piece of what begins in the vector at `from`. */
__device__ __forceinline__ void prefetch_piece(const void *from, uint32_t piece, uint32_t bytes) {
    await_earlier_kernels();
    prefetch_vectors_l2((reinterpret_cast<uintptr_t>(from) & ~15ull) + piece * bytes, bytes);
}

/* `block` counts them as they are launched. */
__device__ __forceinline__ void prefetch_head(stagger by, uint32_t block, const void *x) {
    const uint32_t bytes = by.teams ? HEAD_PIECE : 16 * by.head_vectors;
    if (threadIdx.x == 0 && block < HEAD_BLOCKS && bytes)
        prefetch_piece(x, block, bytes);
}

/* `order` counts the grid's teams, or its lone blocks, as they are launched. */
__device__ __forceinline__ void await_turn(stagger by, uint32_t order, uint32_t from) {
    while (cycles_now() - from < order * by.sixteenths / 16) {
    }
}

/* A grid may start `early`, so nothing touches global memory before this. `order` is as above. */
__device__ __forceinline__ void await_start(stagger by, uint32_t order) {
    await_earlier_kernels();
    if (__builtin_expect(order < by.teams, false))
        await_turn(by, order, cycles_now());
}
