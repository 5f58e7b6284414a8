/* How a team adds up integers, under a cooperative launch. Their order does not matter, so every
 * block adds its own to one word, whose low bits count the blocks. Whichever comes last clears that
 * word for the next launch, and answers in another. The rest poll only that one, as their loads
 * would hold up the additions.
 *
 * Both words are zero at first, and the answer's top bit flips at each launch. */
#pragma once

#include "cuda/ptx.cuh"
#include "tuned/parameters.h"

/* A thread takes each of its tallies through the steps in turn, with what the last returned. */
class Tallies {
  public:
    /* What an answer holds before this launch. It lies `apart` words after the tally. Any one that
     * this thread will add to serves for all of the team's. */
    static __device__ __forceinline__ uint32_t old_answer(const uint64_t *tally, uint32_t apart) {
        return (uint32_t)(load_relaxed(tally + apart) >> 32);
    }

    __device__ __forceinline__ Tallies(uint32_t words_apart, uint32_t old) : apart(words_apart) {
        forget_value(old); /* or the sums would wait for its load */
        stale = (uint64_t)old << 32 & PHASE;
        one = 1 | (old & 1 << 30); /* no answer has that bit, but add() now follows the load */
    }

    /* Returns what was there before. The team's total is below 2^54. */
    __device__ __forceinline__ uint64_t add(uint64_t *tally, uint64_t term) const {
        return add_relaxed(tally, term << TUNED_TALLY_BITS | one);
    }

    /* Before any look(), as another block may be the last at another tally. */
    __device__ __forceinline__ uint64_t answer_if_last(uint64_t *tally, uint64_t before,
                                                       uint64_t term, uint32_t parts) const {
        const uint64_t sum = before + (term << TUNED_TALLY_BITS | 1);
        if (sum % (1 << TUNED_TALLY_BITS) != parts)
            return stale;
        const uint64_t word = sum >> TUNED_TALLY_BITS | (stale ^ PHASE);
        store_relaxed(tally + apart, word);
        store_relaxed(tally, 0);
        return word;
    }

    /* One more look at the answer, unless `word` is it. */
    __device__ __forceinline__ uint64_t look(const uint64_t *tally, uint64_t word) const {
        return is_stale(word) ? load_relaxed(tally + apart) : word;
    }

    __device__ __forceinline__ bool is_stale(uint64_t word) const {
        return (word & PHASE) == stale;
    }

    static __device__ __forceinline__ uint64_t total(uint64_t answer) {
        return answer & ~PHASE;
    }

  private:
    static constexpr uint64_t PHASE = 1ull << 63;

    uint32_t apart, one;
    uint64_t stale;
};
