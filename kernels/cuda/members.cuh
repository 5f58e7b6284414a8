/* How a block shares out the columns of a slab. Each column has a few lanes of one
 * warp, its members: a lane's low bits choose a column, and its high ones a member. */
#pragma once

#include "cuda/shuffle.cuh"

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

    __device__ __forceinline__ bool warp_has_columns(int width) const {
        return (int)threadIdx.x / 32 * spacing() < width;
    }

    /* Every member gets the same bits. */
    template <class T> __device__ __forceinline__ T sum(T own_term) const {
#pragma unroll
        for (int distance = 16; distance > 0; distance /= 2) {
            if (distance < spacing())
                break;
            own_term += warp_shuffle<Shuffle::butterfly>(own_term, distance);
        }
        return own_term;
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

/* By pairs, for a short chain. */
template <class Total, int N> __device__ __forceinline__ Total sum_of(Total (&terms)[N]) {
#pragma unroll
    for (int apart = 1; apart < N; apart *= 2)
#pragma unroll
        for (int k = 0; k + apart < N; k += 2 * apart)
            terms[k] += terms[k + apart];
    return terms[0];
}

/* A gap after every sixteen entries spares bank conflicts, whether threads go by entry or by
 * vector. */
__device__ __forceinline__ uint32_t entry_place(uint32_t i) {
    return i + i / 16;
}
