/* What a block does for each of its channels, between summing and writing. */
#pragma once

#include "backward/samples.cuh"

namespace backward {

/* z = x * gain + offset is what the activation was given, less the residual. */
struct __align__(16) Terms {
    float gain, offset;
    union {
        float centre; /* x^ = (x - centre) * rstd */
        float of_x;   /* in the end, dx = h * gain + x * of_x + constant */
    };
    union {
        float rstd;
        float constant;
    };
};

template <class Total> class Channels {
  public:
    __device__ __forceinline__ Channels(const backward_parameters &parameters, Share own_share)
        : p(parameters), share(own_share), members{p.members_shift} {}

    __device__ __forceinline__ Terms *terms() const {
        return in_shared<Terms>(0);
    }

    /* The block's sums, and the team's of the whole slab. They are one array if there is no team.
     */
    __device__ __forceinline__ Total *own() const {
        return in_shared<Total>(p.own_offset);
    }

    __device__ __forceinline__ Total *totals() const {
        return in_shared<Total>(p.totals_offset);
    }

    /* Fills in the terms of the forward pass. A barrier must follow. */
    __device__ __forceinline__ void recall() const {
#pragma unroll 1
        for (uint32_t column = threadIdx.x; column < p.slab_channels; column += blockDim.x) {
            uint32_t channel = min(share.slab_channel + column, p.channels - 1);
            Indices at = indices_of(p.op, share.sample, channel, p.channels);
            Affine weights = channel_affine(p.op, at.weight);
            uint32_t group = fast_quotient(uint32_t(at.instance), p.group_channels);
            float centre = p.op.mean[group] - (p.op.pre_bias ? p.op.pre_bias[at.instance] : 0.0f);
            float rstd = p.op.rstd[group], gain = weights.gain * rstd;
            scales()[column] = weights.gain;
            if (column - share.column < p.width.divisor)
                terms()[column - share.column] = {
                    gain, fmaf(-centre, gain, weights.offset), {centre}, {rstd}};
        }
    }

    /* Adds the entries of a run of steps to the block's sums, in which HX is then of h * x^. */
    template <class Entry> __device__ __forceinline__ void add_run(bool first, Entry entry) const {
        members.each_column<true>(p.width.divisor, [&](int column, bool exists) {
            Total total = {};
#pragma unroll 4
            for (int k = members.own(); k < (exists ? p.entries : 0); k += members.count())
                total += entry(column, k);
            total = members.sum(total);
            if (!exists || members.own() > 0)
                return;
            Terms t = terms()[column];
            total.at[Total::HX] = fmaf(-t.centre, total.at[Total::H], total.at[Total::HX]) * t.rstd;
            if (!first)
                total += own()[column];
            own()[column] = total;
        });
    }

    /* From the slab's totals to the terms of dx. A barrier must follow. */
    __device__ __forceinline__ void conclude(const Samples &samples) const {
        /* A lone channel's total was written by its own first member. */
        if (p.group_channels.divisor > 1)
            __syncthreads();
        members.each_column<true>(p.width.divisor, [&](int column, bool exists) {
            bool live = exists && share.channel() + column < p.channels;
            Sums<1> group = members.sum(live ? pool(share.column + column) : Sums<1>{});
            if (live && members.own() == 0)
                conclude_channel(column, group.at[group.H] * p.op.inverse_count,
                                 group.at[group.HX] * p.op.inverse_count, samples);
        });
    }

  private:
    __device__ __forceinline__ float *scales() const {
        return in_shared<float>(p.scales_offset);
    }

    /* This member's share of the sums of g and of g * x^ over a column's group. */
    __device__ __forceinline__ Sums<1> pool(uint32_t column) const {
        const uint32_t first = column - fast_remainder(column, p.group_channels);
        Sums<1> sum = {};
#pragma unroll 2
        for (uint32_t i = members.own(); i < p.group_channels.divisor; i += members.count()) {
            Total total = totals()[first + i];
            sum += {{scales()[first + i] * total.at[Total::H],
                     scales()[first + i] * total.at[Total::HX]}};
        }
        return sum;
    }

    __device__ __forceinline__ void conclude_channel(int column, float mean_g, float mean_gx,
                                                     const Samples &samples) const {
        const Terms t = terms()[column];
        const float of_x = -(t.rstd * mean_gx) * t.rstd;
        terms()[column] = {t.gain, t.offset, {of_x}, {fmaf(-of_x, t.centre, -t.rstd * mean_g)}};
        if (share.part > 0)
            return;
        const Indices at = indices_of(p.op, share.sample, share.channel() + column, p.channels);
        const Total total = totals()[share.column + column];
        samples.post(at, total);
        if constexpr (Total::WORDS > 1) {
            float count = float(p.spatial), distances = fmaf(-count, t.centre, total.at[Total::X]);
            if (p.dpre_bias)
                p.dpre_bias[at.instance] = fmaf(t.gain, total.at[Total::H],
                                                fmaf(of_x, distances, -t.rstd * mean_g * count));
        }
    }

    const backward_parameters &p;
    Share share;
    Members members;
};

} // namespace backward
