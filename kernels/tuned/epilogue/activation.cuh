/* The activation in the tuned kernels. Their plain class takes no residual, so it can fold a
 * constant factor into each channel's gain and offset, and has room for a loop of its own for each
 * activation. */
#pragma once

#include "cuda/epilogue.cuh"

template <bool GENERAL>
__device__ __forceinline__ Affine prescaled(const operation &op, Affine affine) {
    return GENERAL ? affine : Affine{affine.gain * op.prescale, affine.offset * op.prescale};
}

/* t * factor / d. The special-function unit would limit this, so four values share a reciprocal. */
template <int V>
__device__ __forceinline__ void divide(float (&t)[V], const float (&d)[V], float factor) {
    if constexpr (V == 1) {
        t[0] *= fast_reciprocal(d[0]) * factor;
    } else {
        static_assert(V % 4 == 0);
#pragma unroll
        for (int j = 0; j < V; j += 4) {
            float low = d[j] * d[j + 1], high = d[j + 2] * d[j + 3];
            float all = fast_reciprocal(low * high) * factor;
            float over_low = all * high, over_high = all * low;
            t[j] *= d[j + 1] * over_low;
            t[j + 1] *= d[j] * over_low;
            t[j + 2] *= d[j + 3] * over_high;
            t[j + 3] *= d[j + 2] * over_high;
        }
    }
}

/* On the exponent. It keeps a product of four finite and a NaN to itself, and is where the sigmoid
 * falls to a sixteenth of an error unit. */
constexpr float SILU_CAP = 28;

/* From t = slope * y to factor * y / (1 + 2^t). */
template <int V> __device__ __forceinline__ void silu(float (&t)[V], float slope, float factor) {
    float d[V];
#pragma unroll
    for (int j = 0; j < V; j++)
        d[j] = fmaf(fast_exp2(fminf(t[j], SILU_CAP)), slope, slope);
    divide(t, d, factor);
}

/* From t to factor / (1 + 2^t). The cap takes a NaN to next to nothing. */
template <int V> __device__ __forceinline__ void logistic(float (&t)[V], float factor) {
    float d[V];
#pragma unroll
    for (int j = 0; j < V; j++) {
        d[j] = fast_exp2(fminf(t[j], SILU_CAP)) + 1.0f;
        t[j] = 1;
    }
    divide(t, d, factor);
}

/* For an 8-bit output, with GELU_CURVE. That falls for ever, so `a` may be |y| if y is finite. */
__device__ __forceinline__ float coarse_gelu(float y, float a, const float (&curve)[GELU_TERMS]) {
    float p = curve[GELU_TERMS - 1];
#pragma unroll
    for (int k = GELU_TERMS - 2; k >= 0; k--)
        p = fmaf(a, p, curve[k]);
    return fmaf(-a, fast_exp2(fmaf(a, p, -1.000000830e+00f)), max_nan(y, 0.0f));
}

/* Calls `f` with the activation, as a function of an array of prescaled values. It
 * leaves them floored, which the smooth ones are by themselves; see task_folds(). Only 8 bits have
 * the sigmoid.
 *
 * Bytes are bound by instructions, of which a maximum has half the rate. So they take both ReLUs as
 * an odd part, which is the prescaled value, and an even one. With that, leaky ReLU of an infinity
 * may be NaN. */
template <class Out, class Gelu, class Silu, class Sigmoid, class F>
__device__ __forceinline__ void with_folded(const operation &op, activation which, Gelu own_gelu,
                                            Silu own_silu, Sigmoid own_sigmoid, F f) {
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
    else if (!BYTES || which == ACTIVATION_SILU)
        f(own_silu);
    else if constexpr (BYTES)
        f(own_sigmoid);
}

/* y / (1 + 2^(slope * y)) in steps. As in silu(), but the cap also takes an infinity or a NaN to
 * next to nothing. */
template <int V> __device__ __forceinline__ void silu_steps(const operation &op, float (&y)[V]) {
    float d[V];
#pragma unroll
    for (int j = 0; j < V; j++) {
        y[j] = fminf(y[j] * op.slope, SILU_CAP);
        d[j] = fast_exp2(y[j]) + 1.0f;
    }
    divide(y, d, op.inverse_output_scale * fast_reciprocal(op.slope));
}

/* A general kernel's activation to 8 bits, which leaves floored steps. Unless those are very fine,
 * no smooth activation reaches the floor. */
template <int V> __device__ __forceinline__ void general_steps(const operation &op, float (&y)[V]) {
    const float steps = op.inverse_output_scale;
    if (op.activation < ACTIVATION_SIGMOID || steps > 127 / 0.28f) {
        activate<true>(op, y);
        map_each(y, [&](float v) { return floored<uint8_t>(v * steps); });
    } else if (op.activation == ACTIVATION_GELU) {
        map_each(y, [&](float v) {
            return coarse_gelu(v, fminf(fabsf(v), GELU_REACH), GELU_CURVE) * steps;
        });
    } else if (op.activation == ACTIVATION_SILU) {
        silu_steps(op, y);
    } else {
        map_each(y, [&](float v) { return v * op.slope; });
        logistic(y, steps);
    }
}

/* Whether with_activation() may let a value's rounding depend on its neighbours. */
template <class Out, bool GENERAL>
__device__ __forceinline__ bool shares_reciprocals(const operation &op) {
    return sizeof(Out) == 1
               ? op.activation == ACTIVATION_SILU || op.activation == ACTIVATION_SIGMOID
               : !GENERAL && op.activation == ACTIVATION_SILU;
}

/* As with_folded(), in either class. A general one's values are not prescaled, and before post-ops
 * are not turned into steps. */
template <class Out, bool GENERAL, bool CHAINED = false, class F>
__device__ __forceinline__ void with_activation(const operation &op, F f) {
    constexpr bool BYTES = sizeof(Out) == 1;
    if constexpr (GENERAL && BYTES && !CHAINED)
        f([&](auto &y) { general_steps(op, y); });
    else if constexpr (GENERAL)
        f([&](auto &y) { activate<true>(op, y); });
    else
        with_folded<Out>(
            op, op.activation,
            [&](float v) {
                return BYTES ? coarse_gelu(v, fabsf(v), GELU_CURVE) * op.inverse_output_scale
                             : gelu(v);
            },
            [&](auto &y) { silu(y, op.slope, BYTES ? op.inverse_output_scale : 1.0f); },
            [&](auto &y) { logistic(y, op.inverse_output_scale); }, f);
}
