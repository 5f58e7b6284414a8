/* What a reduction is: a struct with LANES, the threads that cover a pixel, and
 *
 *     static __device__ Quad sum(Quad mine, Quad *scratch);
 *
 * which the whole block calls. Thread t < LANES gets the sum over threads t, t + LANES, and so on;
 * the other threads' results mean nothing. `scratch` has a Quad for each thread, and the caller
 * puts a block barrier between two uses of it. */
#pragma once

#include "classic/plan.h"

#include <cuda_runtime.h>

namespace classic {

constexpr int WARP = 32;
constexpr int WARPS = CLASSIC_THREADS / WARP; /* at most */

/* A power of two, with at least a thread for each of the 4 * LANES columns. */
__device__ __forceinline__ int warp_count() {
    return blockDim.x / WARP;
}

/* A float for each of a thread's columns. */
struct __align__(16) Quad {
    float at[CLASSIC_VECTOR];
};

__device__ __forceinline__ Quad &operator+=(Quad &sum, Quad term) {
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++)
        sum.at[j] += term.at[j];
    return sum;
}

} // namespace classic
