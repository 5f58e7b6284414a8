/* From values and their gains and offsets to stored outputs. */
#pragma once

#include "tuned/addressing/walk.cuh"
#include "tuned/epilogue/activation.cuh"
#include "tuned/epilogue/post_ops.cuh"

/* By way of the first TUNED_PLANAR_RESULT bytes of shared memory. */
__device__ __forceinline__ Affine from_first_thread(Affine own) {
    Affine *shared = reinterpret_cast<Affine *>(shared_memory());
    if (threadIdx.x == 0)
        *shared = own;
    __syncthreads();
    return *shared;
}

template <int COUNT, class In, int V>
__device__ __forceinline__ void load_residual(const slab_parameters &p, Walk walk, int step,
                                              unsigned foreign, Packed<In, V> *to) {
    if (!p.op.loose_residual)
        return load_vectors<COUNT>(p, p.op.residual, walk, step, to);
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        to[k] = load_unaligned<V>(walk.at(p, static_cast<const In *>(p.op.residual), step + k),
                                  step + k < walk.count ? foreign : ~0u);
}

/* Finishes COUNT vectors as one, which shares the branches among them. */
template <int COUNT, class Epilogue, class Activation, class In, int V>
__device__ __forceinline__ void
finish_vectors(const slab_parameters &p, const Epilogue &epilogue, Activation activation, Walk walk,
               int step, const Packed<In, V> *x, const Packed<In, V> *residual,
               Packed<typename Epilogue::Out, V> *out) {
    using Out = typename Epilogue::Out;
    float y[COUNT][V];
#pragma unroll
    for (int i = 0; i < COUNT * V; i++) {
        Affine affine = epilogue.affine(step + i / V, i % V);
        y[i / V][i % V] =
            fmaf(element(x[i / V], i % V, p.op.signed_input), affine.gain, affine.offset);
    }
    if (Epilogue::GENERAL && p.op.residual) {
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            add_residual(p.op, residual[k], y[k]);
    }
    activation(reinterpret_cast<float(&)[COUNT * V]>(y));
    if constexpr (Epilogue::CHAINED)
        apply_post_ops<In>(
            p, walk.offset + (int64_t)step * p.stride, epilogue.foreign(),
            [&](int j) { return epilogue.channel(step, j); }, y[0]);
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        out[k] = convert<Out, Epilogue::CHAINED>(p.op, y[k], 0);
    if (epilogue.padding()) {
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            zero_elements(out[k], epilogue.padding());
    }
}

/* Those of COUNT vectors that the thread has, which is at least the first. */
template <int COUNT, class Out, int V>
__device__ __forceinline__ void store_vectors(const slab_parameters &p, Walk walk, int step,
                                              unsigned foreign, const Packed<Out, V> *out) {
    Out *to = walk.at(p, static_cast<Out *>(p.op.y), step);
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        if (!foreign && (k == 0 || step + k < walk.count))
            store_global(stepped(p, to, k), out[k], p.op.keeps_output);
    if (!foreign)
        return;
    const int own = V - __popc(foreign);
    if (COUNT > 1 && step + COUNT <= walk.count)
        return store_ends<COUNT>(to, p.stride * (uint32_t)sizeof(Out), out, own, foreign & 1);
#pragma unroll
    for (int k = 0; k < max(COUNT - 1, 1); k++) {
        if (k > 0 && step + k >= walk.count)
            break;
        store_ends<1>(stepped(p, to, k), 0, out + k, own, foreign & 1);
    }
}

/* A chained epilogue is so long that one copy of it serves a chunk's vectors in turn. */
template <class Epilogue, class Activation, class In, int V>
__device__ __forceinline__ void write_in_turn(const slab_parameters &p, const Epilogue &epilogue,
                                              Activation activation, Walk walk, int step,
                                              const Packed<In, V> *chunk) {
    Packed<In, V> x[TUNED_CHUNK], residual[TUNED_CHUNK] = {};
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++)
        x[k] = chunk[k];
    if (p.op.residual)
        load_residual<TUNED_CHUNK>(p, walk, step, epilogue.foreign(), residual);
    const int end = min(step + TUNED_CHUNK, walk.count);
    prefetch_operands<In>(p, walk, step, end);
