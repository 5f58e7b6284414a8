/* The scale and bias of a quad's columns, which are counted over all the sheets. */
#pragma once

#include "cuda/epilogue.cuh"
#include "tuned/parameters.h"

struct TileWeights {
    static constexpr int Q = TUNED_QUAD;

    __device__ __forceinline__ uint32_t instance_of(uint32_t column) const {
        const uint32_t sample = fast_quotient(column, p.stored_channels);
        return column - sample * (p.stored_channels.divisor - p.channels);
    }

    /* Starts to. A column past the tensor gets any. */
    __device__ __forceinline__ void load(const uint32_t (&column)[Q]) {
        uint32_t at[Q];
        if (p.stored_channels.divisor != p.channels) {
            padding = 0;
#pragma unroll
            for (int j = 0; j < Q; j++) {
                const uint32_t sample = fast_quotient(column[j], p.stored_channels);
                const uint32_t channel = column[j] - sample * p.stored_channels.divisor;
                padding |= (unsigned)(channel >= p.channels) << j;
                at[j] =
                    min(sample * (p.op.sample_weights ? p.channels : 0) + channel, p.weights - 1);
            }
        } else {
#pragma unroll
            for (int j = 0; j < Q; j++) { /* the quotient may be 1 too low */
                at[j] = column[j] - __umulhi(column[j], p.over_weights) * p.weights;
                at[j] = min(at[j], at[j] - p.weights);
            }
        }
        if (p.op.scale && p.op.bias) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                of[j] = {p.op.scale[at[j]], p.op.bias[at[j]]};
            return;
        }
#pragma unroll
        for (int j = 0; j < Q; j++)
            of[j] = channel_affine(p.op, at[j]);
    }

    const tile_parameters &p;
    unsigned padding = 0; /* a bit for each column */
    Affine of[Q] = {};
};
