/* Which vectors of a slab a thread moves. */
#pragma once

#include "backward/parameters.h"
#include "cuda/packed.cuh"

namespace backward {

/* A block's share of a slab. */
struct Share {
    uint32_t sample, part;
    uint32_t slab_channel; /* the slab's first */
    uint32_t column;       /* the block's first channel, counted within the slab */

    __device__ __forceinline__ Share(const backward_parameters &p, uint32_t slab, bool one_span) {
        uint32_t span = one_span ? 0 : fast_quotient(blockIdx.y, p.parts);
        sample = fast_quotient(slab, p.slabs_per_sample);
        part = blockIdx.y - span * p.parts.divisor;
        slab_channel = (slab - sample * p.slabs_per_sample.divisor) * p.slab_channels;
        column = span * p.width.divisor;
    }

    __device__ __forceinline__ uint32_t channel() const {
        return slab_channel + column;
    }
};

/* Of a thread, within its block: its first channel, and its row. */
struct Place {
    uint32_t column, row;
    bool exists;
};

/* Keeps what follows from a mask out of the registers, where that is seldom needed. */
__device__ __forceinline__ uint32_t rarely(uint32_t mask) {
    forget_value(mask);
    return mask;
}

/* A planar instance is read as the aligned vectors that cover it, so the first and last may hold
 * elements of its neighbours. It has at least V elements, so no vector has them at both ends. */
template <int V, bool PLANAR, bool IRREGULAR> struct Strip {
    int64_t start;
    int steps;
    unsigned head = 0, tail = 0; /* a bit for each foreign element of its first and last vectors */
    unsigned padding = 0;        /* a bit for each column that is not a channel */

    __device__ __forceinline__ Strip(const backward_parameters &p, Share share, Place place) {
        uint32_t channel = share.channel() + place.column, row = share.part * p.rows + place.row;
        uint32_t long_rows = p.long_rows;
        start = share.sample * p.sample_elements;
        if constexpr (PLANAR && !IRREGULAR) {
            start += channel * p.spatial + row * V;
        } else if constexpr (PLANAR) {
            start += channel * p.spatial;
            uint32_t phase = uint32_t(start) % V, end = phase + uint32_t(p.spatial - 1) % V + 1;
            long_rows += end > V;
            start += int64_t(row) * V - phase;
            if (row == 0)
                head = (1u << phase) - 1;
            if (row + 1 == (long_rows ? long_rows : p.rows * p.parts.divisor) && end % V)
                tail = (1u << V) - (1u << end % V);
        } else {
            constexpr uint32_t BLOCK = 32;
            start += row * p.block_channels +
                     (p.blocked ? channel / BLOCK * BLOCK * p.spatial + channel % BLOCK : channel);
            if (IRREGULAR && channel + V > p.channels)
                padding = ~0u << (channel < p.channels ? p.channels - channel : 0);
        }
        steps = place.exists && channel < p.stored_channels ? p.steps + (row < long_rows) : 0;
    }

    __device__ __forceinline__ unsigned foreign(int step) const {
        if constexpr (!PLANAR || !IRREGULAR || V == 1)
            return 0;
        return (step == 0 ? head : 0) | (step == steps - 1 ? tail : 0);
    }

    template <class T>
    __device__ __forceinline__ void store(T *to, int step, const float (&values)[V],
                                          bool kept) const {
        Packed<T, V> packed = pack<T>(values, false);
        if (padding)
            zero_elements(packed, rarely(padding));
        if (foreign(step))
            store_ends<1>(to, 0, &packed, V - __popc(rarely(foreign(step))), foreign(step) & 1);
        else
            store_global(to, packed, kept);
    }
};

} // namespace backward
