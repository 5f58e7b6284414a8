/* 8 lanes x 4 pixels a warp. Two shuffles fold a warp. */
#pragma once

#include "classic/reduce.cuh"
#include "cuda/shuffle.cuh"

namespace classic {

struct Reduce8x4 {
    static constexpr int LANES = 8;

    static __device__ __forceinline__ Quad fold_warp(Quad v) {
        v += warp_shuffle<Shuffle::down>(v, LANES);
        v += warp_shuffle<Shuffle::down>(v, 2 * LANES);
        return v;
    }

    static __device__ __forceinline__ Quad sum(Quad v, Quad *rows) {
        int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        v = fold_warp(v);
        if (lane < LANES)
            rows[warp * LANES + lane] = v;
        __syncthreads();
        if (warp != 0)
            return v;
        v = lane < warp_count() * LANES ? rows[lane] : Quad{};
#pragma unroll
        for (int row = 4; row < WARPS; row += 4)
            if (row < warp_count())
                v += rows[row * LANES + lane];
        return fold_warp(v);
    }
};

} // namespace classic
