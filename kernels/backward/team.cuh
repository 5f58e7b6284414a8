/* How each block of a team learns the sums of all the slab's channels. In a cluster, blocks store
 * their own into one another's shared memory; otherwise they post them on a board. All add them up
 * in the same order, and so get the same bits. */
#pragma once

#include "backward/parameters.h"
#include "backward/sums.cuh"
#include "cuda/exchange.cuh"
#include "cuda/members.cuh"

namespace backward {

template <class Total> class Team {
    static constexpr int WORDS = Total::WORDS;

  public:
    /* The whole block calls this, with a barrier between it and add_up(). A cluster has one round.
     */
    __device__ __forceinline__ Team(const backward_parameters &parameters, uint32_t round)
        : p(parameters), members{p.members_shift} {
        if (p.boards)
            exchange = Exchange(p.boards, blockIdx.x, round, blockIdx.y, gridDim.y, row_words());
        if (p.clustered && threadIdx.x == 0)
            mailbox_open(mailbox(), gridDim.y * row_words() * sizeof(uint64_t));
        if (p.clustered)
            cluster_arrive();
    }

    /* The first member of each column has written `own`, and writes `totals`. */
    __device__ __forceinline__ void add_up(const Total *own, Total *totals) const {
        if (p.clustered)
            cluster_wait();
        __syncwarp();
        members.each_column<true>(p.width.divisor, [&](int column, bool exists) {
            if (exists)
                post(column, own[column]);
        });
        __syncwarp();
        if (p.clustered)
            mailbox_wait(mailbox());
        members.each_column<true>(p.slab_channels, [&](int column, bool exists) {
            Total total = members.sum(exists ? gather(column) : Total{});
            if (exists && members.own() == 0)
                totals[column] = total;
        });
    }

  private:
    __device__ __forceinline__ uint32_t row_words() const {
        return p.width.divisor * WORDS;
    }

    __device__ __forceinline__ uint64_t *mailbox() const {
        return in_shared<uint64_t>(p.inbox_offset);
    }

    __device__ __forceinline__ uint64_t *inbox(uint32_t row, uint32_t word) const {
        return mailbox() + 1 + (row * row_words() + word);
    }

    __device__ __forceinline__ void post(int column, Total own) const {
#pragma unroll
        for (int w = 0; w < WORDS; w++) {
            uint32_t word = column * WORDS + w;
            if (!p.clustered && members.own() == 0)
                exchange.post(blockIdx.y, word, own.word(w));
            for (uint32_t to = members.own(); p.clustered && to < gridDim.y; to += members.count())
                mailbox_send(mailbox(), to, inbox(blockIdx.y, word), own.word(w));
        }
    }

    /* This member's share of the parts. */
    __device__ __forceinline__ Total gather(int slab_column) const {
        constexpr int AT_ONCE = 4;
        const uint32_t span = fast_quotient(slab_column, p.width), step = members.count();
        const uint32_t column = slab_column - span * p.width.divisor;
        const uint32_t end = (span + 1) * p.parts.divisor;
        Total total = {};
#pragma unroll 1
        for (uint32_t row = end - p.parts.divisor + members.own(); row < end; row += AT_ONCE * step)
#pragma unroll
            for (int w = 0; w < WORDS; w++) {
                uint64_t words[AT_ONCE];
                if (p.clustered) {
#pragma unroll
                    for (int k = 0; k < AT_ONCE; k++)
                        words[k] =
                            row + k * step < end ? *inbox(row + k * step, column * WORDS + w) : 0;
                } else {
                    exchange.await(column * WORDS + w, row, step, end, words, [] {});
                }
#pragma unroll
                for (uint64_t word : words)
                    total.add_word(w, word);
            }
        return total;
    }

    const backward_parameters &p;
    Members members;
    Exchange exchange;
};

} // namespace backward
