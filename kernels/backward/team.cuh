/* How each block of a team learns the sums of all the slab's channels. In a cluster, blocks store
 * their own into one another's shared memory; otherwise they post them on a board. All add them up
 * in the same order, and so get the same bits. */
#pragma once

#include "backward/parameters.h"
#include "backward/sums.cuh"
#include "cuda/exchange.cuh"
#include "cuda/members.cuh"

namespace backward {

/* With FEW_AT_ONCE it polls less of a board at a time, in fewer registers. */
template <class Total, bool FEW_AT_ONCE> class Team {
    static constexpr int WORDS = Total::WORDS;

  public:
    /* The whole block calls this, with a barrier between it and post(). Clusters have one round. */
    __device__ __forceinline__ Team(const backward_parameters &parameters, uint32_t round)
        : p(parameters), members{p.members_shift} {
        if (p.boards)
            exchange = Exchange(p.boards, blockIdx.x, round, blockIdx.y, gridDim.y, row_words(),
                                min(threadIdx.x, row_words() - 1));
        if (p.clustered && threadIdx.x == 0) {
            mailbox_open(mailbox(), gridDim.y * row_words() * sizeof(uint64_t));
            __syncwarp(1); /* keeps the branch: predicated, racecheck takes it for every thread's */
        }
        if (p.clustered)
            cluster_arrive();
    }

    /* The whole block calls this before it posts. */
    __device__ __forceinline__ void join() const {
        if (p.clustered)
            cluster_wait();
    }

    /* Whole warps call this and gather(), as members of their columns. */
    __device__ __forceinline__ void post(uint32_t column, bool exists, Total own) const {
#pragma unroll
        for (int w = 0; w < WORDS; w++) {
            uint32_t word = column * WORDS + w;
            if (exists && !p.clustered && members.own() == 0)
                exchange.post(blockIdx.y, word, own.word(w));
#pragma unroll 1
            for (uint32_t to = members.own(); exists && p.clustered && to < gridDim.y;
                 to += members.count())
                mailbox_send(mailbox(), to, inbox(blockIdx.y, word), own.word(w));
        }
        __syncwarp();
    }

    __device__ __forceinline__ Total gather(uint32_t slab_column) const {
        if (p.clustered)
            mailbox_wait(mailbox());
        return members.sum(p.clustered ? own_share<4, true>(slab_column)
                           : FEW_AT_ONCE || p.parts.divisor <= 3u << members.shift
                               ? own_share<3, false>(slab_column)
                               : own_share<9, false>(slab_column));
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

    /* This member's share of the parts. */
    template <int AT_ONCE, bool CLUSTERED>
    __device__ __forceinline__ Total own_share(uint32_t slab_column) const {
        const uint32_t span = fast_quotient(slab_column, p.width), step = members.count();
        const uint32_t column = slab_column - span * p.width.divisor;
        const uint32_t end = (span + 1) * p.parts.divisor;
        Total total = {};
#pragma unroll 1
        for (uint32_t row = end - p.parts.divisor + members.own(); row < end; row += AT_ONCE * step)
#pragma unroll
            for (int w = 0; w < WORDS; w++) {
                uint64_t words[AT_ONCE];
                if constexpr (CLUSTERED) {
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
