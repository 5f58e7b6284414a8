/* From an instance's moments to stored outputs. Kernels come in two classes: GENERAL ones take a
 * residual and every activation; plain ones take the commonest activations, in fewer registers. */
#pragma once

#include "cuda/moments.cuh"
#include "cuda/operation.h"
#include "cuda/packed.cuh"

/* x * gain + offset */
struct __align__(8) Affine {
    float gain, offset;
};

/* Where one channel of one sample finds what is its own. */
struct Indices {
    int64_t instance; /* n * C + c */
    int64_t weight;   /* in scale and bias */
};

__device__ __forceinline__ Indices indices_of(const operation &op, int64_t sample, int64_t channel,
                                              int64_t channels) {
    int64_t instance = sample * channels + channel;
    return {instance, op.sample_weights ? instance : channel};
}

__device__ __forceinline__ Affine channel_affine(const operation &op, int64_t weight) {
    return {op.scale ? op.scale[weight] : 1.0f, op.bias ? op.bias[weight] : 0.0f};
}

__device__ __forceinline__ void save_statistics(const operation &op, int64_t at, float mean,
                                                float rstd) {
    if (op.mean)
        op.mean[at] = mean;
    if (op.rstd)
        op.rstd[at] = rstd;
}

/* Folds the normalization into the channel's scale and bias. Moments and result are both in terms
 * of element(), so 8-bit values are never scaled one by one. With `save`, this thread also writes
 * the statistics at `statistic`, if they are wanted.
 *
 * A pre_bias moves a lone channel's mean and nothing else, so only a GROUP's moments include it. */
template <bool GROUP = false>
__device__ __forceinline__ Affine normalizer(const operation &op, Moments m, Affine channel,
                                             bool save, int64_t statistic) {
    float variance = m.m2 * op.inverse_count * op.input_scale * op.input_scale;
    float rstd = rsqrtf(variance + op.epsilon);
    if (__builtin_expect(op.saves && save, false)) {
        float shift = !GROUP && op.pre_bias ? op.pre_bias[statistic] : 0.0f;
        save_statistics(op, statistic, fmaf(m.mean, op.input_scale, shift), rstd);
    }
    /* With no gain, a constant instance gives exactly the bias. */
    bool constant = m.m2 == 0 && op.epsilon > 0;
    float gain = channel.gain * (constant ? 0.0f : rstd * op.input_scale);
    return {gain, fmaf(-m.mean, gain, channel.offset)};
}

/* What a call gives a channel, if anything. It is loaded whole, before any of it is waited for. */
struct Given {
    float pre_bias, mean, variance;
};

__device__ __forceinline__ Given load_given(const operation &op, int64_t instance,
                                            int64_t statistic) {
    return {op.pre_bias ? op.pre_bias[instance] : 0.0f,
            op.given_mean ? op.given_mean[statistic] : 0.0f,
            op.given_mean ? op.given_variance[statistic] : 0.0f};
}

/* As normalizer(), from given statistics. */
__device__ __forceinline__ Affine given_normalizer(const operation &op, Given given, Affine channel,
                                                   bool save, int64_t statistic) {
    float rstd = rsqrtf(given.variance + op.epsilon), gain = channel.gain * rstd;
    if (op.saves && save)
        save_statistics(op, statistic, given.mean, rstd);
    return {gain * op.input_scale, fmaf(given.pre_bias - given.mean, gain, channel.offset)};
}

__device__ __forceinline__ float sigmoid(float y, float slope) {
    return fast_reciprocal(1.0f + fast_exp2(slope * y));
}

constexpr float GELU_REACH = 6; /* past it, Phi(-a) is below 1e-9 */

/* Phi(-a). The polynomial is a minimax fit of its log2 on [0, GELU_REACH], weighted so that Phi is
 * within 0.7 * 2^-24. */
__device__ __forceinline__ float normal_tail(float a) {
    float p = fmaf(a, 8.858381989e-06f, -5.769683048e-05f);
    p = fmaf(a, p, -4.069808347e-04f);
    p = fmaf(a, p, 7.363126148e-03f);
    p = fmaf(a, p, -5.266660824e-02f);
    p = fmaf(a, p, -4.591643214e-01f);
    p = fmaf(a, p, -1.151108861e+00f);
    return fast_exp2(fmaf(a, p, -1.0f));
}

/* y * Phi(y) = max(y, 0) - |y| * Phi(-|y|) */
__device__ __forceinline__ float gelu(float y) {
    float a = fminf(fabsf(y), GELU_REACH);
    return fmaf(-a, normal_tail(a), max_nan(y, 0.0f));
}

template <int V, class F> __device__ __forceinline__ void map_each(float (&y)[V], F f) {
#pragma unroll
    for (int j = 0; j < V; j++)
        y[j] = f(y[j]);
}

/* NaN passes through every activation. Without GENERAL, the activation is ReLU, leaky ReLU or none.
 */
template <bool GENERAL, class Operation, int V>
__device__ __forceinline__ void activate(const Operation &op, float (&y)[V]) {
    if (op.activation == ACTIVATION_NONE)
        return;
    if (op.activation == ACTIVATION_LEAKY) {
        map_each(y, [&](float v) { return max_nan(v, v * op.slope); });
    } else if (!GENERAL || op.activation == ACTIVATION_RELU) {
        map_each(y, [](float v) { return max_nan(v, 0.0f); });
    } else if (op.activation == ACTIVATION_CLAMP) {
        map_each(y, [&](float v) { return min_nan(max_nan(v, op.low), op.high); });
    } else if (op.activation == ACTIVATION_GELU) {
        map_each(y, [](float v) { return gelu(v); });
    } else {
        bool is_silu = op.activation == ACTIVATION_SILU;
        map_each(y, [&](float v) { return sigmoid(v, op.slope) * (is_silu ? v : 1.0f); });
    }
}

template <class In, int V>
__device__ __forceinline__ void add_residual(const operation &op, const Packed<In, V> &residual,
                                             float (&y)[V]) {
#pragma unroll
    for (int j = 0; j < V; j++)
        y[j] = fmaf(element(residual, j, op.signed_input), op.input_scale, y[j]);
}

/* int8 stops at -127; uint8 saturates at 0 by itself. */
template <class Out> __device__ __forceinline__ float floored(float steps) {
    return sizeof(Out) == 1 ? max_nan(steps, -127.0f) : steps;
}

/* Bit j of `padding` makes element j zero. Without SCALE, y is already floored, in the output's
 * steps. */
template <class Out, bool SCALE, int V>
__device__ __forceinline__ Packed<Out, V> convert(const operation &op, float (&y)[V],
                                                  unsigned padding) {
    if constexpr (sizeof(Out) == 1 && SCALE)
        map_each(y, [&](float v) { return floored<Out>(v * op.inverse_output_scale); });
    Packed<Out, V> out = pack<Out>(y, op.signed_output);
    if (padding)
        zero_elements(out, padding);
    return out;
}

template <class Out, bool GENERAL, int V>
__device__ __forceinline__ Packed<Out, V> finish(const operation &op, float (&y)[V],
                                                 unsigned padding) {
    activate<GENERAL>(op, y);
    return convert<Out, true>(op, y, padding);
}
