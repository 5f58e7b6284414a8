/* From each thread's sums of four columns of bytes to the moments of a column, in the thread of its
 * number. A block with many rows first pools them into a few. */
#pragma once

#include "tuned/addressing/words.cuh"
#include "tuned/reduction/tally.cuh"
#include "tuned/reduction/totals.cuh"

class WordTotals {
  public:
    __device__ __forceinline__ explicit WordTotals(const WordWalk &of) : walk(of), p(of.p) {
        if (gridDim.y == 1 || !has_column())
            return;
        const uint32_t team = blockIdx.z * gridDim.x + blockIdx.x;
        if (!p.tally_pitch) {
            board =
                Exchange(p.workspace, team, 0, blockIdx.y, gridDim.y, p.run.divisor, threadIdx.x);
            return;
        }
        uint64_t *own = p.workspace + (size_t)team * 2 * p.tally_pitch + threadIdx.x;
        first.open(own, p.tally_pitch);
        if (is_long())
            second.open(own + p.tally_pitch / 2, p.tally_pitch);
    }

    __device__ __forceinline__ bool has_column() const {
        return (int)threadIdx.x < walk.columns;
    }

    /* The whole block calls this. */
    __device__ __forceinline__ void gather(const ByteSums<4, 4> &sums) const {
        if (threadIdx.x < p.busy)
            enter(threadIdx.x, sums);
        if (threadIdx.x == 0) /* a flat block's last pixel ends in the columns of its first word */
            enter(p.busy, sums);
        __syncthreads();
        if (p.pooled_rows == p.rows)
            return;
        const uint32_t row = fast_quotient(threadIdx.x, p.run);
        const uint32_t column = threadIdx.x - row * p.run.divisor;
        if (row < p.pooled_rows)
            entry(row, column) = add_up<uint32_t>(column, row, p.pooled_rows, p.rows);
        __syncthreads();
    }

    __device__ __forceinline__ Moments moments(bool is_signed) {
        Sums<uint64_t> all = add_up<uint64_t>(threadIdx.x, 0, 1, p.pooled_rows);
        if (gridDim.y > 1)
            all = p.tally_pitch ? add_by_tally(all) : add_by_board(all);
        return exact_moments(p.pixels, p.op.inverse_count, all.sum, all.squares, is_signed);
    }

  private:
    template <class Wide> struct __align__(8) Sums {
        uint32_t sum;
        Wide squares;
    };

    __device__ __forceinline__ Sums<uint32_t> &entry(uint32_t row, uint32_t column) const {
        return reinterpret_cast<Sums<uint32_t> *>(
            shared_memory() +
            p.entries_offset)[row * p.entry_pitch + (walk.skew + row * p.entry_skew) % 4 + column];
    }

    __device__ __forceinline__ void enter(uint32_t thread, const ByteSums<4, 4> &s) const {
        uint4 *to = reinterpret_cast<uint4 *>(shared_memory() + p.entries_offset) + 2 * thread;
        to[0] = make_uint4(s.sum[0], s.squares[0], s.sum[1], s.squares[1]);
        to[1] = make_uint4(s.sum[2], s.squares[2], s.sum[3], s.squares[3]);
    }

    template <class Wide>
    __device__ __forceinline__ Sums<Wide> add_up(uint32_t column, uint32_t row, uint32_t step,
                                                 uint32_t end) const {
        Sums<Wide> all = {};
#pragma unroll 1
        do {
            Sums<uint32_t> few[4] = {};
#pragma unroll
            for (int k = 0; k < 4; k++, row += step)
                if (k == 0 || row < end)
                    few[k] = entry(row, column);
#pragma unroll
            for (const Sums<uint32_t> &one : few) {
                all.sum += one.sum;
                all.squares += one.squares;
            }
        } while (row < end);
        return all;
    }

    __device__ __forceinline__ bool is_long() const {
        return p.pixels > TUNED_ONE_TALLY;
    }

    /* As in Totals<uint8_t>. */
    template <int LOW_BITS> static __device__ __forceinline__ uint64_t joined(Sums<uint64_t> s) {
        return (uint64_t)s.sum << LOW_BITS | (255ull * s.sum - s.squares);
    }

    template <int LOW_BITS> static __device__ __forceinline__ Sums<uint64_t> parted(uint64_t both) {
        const uint32_t sum = (uint32_t)(both >> LOW_BITS);
        return {sum, 255ull * sum - both % (1ull << LOW_BITS)};
    }

    __device__ __forceinline__ Sums<uint64_t> add_by_board(Sums<uint64_t> own) const {
        using Total = Totals<uint8_t>;
        board.post(blockIdx.y, threadIdx.x, joined<Total::LOW_BITS>(own));
        return parted<Total::LOW_BITS>(
            gather_totals<Total, TUNED_WORDS_BOARD>(board, threadIdx.x, 0, 1, gridDim.y).word());
    }

    __device__ __forceinline__ Sums<uint64_t> add_by_tally(Sums<uint64_t> own) {
        constexpr int LOW_BITS = 30;
        static_assert(127ull * 128 * TUNED_ONE_TALLY >> LOW_BITS == 0 &&
                      255ull * TUNED_ONE_TALLY >> (64 - TUNED_TALLY_BITS - LOW_BITS) == 0);
        if (!is_long()) {
            first.add(joined<LOW_BITS>(own));
            first.answer_if_last(gridDim.y);
            return parted<LOW_BITS>(first.total());
        }
        first.add(own.sum);
        second.add(own.squares);
        first.answer_if_last(gridDim.y);
        second.answer_if_last(gridDim.y);
        return {(uint32_t)first.total(), second.total()};
    }

    const WordWalk &walk;
    const words_parameters &p;
    Tally first, second;
    Exchange board;
};
