/* How the blocks that share an instance learn one another's moments, under a cooperative launch.
 *
 * A partial is one 8-byte word: the mean, and M2 with its sign bit given over to a phase that flips
 * on each use of the word. Readers poll the words themselves, so an exchange costs one store and
 * one load: no counter, no fence, nothing to reset. Counts are not sent; readers work them out.
 *
 * A team of `parts` blocks owns two boards of parts x width words, zero at first, and alternates
 * between them. In each round every block must post all `width` of its words and then gather from
 * every part, so no block can get two rounds ahead and overwrite a word that is still wanted. */
#pragma once

#include "cuda/moments.cuh"

class Exchange {
  public:
    Exchange() = default;

    /* Opens this round's board. Every thread that will post or gather does so, early enough to hide
     * the load, and with a block barrier between this and the block's first post. */
    __device__ __forceinline__ Exchange(uint64_t *workspace, uint32_t team, uint32_t round,
                                        uint32_t part, uint32_t parts, uint32_t columns)
        : board(workspace + (size_t)(2 * team + round % 2) * parts * columns), width(columns),
          stale(high(load_relaxed(board + part * columns))) {}

    __device__ __forceinline__ void post(uint32_t part, uint32_t column, Moments m) const {
        uint32_t tagged = (__float_as_uint(m.m2) & ~PHASE) | (~stale & PHASE);
        store_relaxed(board + part * width + column,
                      (uint64_t)tagged << 32 | __float_as_uint(m.mean));
    }

    /* Merges, in order, parts first, first + step, ... below `parts`; `count(part)` gives each
     * one's number of values. BATCH loads are in flight at once. */
    template <int BATCH, class Count>
    __device__ __forceinline__ Moments gather(uint32_t column, uint32_t first, uint32_t step,
                                              uint32_t parts, Count count) const {
        Moments total = {};
#pragma unroll 1
        for (; first < parts; first += BATCH * step) {
            uint64_t word[BATCH];
            uint32_t arrived;
            do {
                arrived = PHASE;
#pragma unroll
                for (int k = 0; k < BATCH; k++) {
                    uint32_t part = first + k * step;
                    word[k] = part < parts ? load_relaxed(board + part * width + column)
                                           : (uint64_t)~stale << 32;
                }
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    arrived &= high(word[k]) ^ stale;
            } while (!arrived);
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (first + k * step < parts)
                    total =
                        merge(total, {count(first + k * step), __uint_as_float((uint32_t)word[k]),
                                      __uint_as_float(high(word[k]) & ~PHASE)});
        }
        return total;
    }

  private:
    static constexpr uint32_t PHASE = 0x80000000u;

    static __device__ __forceinline__ uint32_t high(uint64_t word) {
        return (uint32_t)(word >> 32);
    }

    uint64_t *board;
    uint32_t width;
    uint32_t stale; /* its top bit is the phase that the board had before this round */
};
