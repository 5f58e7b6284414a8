/* The moments of a quad's columns, in all its members. The whole warp calls these. */
#pragma once

#include "tuned/addressing/tile_quad.cuh"
#include "tuned/epilogue/few.cuh"

template <class T, int N> struct QuadSums {
    T of[N];

    __device__ __forceinline__ QuadSums &operator+=(QuadSums more) {
#pragma unroll
        for (int i = 0; i < N; i++)
            of[i] += more.of[i];
        return *this;
    }
};

template <class Byte, int Q>
__device__ __forceinline__ void byte_moments(const TileQuad<Byte> &quad, Moments (&m)[Q]) {
    QuadSums<int, 2 *Q> sums = {};
    quad.each_row([&](TileRow row) {
#pragma unroll
        for (int j = 0; j < Q; j++) {
            const int x = quad.value(row, j);
            sums.of[j] += x;
            sums.of[Q + j] += x * x;
        }
    });
    if (quad.members.shift)
        sums = quad.members.sum(sums);
    auto conclude = [&](auto count) {
#pragma unroll
        for (int j = 0; j < Q; j++) {
            const decltype(count) sum = sums.of[j];
            m[j] = moments_of_bytes(quad.p.op, (float)sums.of[j],
                                    (float)(count * sums.of[Q + j] - sum * sum));
        }
    };
    if (quad.p.pixels <= 512) /* the spread is below 2^32 */
        conclude((uint32_t)quad.p.pixels);
    else
        conclude((uint64_t)quad.p.pixels);
}

/* The top value gives a constant its own mean. It may be far from any other mean, whose rounding
 * the second pass makes good. That also serves for the mean of the early rows: they are at least an
 * eighth of all, so it costs the variance at most three bits. */
template <class Value, int Q>
__device__ __forceinline__ void float_moments(const TileQuad<Value> &quad, Moments (&m)[Q]) {
    const float inverse_count = quad.p.op.inverse_count;
    QuadSums<float, Q> first = {};
#pragma unroll
    for (int j = 0; j < Q; j++)
        m[j].mean = quad.exists ? quad.value({}, j) : 0;
    const float share = quad.each_early_row([&](TileRow row) {
#pragma unroll
        for (int j = 0; j < Q; j++)
            first.of[j] += quad.value(row, j) - m[j].mean;
    });
    if (quad.members.shift)
        first = quad.members.sum(first);
#pragma unroll
    for (int j = 0; j < Q; j++)
        m[j].mean = fmaf(first.of[j], share, m[j].mean);
    QuadSums<float, 2 *Q> sums = {};
    quad.each_row([&](TileRow row) {
#pragma unroll
        for (int j = 0; j < Q; j++) {
            const float distance = quad.value(row, j) - m[j].mean;
            sums.of[j] += distance;
            sums.of[Q + j] = fmaf(distance, distance, sums.of[Q + j]);
        }
    });
    if (quad.members.shift) {
        sums = quad.members.sum(sums);
        __syncwarp(); /* every member has read the top */
    }
#pragma unroll
    for (int j = 0; j < Q; j++) {
        const float step = sums.of[j] * inverse_count;
        m[j] = {0, m[j].mean + step, max_nan(fmaf(-step, sums.of[j], sums.of[Q + j]), 0.0f)};
    }
}
