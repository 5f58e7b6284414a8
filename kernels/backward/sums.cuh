/* What is added up for each channel, with h = dy * slope. */
#pragma once

#include "cuda/ptx.cuh"

namespace backward {

/* The sums of h and of h * (x - origin); with two WORDS, also of x. */
template <int ITS_WORDS> struct __align__(8) Sums {
    static constexpr int WORDS = ITS_WORDS;
    enum { H, HX, X };
    float at[2 * WORDS];

    __device__ __forceinline__ Sums &operator+=(const Sums &term) {
#pragma unroll
        for (int i = 0; i <= WORDS; i++)
            at[i] += term.at[i];
        return *this;
    }

    __device__ __forceinline__ void add(float h, float x, float origin) {
        at[H] += h;
        at[HX] = fmaf(h, x - origin, at[HX]);
        if constexpr (WORDS > 1)
            at[X] += x;
    }

    /* Its top bit is free for a flag, at the price of the lowest bit of one sum. */
    __device__ __forceinline__ uint64_t word(int w) const {
        return (uint64_t(__float_as_uint(at[2 * w + 1])) << 32 | __float_as_uint(at[2 * w])) >> 1;
    }

    __device__ __forceinline__ void add_word(int w, uint64_t word) {
        at[2 * w] += __uint_as_float(uint32_t(word << 1));
        at[2 * w + 1] += __uint_as_float(uint32_t(word >> 31));
    }
};

template <class T> __device__ __forceinline__ T *in_shared(int offset) {
    return static_cast<T *>(static_cast<void *>(shared_memory() + offset));
}

} // namespace backward
