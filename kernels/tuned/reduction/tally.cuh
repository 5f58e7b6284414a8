/* How a team adds up integers, under a cooperative launch. Their order does not matter, so every
 * block adds its own to one word, whose low bits count the blocks. Whichever comes last clears that
 * word for the next launch, and answers in another. The rest poll only that one, as their loads
 * would hold up the additions.
 *
 * Both words are zero at first, and the answer's top bit flips at each launch. */
#pragma once

#include "cuda/ptx.cuh"
#include "tuned/parameters.h"

class Tally {
  public:
    /* What the answer holds before this launch. It lies `apart` words after the tally. */
    static __device__ __forceinline__ uint32_t old_answer(const uint64_t *at, uint32_t apart) {
        return (uint32_t)(load_relaxed(at + apart) >> 32);
    }

    __device__ __forceinline__ Tally(uint64_t *at, uint32_t apart, uint32_t old)
        : tally(at), answer(at + apart) {
        forget_value(old); /* or the sums would wait for its load */
        stale = (uint64_t)old << 32 & PHASE;
        own = 1 | (old & 1 << 30); /* no answer has that bit, but add() now follows the load */
    }

    /* The team's total is below 2^54. */
    __device__ __forceinline__ void add(uint64_t term) {
        own |= term << TUNED_TALLY_BITS;
        before = add_relaxed(tally, own);
    }

    /* Before any total(), as another block may be the last at another tally. */
    __device__ __forceinline__ void answer_if_last(uint32_t parts) {
        const uint64_t sum = before + own;
        word = stale;
        if (sum % (1 << TUNED_TALLY_BITS) == parts) {
            word = sum >> TUNED_TALLY_BITS | (stale ^ PHASE);
            store_relaxed(answer, word);
            store_relaxed(tally, 0);
        }
    }

    __device__ __forceinline__ uint64_t total() {
        while ((word & PHASE) == stale)
            word = load_relaxed(answer);
        return word & ~PHASE;
    }

  private:
    static constexpr uint64_t PHASE = 1ull << 63;

    uint64_t *tally, *answer;
    uint64_t stale = 0, own = 0, before = 0, word = 0;
};
