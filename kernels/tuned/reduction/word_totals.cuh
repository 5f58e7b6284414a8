/* From each thread's sums of four columns of bytes to the moments of a column, in a thread that has
 * up to COLUMNS of them. They are integers, so atomic additions give the same bits in any order. */
#pragma once

#include "tuned/addressing/word_ends.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/tally.cuh"
#include "tuned/reduction/totals.cuh"

template <class Byte, int COLUMNS> class WordTotals {
    static constexpr bool SIGNED = std::is_signed_v<Byte>;

  public:
    /* The whole block calls this, which touches no global memory, and then the others. */
    __device__ __forceinline__ WordTotals(const WordWalk &of, const WordTable &in)
        : walk(of), table(in), p(of.p) {
        each_column(
            [&](int, uint32_t column) { *table.of(column) = *table.second(table.of(column)) = 0; });
        __syncthreads();
    }

    /* Calls f(k, column) for those that this thread concludes. */
    template <class F> __device__ __forceinline__ void each_column(F f) const {
        each_own_column<COLUMNS>(walk.columns, f);
    }

    __device__ __forceinline__ void join_team() {
        if (is_cluster())
            Inbox{p}.open();
        if (gridDim.y == 1 || is_cluster() || (int)threadIdx.x >= walk.columns)
            return;
        if (has_tallies())
            old_answer = Tallies::old_answer(tally_of(0, threadIdx.x), p.tally_pitch);
        else
            board = Exchange(p.workspace, walk.team(), 0, blockIdx.y, gridDim.y, p.run.divisor,
                             threadIdx.x);
    }

    /* Words that the thread lacks are zero. */
    __device__ __forceinline__ void add(const WordChunk<Byte> &chunk) {
        using Int = std::conditional_t<SIGNED, int, unsigned>;
        uint32_t columns[4];
        memcpy(columns, &chunk, sizeof columns);
        transpose_bytes(columns);
#pragma unroll
        for (int j = 0; j < 4; j++) {
            sum[j] = __dp4a((Int)columns[j], (Int)0x01010101, (Int)sum[j]);
            squares[j] = __dp4a((Int)columns[j], (Int)columns[j], (Int)squares[j]);
        }
    }

    __device__ __forceinline__ void add(const WordEnds<Byte> &ends) const {
        if (!ends.exists())
            return;
        const uint32_t byte = as_unsigned_bytes(ends.value.word[0], SIGNED) & 0xff;
        atomicAdd(table.of(ends.column()), byte);
        atomicAdd(table.second(table.of(ends.column())), byte * (255 - byte) / 2);
    }

    /* Calls f(k, column, moments) as each_column() does. */
    template <class F> __device__ __forceinline__ void conclude(const WordEnds<Byte> &, F f) const {
        gather();
        Sums<uint64_t> all[COLUMNS] = {};
        each_column([&](int k, uint32_t column) {
            all[k] = {*table.of(column), 2ull * *table.second(table.of(column))};
        });
        if (is_cluster())
            add_by_cluster(all);
        else if (gridDim.y > 1 && (int)threadIdx.x < walk.columns)
            has_tallies() ? add_by_tally(all) : add_by_board(*all);
        each_column([&](int k, uint32_t column) {
            f(k, column,
              exact_moments(p.pixels, p.op.inverse_count, all[k].sum,
                            255ull * all[k].sum - all[k].rest, SIGNED));
        });
    }

  private:
    /* Of u, and of u * (255 - u), as in Totals<uint8_t>. The latter is even, and halved within a
     * block. */
    template <class Wide> struct Sums {
        uint32_t sum;
        Wide rest;
    };

    /* Lanes that have the same columns add up first, as their atomics would take turns. */
    __device__ __forceinline__ void gather() const {
        const int lane = threadIdx.x % 32, period = walk.flat ? p.lane_period : 32;
        Sums<uint32_t> own[4];
#pragma unroll
        for (int j = 0; j < 4; j++)
            own[j] = {sum[j] + SIGNED * 128u * walk.count,
                      ((SIGNED ? 128u * 127 * walk.count - sum[j] : 255 * sum[j]) - squares[j]) /
                          2};
#pragma unroll 1
        for (int apart = period; apart < 32; apart *= 2)
#pragma unroll
            for (Sums<uint32_t> &one : own) {
                const Sums<uint32_t> more = warp_shuffle<Shuffle::down>(one, apart);
                if (lane + apart < 32)
                    one = {one.sum + more.sum, one.rest + more.rest};
            }
        if (lane < period && (walk.flat || walk.count))
#pragma unroll
            for (int j = 0; j < 4; j++) {
                atomicAdd(table.own[j], own[j].sum);
                atomicAdd(table.second(table.own[j]), own[j].rest);
            }
        if (is_cluster())
            cluster_wait();
        __syncthreads();
    }

    template <int LOW_BITS> static __device__ __forceinline__ uint64_t joined(Sums<uint64_t> s) {
        return (uint64_t)s.sum << LOW_BITS | s.rest;
    }

    template <int LOW_BITS> static __device__ __forceinline__ Sums<uint64_t> parted(uint64_t both) {
        return {(uint32_t)(both >> LOW_BITS), both % (1ull << LOW_BITS)};
    }

    __device__ __forceinline__ bool is_cluster() const {
        return p.inbox_words;
    }

    __device__ __forceinline__ bool has_tallies() const {
        return COLUMNS > 1 || p.tally_pitch;
    }

    __device__ __forceinline__ uint64_t *tally_of(uint32_t which, uint32_t column) const {
        return p.workspace + ((4 * walk.team() + which) * (p.tally_pitch / 2) + column);
    }

    /* Each block adds up a share of the columns for all, so just two words are sent for each. */
    __device__ __forceinline__ void add_by_cluster(Sums<uint64_t> *all) const {
        constexpr int LOW_BITS = Totals<uint8_t>::LOW_BITS;
        const Inbox inbox(p);
        const uint32_t share = p.share.divisor;
        auto each_word = [&](auto f) {
            each_own_column<COLUMNS>(p.inbox_words, [&](int k, uint32_t word) {
                const uint32_t other = fast_quotient(word, p.share);
                f(k, other, word - other * share);
            });
        };
        each_word([&](int k, uint32_t other, uint32_t place) {
            inbox.send(0, other, blockIdx.y * share + place, joined<LOW_BITS>(all[k]));
        });
        each_word([&](int k, uint32_t other, uint32_t place) {
            const uint64_t *of_parts = k == 0 ? inbox.wait<uint64_t>(0) : inbox.words(0);
            uint64_t total = 0;
#pragma unroll 4
            for (uint32_t part = 0; part < gridDim.y; part++)
                total += of_parts[part * share + place];
            inbox.send(1, other, blockIdx.y * share + place, total);
        });
        each_column([&](int k, uint32_t column) {
            all[k] = parted<LOW_BITS>((k == 0 ? inbox.wait<uint64_t>(1) : inbox.words(1))[column]);
        });
    }

    __device__ __forceinline__ void add_by_board(Sums<uint64_t> &own) const {
        using Total = Totals<uint8_t>;
        board.post(blockIdx.y, threadIdx.x, joined<Total::LOW_BITS>(own));
        own = parted<Total::LOW_BITS>(
            gather_totals<Total, TUNED_WORDS_BOARD>(board, threadIdx.x, 0, 1, gridDim.y).word());
    }

    /* A long instance, which no wide block takes, has a tally for each of its two sums. */
    __device__ __forceinline__ void add_by_tally(Sums<uint64_t> *all) const {
        constexpr int LOW_BITS = 30;
        static_assert(127ull * 128 * TUNED_ONE_TALLY >> LOW_BITS == 0 &&
                      255ull * TUNED_ONE_TALLY >> (64 - TUNED_TALLY_BITS - LOW_BITS) == 0);
        uint64_t words[COLUMNS == 1 ? 2 : 1][COLUMNS];
        if (p.pixels <= TUNED_ONE_TALLY) {
#pragma unroll
            for (int k = 0; k < COLUMNS; k++)
                words[0][k] = joined<LOW_BITS>(all[k]);
            add_up<1>(words);
#pragma unroll
            for (int k = 0; k < COLUMNS; k++)
                all[k] = parted<LOW_BITS>(words[0][k]);
        } else if constexpr (COLUMNS == 1) {
            words[0][0] = all->sum, words[1][0] = all->rest;
            add_up<2>(words);
            *all = {(uint32_t)words[0][0], words[1][0]};
        }
    }

    /* From terms to totals, for N tallies of each column. */
    template <int N> __device__ __forceinline__ void add_up(uint64_t (*words)[COLUMNS]) const {
        const Tallies tallies(p.tally_pitch, old_answer);
        uint64_t before[N][COLUMNS];
        auto each_tally = [&](auto f) {
#pragma unroll
            for (int i = 0; i < N; i++)
                each_column([&](int k, uint32_t column) {
                    f(tally_of(i, column), words[i][k], before[i][k]);
                });
        };
        each_tally(
            [&](uint64_t *at, uint64_t term, uint64_t &old) { old = tallies.add(at, term); });
        each_tally([&](uint64_t *at, uint64_t &word, uint64_t &old) {
            word = tallies.answer_if_last(at, old, word, gridDim.y);
        });
        for (bool waiting = true; waiting;) {
            waiting = false;
            each_tally(
                [&](uint64_t *at, uint64_t &word, uint64_t &) { word = tallies.look(at, word); });
            each_tally(
                [&](uint64_t *, uint64_t word, uint64_t &) { waiting |= tallies.is_stale(word); });
        }
        each_tally([&](uint64_t *, uint64_t &word, uint64_t &) { word = Tallies::total(word); });
    }

    const WordWalk &walk;
    const WordTable &table;
    const words_parameters &p;
    uint32_t sum[4] = {}, squares[4] = {}; /* the thread's own, which wrap */
    uint32_t old_answer = 0;
    Exchange board;
};
