/* From each thread's sums of four columns of bytes to the moments of a column, in the thread of its
 * number. They are integers, so atomic additions give the same bits in any order. */
#pragma once

#include "tuned/addressing/words.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/tally.cuh"
#include "tuned/reduction/totals.cuh"

class WordTotals {
  public:
    /* The whole block calls this, which touches no global memory, and then the others. */
    __device__ __forceinline__ WordTotals(const WordWalk &of, const WordTable &in)
        : walk(of), table(in), p(of.p) {
        if (has_column())
            *table.of(threadIdx.x) = *table.second(table.of(threadIdx.x)) = 0;
        __syncthreads();
    }

    __device__ __forceinline__ void join_team() {
        if (is_cluster())
            Inbox{p}.open();
        if (gridDim.y == 1 || is_cluster() || !has_column())
            return;
        if (!p.tally_pitch) {
            board =
                Exchange(p.workspace, team(), 0, blockIdx.y, gridDim.y, p.run.divisor, threadIdx.x);
            return;
        }
        old_answers[0] = Tally::old_answer(tally_of(0), p.tally_pitch);
        if (is_long())
            old_answers[1] = Tally::old_answer(tally_of(1), p.tally_pitch);
    }

    __device__ __forceinline__ bool has_column() const {
        return (int)threadIdx.x < walk.columns;
    }

    /* Before gather(). */
    __device__ __forceinline__ void add_byte(uint32_t *entry, uint32_t byte) const {
        atomicAdd(entry, byte);
        atomicAdd(table.second(entry), byte * (255 - byte));
    }

    /* Lanes that have the same columns add up first, as their atomics would take turns. */
    __device__ __forceinline__ void gather(const ByteSums<4, 4> &sums) const {
        const int lane = threadIdx.x % 32;
        Sums<uint32_t> own[4];
#pragma unroll
        for (int j = 0; j < 4; j++)
            own[j] = {sums.sum[j], 255 * sums.sum[j] - sums.squares[j]};
#pragma unroll 1
        for (int apart = p.lane_period; apart < 32; apart *= 2)
#pragma unroll
            for (Sums<uint32_t> &one : own) {
                const Sums<uint32_t> more = warp_shuffle<Shuffle::down>(one, apart);
                if (lane + apart < 32)
                    one = {one.sum + more.sum, one.rest + more.rest};
            }
        if (lane < p.lane_period && threadIdx.x < p.busy)
#pragma unroll
            for (int j = 0; j < 4; j++) {
                atomicAdd(table.own[j], own[j].sum);
                atomicAdd(table.second(table.own[j]), own[j].rest);
            }
        if (is_cluster())
            cluster_wait();
        __syncthreads();
    }

    /* Calls f(moments) in the threads that have a column. */
    template <class F> __device__ __forceinline__ void conclude(bool is_signed, F f) const {
        Sums<uint64_t> all = {};
        if (has_column())
            all = {*table.of(threadIdx.x), *table.second(table.of(threadIdx.x))};
        if ((int)threadIdx.x < p.inbox_words)
            all = add_by_cluster(all);
        if (!has_column())
            return;
        if (gridDim.y > 1 && !is_cluster())
            all = p.tally_pitch ? add_by_tally(all) : add_by_board(all);
        f(exact_moments(p.pixels, p.op.inverse_count, all.sum, 255ull * all.sum - all.rest,
                        is_signed));
    }

  private:
    /* Of u, and of u * (255 - u), as in Totals<uint8_t>. */
    template <class Wide> struct Sums {
        uint32_t sum;
        Wide rest;
    };

    template <int LOW_BITS> static __device__ __forceinline__ uint64_t joined(Sums<uint64_t> s) {
        return (uint64_t)s.sum << LOW_BITS | s.rest;
    }

    template <int LOW_BITS> static __device__ __forceinline__ Sums<uint64_t> parted(uint64_t both) {
        return {(uint32_t)(both >> LOW_BITS), both % (1ull << LOW_BITS)};
    }

    __device__ __forceinline__ bool is_cluster() const {
        return p.inbox_words;
    }

    __device__ __forceinline__ bool is_long() const {
        return p.pixels > TUNED_ONE_TALLY;
    }

    static __device__ __forceinline__ uint32_t team() {
        return blockIdx.z * gridDim.x + blockIdx.x;
    }

    __device__ __forceinline__ uint64_t *tally_of(uint32_t which) const {
        return p.workspace + ((4 * team() + which) * (p.tally_pitch / 2) + threadIdx.x);
    }

    /* Each block adds up a share of the columns for all, so a thread sends just two words. */
    __device__ __forceinline__ Sums<uint64_t> add_by_cluster(Sums<uint64_t> own) const {
        constexpr int LOW_BITS = Totals<uint8_t>::LOW_BITS;
        const Inbox inbox(p);
        const uint32_t share = p.share.divisor, other = fast_quotient(threadIdx.x, p.share);
        const uint32_t column = threadIdx.x - other * share, place = blockIdx.y * share + column;
        inbox.send(0, other, place, joined<LOW_BITS>(own));
        const uint64_t *of_parts = inbox.wait<uint64_t>(0);
        uint64_t total = 0;
#pragma unroll 4
        for (uint32_t part = 0; part < gridDim.y; part++)
            total += of_parts[part * share + column];
        inbox.send(1, other, place, total);
        return parted<LOW_BITS>(inbox.wait<uint64_t>(1)[threadIdx.x]);
    }

    __device__ __forceinline__ Sums<uint64_t> add_by_board(Sums<uint64_t> own) const {
        using Total = Totals<uint8_t>;
        board.post(blockIdx.y, threadIdx.x, joined<Total::LOW_BITS>(own));
        return parted<Total::LOW_BITS>(
            gather_totals<Total, TUNED_WORDS_BOARD>(board, threadIdx.x, 0, 1, gridDim.y).word());
    }

    __device__ __forceinline__ Sums<uint64_t> add_by_tally(Sums<uint64_t> own) const {
        constexpr int LOW_BITS = 30;
        static_assert(127ull * 128 * TUNED_ONE_TALLY >> LOW_BITS == 0 &&
                      255ull * TUNED_ONE_TALLY >> (64 - TUNED_TALLY_BITS - LOW_BITS) == 0);
        Tally first(tally_of(0), p.tally_pitch, old_answers[0]);
        if (!is_long()) {
            first.add(joined<LOW_BITS>(own));
            first.answer_if_last(gridDim.y);
            return parted<LOW_BITS>(first.total());
        }
        Tally second(tally_of(1), p.tally_pitch, old_answers[1]);
        first.add(own.sum);
        second.add(own.rest);
        first.answer_if_last(gridDim.y);
        second.answer_if_last(gridDim.y);
        return {(uint32_t)first.total(), second.total()};
    }

    const WordWalk &walk;
    const WordTable &table;
    const words_parameters &p;
    uint32_t old_answers[2] = {};
    Exchange board;
};
