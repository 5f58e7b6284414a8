/* A thread's share of a slab, its four columns of every (512 / L)th row, and how it moves them
 * between global memory and registers. */
#pragma once

#include "classic/plan.h"
#include "cuda/packed.cuh"

namespace classic {

template <class T> using Pixel = Packed<T, CLASSIC_VECTOR>;

/* A batch takes 16 registers at most. */
template <class In> constexpr int BATCH_STEPS = sizeof(In) == 4 ? 4 : 8;

template <class T>
using PixelWord =
    std::conditional_t<sizeof(T) == 4, uint4, std::conditional_t<sizeof(T) == 2, uint2, unsigned>>;

template <class T> __device__ __forceinline__ Pixel<T> load_streaming(const T *from) {
    PixelWord<T> word = __ldcs(reinterpret_cast<const PixelWord<T> *>(from));
    Pixel<T> pixel;
    memcpy(&pixel, &word, sizeof word);
    return pixel;
}

template <class T> __device__ __forceinline__ void store_streaming(T *to, Pixel<T> pixel) {
    PixelWord<T> word;
    memcpy(&word, &pixel, sizeof word);
    __stcs(reinterpret_cast<PixelWord<T> *>(to), word);
}

/* The slow forms, for the first `count` elements at any alignment. The rest read as zero. */
template <class T> __device__ __forceinline__ Pixel<T> load_elements(const T *from, int count) {
    constexpr int BITS = 8 * (int)sizeof(T);
    Pixel<T> pixel = {};
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++)
        if (j < count)
            pixel.word[j * BITS / 32] |= load_packed<1>(from + j).word[0] << j * BITS % 32;
    return pixel;
}

template <class T>
__device__ __forceinline__ void store_elements(T *to, Pixel<T> pixel, int count) {
    constexpr int BITS = 8 * (int)sizeof(T);
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++)
        if (j < count)
            store_packed(to + j, Packed<T, 1>{{pixel.word[j * BITS / 32] >> j * BITS % 32}});
}

/* The first N pixels as one vector. */
template <int N, class T> __device__ __forceinline__ auto joined(const Pixel<T> *pixels) {
    Packed<T, N * CLASSIC_VECTOR> vector;
    memcpy(&vector, pixels, sizeof vector);
    return vector;
}

struct Strip {
    int64_t start, stride; /* elements to the first pixel, and from each to the next */
    int steps;             /* its pixels; none, in a lane past the last stored column */
    int stored;            /* how many of the four columns exist */
    unsigned padding;      /* a bit for each column that is not a channel */
    bool aligned;

    /* Pixels first, first + 1, ...; those past the end are left as they were. */
    template <int N, class T>
    __device__ __forceinline__ void load(const T *tensor, int first, Pixel<T> (&pixels)[N]) const {
        const T *from = tensor + start + first * stride;
        if (aligned) {
#pragma unroll
            for (int k = 0; k < N; k++, from += stride)
                if (k < steps - first)
                    pixels[k] = load_streaming(from);
        } else {
#pragma unroll
            for (int k = 0; k < N; k++, from += stride)
                pixels[k] = load_elements(from, k < steps - first ? stored : 0);
        }
    }

    template <class T, int V>
    __device__ __forceinline__ void store(T *tensor, int first, Packed<T, V> vector) const {
        Pixel<T> pixels[V / CLASSIC_VECTOR];
        memcpy(pixels, &vector, sizeof vector);
        T *to = tensor + start + first * stride;
#pragma unroll
        for (int k = 0; k < V / CLASSIC_VECTOR; k++, to += stride) {
            if (!aligned)
                store_elements(to, pixels[k], k < steps - first ? stored : 0);
            else if (k < steps - first)
                store_streaming(to, pixels[k]);
        }
    }
};

__device__ __forceinline__ int columns_from(int64_t column, int64_t end) {
    return (int)max(min(end - column, (int64_t)CLASSIC_VECTOR), (int64_t)0);
}

/* The running thread's strip of the `rows` rows from `first_row`. */
template <int LANES>
__device__ __forceinline__ Strip strip_of(const classic_shape &shape, int64_t sample,
                                          int64_t first_column, int64_t first_row, int64_t rows,
                                          bool aligned) {
    constexpr int STEP_ROWS = CLASSIC_THREADS / LANES, BLOCK = 32;
    int row = threadIdx.x / LANES;
    int64_t column = first_column + threadIdx.x % LANES * CLASSIC_VECTOR;
    int64_t in_block = column & (BLOCK - 1);
    int64_t column_start = shape.blocked ? (column - in_block) * shape.rows + in_block : column;
    int stored = columns_from(column, shape.stored_columns);
    return {sample * shape.sample_stride + column_start + (first_row + row) * shape.row_stride,
            STEP_ROWS * shape.row_stride,
            stored ? int(uint64_t(rows + STEP_ROWS - 1 - row) / STEP_ROWS) : 0,
            stored,
            0xfu << columns_from(column, shape.live_columns) & 0xfu,
            aligned};
}

} // namespace classic
