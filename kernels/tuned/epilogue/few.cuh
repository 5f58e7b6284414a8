/* normalizer() for a thread that has several whole instances of a few values, where it would cost
 * more than the values do. */
#pragma once

#include "cuda/epilogue.cuh"

/* From exact sums. `spread` is the count times the sum of squares, less the square of the sum. */
__device__ __forceinline__ Moments moments_of_bytes(const operation &op, float sum, float spread) {
    return {0, sum * op.inverse_count, spread * op.inverse_count};
}

/* Turns each instance's weights into its gain and offset. The statistics of the j-th are saved at
 * instance(j), unless that is negative. */
template <class In, int N, class Instance>
__device__ __forceinline__ void conclude_few(const operation &op, const Moments (&m)[N],
                                             Affine (&terms)[N], Instance instance) {
    if (__builtin_expect(op.saves, false)) {
#pragma unroll
        for (int j = 0; j < N; j++)
            normalizer(op, m[j], {}, instance(j) >= 0, instance(j));
    }
    const float constant = op.epsilon > 0 ? 0.0f : -1.0f; /* an M2 that leaves just the bias */
#pragma unroll
    for (int j = 0; j < N; j++) {
        /* In steps, a variance is zero or far from subnormal. */
        const float rstd = sizeof(In) == 1
                               ? fast_rsqrt(fmaf(m[j].m2, op.inverse_count, op.step_epsilon))
                               : rsqrtf(fmaf(m[j].m2, op.inverse_count, op.epsilon));
        terms[j].gain *= m[j].m2 == constant ? 0.0f : rstd;
        terms[j].offset = fmaf(-m[j].mean, terms[j].gain, terms[j].offset);
    }
}
