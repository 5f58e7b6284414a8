/* 8 lanes x 4 pixels a warp, scattered. 8x4 shuffles all four floats at both steps. Here a lane
 * gives half of its floats away at each step, so three shuffles leave it one column of the 32. */
#pragma once

#include "classic/reduce.cuh"
#include "cuda/shuffle.cuh"

namespace classic {

struct ReduceScatter8 {
    static constexpr int LANES = 8;

    /* Of two lanes `apart`, the lower gets the sum of their `low`s and the higher of their `high`s.
     */
    static __device__ __forceinline__ float trade(float low, float high, int lane, int apart) {
        bool higher = lane & apart;
        return (higher ? high : low) + warp_shuffle<Shuffle::butterfly>(higher ? low : high, apart);
    }

    static __device__ __forceinline__ Quad sum(Quad v, Quad *scratch) {
        int lane = threadIdx.x % WARP;
        float even = trade(v.at[0], v.at[2], lane, 2 * LANES);
        float odd = trade(v.at[1], v.at[3], lane, 2 * LANES);
        float *rows = reinterpret_cast<float *>(scratch);
        rows[threadIdx.x] = trade(even, odd, lane, LANES); /* at[lane / 8] of lane % 8 */
        __syncthreads();
        if (threadIdx.x >= WARP)
            return v;
        float chains[2] = {};
#pragma unroll
        for (int row = 0; row < WARPS; row++)
            if (row < warp_count())
                chains[row % 2] += rows[row * WARP + lane];
#pragma unroll
        for (int j = 0; j < CLASSIC_VECTOR; j++)
            v.at[j] =
                warp_shuffle<Shuffle::indexed>(chains[0] + chains[1], j * LANES + lane % LANES);
        return v;
    }
};

} // namespace classic
