/* A thread's share of a slab, its four columns of every (threads / L)th row, and how it moves them
 * between global memory and registers. */
#pragma once

#include "classic/plan.h"
#include "cuda/epilogue.cuh"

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

/* At any alignment. L2 is slow to take a part of a word, so bytes go in pairs where they can. */
template <class T> __device__ __forceinline__ void store_adjacent(T *to, Pixel<T> pixel) {
    if constexpr (sizeof(T) == 1) {
        const uint32_t odd = reinterpret_cast<uintptr_t>(to) % 2, word = pixel.word[0];
        store_packed(to + odd, Packed<T, 2>{{word >> 8 * odd}});
        if (odd)
            store_elements(to, pixel, 0b0110);
        else
            store_packed(to + 2, Packed<T, 2>{{word >> 16}});
    } else {
        store_elements(to, pixel, 0);
    }
}

/* The first N pixels as one vector. */
template <int N, class T> __device__ __forceinline__ auto joined(const Pixel<T> *pixels) {
    Packed<T, N * CLASSIC_VECTOR> vector;
    memcpy(&vector, pixels, sizeof vector);
    return vector;
}

/* Element j belongs to column j % 4 of `affine`. */
template <class Out, bool GENERAL, class In, int V>
__device__ __forceinline__ Packed<Out, V> normalized(const operation &op, Packed<In, V> in,
                                                     Packed<In, V> residual, const Affine *affine,
                                                     unsigned padding) {
    float y[V];
#pragma unroll
    for (int j = 0; j < V; j++) {
        Affine column = affine[j % CLASSIC_VECTOR];
        y[j] = fmaf(element(in, j, op.signed_input), column.gain, column.offset);
    }
    if (GENERAL && op.residual)
        add_residual(op, residual, y);
    return finish<Out, GENERAL>(op, y, padding);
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
        } else if (is_whole()) {
#pragma unroll
            for (int k = 0; k < N; k++, from += stride)
                if (k < steps - first)
                    pixels[k] = load_elements<CLASSIC_VECTOR>(from, 0);
        } else {
#pragma unroll
            for (int k = 0; k < N; k++, from += stride) {
                if (2 * k == N && k >= steps - first)
                    break;
                pixels[k] =
                    load_elements<CLASSIC_VECTOR>(from, k < steps - first ? ~0u << stored : ~0u);
            }
        }
    }

    template <class T, int V>
    __device__ __forceinline__ void store(T *tensor, int first, Packed<T, V> vector) const {
        Pixel<T> pixels[V / CLASSIC_VECTOR];
        memcpy(pixels, &vector, sizeof vector);
        T *to = tensor + start + first * stride;
        auto each_pixel = [&](auto store_one) {
#pragma unroll
            for (int k = 0; k < V / CLASSIC_VECTOR; k++, to += stride)
                if (k < steps - first)
                    store_one(pixels[k]);
        };
        if (aligned)
            each_pixel([&](Pixel<T> pixel) { store_streaming(to, pixel); });
        else if (is_whole())
            each_pixel([&](Pixel<T> pixel) { store_adjacent(to, pixel); });
        else
            each_pixel([&](Pixel<T> pixel) { store_elements(to, pixel, ~0u << stored); });
    }

    /* Such columns share a predicate. */
    __device__ __forceinline__ bool is_whole() const {
        return stored % CLASSIC_VECTOR == 0;
    }
};

__device__ __forceinline__ int columns_from(int64_t column, int64_t end) {
    return (int)max(min(end - column, (int64_t)CLASSIC_VECTOR), (int64_t)0);
}

/* Where a column of a folded slab lies. */
struct FoldedColumn {
    int64_t sheet;
    int in_row;
    bool exists;

    __device__ __forceinline__ FoldedColumn(const classic_shape &shape, int64_t slab, int column) {
        int beside = unsigned(column) / unsigned(shape.row_stride);
        sheet = slab * shape.slab_sheets + beside;
        in_row = column - beside * (int)shape.row_stride;
        exists = beside < shape.slab_sheets && sheet < shape.sheets;
    }

    __device__ __forceinline__ int in_pixel(const classic_shape &shape) const {
        return unsigned(in_row) % unsigned(shape.pixel_columns);
    }
};

/* The running thread's strip of the `rows` rows from `first_row`. */
template <int LANES>
__device__ __forceinline__ Strip strip_of(const classic_shape &shape, int64_t sample,
                                          int64_t first_column, int64_t first_row, int64_t rows,
                                          bool aligned) {
    constexpr int BLOCK = 32;
    const int step_rows = blockDim.x / LANES, row = threadIdx.x / LANES;
    int64_t column = first_column + threadIdx.x % LANES * CLASSIC_VECTOR;
    Strip strip = {
        (first_row + row) * shape.row_stride, step_rows * shape.row_stride, 0, 0, 0, aligned};
    if (shape.pixel_columns) {
        FoldedColumn at(shape, sample, (int)column);
        strip.start += at.sheet * shape.sample_stride + at.in_row;
        if (at.exists)
            strip.stored = columns_from(at.in_row, shape.row_stride);
        if (shape.pixel_columns > shape.channels)
            strip.padding = 0xfu << columns_from(at.in_pixel(shape), shape.channels) & 0xfu;
    } else {
        int64_t in_block = column & (BLOCK - 1);
        strip.start += sample * shape.sample_stride +
                       (shape.blocked ? (column - in_block) * shape.rows + in_block : column);
        strip.stored = columns_from(column, shape.stored_columns);
        strip.padding = 0xfu << columns_from(column, shape.live_columns) & 0xfu;
    }
    if (strip.stored)
        strip.steps = int(uint64_t(rows + step_rows - 1 - row) >> (31 - __clz(step_rows)));
    return strip;
}

} // namespace classic
