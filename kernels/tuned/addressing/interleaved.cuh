/* A slab of the layouts with several channels to a pixel (nhwc, hwc8, chw32). Its channels are its
 * columns. Each element of a thread's vectors stays in one column, and is an entry of that column:
 * element j of thread t is entry t * V + j, and entry() finds those of a column.
 *
 * Only an IRREGULAR slab may be flat or skewed, and only a PADDED one has padding. FIXED_WIDTH is 0
 * where the parameters give the width. */
#pragma once

#include "tuned/addressing/table.cuh"

template <class InType, int VECTOR, bool IS_IRREGULAR, bool PADDED, int FIXED_WIDTH = 0>
struct InterleavedSlab {
    using In = InType;
    static constexpr int V = VECTOR;
    static constexpr bool IRREGULAR = IS_IRREGULAR, WRAPPED = false;
    static constexpr int WIDTH = FIXED_WIDTH;

    const slab_parameters &p;
    uint32_t number, sheet;
    int first_column; /* within the sheet */
    uint32_t row;     /* this thread's, within the block */
    int in_row;       /* elements from the row's first column to this thread's vector */
    Edges edges;
    Packed<In, 1> edge = {}; /* the one with this thread's number, if there are that many */
    uint32_t part = 0;       /* this block's, in a ring and in the family's kernels */

    __device__ __forceinline__ InterleavedSlab(const slab_parameters &parameters, uint32_t slab)
        : InterleavedSlab(parameters, slab, fast_quotient(slab, parameters.slabs_per_sheet),
                          fast_remainder(slab, parameters.slabs_per_sheet)) {}

    __device__ __forceinline__ InterleavedSlab(const slab_parameters &parameters, uint32_t slab,
                                               uint32_t its_sheet, uint32_t run)
        : p(parameters), number(slab), sheet(its_sheet), first_column(run * width()),
          row(WIDTH ? threadIdx.x * V / max(WIDTH, 1) : fast_quotient(threadIdx.x, p.row_vectors)),
          in_row((threadIdx.x - row * (WIDTH ? WIDTH / V : p.row_vectors.divisor)) * V - skew(row)),
          edges(IRREGULAR ? edges_of(p, first_element()) : Edges{0, 0, p.long_rows}) {}

    /* This block's, where each team has only one turn. The grid is as deep as there are sheets,
     * since dividing would delay the first loads. */
    static __device__ __forceinline__ InterleavedSlab of_grid(const slab_parameters &p) {
        return {p, blockIdx.z * gridDim.x + blockIdx.x, blockIdx.z, blockIdx.x};
    }

    __device__ __forceinline__ void enter_part(uint32_t own_part) {
        part = own_part;
    }

    __device__ __forceinline__ int width() const {
        return WIDTH ? WIDTH : p.width.divisor;
    }

    /* The columns that lie within the sheet. */
    __device__ __forceinline__ int stored() const {
        return min((int)(IRREGULAR ? p.block_channels : p.pitch) - first_column, width());
    }

    /* Those of them that are not padding. */
    __device__ __forceinline__ int live() const {
        if (!PADDED || !p.padded)
            return stored();
        return (int)min(p.channels - first_channel(), (int64_t)stored());
    }

    __device__ __forceinline__ bool is_live(int column) const {
        return column < live();
    }

    /* Whether that part writes the statistics of the column's channel. */
    __device__ __forceinline__ bool saves(int, uint32_t of_part) const {
        return of_part == 0;
    }

    __device__ __forceinline__ int64_t first_channel() const {
        return (int64_t)fast_remainder(sheet, p.sheets_per_sample) * p.block_channels +
               first_column;
    }

    __device__ __forceinline__ Indices indices(int column) const {
        return indices_of(p.op, fast_quotient(sheet, p.sheets_per_sample), first_channel() + column,
                          p.channels);
    }

    /* In the tensor. */
    __device__ __forceinline__ int64_t first_element() const {
        return sheet * p.sheet_elements + first_column;
    }

    /* In the tensor, of the column's channel or, past the sheet, of one that exists. */
    __device__ __forceinline__ int64_t first_value(int column) const {
        return first_element() + min(column, stored() - 1);
    }

    /* The foreign elements ahead of a skewed row. A block's rows are a whole number of periods. */
    __device__ __forceinline__ int skew(uint32_t of_row) const {
        return IRREGULAR ? (p.op.phase + (uint32_t)first_element() + of_row * p.pitch) & p.skew_mask
                         : 0;
    }

