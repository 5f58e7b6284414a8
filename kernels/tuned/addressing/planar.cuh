/* A slab of the layout with one channel to a sheet (nchw): one instance, and flat. It belongs to a
 * team, to a block, or to a power of two of a warp's lanes; a ragged one to at least V threads. */
#pragma once

#include "tuned/addressing/walk.cuh"

template <class InType, int VECTOR, bool MAY_BE_RAGGED> struct PlanarSlab {
    using In = InType;
    static constexpr int V = VECTOR;
    static constexpr bool BUNDLED = false;

    const slab_parameters &p;
    uint32_t number;
    int member; /* this thread's place among those of the block that share the slab */
    Packed<In, 1> head = {}, tail = {}; /* its edge at each end, if it has one */

    __device__ __forceinline__ PlanarSlab(const slab_parameters &parameters, uint32_t slab)
        : p(parameters), number(slab), member(threadIdx.x & ((1 << p.lanes_shift) - 1)) {}

    /* This thread's, where each team has only one turn. A block may hold several. */
    static __device__ __forceinline__ PlanarSlab of_grid(const slab_parameters &p) {
        return {p, blockIdx.x * (((blockDim.x - 1) >> p.lanes_shift) + 1) +
                       (threadIdx.x >> p.lanes_shift)};
    }

    __device__ __forceinline__ void enter_part(uint32_t) {}

    __device__ __forceinline__ Walk walk(uint32_t part) const {
        Edges e = edges();
        uint32_t row = part * p.rows + member;
        return {number * p.sheet_elements + e.head + row * V,
                exists() ? p.steps + (row < e.long_rows) : 0};
    }

    __device__ __forceinline__ void load_edges() {
        if (is_ragged() && has_edge(false))
            head = read_element<In>(p.op, edge_index(false));
        if (is_ragged() && has_edge(true))
            tail = read_element<In>(p.op, edge_index(true));
    }

    __device__ __forceinline__ bool exists() const {
        return number < p.slabs;
    }

    __device__ __forceinline__ Indices indices() const {
        return {number, fast_remainder(number, p.weights)};
    }

    __device__ __forceinline__ bool is_ragged() const {
        return MAY_BE_RAGGED && V > 1 && p.edge_mask;
    }

    __device__ __forceinline__ Edges edges() const {
        return is_ragged() ? edges_of(p, number * p.sheet_elements) : Edges{0, 0, p.long_rows};
    }

    __device__ __forceinline__ bool has_edge(bool at_end) const {
        return exists() && member < (at_end ? edges().tail : edges().head);
    }

    __device__ __forceinline__ int64_t edge_index(bool at_end) const {
        return number * p.sheet_elements + (at_end ? p.sheet_elements - 1 - member : member);
    }
};
