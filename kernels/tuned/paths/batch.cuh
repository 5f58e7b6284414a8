/* Short planar instances, which seldom begin on a vector. A block takes a batch of whole instances,
 * reads and writes it as aligned vectors and the loose elements at its ends, and in between lets a
 * few lanes sum each instance from a copy in shared memory.
 *
 * Without GENERAL, a batch begins on a vector, an instance has at least V elements, and there are no
 * more instances than threads. */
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

/* Where a batch has more instances than threads, each thread concludes several, side by side so that
 * their latencies overlap. */
template <class In>
__device__ __forceinline__ void conclude_many(const batch_parameters &p, const In *copy,
                                              int64_t first, int instances, Affine *results) {
    constexpr int TOGETHER = 4;
    const int spatial = p.spatial.divisor;
#pragma unroll 1
    for (int own = threadIdx.x; own < instances; own += TOGETHER * blockDim.x) {
        int instance[TOGETHER] = {};
        Affine weights[TOGETHER];
        Moments m[TOGETHER] = {};
        float sum[TOGETHER] = {};
        auto distance = [&](int i, int k) {
            return element(load_packed<1>(copy + instance[i] * spatial + k), 0, p.op.signed_input) -
                   m[i].mean;
        };
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            instance[i] = min(own + i * (int)blockDim.x, instances - 1);
            weights[i] = instance_affine(p, first + instance[i]);
            m[i].mean = distance(i, 0);
        }
#pragma unroll 1
        for (int k = 1; k < spatial; k++)
#pragma unroll
            for (int i = 0; i < TOGETHER; i++)
                sum[i] += distance(i, k);
#pragma unroll
        for (int i = 0; i < TOGETHER; i++)
            m[i].mean = fmaf(sum[i], p.op.inverse_count, m[i].mean);
#pragma unroll 1
        for (int k = 0; k < spatial; k++)
#pragma unroll
            for (int i = 0; i < TOGETHER; i++)
                m[i].m2 = fmaf(distance(i, k), distance(i, k), m[i].m2);
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            bool exists = own + i * (int)blockDim.x < instances;
            Affine result = normalizer(p.op, m[i], weights[i], exists, first + instance[i]);
            if (exists)
                results[instance[i]] = result;
        }
    }
}

/* x^ * scale + bias for the vector at `at` in the batch. */
template <bool GENERAL, class In, int V>
__device__ __forceinline__ void normalize_vector(const batch_parameters &p, const Affine *results,
                                                 int at, Packed<In, V> x, float (&y)[V]) {
    if (GENERAL && p.spatial.divisor < V) {
#pragma unroll
        for (int j = 0; j < V; j++) {
            Affine own = results[fast_quotient(at + j, p.spatial)];
            y[j] = fmaf(element(x, j, p.op.signed_input), own.gain, own.offset);
        }
        return;
    }
    int instance = fast_quotient(at, p.spatial);
    int split = (instance + 1) * p.spatial.divisor - at;
    Affine before = results[instance], after = results[instance + (split < V)];
#pragma unroll
    for (int j = 0; j < V; j++) {
        float value = element(x, j, p.op.signed_input);
        y[j] = j < split ? fmaf(value, before.gain, before.offset)
                         : fmaf(value, after.gain, after.offset);
    }
}

template <class In, class Out, int V, bool GENERAL>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    batch_kernel(const __grid_constant__ batch_parameters p) {
    const int spatial = p.spatial.divisor;
    const int64_t first = (int64_t)blockIdx.x * p.batch;
    const int instances = p.instances - first < p.batch ? (int)(p.instances - first) : p.batch;
    const int64_t start = first * spatial;
    const int count = instances * spatial;
    const int head = GENERAL ? min((int)-(start + p.op.phase) & (V - 1), count) : 0;
    const int end = head + (count - head) / V * V; /* of the whole vectors */
    const int loose = (int)threadIdx.x < head ? threadIdx.x : end - head + threadIdx.x;
    In *copy = reinterpret_cast<In *>(shared_memory()) + (-head & (V - 1));
    Affine *results = reinterpret_cast<Affine *>(shared_memory() + p.results_offset);
    auto position = [&](int k) { return head + (int)(k * blockDim.x + threadIdx.x) * V; };

    const In *x = static_cast<const In *>(p.op.x) + start;
    Packed<In, V> held[TUNED_CHUNK] = {};
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        if (position(k) < end)
            held[k] = load_global<V>(x + position(k), streaming());
    const int own = threadIdx.x >> p.lanes_shift;
    const bool leads = own << p.lanes_shift == (int)threadIdx.x;
    Affine weights = leads && own < instances ? instance_affine(p, first + own) : Affine{};
    if (loose < count)
        store_packed(copy + loose, load_packed<1>(x + loose));
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        if (position(k) < end)
            store_packed(copy + position(k), held[k]);
    __syncthreads();

    if (GENERAL && p.batch > (int)blockDim.x) {
        conclude_many(p, copy, first, instances, results);
    } else {
        Moments m = group_moments(p, copy + own * spatial, own < instances ? spatial : 0);
        if (leads && own < instances)
            results[own] =
                normalizer(p.op, m, prescaled<Out, GENERAL>(p.op, weights), true, first + own);
    }
    __syncthreads();

    const In *residual = static_cast<const In *>(p.op.residual);
    with_activation<Out, GENERAL>(p.op, [&](auto activation) {
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++) {
            int at = position(k);
            if (at >= end)
                break;
            float y[V];
            normalize_vector<GENERAL>(p, results, at, held[k], y);
            if (GENERAL && residual)
                add_residual(p.op,
                             p.op.loose_residual
                                 ? load_elements<V>(residual + start + at, 0)
                                 : load_global<V>(residual + start + at, streaming()),
                             y);
            activation(y);
            store_global(static_cast<Out *>(p.op.y) + start + at, convert<Out, GENERAL>(p.op, y, 0),
                         streaming());
        }
    });
    if (loose < count)
        write_element<In, Out, GENERAL>(p.op, start + loose, load_packed<1>(copy + loose),
                                        results[fast_quotient(loose, p.spatial)], false);
}
