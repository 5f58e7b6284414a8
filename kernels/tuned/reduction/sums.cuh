/* A thread's running statistics, fed a chunk of vectors at a time. COLUMNS is V where each element
 * of a vector has a channel of its own, and 1 where all belong to one. `valid` counts the chunk's
 * vectors that exist, and is at least 1. start() comes first, with the thread's first vector or
 * zeros. */
#pragma once

#include "cuda/moments.cuh"
#include "cuda/packed.cuh"
#include "tuned/parameters.h"

/* Chunks after which a thread must fold its sums away and start again: rounding errors stay small
 * in floats, and nothing overflows in integers. */
constexpr int SEGMENT_CHUNKS = 64;

/* Welford's update, a chunk at a time: distances are taken from the mean so far, so the correction
 * at the end cancels little. The first vector stands in for the mean to begin with. */
template <int V, int COLUMNS> class FloatSums {
  public:
    /* Halving pairwise gives a constant back exactly, however large. */
    template <class In>
    __device__ __forceinline__ void start(const Packed<In, V> &first, bool is_signed) {
        float v[V];
#pragma unroll
        for (int j = 0; j < V; j++)
            v[j] = element(first, j, is_signed);
#pragma unroll
        for (int half = V / 2; half >= COLUMNS; half /= 2)
#pragma unroll
            for (int j = 0; j < half; j++)
                v[j] = fmaf(v[j + half] - v[j], 0.5f, v[j]);
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            mean[j] = v[j];
    }

    template <class In>
    __device__ __forceinline__ void add(const Packed<In, V> *chunk, int valid, bool is_signed) {
        /* Two chains for a lone column, to halve their length. */
        constexpr int CHAINS = COLUMNS == 1 && V > 1 ? 2 : COLUMNS;
        float sum[CHAINS] = {}, squares[CHAINS] = {};
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++) {
            if (k > 0 && k >= valid)
                break;
#pragma unroll
            for (int j = 0; j < V; j++) {
                float distance = element(chunk[k], j, is_signed) - mean[j % COLUMNS];
                bool first = k == 0 && j < CHAINS;
                sum[j % CHAINS] = first ? distance : sum[j % CHAINS] + distance;
                squares[j % CHAINS] = fmaf(distance, distance, squares[j % CHAINS]);
            }
        }
        if constexpr (CHAINS > COLUMNS) {
            sum[0] += sum[1];
            squares[0] += squares[1];
        }
        count += (float)(min(valid, (int)TUNED_CHUNK) * (V / COLUMNS));
        float inverse = fast_reciprocal(count);
#pragma unroll
        for (int j = 0; j < COLUMNS; j++) {
            float step = sum[j] * inverse;
            mean[j] += step;
            m2[j] += fmaf(-step, sum[j], squares[j]);
        }
    }

    __device__ __forceinline__ Moments moments(int column, bool) const {
        return {count, mean[column], m2[column]};
    }

    /* The mean stays, to measure the next chunk from. */
    __device__ __forceinline__ void restart() {
        count = 0;
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            m2[j] = 0;
    }

  private:
    float count = 0;
    float mean[COLUMNS] = {}, m2[COLUMNS] = {};
};

/* Exact sums of bytes and their squares, four values to an instruction. */
template <int V, int COLUMNS> class ByteSums {
  public:
    __device__ __forceinline__ void start(const Packed<uint8_t, V> &, bool) {}

    __device__ __forceinline__ void restart() {
        *this = {};
    }

    __device__ __forceinline__ void add(const Packed<uint8_t, V> *chunk, int valid,
                                        bool is_signed) {
        count += min(valid, (int)TUNED_CHUNK) * (V / COLUMNS);
#pragma unroll
        for (int w = 0; w < V / 4; w++) {
            uint32_t four[TUNED_CHUNK];
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++)
                four[k] = k < valid ? as_unsigned_bytes(chunk[k].word[w], is_signed) : 0;
            if constexpr (COLUMNS > 1)
                transpose_bytes(four);
#pragma unroll
            for (int k = 0; k < 4; k++) {
                int column = (4 * w + k) % COLUMNS;
                sum[column] = __dp4a(four[k], 0x01010101u, sum[column]);
                squares[column] = __dp4a(four[k], four[k], squares[column]);
            }
        }
    }

    __device__ __forceinline__ int total(int column, bool is_signed) const {
        return (int)sum[column] - (is_signed ? 128 * count : 0);
    }

    /* The count times M2. A segment gives each of several columns at most 256 values, so 32 bits
     * hold the products. */
    __device__ __forceinline__ float spread(int column) const {
        using Wide = std::conditional_t<COLUMNS == 1, uint64_t, uint32_t>;
        return (float)((Wide)count * squares[column] - (Wide)sum[column] * sum[column]);
    }

    __device__ __forceinline__ Moments moments(int column, bool is_signed) const {
        float n = (float)count, all = (float)total(column, is_signed);
        float inverse = fast_reciprocal(fmaxf(n, 1.0f));
        float mean = all * inverse;
        mean = fmaf(fmaf(-mean, n, all), inverse, mean); /* exact for a constant */
        return {n, mean, spread(column) * inverse};
    }

    int count = 0;
    uint32_t sum[COLUMNS] = {}, squares[COLUMNS] = {}; /* of the bytes, taken as unsigned */
};

template <class In, int V, int COLUMNS>
using Sums =
    std::conditional_t<sizeof(In) == 1 && V != 1, ByteSums<V, COLUMNS>, FloatSums<V, COLUMNS>>;
