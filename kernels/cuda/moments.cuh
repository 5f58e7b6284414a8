/* The statistics of a set of values, in the form that merges without cancellation. */
#pragma once

#include "cuda/ptx.cuh"
#include "cuda/shuffle.cuh"

struct Moments {
    float count;
    float mean;
    float m2; /* the sum of squared distances from the mean */
};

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
