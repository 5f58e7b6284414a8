/* What a block does for each of its channels, before summing and between summing and writing. */
#pragma once

#include "backward/samples.cuh"
#include "backward/team.cuh"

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

    __device__ __forceinline__ float gradient(float h, float x) const {
        return fmaf(h, gain, fmaf(x, of_x, constant));
    }
};

/* Of one of the block's columns. Those of a vector lie together. */
__device__ __forceinline__ Terms &terms_of(uint32_t column) {
    return in_shared<Terms>(0)[column + column / BACKWARD_TERMS_ROW];
}

/* Where a column's entries lie. */
struct Entries {
    uint32_t first, step, count;
};

/* Of the whole slab's channels, where that is wider than a block. */
__device__ __forceinline__ float *gains_table(const backward_parameters &p) {
    return in_shared<float>(p.gains_offset);
}

/* What the forward pass knew of one channel of the slab, on its way to the tables. */
class Recalled {
  public:
    __device__ __forceinline__ Recalled(const backward_parameters &parameters, Share own_share,
                                        uint32_t slab_column)
        : p(parameters), share(own_share), in_slab(slab_column) {}

    __device__ __forceinline__ void load() {
        if (in_slab >= p.slab_channels)
            return;
        const uint32_t channel = min(share.slab_channel + in_slab, p.channels - 1);
        const uint32_t instance = share.sample * p.channels + channel;
        const uint32_t group = fast_quotient(instance, p.group_channels);
        mean = p.op.mean[group];
        rstd = p.op.rstd[group];
        weights = channel_affine(p.op, p.op.sample_weights ? instance : channel);
        shift = p.op.pre_bias ? p.op.pre_bias[instance] : 0.0f;
    }

    /* A barrier must follow. */
    __device__ __forceinline__ void enter() const {
        const uint32_t in_block = in_slab - share.column;
        float centre = mean - shift, gain = weights.gain * rstd;
        if (p.spans > 1 && in_slab < p.slab_channels)
            gains_table(p)[in_slab] = gain;
        if (in_block < p.width.divisor)
            terms_of(in_block) = {gain, fmaf(-centre, gain, weights.offset), {centre}, {rstd}};
    }

  private:
    const backward_parameters &p;
    Share share;
    uint32_t in_slab;
    Affine weights = {};
    float mean = 0, rstd = 0, shift = 0;
};

/* One column, in the hands of its members, which all get the same sums. */
template <class Total, class Team> class Column {
  public:
    /* Lanes past the last column go along with it, for the sake of the shuffles. */
    __device__ __forceinline__ Column(const backward_parameters &parameters, Share own_share,
                                      uint32_t own_column, bool first_member)
        : p(parameters), share(own_share), members{p.members_shift},
          column(min(own_column, p.width.divisor - 1)), exists(column == own_column),
          leads(exists && first_member) {}

    /* Adds the entries of a run of steps to the total, in which HX is then of h * x^. */
    template <class Layout, bool CENTRED>
    __device__ __forceinline__ void add_run(const Total *entries) {
        const Terms t = terms_of(column);
        constexpr int AT_ONCE = Layout::PLANAR ? 4 : 8;
        const Entries own = Layout::entries(p, column);
        Total run = add_up<AT_ONCE>(entries + own.first, own.step, own.count);
        if constexpr (!CENTRED)
            run.at[Total::HX] = fmaf(-t.centre, run.at[Total::H], run.at[Total::HX]);
        run.at[Total::HX] *= t.rstd;
        total += run;
    }

    __device__ __forceinline__ void post(const Team &team) const {
        team.post(column, exists, total);
    }

    /* From the block's total to the team's. */
    __device__ __forceinline__ void gather(const Team &team) {
        total = team.gather(share.column + column);
    }

    /* Passes on the channel's share of dscale and dbias, and of its group's sums. */
    __device__ __forceinline__ void publish(const Samples &samples) const {
        if (is_live() && leads && share.part == 0)
            samples.post(share.channel() + column, total);
        if (leads && p.group_channels.divisor > 1 && p.spans == 1)
            pool()[column] = weighted(total, terms_of(column).gain);
    }

    /* The whole block calls this, where the slab is wider. */
    __device__ __forceinline__ void pool_slab(const Team &team) const {
        members.each_column<true>(p.slab_channels, [&](uint32_t slab_column, bool in_slab) {
            Total its = team.gather(min(slab_column, p.slab_channels - 1));
            if (in_slab && members.own() == 0)
                pool()[slab_column] = weighted(its, gains_table(p)[slab_column]);
        });
    }

    /* The terms of dx. With groups, a barrier must come between the pooling and this. */
    __device__ __forceinline__ Terms conclude() const {
        const Terms t = terms_of(column);
        Sums<1> group = weighted(total, t.gain);
        if (p.group_channels.divisor > 1) {
            uint32_t in_slab = share.column + column;
            group = add_up<4>(pool() + (in_slab - fast_remainder(in_slab, p.group_channels)), 1,
                              is_live() ? p.group_channels.divisor : 0);
        }
        const float mean = group.at[group.H] * p.op.inverse_count;
        const float of_x = -(group.at[group.HX] * p.op.inverse_count) * t.rstd;
        if constexpr (Total::WORDS > 1) {
            float count = float(p.spatial), distances = fmaf(-count, t.centre, total.at[Total::X]);
            if (p.dpre_bias && is_live() && leads && share.part == 0)
                p.dpre_bias[share.sample * p.channels + share.channel() + column] =
                    fmaf(t.gain, total.at[Total::H], fmaf(of_x, distances, -mean * count));
        }
        return {t.gain, t.offset, {of_x}, {fmaf(-of_x, t.centre, -mean)}};
    }

    /* A barrier must follow. */
    __device__ __forceinline__ void enter(const Terms &concluded) const {
        __syncwarp(); /* the other members have read the old ones */
        if (leads)
            terms_of(column) = concluded;
    }

  private:
    __device__ __forceinline__ bool is_live() const {
        return share.channel() + column < p.channels;
    }

    __device__ __forceinline__ Sums<1> *pool() const {
        return in_shared<Sums<1>>(p.pool_offset);
    }

    static __device__ __forceinline__ Sums<1> weighted(const Total &its, float gain) {
        return {{gain * its.at[Total::H], gain * its.at[Total::HX]}};
    }

    /* The members share out `count` terms that lie `step` apart. */
    template <int AT_ONCE, class Term>
    __device__ __forceinline__ Term add_up(const Term *first, int step, int count) const {
        Term sum = {};
#pragma unroll 1
        for (int k = members.own(); k < count;) {
            Term few[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++, k += members.count())
                few[i] = i == 0 || k < count ? first[k * step] : Term{};
            sum += sum_of(few);
        }
        return members.sum(sum);
    }

    const backward_parameters &p;
    Share share;
    Members members;
    uint32_t column;
    bool exists, leads;
    Total total = {};
};

} // namespace backward
