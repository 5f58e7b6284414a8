/* The statistics of a set of values, in the form that merges without cancellation. */
#pragma once

#include "cuda/ptx.cuh"
#include "cuda/shuffle.cuh"

struct Moments {
    float count;
    float mean;
    float m2; /* the sum of squared distances from the mean */
};

/* Of the first `count` values, which is at least half of them. A constant is its own mean. */
template <int MOST>
__device__ __forceinline__ Moments moments_of_few(const float (&values)[MOST], int count,
                                                  float inverse_count) {
    float sum = 0;
#pragma unroll
    for (int k = 1; k < MOST; k++)
        if (k < MOST / 2 || k < count)
            sum = k > 1 ? sum + (values[k] - values[0]) : values[k] - values[0];
    Moments m = {(float)count, fmaf(sum, inverse_count, values[0]), 0};
#pragma unroll
    for (int k = 0; k < MOST; k++)
        if (k < MOST / 2 || k < count)
            m.m2 = fmaf(values[k] - m.mean, values[k] - m.mean, m.m2);
    return m;
}

/* Either side may be empty, if its mean is finite. Sets of one constant merge exactly. */
__device__ __forceinline__ Moments merge(Moments a, Moments b) {
    float count = a.count + b.count;
    float share = a.count == 0 ? 1.0f : b.count * fast_reciprocal(count);
    float gap = b.mean - a.mean;
    float step = gap * share;
    return {count, a.mean + step, fmaf(step * a.count, gap, a.m2 + b.m2)};
}

/* Merges the lanes that lie `nearest`, 2 * nearest, ... apart, short of `width`. Only the lowest
 * lane of each such set holds the result. */
__device__ __forceinline__ Moments warp_merge(Moments m, int nearest, int width) {
#pragma unroll 1
    for (int distance = nearest; distance < width; distance *= 2)
        m = merge(m, warp_shuffle<Shuffle::butterfly>(m, distance));
    return m;
}

/* The same for all 32 lanes. Unrolled, the reciprocals overlap the shuffles. */
__device__ __forceinline__ Moments warp_merge(Moments m) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
        m = merge(m, warp_shuffle<Shuffle::butterfly>(m, distance));
    return m;
}

/* Merges the sets `set(0)` to `set(N - 1)` with one reciprocal: first the mean, then each set's
 * distance from it. The first set is empty only if all are, and an empty set's M2 is zero. */
template <int N, class Set> __device__ __forceinline__ Moments merge_few(Set set) {
    Moments sets[N] = {};
#pragma unroll
    for (int k = 0; k < N; k++)
        sets[k] = set(k);
    Moments total = sets[0];
    float sum = 0;
#pragma unroll
    for (int k = 1; k < N; k++) {
        sum = fmaf(sets[k].count, sets[k].mean - total.mean, sum);
        total.count += sets[k].count;
        total.m2 += sets[k].m2;
    }
    total.mean = fmaf(sum, fast_reciprocal(fmaxf(total.count, 1.0f)), total.mean);
#pragma unroll
    for (int k = 0; k < N; k++) {
        float gap = sets[k].mean - total.mean;
        total.m2 = fmaf(sets[k].count * gap, gap, total.m2);
    }
    return total;
}
