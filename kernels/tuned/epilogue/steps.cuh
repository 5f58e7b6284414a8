/* The folded activations on the tile and words paths, from 8 bits to 8. They take their constants
 * from step_curves, which spares GELU a multiplication; on other paths, the registers for those
 * would cost as much. */
#pragma once

#include "tuned/epilogue/activation.cuh"
#include "tuned/parameters.h"

/* As silu(), for values of one column, where a NaN need not keep to itself. So saturation can stand
 * for the cap. */
template <int N> __device__ __forceinline__ void column_silu(float (&t)[N], float factor) {
    float d[N];
#pragma unroll
    for (int k = 0; k < N; k++)
        d[k] = __saturatef(fmaf(fast_exp2(t[k]), SILU_FLOOR, SILU_FLOOR));
    divide(t, d, factor);
}

/* As with_folded(), but the function takes y[column][pixel]. */
template <class Parameters, class F>
__device__ __forceinline__ void with_steps(const Parameters &p, activation which, F f) {
    with_folded<uint8_t>(
        p.op, which, [&](float v) { return coarse_gelu(v, fabsf(v), p.curves.gelu); },
        [&](auto &column) { column_silu(column, p.curves.silu); },
        [&](auto activation) {
            f([&](auto &y) {
#pragma unroll
                for (auto &column : y)
                    activation(column);
            });
        });
}
