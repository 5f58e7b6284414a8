/* Short planar instances, which seldom begin on a vector. A block takes a batch of whole instances
 * that does, reads and writes it as aligned vectors, and in between lets a few lanes sum each
 * instance from a copy in shared memory. An instance has at least V elements. */
#pragma once

#include "tuned/epilogue/write.cuh"
#include "tuned/reduction/sums.cuh"

/* The moments of `count` values, in the first lane of a group. */
template <class In>
__device__ __forceinline__ Moments group_moments(const batch_parameters &p, const In *values,
                                                 int count) {
    int group = 1 << p.lanes_shift;
    int at = threadIdx.x & (group - 1);
    FloatSums<In, 1, 1> sums;
    Packed<In, 1> chunk[TUNED_CHUNK];
    if (at < count)
        sums.start(load_packed<1>(values + at), p.op.signed_input);
#pragma unroll 2
    for (; at + (TUNED_CHUNK - 1) * group < count; at += TUNED_CHUNK * group) {
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            chunk[k] = load_packed<1>(values + at + k * group);
        sums.add(chunk, TUNED_CHUNK, p.op.signed_input);
    }
    if (at < count) {
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            chunk[k] = load_packed<1>(values + min(at + k * group, count - 1));
        sums.add(chunk, (count - at + group - 1) >> p.lanes_shift, p.op.signed_input);
    }
    return warp_merge(sums.moments(0, p.op.signed_input), 1, group);
}

__device__ __forceinline__ Affine instance_affine(const batch_parameters &p, int64_t instance) {
    bool few = p.instances <= INT32_MAX;
    return channel_affine(p.op, few ? fast_remainder((uint32_t)instance, p.few_channels)
                                    : instance % p.channels);
}

template <class In, class Out, int V, bool GENERAL>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    batch_kernel(const __grid_constant__ batch_parameters p) {
    const int spatial = p.spatial.divisor;
    const int64_t first = (int64_t)blockIdx.x * p.batch;
    const int instances = p.instances - first < p.batch ? (int)(p.instances - first) : p.batch;
    const int64_t start = first * spatial;
    const int whole = instances * spatial / V * V; /* only the tensor's end leaves a part vector */
    const int loose = whole + threadIdx.x;
    const bool has_loose = loose < instances * spatial;
    In *copy = reinterpret_cast<In *>(shared_memory());
    Affine *results = reinterpret_cast<Affine *>(copy + TUNED_CHUNK * blockDim.x * V);
    auto position = [](int k) { return (int)(k * blockDim.x + threadIdx.x) * V; };

    const In *x = static_cast<const In *>(p.op.x) + start;
    Packed<In, V> held[TUNED_CHUNK] = {};
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        if (position(k) < whole)
            held[k] = load_global<V>(x + position(k), streaming());
    const int own = threadIdx.x >> p.lanes_shift; /* the block has a group for every instance */
    const bool leads = own < instances && own << p.lanes_shift == (int)threadIdx.x;
    Affine channel = leads ? instance_affine(p, first + own) : Affine{};
    if (has_loose)
        store_packed(copy + loose, load_packed<1>(x + loose));
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        if (position(k) < whole)
            store_packed(copy + position(k), held[k]);
    __syncthreads();

    Moments m = group_moments(p, copy + own * spatial, own < instances ? spatial : 0);
    if (leads)
        results[own] =
            normalizer(p.op, m, prescaled<Out, GENERAL>(p.op, channel), true, first + own);
    __syncthreads();

    const In *residual = static_cast<const In *>(p.op.residual);
    with_activation<Out, GENERAL>(p.op, [&](auto activation) {
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++) {
            int at = position(k);
            if (at >= whole)
                break;
            int instance = fast_quotient(at, p.spatial);
            int split = (instance + 1) * spatial - at;
            Affine before = results[instance], after = results[instance + (split < V)];
            float y[V];
#pragma unroll
            for (int j = 0; j < V; j++) {
                float value = element(held[k], j, p.op.signed_input);
                y[j] = j < split ? fmaf(value, before.gain, before.offset)
                                 : fmaf(value, after.gain, after.offset);
            }
            if (GENERAL && residual)
                add_residual(p.op, load_global<V>(residual + start + at, streaming()), y);
            activation(y);
            store_global(static_cast<Out *>(p.op.y) + start + at, convert<Out, GENERAL>(p.op, y, 0),
                         streaming());
        }
    });
    if (has_loose)
        write_element<In, Out, GENERAL>(p.op, start + loose, load_packed<1>(copy + loose),
                                        results[instances - 1], false);
}
