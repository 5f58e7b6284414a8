/* The thread path for planar instances of S pixels, where S is so small that the weights are
 * about as many bytes as the values. A thread takes quads of adjacent instances, whose values are
 * whole vectors and whose weights are one load each. Here a slab is a quad. */
#pragma once

#include "tuned/paths/thread.cuh"

#include <numeric>

template <class OutType, int V, int S> struct QuadEpilogue : OwnEpilogue<OutType, TUNED_QUAD> {
    // cppcheck-suppress duplInheritedMember
    __device__ __forceinline__ Affine affine(int step, int j) const {
        return this->results[(step * V + j) / S % TUNED_QUAD];
    }
};

__device__ __forceinline__ void load_quad_weights(const slab_parameters &p, uint32_t instance,
                                                  float (&scale)[TUNED_QUAD],
                                                  float (&bias)[TUNED_QUAD]) {
    const uint32_t first = fast_remainder(instance, p.weights);
    if (first + TUNED_QUAD <= p.weights.divisor) {
        load_weights(p.op.scale, first, TUNED_QUAD, 1.0f, scale);
        load_weights(p.op.bias, first, TUNED_QUAD, 0.0f, bias);
        return;
    }
#pragma unroll
    for (int i = 0; i < TUNED_QUAD; i++) {
        Affine weights = channel_affine(p.op, fast_remainder(first + i, p.weights));
        scale[i] = weights.gain;
        bias[i] = weights.offset;
    }
}

template <class Out, int S, class In, int V>
__device__ __forceinline__ void normalize_quad(const slab_parameters &p, uint32_t quad,
                                               const Packed<In, V> *x) {
    float scale[TUNED_QUAD], bias[TUNED_QUAD];
    load_quad_weights(p, quad * TUNED_QUAD, scale, bias);
    QuadEpilogue<Out, V, S> epilogue = {};
    Moments m[TUNED_QUAD];
#pragma unroll
    for (int i = 0; i < TUNED_QUAD; i++) {
        float values[S] = {};
#pragma unroll
        for (int k = 0; k < S; k++)
            values[k] = element(x[(i * S + k) / V], (i * S + k) % V, p.op.signed_input);
        m[i] = moments_of_few(values, S, p.op.inverse_count);
        epilogue.results[i] = {scale[i], bias[i]};
    }
    conclude_few<In>(p.op, m, epilogue.results,
                     [&](int i) { return (int64_t)quad * TUNED_QUAD + i; });
    with_activation<Out, true>(p.op, [&](auto activation) {
        const Walk walk = {(int64_t)quad * (TUNED_QUAD * S), TUNED_QUAD * S / V};
#pragma unroll
        for (int step = 0; step < walk.count; step += TUNED_CHUNK)
            write_chunk(p, epilogue, activation, walk, step, x + step);
    });
}

template <class In, class Out, int WIDEST, int S, int HELD, int V = std::gcd(TUNED_QUAD *S, WIDEST)>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    quads_kernel(const __grid_constant__ slab_parameters p) {
    constexpr int VECTORS = TUNED_QUAD * S / V, CHUNKS = (VECTORS - 1) / TUNED_CHUNK + 1;
    const uint32_t first = blockIdx.x * HELD * blockDim.x + threadIdx.x;
    Packed<In, V> held[HELD][CHUNKS * TUNED_CHUNK] = {};
    await_start(p.stagger, blockIdx.x);
#pragma unroll
    for (int q = 0; q < HELD; q++) {
        const uint32_t quad = first + q * blockDim.x;
        const In *from = static_cast<const In *>(p.op.x) + (int64_t)quad * (TUNED_QUAD * S);
#pragma unroll
        for (int k = 0; k < VECTORS; k++) /* several share their sectors, so L1 must keep them */
            if (quad < p.slabs)
                held[q][k] = VECTORS > 1 ? load_packed<V>(from + k * V) : load_global<V>(from);
    }
    /* One copy of the epilogue serves every quad, each moving to the front in turn. */
    const uint32_t end = min(first + HELD * blockDim.x, p.slabs);
#pragma unroll 1
    for (uint32_t quad = first; quad < end; quad += blockDim.x) {
        normalize_quad<Out, S>(p, quad, held[0]);
#pragma unroll
        for (int i = VECTORS; i < HELD * VECTORS; i++)
            held[i / VECTORS - 1][i % VECTORS] = held[i / VECTORS][i % VECTORS];
    }
}
