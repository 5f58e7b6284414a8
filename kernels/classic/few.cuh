/* An instance of no more values than one thread's batch leaves a block nothing to sum, so every
 * variant gives it to one thread. */
#pragma once

#include "classic/plan.h"
#include "cuda/epilogue.cuh"

namespace classic {

template <class In, class Out>
__global__ void __launch_bounds__(CLASSIC_FEW_THREADS)
    few_values(const __grid_constant__ classic_few_params p) {
    const operation &op = p.op;
    uint32_t instance = blockIdx.x * CLASSIC_FEW_THREADS + threadIdx.x;
    if (instance >= p.instances)
        return;
    const uint32_t apart = p.block_channels.divisor;
    int64_t first =
        (int64_t)fast_quotient(instance, p.block_channels) * apart * (p.spatial - 1) + instance;
    auto value = [&](const void *tensor, int k) {
        return load_packed<1>(static_cast<const In *>(tensor) + first + (size_t)k * apart);
    };
    int channel = fast_remainder(instance, p.stored_channels);
    Indices at = indices_of(op, fast_quotient(instance, p.stored_channels), channel, p.channels);
    bool live = channel < p.channels;
    Affine affine = live ? channel_affine(op, at.weight) : Affine{};

    if (!op.given_mean) {
        Moments m = {};
#pragma unroll 4
        for (int k = 0; k < p.spatial; k++)
            m = merge(m, {1, element(value(op.x, k), 0, op.signed_input), 0});
        affine = normalizer(op, m, affine, live, at.instance);
    } else if (live) {
        affine = given_normalizer(op, load_given(op, at.instance, at.instance), affine, true,
                                  at.instance);
    }
#pragma unroll 1
    for (int k = 0; k < p.spatial; k++) {
        float y[1] = {
            fmaf(element(value(op.x, k), 0, op.signed_input), affine.gain, affine.offset)};
        if (op.residual)
            add_residual(op, value(op.residual, k), y);
        store_packed(static_cast<Out *>(op.y) + first + (size_t)k * apart,
                     finish<Out, true>(op, y, !live));
    }
}

} // namespace classic
