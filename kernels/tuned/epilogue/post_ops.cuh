/* The steps after the activation. The family's general kernels have them, and are called chained.
 */
#pragma once

#include "tuned/addressing/walk.cuh"

template <int V, class F>
__device__ __forceinline__ void map_pairs(float (&y)[V], const float (&operand)[V], F f) {
#pragma unroll
    for (int j = 0; j < V; j++)
        y[j] = f(y[j], operand[j]);
}

template <int V>
__device__ __forceinline__ void combine(innorm_step step, float (&y)[V],
                                        const float (&operand)[V]) {
    if (step == INNORM_STEP_ADD || step == INNORM_STEP_SUB)
        map_pairs(y, operand, [&](float a, float b) {
            return fmaf(b, step == INNORM_STEP_ADD ? 1.0f : -1.0f, a);
        });
    else if (step == INNORM_STEP_MUL)
        map_pairs(y, operand, [](float a, float b) { return a * b; });
    else if (step == INNORM_STEP_DIV)
        map_pairs(y, operand, [](float a, float b) { return a * fast_reciprocal(b); });
    else
        map_pairs(y, operand, [&](float a, float b) {
            return isnan(a) || (step == INNORM_STEP_MIN ? a < b : a > b) ? a : b;
        });
}

/* Brings the operands of a thread's vectors, from `step` up to `end`, into L2. */
template <class In>
__device__ __forceinline__ void prefetch_operands(const slab_parameters &p, Walk walk, int step,
                                                  int end) {
    const post_ops &all = family_of(p).post_ops;
#pragma unroll 1
    for (int i = 0; i < all.count; i++)
#pragma unroll 1
        for (int k = step; all.steps[i].operand == INNORM_OPERAND_TENSOR && k < end; k++)
            prefetch_l2(walk.at(p, static_cast<const In *>(all.steps[i].array), k));
}

/* For the vector at `index`, whose element j is of channel(j) unless it is `foreign`. */
template <class In, int V, class Channel>
__device__ __forceinline__ void apply_post_ops(const slab_parameters &p, int64_t index,
                                               unsigned foreign, Channel channel, float (&y)[V]) {
    const post_ops &all = family_of(p).post_ops;
#pragma unroll 1
    for (int i = 0; i < all.count; i++) {
        const post_op &op = all.steps[i];
        if (op.step == INNORM_STEP_ACTIVATION) {
            activate<true>(op, y);
            continue;
        }
        float operand[V];
        if (op.operand == INNORM_OPERAND_TENSOR) {
            const In *from = static_cast<const In *>(op.array) + index;
            Packed<In, V> values =
                op.loose ? load_elements<V>(from, foreign) : load_global<V>(from);
#pragma unroll
            for (int j = 0; j < V; j++)
                operand[j] = element(values, j, p.op.signed_input) * p.op.input_scale;
        } else {
#pragma unroll
            for (int j = 0; j < V; j++)
                operand[j] =
                    op.array ? static_cast<const float *>(op.array)[channel(j)] : op.number;
        }
        combine(op.step, y, operand);
    }
}
