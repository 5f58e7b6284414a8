/* Interleaved instances of a few pixels. A thread takes one vector of every pixel of a sheet, so it
 * has whole instances, and nothing is shared. Here a slab is that thread's, and the epilogue
 * general.
 */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/few.cuh"
#include "tuned/epilogue/write.cuh"
#include "tuned/reduction/sums.cuh"

template <class OutType, int V> struct OwnEpilogue {
    using Out = OutType;
    static constexpr bool GENERAL = true, SKEWED = false, CHAINED = false;
    Affine results[V];
    unsigned padded;

    __device__ __forceinline__ Affine affine(int, int j) const {
        return results[j];
    }

    __device__ __forceinline__ unsigned padding() const {
        return padded;
    }

    __device__ __forceinline__ unsigned foreign() const {
        return 0;
    }
};

/* The first `live` of V adjacent weights. One wide load spares L1, which this path keeps busy. */
template <int V>
__device__ __forceinline__ void load_weights(const float *from, int64_t first, int live,
                                             float absent, float (&to)[V]) {
    if (from && live >= V && reinterpret_cast<uintptr_t>(from + first) % 16 == 0) {
#pragma unroll
        for (int j = 0; j < V; j += 4) {
            Packed<float, 4> four = load_packed<4>(from + first + j);
            memcpy(to + j, &four, sizeof four);
        }
        return;
    }
#pragma unroll
    for (int j = 0; j < V; j++)
        to[j] = from && j < live ? from[first + j] : absent;
}

template <class In, class Out, int V, int HELD>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    thread_kernel(const __grid_constant__ slab_parameters p) {
    uint32_t slab = blockIdx.x * blockDim.x + threadIdx.x;
    if (slab >= p.slabs)
        return;
    uint32_t sheet = fast_quotient(slab, p.slabs_per_sheet),
             column = fast_remainder(slab, p.slabs_per_sheet) * V;
    Walk walk = {sheet * p.sheet_elements + column, p.steps};
    Packed<In, V> held[HELD] = {};
    await_start(p.stagger, blockIdx.x);
    load_vectors<HELD>(p, p.op.x, walk, 0, held);

    int64_t channel =
        (int64_t)fast_remainder(sheet, p.sheets_per_sample) * p.block_channels + column;
    Indices at = indices_of(p.op, fast_quotient(sheet, p.sheets_per_sample), channel, p.channels);
    int live = (int)max(min(p.channels - channel, (int64_t)V), (int64_t)0);
    float scale[V], bias[V];
    load_weights(p.op.scale, at.weight, live, 1.0f, scale);
    load_weights(p.op.bias, at.weight, live, 0.0f, bias);

    Sums<In, V, V> sums;
    sums.start(held[0], p.op.signed_input);
#pragma unroll
    for (int step = 0; step < HELD; step += TUNED_CHUNK)
        if (step < walk.count)
            sums.add(held + step, walk.count - step, p.op.signed_input);
    OwnEpilogue<Out, V> epilogue;
    epilogue.padded = (1u << V) - (1u << live);
    Moments m[V];
#pragma unroll
    for (int j = 0; j < V; j++) {
        epilogue.results[j] = {scale[j], bias[j]};
        if constexpr (sizeof(In) == 1)
            m[j] = moments_of_bytes(p.op, (float)sums.total(j, p.op.signed_input), sums.spread(j));
        else
            m[j] = sums.moments(j, false);
    }
    conclude_few<In>(p.op, m, epilogue.results,
                     [&](int j) { return j < live ? at.instance + j : -1; });
    write_held(p, epilogue, walk, held);
}