#pragma unroll 1
    for (; step < end; step++) {
        Packed<typename Epilogue::Out, V> out;
        finish_vectors<1>(p, epilogue, activation, walk, step, x, residual, &out);
        store_vectors<1>(p, walk, step, epilogue.foreign(), &out);
#pragma unroll
        for (int k = 1; k < TUNED_CHUNK; k++) {
            x[k - 1] = x[k];
            residual[k - 1] = residual[k];
        }
    }
}

template <class Epilogue, class Activation, class In, int V>
__device__ __forceinline__ void write_together(const slab_parameters &p, const Epilogue &epilogue,
                                               Activation activation, Walk walk, int step,
                                               const Packed<In, V> *chunk) {
    constexpr int TOGETHER = !Epilogue::GENERAL ? 1 : V < 8 ? TUNED_CHUNK : 16 / V;
    Packed<In, V> residual[TUNED_CHUNK] = {};
    Packed<typename Epilogue::Out, V> out[TUNED_CHUNK] = {};
    if (Epilogue::GENERAL && p.op.residual)
        load_residual<TUNED_CHUNK>(p, walk, step, epilogue.foreign(), residual);
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k += TOGETHER) {
        if (step + k >= walk.count)
            break;
        finish_vectors<TOGETHER>(p, epilogue, activation, walk, step + k, chunk + k, residual + k,
                                 out + k);
        if (!Epilogue::SKEWED)
            store_vectors<TOGETHER>(p, walk, step + k, 0, out + k);
    }
    if (Epilogue::SKEWED && step < walk.count)
        store_vectors<TUNED_CHUNK>(p, walk, step, epilogue.foreign(), out);
}

/* The chunk that begins at the thread's vector `step`. */
template <class Epilogue, class Activation, class In, int V>
__device__ __forceinline__ void write_chunk(const slab_parameters &p, const Epilogue &epilogue,
                                            Activation activation, Walk walk, int step,
                                            const Packed<In, V> *chunk) {
    if constexpr (Epilogue::CHAINED)
        write_in_turn(p, epilogue, activation, walk, step, chunk);
    else
        write_together(p, epilogue, activation, walk, step, chunk);
}

/* Writes all of a thread's vectors, and spoils `held`. The general epilogue is long, so one copy of
 * it serves every chunk, each moving to the front in turn. */
template <class Epilogue, class Vector, int HELD>
__device__ __forceinline__ void write_held(const slab_parameters &p, const Epilogue &epilogue,
                                           Walk walk, Vector (&held)[HELD]) {
    constexpr bool GENERAL = Epilogue::GENERAL;
    with_activation<typename Epilogue::Out, GENERAL, Epilogue::CHAINED>(p.op, [&](auto activation) {
#pragma unroll(GENERAL ? 1 : HELD / TUNED_CHUNK)
        for (int step = 0; step < HELD; step += TUNED_CHUNK) {
            if (step >= walk.count)
                break;
            write_chunk(p, epilogue, activation, walk, step, GENERAL ? held : held + step);
#pragma unroll
            for (int k = TUNED_CHUNK; GENERAL && k < HELD; k++)
                held[k - TUNED_CHUNK] = held[k];
        }
    });
}

/* `last` is given the activated value, as an array. */
template <class In, class Out, bool GENERAL, bool CHAINED, class Last>
__device__ __forceinline__ void write_element(const operation &op, int64_t index, Packed<In, 1> x,
                                              Affine affine, bool padding, Last last) {
    float y[1] = {fmaf(element(x, 0, op.signed_input), affine.gain, affine.offset)};
    if (GENERAL && op.residual)
        add_residual(op, load_packed<1>(static_cast<const In *>(op.residual) + index), y);
    with_activation<Out, GENERAL, CHAINED>(op, [&](auto activation) { activation(y); });
    last(y);
    store_packed(static_cast<Out *>(op.y) + index, convert<Out, CHAINED>(op, y, padding));
}

template <class In, class Out, bool GENERAL>
__device__ __forceinline__ void write_element(const operation &op, int64_t index, Packed<In, 1> x,
                                              Affine affine, bool padding) {
    write_element<In, Out, GENERAL, false>(op, index, x, affine, padding, [](float(&)[1]) {});
}

template <class In, class Out>
__device__ __forceinline__ void write_chained_element(const slab_parameters &p, int64_t index,
                                                      Packed<In, 1> x, Affine affine, bool padding,
                                                      int64_t channel) {
    write_element<In, Out, true, true>(p.op, index, x, affine, padding, [&](float(&y)[1]) {
        apply_post_ops<In>(
            p, index, 0, [&](int) { return channel; }, y);
    });
}
