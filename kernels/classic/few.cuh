/* An instance of a few values leaves a block nothing to sum, so every variant gives it to one
 * thread, along with three others. */
#pragma once

#include "classic/instances.cuh"

namespace classic {

template <class In, class Out>
__global__ void __launch_bounds__(CLASSIC_FEW_THREADS)
    few_values(const __grid_constant__ classic_params p) {
    const operation &op = p.op;
    uint32_t thread = blockIdx.x * CLASSIC_FEW_THREADS + threadIdx.x, lane = thread % WARP;
    uint32_t first = (thread - lane) * CLASSIC_VECTOR + lane;
    Instances<In, Out, 2> mine(p, first, WARP, 0, 1, (int)p.shape.rows);
    Instance own[CLASSIC_VECTOR];
    Affine affine[CLASSIC_VECTOR];
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++) {
        own[j] = Instance(p, first + j * WARP);
        affine[j] = channel_affine(op, own[j].weight);
    }

    if (op.given_mean) {
#pragma unroll
        for (int j = 0; j < CLASSIC_VECTOR; j++)
            affine[j] = own[j].given(op, affine[j], true);
    } else {
        Welford sums = mine.read(0, RUN_STEPS);
        auto normalize = [&](bool saves) {
#pragma unroll
            for (int j = 0; j < CLASSIC_VECTOR; j++)
                affine[j] = normalizer(op, {sums.count, sums.mean.at[j], sums.m2.at[j]}, affine[j],
                                       saves && own[j].live, own[j].index);
        };
        if (op.saves) /* one branch for all four */
            normalize(true);
        else
            normalize(false);
    }
    mine.write(affine, !op.given_mean);
}

} // namespace classic
