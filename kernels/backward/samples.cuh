/* dscale and dbias, which are sums over the samples. A span's first block counts itself in when it
 * starts, and later posts its sample's share. The one that was counted last adds up the shares, in
 * a fixed order. It may wait for them, but only on blocks that had started before it.
 *
 * A share is one word with a flag in it, so no fence is needed. The last block leaves the words and
 * the counter at zero. */
#pragma once

#include "backward/strip.cuh"
#include "backward/sums.cuh"
#include "cuda/epilogue.cuh"
#include "cuda/members.cuh"

namespace backward {

class Samples {
    static constexpr uint64_t POSTED = 1ull << 63;

  public:
    __device__ __forceinline__ Samples(const backward_parameters &parameters, Share own_share)
        : p(parameters), share(own_share) {
        if (p.shares && threadIdx.x == 0 && share.part == 0 && share.channel() < p.channels)
            earlier = atomicInc(p.counters + share.channel(), p.samples - 1);
    }

    /* A barrier of the block. It comes before the team's exchange, so a block is counted before any
     * of its team can go on to another slab, and no two teams can wait for each other. */
    __device__ __forceinline__ void learn_place() {
        last = __syncthreads_or(earlier == p.samples - 1);
    }

    /* With HX as the sum of h * x^. */
    template <class Total>
    __device__ __forceinline__ void post(uint32_t channel, const Total &total) const {
        const uint32_t instance = share.sample * p.channels + channel;
        if (p.shares)
            store_relaxed(p.shares + instance, total.word(0) | POSTED);
        else
            save(p.op.sample_weights ? instance : channel, total.at[Total::H], total.at[Total::HX]);
    }

    __device__ __forceinline__ void finish() const {
        if (!last)
            return;
        const Members members = {p.sample_members_shift};
        const int width = min(p.width.divisor, p.channels - share.channel());
        __syncwarp();
        members.each_column<false>(width, [&](int column, bool exists) {
            uint32_t channel = share.channel() + column;
            Sums<1> total = members.sum(exists ? collect(channel, members) : Sums<1>{});
            if (exists && members.own() == 0)
                save(channel, total.at[total.H], total.at[total.HX]);
        });
    }

  private:
    __device__ __forceinline__ void save(uint32_t weight, float dbias, float dscale) const {
        if (p.dbias)
            p.dbias[weight] = dbias;
        if (p.dscale)
            p.dscale[weight] = dscale;
    }

    __device__ __forceinline__ Sums<1> collect(uint32_t channel, Members members) const {
        constexpr int AT_ONCE = BACKWARD_SHARES_AT_ONCE;
        const uint32_t step = p.channels << members.shift;
        double dbias = 0, dscale = 0;
#pragma unroll 1
        for (uint32_t first = members.own(); first < p.samples; first += AT_ONCE << members.shift) {
            auto share_of = [&](int k) {
                return p.shares + (first * p.channels + channel + k * step);
            };
            auto exists = [&](int k) { return first + (k << members.shift) < p.samples; };
            uint64_t words[AT_ONCE], arrived;
            do {
                arrived = POSTED;
#pragma unroll
                for (int k = 0; k < AT_ONCE; k++)
                    arrived &= words[k] = exists(k) ? load_relaxed(share_of(k)) : POSTED;
            } while (!arrived);
            Sums<1> few[AT_ONCE] = {};
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) {
                if (exists(k))
                    store_relaxed(share_of(k), 0);
                few[k].add_word(0, words[k] & ~POSTED);
            }
            Sums<1> sum = sum_of(few);
            dbias += sum.at[sum.H];
            dscale += sum.at[sum.HX];
        }
        return {{float(dbias), float(dscale)}};
    }

    const backward_parameters &p;
    Share share;
    uint32_t earlier = UINT32_MAX;
    bool last = false;
};

} // namespace backward
