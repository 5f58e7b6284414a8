/* From values and their gains and offsets to stored outputs. */
#pragma once

#include "tuned/addressing/walk.cuh"
#include "tuned/epilogue/activation.cuh"

/* Normalizes the chunk that begins at the thread's vector `step`, and writes it. */
template <class Epilogue, class Activation, class In, int V>
__device__ __forceinline__ void write_chunk(const slab_parameters &p, const Epilogue &epilogue,
                                            Activation activation, Walk walk, int step,
                                            const Packed<In, V> *chunk) {
    using Out = typename Epilogue::Out;
    Packed<In, V> residual[TUNED_CHUNK] = {};
    if (Epilogue::GENERAL && p.op.residual)
        load_vectors<TUNED_CHUNK>(p, p.op.residual, walk, step, residual);
#pragma unroll
    for (int k = 0; k < TUNED_CHUNK; k++) {
        if (step + k >= walk.count)
            break;
        float y[V];
#pragma unroll
        for (int j = 0; j < V; j++) {
            Affine affine = epilogue.affine(j);
            y[j] = fmaf(element(chunk[k], j, p.op.signed_input), affine.gain, affine.offset);
        }
        if (Epilogue::GENERAL && p.op.residual)
            add_residual(p.op, residual[k], y);
        activation(y);
        store_global(walk.at(p, static_cast<Out *>(p.op.y), step + k),
                     convert<Out, Epilogue::GENERAL>(p.op, y, epilogue.padding()), streaming());
    }
}

template <class In, class Out, bool GENERAL>
__device__ __forceinline__ void write_element(const operation &op, int64_t index, Packed<In, 1> x,
                                              Affine affine, bool padding) {
    float y[1] = {fmaf(element(x, 0, op.signed_input), affine.gain, affine.offset)};
    if (GENERAL && op.residual)
        add_residual(op, load_packed<1>(static_cast<const In *>(op.residual) + index), y);
    with_activation<Out, GENERAL>(op, [&](auto activation) { activation(y); });
    store_packed(static_cast<Out *>(op.y) + index, convert<Out, GENERAL>(op, y, padding));
}
