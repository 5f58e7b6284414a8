/* How the blocks that share an instance learn one another's moments, under a cooperative launch.
 *
 * A partial is one 8-byte word: such as the mean and M2, with its top bit given over to a phase
 * that flips on each use of the word. Readers poll the words themselves, so an exchange costs one
 * store and one load: no counter, no fence, nothing to reset. Counts are not sent; readers work
 * them out.
 *
 * A team owns two boards of rows x columns words, zero at first, and alternates between them. Each
 * block has a row. In each round all the words are posted, and every block waits for something that
 * every other has posted, so none can get two rounds ahead and overwrite a word still wanted. All
 * that may also hold column by column, where each has its own blocks.
 *
 * A board that is only `answered` needs no second one, and no phase: whoever reads a word answers
 * in its place, with the top bit clear again. */
#pragma once

#include "cuda/moments.cuh"

__device__ __forceinline__ uint64_t word_of(Moments m) {
    return (uint64_t)__float_as_uint(m.m2) << 32 | __float_as_uint(m.mean);
}

__device__ __forceinline__ Moments moments_of(uint64_t word, float count) {
    return {count, __uint_as_float((uint32_t)word), __uint_as_float((uint32_t)(word >> 32))};
}

class Exchange {
  public:
    Exchange() = default;

    /* Opens this round's board. Every thread that will post or gather does so, early enough to hide
     * the load, and with a block barrier between this and the block's first post. Where all read
     * one column, the compiler may wait for the word at once, to keep it in a uniform register. */
    __device__ __forceinline__ Exchange(uint64_t *workspace, uint32_t team, uint32_t round,
                                        uint32_t own_row, uint32_t rows, uint32_t columns,
                                        uint32_t any_column = 0)
        : board(workspace + (size_t)(2 * team + round % 2) * rows * columns), width(columns),
          stale(high(load_relaxed(board + (own_row * width + any_column)))) {}

    static __device__ __forceinline__ Exchange answered(uint64_t *workspace, uint32_t team,
                                                        uint32_t rows, uint32_t columns) {
        Exchange exchange;
        exchange.board = workspace + (size_t)team * rows * columns;
        exchange.width = columns;
        return exchange;
    }

    __device__ __forceinline__ void answer(uint32_t row, uint32_t column, uint64_t word) const {
        store_relaxed(board + (row * width + column), word & ~WORD_PHASE);
    }

    /* For the thread that posted there. */
    __device__ __forceinline__ uint64_t await_answer(uint32_t row, uint32_t column) const {
        uint64_t word;
        do
            word = load_relaxed(board + (row * width + column));
        while (word & WORD_PHASE);
        return word;
    }

    /* The top bit of `word` is lost. */
    __device__ __forceinline__ void post(uint32_t row, uint32_t column, uint64_t word) const {
        store_relaxed(board + (row * width + column), (word & ~WORD_PHASE) | fresh());
    }

    __device__ __forceinline__ void post(uint32_t row, uint32_t column, Moments m) const {
        post(row, column, word_of(m));
    }

    /* Waits for BATCH rows, `step` apart; those from `end` on read as zero. All the loads are in
     * flight at once, while meanwhile() runs, and only late words are read again. */
    template <int BATCH, class F>
    __device__ __forceinline__ void await(uint32_t column, uint32_t first, uint32_t step,
                                          uint32_t end, uint64_t (&word)[BATCH],
                                          F meanwhile) const {
        const char *from = reinterpret_cast<const char *>(board + (first * width + column));
        uint32_t apart = step * width * (uint32_t)sizeof *board;
        forget_value(apart); /* or each load would work it out again */
        auto load = [&](uint32_t k) {
            return load_relaxed(reinterpret_cast<const uint64_t *>(from + (uint64_t)apart * k));
        };
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            word[k] = first + k * step < end ? load(k) : fresh();
        meanwhile();
        for (bool waiting = true; waiting;) {
            uint32_t arrived = PHASE;
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                arrived &= high(word[k]) ^ stale;
            waiting = !arrived;
            if (waiting)
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    if (!((high(word[k]) ^ stale) & PHASE))
                        word[k] = load(k);
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            word[k] &= ~WORD_PHASE;
    }

    /* Merges, in order, rows first, first + step, ... below `end`; `count(row)` gives each one's
     * number of values. */
    template <int BATCH, class Count>
    __device__ __forceinline__ Moments gather(uint32_t column, uint32_t first, uint32_t step,
                                              uint32_t end, Count count) const {
        Moments total = {};
#pragma unroll 1
        for (; first < end; first += BATCH * step) {
            uint64_t word[BATCH];
            float counts[BATCH];
            await(column, first, step, end, word, [&] {
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    counts[k] = first + k * step < end ? count(first + k * step) : 0.0f;
            });
            total = merge(total,
                          merge_few<BATCH>([&](int k) { return moments_of(word[k], counts[k]); }));
        }
        return total;
    }

  private:
    static constexpr uint32_t PHASE = 0x80000000u;
    static constexpr uint64_t WORD_PHASE = (uint64_t)PHASE << 32;

    __device__ __forceinline__ uint64_t fresh() const {
        return (uint64_t)(~stale & PHASE) << 32;
    }

    static __device__ __forceinline__ uint32_t high(uint64_t word) {
        return (uint32_t)(word >> 32);
    }

    uint64_t *board = nullptr;
    uint32_t width = 0;
    uint32_t stale = 0; /* its top bit is the phase that the board had before this round */
};
