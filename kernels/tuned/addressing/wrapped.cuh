/* A narrow slab of a sheet whose pixels do not begin on vectors, or are shorter than a slab.
 *
 * The sheet is cut into rows of several pixels, so that each row is whole vectors, and the first
 * row begins `head` elements in, where memory is aligned. Slabs are runs of those rows, and move as
 * aligned ones do. A column still has one channel, but a channel has a column for each pixel of a
 * row, and those lie in several slabs.
 *
 * The head, and the tail that is too short for a vector, are the edges. Each is in the column that
 * it would have in a row, where the first part's first two warps take them. */
#pragma once

#include "tuned/addressing/table.cuh"

template <class InType, int VECTOR, bool PADDED> struct WrappedSlab {
    using In = InType;
    static constexpr int V = VECTOR, WIDTH = TUNED_WRAPPED_WIDTH, LANES = WIDTH / V;
    static constexpr bool IRREGULAR = false, WRAPPED = true;

    const slab_parameters &p;
    uint32_t number, sheet;
    int first_column; /* within a row */
    int in_row;       /* elements from there to this thread's vector */
    int head;
    int edge_position = -1; /* in the sheet, if this thread has an edge */
    Packed<In, 1> edge = {};

    static __device__ __forceinline__ WrappedSlab of_grid(const slab_parameters &p) {
        const uint32_t start = blockIdx.z * (uint32_t)p.sheet_elements + p.op.phase;
        return {p,
                blockIdx.z * gridDim.x + blockIdx.x,
                blockIdx.z,
                (int)blockIdx.x * WIDTH,
                (int)threadIdx.x % LANES * V,
                (int)(-start & p.edge_mask)};
    }

    __device__ __forceinline__ int width() const {
        return WIDTH;
    }

    /* The columns that lie within a row. */
    __device__ __forceinline__ int stored() const {
        return min((int)p.pitch - first_column, WIDTH);
    }

    /* Whether the slab has several columns of a channel. Those past the row then go along. */
    __device__ __forceinline__ bool folds() const {
        return p.pixel.divisor < WIDTH;
    }

    __device__ __forceinline__ bool holds(int column) const {
        return column < (folds() ? WIDTH : stored());
    }

    __device__ __forceinline__ bool is_live(int column) const {
        return holds(column) && (!PADDED || !p.padded || channel(column) < p.channels);
    }

    /* Which of a row's pixels the column is in, counted from the row's start. */
    __device__ __forceinline__ uint32_t repeat(int column) const {
        return fast_quotient(first_column + column, p.pixel);
    }

    __device__ __forceinline__ bool saves(int column, uint32_t part) const {
        return part == 0 && first_column + column < (int)p.pixel.divisor;
    }

    __device__ __forceinline__ uint32_t in_pixel(int column) const {
        return fast_remainder(head + first_column + column, p.pixel);
    }

    __device__ __forceinline__ Indices indices(int column) const {
        return indices_of(p.op, fast_quotient(sheet, p.sheets_per_sample), channel(column),
                          p.channels);
    }

    /* In the tensor, of the column's channel. */
    __device__ __forceinline__ int64_t first_value(int column) const {
        return sheet_start() + in_pixel(column);
    }

    __device__ __forceinline__ Walk walk(uint32_t part) const {
        const uint32_t at =
            (part * p.rows + threadIdx.x / LANES) * p.pitch + head + first_column + in_row;
        const int count = p.steps + (at + V <= p.spare) + (at + V + p.stride <= p.spare);
        return {sheet_start() + at, in_row < stored() ? count : 0};
    }

    __device__ __forceinline__ int own_place() const {
        return in_row;
    }

    __device__ __forceinline__ unsigned foreign() const {
        return 0;
    }

    __device__ __forceinline__ unsigned padding() const {
        unsigned bits = 0;
#pragma unroll 1
        for (int j = 0; PADDED && p.padded && j < V; j++)
            bits |= (unsigned)!is_live(in_row + j) << j;
        return bits;
    }

    /* That of the total which NarrowTotals leaves with the thread. */
    __device__ __forceinline__ int edge_column(int thread) const {
        return in_row + thread % WIDTH / LANES;
    }

    __device__ __forceinline__ bool has_edge() const {
        return edge_position >= 0;
    }

    __device__ __forceinline__ int64_t edge_index() const {
        return sheet_start() + edge_position;
    }

    __device__ __forceinline__ void load_edges() {
        if (threadIdx.x >= 2 * WIDTH || blockIdx.y > 0 || edge_column(threadIdx.x) >= stored())
            return;
        const int pitch = p.pitch, size = (int)p.sheet_elements;
        const int in_first_row = head + first_column + edge_column(threadIdx.x);
        int from_end = p.last_row - 1 - in_first_row;
        from_end += from_end < -pitch ? 2 * pitch : from_end < 0 ? pitch : 0;
        edge_position = threadIdx.x < WIDTH                    ? in_first_row - pitch
                        : from_end < ((size - head) & (V - 1)) ? size - 1 - from_end
                                                               : -1;
        if (has_edge())
            edge = read_element<In>(p.op, edge_index());
    }

    __device__ __forceinline__ int64_t sheet_start() const {
        return sheet * p.sheet_elements;
    }

    __device__ __forceinline__ int64_t channel(int column) const {
        return (int64_t)fast_remainder(sheet, p.sheets_per_sample) * p.block_channels +
               in_pixel(column);
    }
};
