/* Where a thread stands in a slab, and what it does with its chunks in either layout. */
#pragma once

#include "tuned/curves.cuh"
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

/* `steps` strides further on, in one multiply-add. */
template <class T>
__device__ __forceinline__ T *stepped(const slab_parameters &p, T *from, int steps) {
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    uint32_t bytes = p.stride * (uint32_t)sizeof(T);
    return reinterpret_cast<T *>(reinterpret_cast<Byte *>(from) +
                                 (uint64_t)bytes * (uint32_t)steps);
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

/* What is read once and written once should leave L2 first, sparing what others keep there. */
__device__ __forceinline__ uint64_t streaming() {
    return cache_policy(Eviction::first);
}

template <int COUNT, class In, int V>
__device__ __forceinline__ void load_vectors(const slab_parameters &p, const void *tensor,
                                             Walk walk, int step, Packed<In, V> *to) {
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        if (step + k < walk.count)
            to[k] =
                load_global<V>(walk.at(p, static_cast<const In *>(tensor), step + k), streaming());
}

/* Normalizes the chunk that begins at the thread's vector `step`, and writes it. */
template <class Layout, class Curve, class In, int V>
__device__ __forceinline__ void write_chunk(const slab_parameters &p, const Layout &layout,
                                            Curve curve, Walk walk, int step,
                                            const Packed<In, V> *chunk) {
    using Out = typename Layout::Out;
    Packed<In, V> residual[TUNED_CHUNK] = {};
    if (Layout::FULL && p.op.residual)
        load_vectors<TUNED_CHUNK>(p, p.op.residual, walk, step, residual);
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++) {
        if (step + k >= walk.count)
            break;
        float y[V];
#pragma unroll
        for (int j = 0; j < V; j++) {
            Affine affine = layout.affine(j);
            y[j] = fmaf(element(chunk[k], j, p.op.signed_input), affine.gain, affine.offset);
        }
        if (Layout::FULL && p.op.residual)
            add_residual(p.op, residual[k], y);
        curve(y);
        store_global(walk.at(p, static_cast<Out *>(p.op.y), step + k),
                     convert<Out, Layout::FULL>(p.op, y, layout.padding()), streaming());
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
    with_curve<Out, FULL>(op, [&](auto curve) { curve(y); });
    store_packed(static_cast<Out *>(op.y) + index, convert<Out, FULL>(op, y, padding));
}

/* The values that a part has for one channel, from `entries` sums of `steps` values each, where the
 * team's first `long_entries` have one more. */
__device__ __forceinline__ float part_count(int steps, int entries, uint32_t long_entries,
                                            uint32_t part) {
    int longer = min(max((int)long_entries - (int)part * entries, 0), entries);
    return fmaf((float)steps, (float)entries, (float)longer);
}
