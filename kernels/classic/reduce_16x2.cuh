/* 16 lanes x 2 pixels a warp. No shuffles: a warp's halves add through shared memory. */
#pragma once

#include "classic/reduce.cuh"

namespace classic {

struct Reduce16x2 {
    static constexpr int LANES = 16;

    static __device__ __forceinline__ Quad fold_warp(Quad v, int lane, Quad *row) {
        if (lane >= LANES)
            row[lane - LANES] = v;
        __syncwarp();
        if (lane < LANES)
            v += row[lane];
        return v;
    }

    static __device__ __forceinline__ Quad sum(Quad v, Quad *rows) {
        int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        v = fold_warp(v, lane, rows + warp * LANES);
        if (lane < LANES)
            rows[warp * LANES + lane] = v;
        __syncthreads();
        if (warp != 0)
            return v;
        v = rows[lane];
#pragma unroll
        for (int row = 2; row < WARPS; row += 2)
            if (row < warp_count())
                v += rows[row * LANES + lane];
        return fold_warp(v, lane, rows + warp_count() * LANES);
    }
};

} // namespace classic