    __device__ __forceinline__ Walk walk(uint32_t of_part) const {
        uint32_t in_team = of_part * p.rows + row;
        bool busy = (WIDTH || row < p.rows) & (in_row < stored());
        if (IRREGULAR)
            busy &= in_team < p.team_rows;
        return {first_element() + (int64_t)in_team * p.pitch + (edges.head + in_row),
                busy ? p.steps + (in_team < edges.long_rows) : 0};
    }

    /* Element j of this thread's vectors finds its value in a ColumnTable at own_place() + j. */
    __device__ __forceinline__ int own_place() const {
        return IRREGULAR && p.flat
                   ? fast_remainder((part * p.rows + threadIdx.x) * V + edges.head, p.width)
                   : in_row;
    }

    /* The channel of element j of this thread's vectors. Any other element gets one that exists. */
    __device__ __forceinline__ int64_t channel_of(int j) const {
        int column =
            IRREGULAR && p.flat ? fast_remainder(own_place() + j, p.width) : max(in_row + j, 0);
        return min(first_channel() + column, p.channels - 1);
    }

    /* A bit for each element of this thread's vectors that is another slab's, or another row's. */
    __device__ __forceinline__ unsigned foreign() const {
        if (!IRREGULAR || V == 1 || p.flat)
            return 0;
        return ((1u << max(-in_row, 0)) - 1) | elements_from(stored());
    }

    /* The same for padding. */
    __device__ __forceinline__ unsigned padding() const {
        if (!PADDED || !p.padded)
            return 0;
        if (!IRREGULAR || !p.flat)
            return elements_from(live());
        unsigned bits = 0;
#pragma unroll 1
        for (int j = 0; j < V; j++)
            bits |= (unsigned)((int)fast_remainder(own_place() + j, p.width) >= live()) << j;
        return bits;
    }

    __device__ __forceinline__ unsigned elements_from(int column) const {
        return (1u << V) - (1u << min(max(column - in_row, 0), V));
    }

    /* The block's entry number k of a column whose first_entry() is `first`. */
    __device__ __forceinline__ uint32_t entry(uint32_t first, int k) const {
        return first + k * p.entry_pitch + skew(k);
    }

    /* The head shifts a flat slab's columns against its entries. */
    __device__ __forceinline__ uint32_t first_entry(int column) const {
        return IRREGULAR ? fast_remainder(column + V * width() - edges.head, p.width) : column;
    }

    /* How many entries of the column lie in the team's first `rows`. */
    __device__ __forceinline__ int entries_in(int column, uint32_t rows) const {
        if (!IRREGULAR || !p.flat)
            return rows;
        return fast_quotient(rows * V + width() - 1 - first_entry(column), p.width);
    }

    /* The same in its first `parts`. In a flat ring, only the team's rows are whole periods. */
    __device__ __forceinline__ int entries_before(int column, uint32_t parts) const {
        return entries_in(column, IRREGULAR ? min(parts * p.rows, p.team_rows) : parts * p.rows);
    }

    /* Those that have steps + 1 values. */
    __device__ __forceinline__ int long_entries(int column) const {
        return entries_in(column, edges.long_rows);
    }

    __device__ __forceinline__ int edge_count() const {
        return edges.head + edges.tail;
    }

    __device__ __forceinline__ bool has_edge() const {
        return IRREGULAR && (int)threadIdx.x < edge_count();
    }

    __device__ __forceinline__ int64_t edge_index() const {
        return first_element() + edges.position(p, threadIdx.x);
    }

    __device__ __forceinline__ void load_edges() {
        if (has_edge())
            edge = read_element<In>(p.op, edge_index());
    }

    /* The head starts with the sheet's first column, and the tail ends with its last. */
    __device__ __forceinline__ int edge_column(int index) const {
        int from_end = edge_count() - 1 - index;
        return index < edges.head ? fast_remainder(index, p.width)
                                  : width() - 1 - fast_remainder(from_end, p.width);
    }

    template <class F> __device__ __forceinline__ void each_edge_of(int column, F f) const {
#pragma unroll 1
        for (int i = column; IRREGULAR && i < edges.head; i += width())
            f(i);
#pragma unroll 1
        for (int i = edge_count() - width() + column; IRREGULAR && i >= edges.head; i -= width())
            f(i);
    }
};
