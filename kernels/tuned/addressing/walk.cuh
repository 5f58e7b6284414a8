/* Where a thread stands in a slab, in either layout. parameters.h has the terms. */
#pragma once

#include "cuda/epilogue.cuh"
#include "tuned/parameters.h"

/* The parts of a kernel are given the slab's parameters, which the family's begin with. */
__device__ __forceinline__ const slab_parameters &slab_of(const slab_parameters &p) {
    return p;
}

__device__ __forceinline__ const slab_parameters &slab_of(const family_parameters &p) {
    return p.slab;
}

__device__ __forceinline__ const family_parameters &family_of(const slab_parameters &p) {
    return reinterpret_cast<const family_parameters &>(p);
}

/* A block's turn at a slab. */
struct Turn {
    uint32_t team, part, round;
};

/* The aligned vectors of a flat slab, and the elements around them. */
struct Edges {
    int head, tail;
    uint32_t long_rows;

    /* Edge `e`, from 0 to head + tail, counted from the start of the sheet. */
    __device__ __forceinline__ int64_t position(const slab_parameters &p, int e) const {
        return e < head ? e : p.sheet_elements - (head + tail - e);
    }
};

/* A ragged sheet has at least a vector. The planner counted the fewest that it can have. */
__device__ __forceinline__ Edges edges_of(const slab_parameters &p, int64_t start) {
    int head = (int)-(start + p.op.phase) & p.edge_mask;
    int spare = (int)p.sheet_elements & p.edge_mask;
    return {head, (spare - head) & p.edge_mask, p.long_rows + (p.edge_mask && head <= spare)};
}

/* `steps` strides further on. */
template <class T>
__device__ __forceinline__ T *stepped(const slab_parameters &p, T *from, int steps) {
    return stepped(from, p.stride * (uint32_t)sizeof(T), steps);
}

/* A thread's vectors: `count` of them, `stride` apart. */
struct Walk {
    int64_t offset;
    int count;

    template <class T>
    __device__ __forceinline__ T *at(const slab_parameters &p, T *tensor, int step) const {
        return stepped(p, tensor + offset, step);
    }
};

template <int COUNT, class In, int V>
__device__ __forceinline__ void load_vectors(const slab_parameters &p, const void *tensor,
                                             Walk walk, int step, Packed<In, V> *to) {
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        if (step + k < walk.count)
            to[k] = load_global<V>(walk.at(p, static_cast<const In *>(tensor), step + k));
}

template <class In>
__device__ __forceinline__ void prefetch_vectors(const slab_parameters &p, const void *tensor,
                                                 Walk walk, int end) {
#pragma unroll 1
    for (int step = 0; step < min(end, walk.count); step++)
        prefetch_l2(walk.at(p, static_cast<const In *>(tensor), step));
}

/* Left packed, so that nothing waits for the load until the value is needed. */
template <class In>
__device__ __forceinline__ Packed<In, 1> read_element(const operation &op, int64_t index) {
    return load_packed<1>(static_cast<const In *>(op.x) + index);
}

/* The values in `entries` sums of `steps` values each, of which the first `longer` have one more.
 */
__device__ __forceinline__ float part_count(int steps, int entries, int longer) {
    return fmaf((float)steps, (float)entries, (float)min(max(longer, 0), entries));
}
