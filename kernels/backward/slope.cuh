/* From dy to dy * slope, where z is what the activation was given. */
#pragma once

#include "backward/parameters.h"
#include "cuda/epilogue.cuh"

namespace backward {

/* Phi(z) + z * phi(z), which is odd about one half. */
__device__ __forceinline__ float gelu_slope(float z) {
    constexpr float HALF_LOG2_E = 0.72134752f, DENSITY_AT_0 = 0.39894228f;
    float a = fminf(fabsf(z), GELU_REACH);
    float below = fmaf(-DENSITY_AT_0 * a, fast_exp2(-HALF_LOG2_E * a * a), normal_tail(a));
    return z > 0 ? 1 - below : below;
}

template <int V, class F>
__device__ __forceinline__ void scale_each(float (&h)[V], const float (&z)[V], F slope) {
#pragma unroll
    for (int j = 0; j < V; j++)
        h[j] *= slope(z[j]);
}

template <bool GENERAL, int V>
__device__ __forceinline__ void apply_slope(const operation &op, const float (&z)[V],
                                            float (&h)[V]) {
    constexpr float LN_2 = 0.69314718f;
    if (op.activation == ACTIVATION_SILU) {
        scale_each(h, z, [&](float v) {
            float s = sigmoid(v, op.slope), rise = fmaf(-s, s, s);
            return fmaf(-LN_2 * (op.slope * v), rise, s);
        });
    } else if (GENERAL && op.activation == ACTIVATION_SIGMOID) {
        scale_each(h, z, [&](float v) {
            float s = sigmoid(v, op.slope);
            return fmaf(-s, s, s);
        });
    } else if (GENERAL && op.activation == ACTIVATION_GELU) {
        scale_each(h, z, [](float v) { return gelu_slope(v); });
    } else if (!GENERAL || op.activation != ACTIVATION_NONE) {
        float high = op.activation == ACTIVATION_CLAMP ? op.high : INFINITY;
        scale_each(h, z, [&](float v) { return v > op.low && v < high ? 1.0f : op.slope; });
    }
}

} // namespace backward
