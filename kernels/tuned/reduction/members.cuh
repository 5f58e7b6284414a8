/* How a block shares out the columns of an interleaved slab. Each column has a few lanes of one
 * warp, its members: a lane's low bits choose a column, and its high ones a member. */
#pragma once

#include "tuned/parameters.h"

#include <cuda_runtime.h>

struct Members {
    int shift; /* log2 of their number */

    __device__ __forceinline__ int count() const {
        return 1 << shift;
    }

    /* Lanes from one member to the next. */
    __device__ __forceinline__ int spacing() const {
        return 32 >> shift;
    }

    __device__ __forceinline__ int own() const {
        return threadIdx.x % 32 >> (5 - shift);
    }

    __device__ __forceinline__ int first_column() const {
        return threadIdx.x / 32 * spacing() + (threadIdx.x & (spacing() - 1));
    }

    /* Whole warps call f(column, whether it exists), so that it may shuffle. Without MANY, the
     * block has members for all the columns at once. */
    template <bool MANY, class F>
    __device__ __forceinline__ void each_column(int width, F f) const {
        int in_warp = threadIdx.x & (spacing() - 1);
#pragma unroll 1
        for (int c = first_column(); c - in_warp < width; c += blockDim.x >> shift) {
            f(c, c < width);
            if (!MANY)
                break;
        }
    }
};

/* Where entry `i` lies: by element and then thread, with an odd pitch, so that there are few bank
 * conflicts either way. */
template <int V> __device__ __forceinline__ uint32_t entry_place(uint32_t i) {
    return i % V * (blockDim.x + 1) + i / V;
}
