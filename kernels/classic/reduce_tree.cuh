/* Any L that divides a warp. A halving tree in shared memory: over a warp's pixels, then over the
 * warps, where each level needs a barrier of the whole block. */
#pragma once

#include "classic/reduce.cuh"

namespace classic {

template <int L> struct ReduceTree {
    static constexpr int LANES = L;

    static __device__ __forceinline__ Quad sum(Quad v, Quad *nodes) {
        int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        Quad *mine = nodes + threadIdx.x;
        *mine = v;
#pragma unroll
        for (int lanes = WARP / 2; lanes >= LANES; lanes /= 2) {
            __syncwarp();
            if (lane < lanes)
                *mine = v += mine[lanes];
        }
#pragma unroll
        for (int warps = WARPS / 2; warps >= 1; warps /= 2) {
            if (warps >= warp_count())
                continue;
            __syncthreads();
            if (warp < warps && lane < LANES)
                *mine = v += mine[warps * WARP];
        }
        return v;
    }
};

} // namespace classic
