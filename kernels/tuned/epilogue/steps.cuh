/* The folded activations on the tile and words paths, to 8 bits. They take
 * their constants from step_curves, which spares GELU a multiplication; on other paths, the
 * registers for those would cost as much. */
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

/* Likewise. A NaN needs a neighbour to stay one. */
template <class Parameters, int N>
__device__ __forceinline__ void column_sigmoid(const Parameters &p, float (&t)[N]) {
    if constexpr (N == 1) {
        t[0] = fast_reciprocal(fmaf(fast_exp2(t[0]), p.curves.step, p.curves.step));
    } else {
        float d[N];
#pragma unroll
        for (int k = 0; k < N; k++) {
            d[k] = __saturatef(fmaf(fast_exp2(t[k]), SILU_FLOOR, SILU_FLOOR));
            t[k] = 1;
        }
        divide(t, d, p.curves.silu);
    }
}

/* As with_folded(), but the function takes y[column][pixel]. */
template <class Parameters, class F>
__device__ __forceinline__ void with_steps(const Parameters &p, activation which, F f) {
    with_folded<uint8_t>(
        p.op, which, [&](float v) { return coarse_gelu(v, fabsf(v), p.curves.gelu); },
        [&](auto &column) { column_silu(column, p.curves.silu); },
        [&](auto &column) { column_sigmoid(p, column); },
        [&](auto activation) {
            f([&](auto &y) {
#pragma unroll
                for (auto &column : y)
                    activation(column);
            });
        });
}

/* As pack(), where the type tells a byte's sign. */
template <class Out, int V> __device__ __forceinline__ Packed<Out, V> rounded(const float (&y)[V]) {
    if constexpr (sizeof(Out) > 1)
        return pack<Out>(y, false);
    else if constexpr (V == 1)
        return {{round_to_byte<std::is_signed_v<Out>>(y[0])}};
    else
        return {{round_to_bytes<std::is_signed_v<Out>>(y[0], y[1], y[2], y[3])}};
}
