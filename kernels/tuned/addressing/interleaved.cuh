/* A slab of the layouts with several channels to a pixel (nhwc, hwc8, chw32). Its channels are its
 * columns. Each element of a thread's vectors stays in one column, and is an entry of that column:
 * element j of thread t is entry t * V + j, and entry() finds those of a column.
 *
 * Only an IRREGULAR slab may be flat or skewed, and only a PADDED one has padding. FIXED_WIDTH is 0
 * where the parameters give the width. */
#pragma once

#include "tuned/addressing/walk.cuh"

template <class InType, int VECTOR, bool IS_IRREGULAR, bool PADDED, int FIXED_WIDTH = 0>
struct InterleavedSlab {
    using In = InType;
    static constexpr int V = VECTOR;
    static constexpr bool IRREGULAR = IS_IRREGULAR;
    static constexpr int WIDTH = FIXED_WIDTH;
    /* Edges are what is left beside whole vectors of this many elements. */
    static constexpr int ALIGNMENT = IRREGULAR ? V : 1;

    const slab_parameters &p;
    uint32_t number, sheet;
    int first_column;        /* within the sheet */
    Packed<In, 1> edge = {}; /* the one with this thread's number, if there are that many */

    __device__ __forceinline__ InterleavedSlab(const slab_parameters &parameters, uint32_t slab)
        : InterleavedSlab(parameters, slab, fast_quotient(slab, parameters.slabs_per_sheet),
                          fast_remainder(slab, parameters.slabs_per_sheet)) {}

    __device__ __forceinline__ InterleavedSlab(const slab_parameters &parameters, uint32_t slab,
                                               uint32_t its_sheet, uint32_t run)
        : p(parameters), number(slab), sheet(its_sheet), first_column(run * width()) {}

    /* This block's, where each team has only one turn. The grid is as deep as there are sheets,
     * since dividing would delay the first loads. */
    static __device__ __forceinline__ InterleavedSlab of_grid(const slab_parameters &p) {
        return {p, blockIdx.z * gridDim.x + blockIdx.x, blockIdx.z, blockIdx.x};
    }

    __device__ __forceinline__ int width() const {
        return WIDTH ? WIDTH : p.width.divisor;
    }

    /* The columns that lie within the sheet. */
    __device__ __forceinline__ int stored() const {
        return min((int)p.block_channels - first_column, width());
    }

    /* Those of them that are not padding. */
    __device__ __forceinline__ int live() const {
        return PADDED ? (int)min(p.channels - first_channel(), (int64_t)stored()) : stored();
    }

    __device__ __forceinline__ int64_t first_channel() const {
        return (int64_t)fast_remainder(sheet, p.sheets_per_sample) * p.block_channels +
               first_column;
    }

    __device__ __forceinline__ Indices indices(int column) const {
        return indices_of(fast_quotient(sheet, p.sheets_per_sample), first_channel() + column,
                          p.channels);
    }

    __device__ __forceinline__ uint32_t own_row() const {
        return WIDTH       ? threadIdx.x * V / max(WIDTH, 1)
               : IRREGULAR ? fast_quotient(threadIdx.x, p.row_vectors)
                           : threadIdx.x >> p.row_vectors.shift;
    }

    /* The foreign elements ahead of a skewed row. A block's rows are a whole number of periods. */
    __device__ __forceinline__ int skew(uint32_t row) const {
        if (!IRREGULAR || p.flat)
            return 0;
        return (p.op.phase + (uint32_t)first_element() + row * p.pitch) & (V - 1);
    }

    /* Of element 0 of this thread's vectors, in a slab that is not flat. */
    __device__ __forceinline__ int column_in_row() const {
        return (threadIdx.x - own_row() * (WIDTH ? WIDTH / V : p.row_vectors.divisor)) * V -
               skew(own_row());
    }

    __device__ __forceinline__ Walk walk(uint32_t part) const {
        uint32_t row = part * p.rows + own_row();
        bool busy = (!IRREGULAR || own_row() < p.rows) && column_in_row() < stored();
        return {first_element() + (int64_t)row * p.pitch + (edges().head + column_in_row()),
                busy ? p.steps + (row < edges().long_rows) : 0};
    }

    __device__ __forceinline__ void load_edges() {
        if (has_edge())
            edge = read_element<In>(p.op, edge_index());
    }

    /* Calls f(j, column) for each element of this thread's vectors. A foreign one gets the nearest.
     */
    template <class F> __device__ __forceinline__ void each_own_column(F f) const {
        bool flat = IRREGULAR && p.flat;
        int column =
            flat ? fast_remainder(threadIdx.x * V + edges().head, p.width) : column_in_row();
#pragma unroll
        for (int j = 0; j < V; j++) {
            f(j, IRREGULAR ? min(max(column, 0), width() - 1) : column);
            column = flat && column + 1 == width() ? 0 : column + 1;
        }
    }

    /* A bit for each element of this thread's vectors that is another slab's, or another row's. */
    __device__ __forceinline__ unsigned foreign() const {
        if (!IRREGULAR || V == 1 || p.flat)
            return 0;
        int column = column_in_row();
        int first = max(-column, 0), end = min(max(stored() - column, 0), V);
        return ((1u << first) - 1) | ((1u << V) - (1u << end));
    }

    /* In the tensor. */
    __device__ __forceinline__ int64_t first_element() const {
        return sheet * p.sheet_elements + first_column;
    }

    /* The block's entry number k of a column whose first_entry() is `first`. */
    __device__ __forceinline__ uint32_t entry(uint32_t first, int k) const {
        return first + k * p.entry_pitch + skew(k);
    }

    /* The head shifts a flat slab's columns against its entries. */
    __device__ __forceinline__ uint32_t first_entry(int column) const {
        if (!IRREGULAR || !p.ragged)
            return column;
        return fast_remainder(column + V * width() - edges().head, p.width);
    }

    /* How many of the team's entries for this column have steps + 1 values. */
    __device__ __forceinline__ uint32_t long_entries(int column) const {
        if (!IRREGULAR || !p.flat)
            return p.long_rows;
        return fast_quotient(edges().long_rows * V + width() - 1 - first_entry(column), p.width);
    }

    __device__ __forceinline__ Edges edges() const {
        return edges_of<ALIGNMENT>(p, sheet * p.sheet_elements);
    }

    __device__ __forceinline__ int edge_count() const {
        return edges().head + edges().tail;
    }

    __device__ __forceinline__ bool has_edge() const {
        return IRREGULAR && (int)threadIdx.x < edge_count();
    }

    __device__ __forceinline__ int64_t edge_index() const {
        return sheet * p.sheet_elements + edges().position(p, threadIdx.x);
    }

    /* The head starts with the sheet's first column, and the tail ends with its last. */
    __device__ __forceinline__ int edge_column(int index) const {
        int from_end = edge_count() - 1 - index;
        return index < edges().head ? fast_remainder(index, p.width)
                                    : width() - 1 - fast_remainder(from_end, p.width);
    }
};
