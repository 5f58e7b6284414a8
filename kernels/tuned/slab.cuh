/* Where a thread stands in a slab, and what it does with its chunks in either layout. */
#pragma once

#include "cuda/epilogue.cuh"
#include "tuned/parameters.h"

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

template <int V>
__device__ __forceinline__ Edges edges_of(const slab_parameters &p, int64_t start) {
    if (V == 1 || !p.ragged)
        return {0, 0, p.long_rows};
    /* A ragged sheet has at least V elements. The planner counted the fewest vectors it can have.
     */
    int head = (int)-start & (V - 1);
    int spare = (int)p.sheet_elements & (V - 1);
    return {head, (spare - head) & (V - 1), p.long_rows + (head <= spare)};
}

/* A thread's vectors: `count` of them, `stride` apart. */
struct Walk {
    int64_t offset;
    int count;

    template <class T>
    __device__ __forceinline__ T *at(const slab_parameters &p, T *tensor, int step) const {
        return tensor + offset + step * p.stride;
    }
};

struct Policies {
    uint64_t load, store;

    __device__ __forceinline__ explicit Policies(int hints)
        : load(cache_policy(hints & 1 ? Eviction::first : Eviction::normal)),
          store(cache_policy(hints & 2 ? Eviction::first : Eviction::normal)) {}
};

template <int COUNT, class In, int V>
__device__ __forceinline__ void load_vectors(const slab_parameters &p, const void *tensor,
                                             Walk walk, int step, uint64_t policy,
                                             Packed<In, V> *to) {
    const In *from = walk.at(p, static_cast<const In *>(tensor), step);
#pragma unroll
    for (int k = 0; k < COUNT; k++, from += p.stride)
        if (step + k < walk.count)
            to[k] = load_global<V>(from, policy);
}

/* Normalizes the chunk that begins at the thread's vector `step`, and writes it. */
template <bool FULL, class Layout, class In, int V>
__device__ __forceinline__ void write_chunk(const slab_parameters &p, const Layout &layout,
                                            Walk walk, int step, Policies policies,
                                            const Packed<In, V> *chunk) {
    using Out = typename Layout::Out;
    Packed<In, V> residual[TUNED_CHUNK] = {};
    if (FULL && p.op.residual)
        load_vectors<TUNED_CHUNK>(p, p.op.residual, walk, step, policies.load, residual);
    Out *to = walk.at(p, static_cast<Out *>(p.op.y), step);
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++, to += p.stride) {
        if (step + k >= walk.count)
            break;
        float y[V];
#pragma unroll
        for (int j = 0; j < V; j++) {
            Affine affine = layout.affine(j);
            y[j] = fmaf(element(chunk[k], j, p.op.signed_input), affine.gain, affine.offset);
        }
        if (FULL && p.op.residual)
            add_residual(p.op, residual[k], y);
        store_global(to, finish<Out, FULL>(p.op, y, layout.padding()), policies.store);
    }
}

/* Left packed, so that nothing waits for the load until the value is needed. */
template <class In>
__device__ __forceinline__ Packed<In, 1> read_element(const operation &op, int64_t index) {
    return load_packed<1>(static_cast<const In *>(op.x) + index);
}

template <class In, class Out, bool FULL>
__device__ __forceinline__ void write_element(const operation &op, int64_t index, Packed<In, 1> x,
                                              Affine affine, bool padding) {
    float y[1] = {fmaf(element(x, 0, op.signed_input), affine.gain, affine.offset)};
    if (FULL && op.residual)
        add_residual(op, load_packed<1>(static_cast<const In *>(op.residual) + index), y);
    store_packed(static_cast<Out *>(op.y) + index, finish<Out, FULL>(op, y, padding));
}

/* The values that a part has for one channel, from `entries` sums of `steps` values each, where the
 * team's first `long_entries` have one more. */
__device__ __forceinline__ float part_count(int steps, int entries, uint32_t long_entries,
                                            uint32_t part) {
    int longer = min(max((int)long_entries - (int)part * entries, 0), entries);
    return fmaf((float)steps, (float)entries, (float)longer);
}
