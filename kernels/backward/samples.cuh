/* dscale and dbias, which are sums over the samples. A span's first block posts its sample's share
 * and counts itself in, and the one that comes last adds up the shares, in the samples' order.
 *
 * A share is one word with a flag in it, so no fence is needed: the last block polls, but only for
 * stores that were made before it came. It leaves the words and the counter at zero. */
#pragma once

#include "backward/strip.cuh"
#include "backward/sums.cuh"
#include "cuda/epilogue.cuh"
#include "cuda/members.cuh"

namespace backward {

class Samples {
    static constexpr uint64_t POSTED = 1ull << 63;

    struct Exact {
        double dbias, dscale;

        __device__ __forceinline__ Exact &operator+=(Exact term) {
            dbias += term.dbias;
            dscale += term.dscale;
            return *this;
        }
    };

  public:
    __device__ __forceinline__ Samples(const backward_parameters &parameters, Share own_share)
        : p(parameters), share(own_share) {}

    /* With HX as the sum of h * x^. */
    template <class Total>
    __device__ __forceinline__ void post(Indices at, const Total &total) const {
        if (p.shares)
            store_relaxed(p.shares + at.instance, total.word(0) | POSTED);
        else
            save(at.weight, total.at[Total::H], total.at[Total::HX]);
    }

    /* The whole block calls this after a barrier that follows its posts, and finish() later. */
    __device__ __forceinline__ void count_in() {
        if (counts() && threadIdx.x == 0)
            earlier = atomicAdd(p.counters + share.channel(), 1u);
    }

    __device__ __forceinline__ void finish() const {
        if (!counts() || !__syncthreads_or(earlier == p.samples - 1))
            return;
        if (threadIdx.x == 0)
            p.counters[share.channel()] = 0;
        const Members members = {p.sample_members_shift};
        const int width = min(p.width.divisor, p.channels - share.channel());
        members.each_column<true>(width, [&](int column, bool exists) {
            uint32_t channel = share.channel() + column;
            Exact total = members.sum(exists ? collect(channel, members) : Exact{});
            if (exists && members.own() == 0)
                save(channel, float(total.dbias), float(total.dscale));
        });
    }

  private:
    __device__ __forceinline__ bool counts() const {
        return p.shares && share.part == 0 && share.channel() < p.channels;
    }

    __device__ __forceinline__ void save(int64_t weight, float dbias, float dscale) const {
        if (p.dbias)
            p.dbias[weight] = dbias;
        if (p.dscale)
            p.dscale[weight] = dscale;
    }

    __device__ __forceinline__ Exact collect(uint32_t channel, Members members) const {
        constexpr int AT_ONCE = BACKWARD_SHARES_AT_ONCE;
        const uint32_t step = members.count();
        auto share_of = [&](uint32_t n) { return p.shares + (uint64_t(n) * p.channels + channel); };
        Exact total = {};
#pragma unroll 1
        for (uint32_t n = members.own(); n < p.samples; n += AT_ONCE * step) {
            uint64_t words[AT_ONCE];
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++)
                words[k] = n + k * step < p.samples ? load_relaxed(share_of(n + k * step)) : POSTED;
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) {
                while (!(words[k] & POSTED))
                    words[k] = load_relaxed(share_of(n + k * step));
                if (n + k * step < p.samples)
                    store_relaxed(share_of(n + k * step), 0);
                Sums<1> one = {};
                one.add_word(0, words[k] & ~POSTED);
                total += {one.at[one.H], one.at[one.HX]};
            }
        }
        return total;
    }

    const backward_parameters &p;
    Share share;
    uint32_t earlier = 0; /* there are two samples or more */
};

} // namespace backward
