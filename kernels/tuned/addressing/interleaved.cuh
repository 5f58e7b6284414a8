/* A slab of the layouts with several channels to a pixel (nhwc, hwc8, chw32). Its channels are its
 * columns. Each element of a thread's vectors stays in one column, and is an entry of that column:
 * element j of thread t is entry t * V + j, and a column's entries lie `width` apart.
 *
 * Without GENERAL there are no flat slabs and no padding. */
#pragma once

#include "tuned/addressing/walk.cuh"

template <class InType, int VECTOR, bool IS_GENERAL> struct InterleavedSlab {
    using In = InType;
    static constexpr int V = VECTOR;
    static constexpr bool GENERAL = IS_GENERAL;
    /* Edges are what is left beside whole vectors of this many elements. */
    static constexpr int ALIGNMENT = GENERAL ? V : 1;

    const slab_parameters &p;
    uint32_t number;
    int live; /* columns that hold a channel; the rest are padding, or beyond the sheet */
    Packed<In, 1> edge = {}; /* the one with this thread's number, if there are that many */

    static __device__ __forceinline__ uint32_t only_turn(const slab_parameters &) {
        return blockIdx.x;
    }

    /* Within the sheet. */
    static __device__ __forceinline__ int first_column(const slab_parameters &p, uint32_t number) {
        return fast_remainder(number, p.slabs_per_sheet) * p.width.divisor;
    }

    static __device__ __forceinline__ Walk walk(const slab_parameters &p, uint32_t number,
                                                uint32_t part) {
        int64_t start = fast_quotient(number, p.slabs_per_sheet) * p.sheet_elements;
        Edges edges = edges_of<ALIGNMENT>(p, start);
        uint32_t own_row = fast_quotient(threadIdx.x, p.row_vectors);
        uint32_t row = part * p.rows + own_row;
        uint32_t column = first_column(p, number) + fast_remainder(threadIdx.x, p.row_vectors) * V;
        bool busy = number < p.slabs && own_row < p.rows && column < p.block_channels;
        return {start + edges.head + (int64_t)row * p.pitch + column,
                busy ? p.steps + (row < edges.long_rows) : 0};
    }

    __device__ __forceinline__ InterleavedSlab(const slab_parameters &parameters, uint32_t slab)
        : p(parameters), number(slab) {
        int in_sheet = min((int)p.block_channels - first_column(p, number), width());
        int64_t in_tensor = p.channels - first_channel();
        live = GENERAL && in_tensor < in_sheet ? (int)in_tensor : in_sheet;
        if (has_edge())
            edge = read_element<In>(p.op, edge_index());
    }

    __device__ __forceinline__ int width() const {
        return p.width.divisor;
    }

    __device__ __forceinline__ uint32_t sheet() const {
        return fast_quotient(number, p.slabs_per_sheet);
    }

    __device__ __forceinline__ int64_t first_channel() const {
        return (int64_t)fast_remainder(sheet(), p.sheets_per_sample) * p.block_channels +
               first_column(p, number);
    }

    __device__ __forceinline__ Indices indices(int column) const {
        return indices_of(fast_quotient(sheet(), p.sheets_per_sample), first_channel() + column,
                          p.channels);
    }

    /* The column of element 0 of this thread's vectors. */
    __device__ __forceinline__ int own_column() const {
        return GENERAL ? fast_remainder(threadIdx.x * V + edges().head, p.width)
                       : fast_remainder(threadIdx.x, p.row_vectors) * V;
    }

    /* The head shifts a flat slab's columns against its entries. */
    __device__ __forceinline__ uint32_t first_entry(int column) const {
        if (!GENERAL || !p.ragged)
            return column;
        return fast_remainder(column + V * width() - edges().head, p.width);
    }

    /* How many of the team's entries for this column have steps + 1 values. */
    __device__ __forceinline__ uint32_t long_entries(int column) const {
        if (!GENERAL || !p.flat)
            return p.long_rows;
        return fast_quotient(edges().long_rows * V + width() - 1 - first_entry(column), p.width);
    }

    __device__ __forceinline__ Edges edges() const {
        return edges_of<ALIGNMENT>(p, sheet() * p.sheet_elements);
    }

    __device__ __forceinline__ int edge_count() const {
        return edges().head + edges().tail;
    }

    __device__ __forceinline__ bool has_edge() const {
        return GENERAL && (int)threadIdx.x < edge_count();
    }

    __device__ __forceinline__ int64_t edge_index() const {
        return sheet() * p.sheet_elements + edges().position(p, threadIdx.x);
    }

    /* The head starts with the sheet's first column, and the tail ends with its last. */
    __device__ __forceinline__ int edge_column(int index) const {
        int from_end = edge_count() - 1 - index;
        return index < edges().head ? fast_remainder(index, p.width)
                                    : width() - 1 - fast_remainder(from_end, p.width);
    }
};
