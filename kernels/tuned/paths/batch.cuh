/* Short planar instances, which seldom begin on a vector. A block takes a batch of whole instances,
 * reads and writes it as aligned vectors and the loose elements at its ends, and in between lets a
 * few lanes sum each instance from a copy in shared memory.
 *
 * Without GENERAL, a batch begins on a vector, and its instances are not tiny. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/write.cuh"
#include "tuned/reduction/sums.cuh"

/* The moments of `count` values, in the first lane of a group. */
template <class In>
__device__ __forceinline__ Moments group_moments(const batch_parameters &p, const In *values,
                                                 int count) {
    int group = 1 << p.lanes_shift;
    int at = threadIdx.x & (group - 1);
    FloatSums<1, 1> sums;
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

__device__ __forceinline__ uint32_t weight_of(const batch_parameters &p, int64_t instance) {
    return p.instances <= INT32_MAX ? fast_remainder((uint32_t)instance, p.weights)
                                    : (uint32_t)(instance % p.weights.divisor);
}

__device__ __forceinline__ uint32_t weight_after(const batch_parameters &p, uint32_t weight,
                                                 int instances) {
    return fast_remainder(weight + instances, p.weights);
}

/* Tiny instances, of MOST / 2 to MOST values. A thread takes them whole, a
 * few side by side so that their latencies overlap, and leaves x^ * scale + bias for each value. */
template <int MOST, class In>
__device__ __forceinline__ void normalize_tiny(const batch_parameters &p, const In *copy,
                                               int64_t first, int instances, float *normalized) {
    constexpr int TOGETHER = MOST < 8 ? 8 / MOST : 1;
    const int spatial = p.spatial.divisor;
    const uint32_t first_weight = weight_of(p, first);
    auto each_value = [&](auto f) {
#pragma unroll
        for (int k = 0; k < MOST; k++)
            if (k < MOST / 2 || k < spatial)
                f(k);
    };
#pragma unroll 1
    for (int own = threadIdx.x; own < instances; own += TOGETHER * blockDim.x) {
        int instance[TOGETHER] = {};
        Affine weights[TOGETHER];
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            instance[i] = own + i * (int)blockDim.x < instances ? own + i * (int)blockDim.x : own;
            weights[i] = channel_affine(p.op, weight_after(p, first_weight, instance[i]));
        }
#pragma unroll
        for (int i = 0; i < TOGETHER; i++) {
            const int at = instance[i] * spatial;
            float x[MOST] = {};
            each_value([&](int k) {
                x[k] = element(load_packed<1>(copy + at + k), 0, p.op.signed_input);
            });
            Moments m = moments_of_few(x, spatial, p.op.inverse_count);
            Affine result = normalizer(p.op, m, weights[i], true, first + instance[i]);
            each_value([&](int k) { normalized[at + k] = fmaf(x[k], result.gain, result.offset); });
        }
    }
}

template <int V> __device__ __forceinline__ void load_normalized(const float *from, float (&y)[V]) {
    constexpr int STEP = V < 4 ? V : 4;
#pragma unroll
    for (int j = 0; j < V; j += STEP) {
        Packed<float, STEP> some = load_packed<STEP>(from + j);
        memcpy(y + j, &some, sizeof some);
    }
}

/* x^ * scale + bias for the vector at `at` in the batch. */
template <class In, int V>
__device__ __forceinline__ void normalize_vector(const batch_parameters &p, const Affine *results,
                                                 int at, Packed<In, V> x, float (&y)[V]) {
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
    prefetch_head(p.stagger, blockIdx.x, p.op.x);
    const int spatial = p.spatial.divisor;
    const int64_t first = (int64_t)blockIdx.x * (uint32_t)p.batch;
    const int instances = blockIdx.x + 1 < gridDim.x ? p.batch : p.last_batch;
    const int64_t start = (int64_t)blockIdx.x * (uint32_t)(p.batch * spatial);
    const int count = instances * spatial;
    const int head = GENERAL ? min((int)-(start + p.op.phase) & (V - 1), count) : 0;
    const int end = head + ((count - head) & -V); /* of the whole vectors */
    const int loose = (int)threadIdx.x < head ? threadIdx.x : end - head + threadIdx.x;
    In *copy = reinterpret_cast<In *>(shared_memory()) + (-head & (V - 1));
    Affine *results = reinterpret_cast<Affine *>(shared_memory() + p.results_offset);
    float *normalized = reinterpret_cast<float *>(results) + (-head & (V - 1));
    const bool tiny = GENERAL && p.tiny;
    auto position = [&](int k) { return head + (int)(k * blockDim.x + threadIdx.x) * V; };

    const In *x = static_cast<const In *>(p.op.x) + start;
    Packed<In, V> held[TUNED_CHUNK] = {};
    await_start(p.stagger, blockIdx.x);
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        if (position(k) < end)
            held[k] = load_global<V>(x + position(k));
    const int own = threadIdx.x >> p.lanes_shift;
    const bool leads = own << p.lanes_shift == (int)threadIdx.x;
    Affine weights =
        leads && own < instances ? channel_affine(p.op, weight_of(p, first + own)) : Affine{};
    if (loose < count)
        store_packed(copy + loose, load_packed<1>(x + loose));
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        if (position(k) < end)
            store_packed(copy + position(k), held[k]);
    __syncthreads();

    if (tiny) {
        if (V < 4 || spatial <= 2)
            normalize_tiny<2>(p, copy, first, instances, normalized);
        else if (spatial <= 4)
            normalize_tiny<4>(p, copy, first, instances, normalized);
        else if (V == 8 || (V > 8 && spatial <= 8))
            normalize_tiny<8>(p, copy, first, instances, normalized);
        else if (V >= 16)
            normalize_tiny<16>(p, copy, first, instances, normalized);
    } else {
        Moments m = group_moments(p, copy + own * spatial, own < instances ? spatial : 0);
        if (leads && own < instances)
            results[own] =
                normalizer(p.op, m, prescaled<GENERAL>(p.op, weights), true, first + own);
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
            if (tiny)
                load_normalized(normalized + at, y);
            else
                normalize_vector(p, results, at, held[k], y);
            if (GENERAL && residual)
                add_residual(p.op,
                             p.op.loose_residual ? load_elements<V>(residual + start + at, 0)
                                                 : load_global<V>(residual + start + at),
                             y);
            activation(y);
            store_global(static_cast<Out *>(p.op.y) + start + at, convert<Out, false>(p.op, y, 0),
                         p.op.keeps_output);
        }
    });
    if (loose < count)
        write_element<In, Out, GENERAL>(
            p.op, start + loose, load_packed<1>(copy + loose),
            tiny ? Affine{0, normalized[loose]} : results[fast_quotient(loose, p.spatial)], false);
}
