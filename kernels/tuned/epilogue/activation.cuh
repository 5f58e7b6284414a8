/* The activation in the tuned kernels. Their plain class takes no residual, so it can fold a
 * constant factor into each channel's gain and offset, and has room for a loop of its own for each
 * activation. */
#pragma once

#include "cuda/epilogue.cuh"

template <bool GENERAL>
__device__ __forceinline__ Affine prescaled(const operation &op, Affine affine) {
    return GENERAL ? affine : Affine{affine.gain * op.prescale, affine.offset * op.prescale};
}

/* Four of t * factor / d. The special-function unit would limit this, so they share a reciprocal.
 */
__device__ __forceinline__ void divide_four(float *t, const float *d, float factor) {
    float low = d[0] * d[1], high = d[2] * d[3];
    float all = fast_reciprocal(low * high) * factor;
    float over_low = all * high, over_high = all * low;
    t[0] *= d[1] * over_low;
    t[1] *= d[0] * over_low;
    t[2] *= d[3] * over_high;
    t[3] *= d[2] * over_high;
}

/* From t = slope * y to factor * y / (1 + 2^t). The cap on t keeps a product of four finite and a
 * NaN to itself; it is where the sigmoid falls to a sixteenth of an error unit. */
template <int V> __device__ __forceinline__ void silu(float (&t)[V], float slope, float factor) {
    float d[V];
#pragma unroll
    for (int j = 0; j < V; j++)
        d[j] = fmaf(fast_exp2(fminf(t[j], 28.0f)), slope, slope);
    if constexpr (V == 1) {
        t[0] *= fast_reciprocal(d[0]) * factor;
    } else {
#pragma unroll
        for (int j = 0; j < V; j += 4)
            divide_four(t + j, d + j, factor);
    }
}

/* For an 8-bit output, with GELU_CURVE. That falls for ever, so a finite y needs no reach. */
__device__ __forceinline__ float coarse_gelu(float y, const float (&curve)[GELU_TERMS]) {
    const float a = fabsf(y);
    float p = curve[GELU_TERMS - 1];
#pragma unroll
    for (int k = GELU_TERMS - 2; k >= 0; k--)
        p = fmaf(a, p, curve[k]);
    return fmaf(-a, fast_exp2(fmaf(a, p, -1.000000830e+00f)), max_nan(y, 0.0f));
}

/* Calls `f` with the activation, as a function of an array of prescaled values. It
 * leaves them floored, which SiLU and GELU are by themselves; see task_folds().
 *
 * Bytes are bound by instructions, of which a maximum has half the rate. So they take both ReLUs as
 * an odd part, which is the prescaled value, and an even one. With that, leaky ReLU of an infinity
 * may be NaN. */
template <class Out, class Gelu, class Silu, class F>
__device__ __forceinline__ void with_folded(const operation &op, activation which, Gelu own_gelu,
                                            Silu own_silu, F f) {
    constexpr bool BYTES = sizeof(Out) == 1;
    if (which == ACTIVATION_NONE)
        f([](auto &y) { map_each(y, [](float v) { return floored<Out>(v); }); });
    else if (which == ACTIVATION_RELU)
        f([](auto &y) {
            map_each(y, [](float v) { return BYTES ? v + fabsf(v) : max_nan(v, 0.0f); });
        });
    else if (which == ACTIVATION_LEAKY)
        f([&](auto &y) {
            map_each(y, [&](float v) {
                return BYTES ? floored<Out>(fmaf(fabsf(v), op.bend, v)) : max_nan(v, v * op.slope);
            });
        });
    else if (which == ACTIVATION_GELU)
        f([&](auto &y) { map_each(y, own_gelu); });
    else
        f(own_silu);
}

/* Likewise in either class. A general one's values are neither prescaled nor floored. */
template <class Out, bool GENERAL, class F>
__device__ __forceinline__ void with_activation(const operation &op, F f) {
    constexpr bool BYTES = sizeof(Out) == 1;
    if constexpr (GENERAL)
        f([&](auto &y) { activate<true>(op, y); });
    else
        with_folded<Out>(
            op, op.activation,
            [&](float v) {
                return BYTES ? coarse_gelu(v, GELU_CURVE) * op.inverse_output_scale : gelu(v);
            },
            [&](auto &y) { silu(y, op.slope, BYTES ? op.inverse_output_scale : 1.0f); }, f);
}
