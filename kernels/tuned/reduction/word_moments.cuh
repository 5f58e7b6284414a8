/* As word_totals.cuh, for fp16. Moments must merge in a fixed order, so each thread leaves its own
 * in shared memory, where the members of a column gather them. They then gather the team's. */
#pragma once

#include "cuda/exchange.cuh"
#include "cuda/members.cuh"
#include "tuned/addressing/word_ends.cuh"
#include "tuned/reduction/inbox.cuh"

/* An entry is an element of a thread's word. A column has one for each of the team's rows, and that
 * tells how many of its values each part has, which the parts do not send. */
class ColumnEntries {
  public:
    __device__ __forceinline__ ColumnEntries(const WordWalk &of, uint32_t column)
        : place(of.flat ? fast_remainder(column + of.skew, of.p.run) : 0), walk(of), p(of.p) {
        const uint32_t end = walk.flat ? (walk.skew + p.sheet_elements) & ~3u : p.sheet_elements;
        steps = fast_quotient(end, p.stride);
        const uint32_t beyond = p.pixels - steps * p.team_rows;
        longer = walk.flat ? below(end - steps * walk.stride()) : beyond;
        more_in_first = beyond - longer;
    }

    /* Those in the earlier parts. */
    __device__ __forceinline__ uint32_t before(uint32_t part) const {
        return walk.flat ? below(min(4 * part * blockDim.x, walk.stride())) : part * p.rows;
    }

    __device__ __forceinline__ float values(uint32_t part) const {
        auto until = [&](uint32_t entries) { return steps * entries + min(longer, entries); };
        return (float)(until(before(part + 1)) - until(before(part)) +
                       (part == 0 ? more_in_first : 0));
    }

    const uint32_t place; /* if flat, of the first among all the team's entries */

  private:
    __device__ __forceinline__ uint32_t below(uint32_t end) const {
        return fast_quotient(end + p.width - 1 - place, p.run);
    }

    const WordWalk &walk;
    const words_parameters &p;
    uint32_t steps, longer; /* values of an entry, and the first entries, which have one more */
    uint32_t more_in_first; /* from the skew and the ends; it may wrap */
};

class WordMoments {
    static constexpr int BATCH = 4; /* sets that a member merges at once */

  public:
    /* The whole block calls this, and then the others. */
    __device__ __forceinline__ WordMoments(const WordWalk &of, const WordTable &)
        : walk(of), p(of.p), members{p.members_shift}, left((float)of.count) {}

    template <class F> __device__ __forceinline__ void each_column(F f) const {
        if (has_column() && members.own() == 0)
            f(0, column());
    }

    /* Without a relay, each warp has a board of its own, so that its lanes poll adjacent words. */
    __device__ __forceinline__ void join_team() {
        if (is_cluster())
            Inbox{p}.open();
        else if (p.relays)
            board = Exchange(p.workspace, walk.team(), 0, blockIdx.y, gridDim.y + 1, p.run.divisor,
                             min(threadIdx.x, (uint32_t)walk.columns - 1));
        else if (gridDim.y > 1 && has_column())
            board = Exchange(p.workspace, (walk.team() * blockDim.x + threadIdx.x) / 32, 0,
                             blockIdx.y, gridDim.y, members.spacing(), column_in_warp());
    }

    __device__ __forceinline__ void start(const WordChunk<__half> &first) {
#pragma unroll
        for (int j = 0; j < 4; j++)
            mean[j] = element(first.words[0], j, false);
    }

    /* As in FloatSums, but with no branch. Words that the thread lacks are zero. */
    __device__ __forceinline__ void add(const WordChunk<__half> &chunk) {
        float has[TUNED_CHUNK];
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            has[k] = __saturatef(left - (float)k);
        left -= TUNED_CHUNK;
        const float inverse = fast_reciprocal(fmaxf((float)walk.count - fmaxf(left, 0), 1));
#pragma unroll
        for (int j = 0; j < 4; j++) {
            float sum = 0, squares = 0;
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++) {
                const float distance = fmaf(-has[k], mean[j], element(chunk.words[k], j, false));
                sum = k == 0 ? distance : sum + distance;
                squares = fmaf(distance, distance, squares);
            }
            const float step = sum * inverse;
            mean[j] += step;
            m2[j] += fmaf(-step, sum, squares);
        }
    }

    __device__ __forceinline__ void add(const WordEnds<__half> &ends) const {
        if (ends.exists())
            end_values()[ends.own()] = element(ends.value, 0, false);
    }

    template <class F>
    __device__ __forceinline__ void conclude(const WordEnds<__half> &ends, F f) const {
        leave_own();
        if (is_cluster())
            cluster_wait();
        __syncthreads();
        /* An inbox counts the columns of a whole run. */
        if (!members.warp_has_columns(p.run.divisor) && !(p.relays && relayed() < walk.columns))
            return;
        const ColumnEntries entries(walk, column());
        Moments m = of_members(has_column() ? of_entries(entries) : Moments{});
        each_column([&](int, uint32_t c) {
            ends.each_in(c, [&](uint32_t end) {
                const float x = end_values()[end];
                m = merge(m, {1, x, x * 0}); /* an infinity makes it NaN */
            });
        });
        if (p.relays)
            m = by_relay(m);
        else if (gridDim.y > 1)
            m = of_members(is_cluster() ? by_cluster(m, entries) : by_board(m, entries));
        each_column([&](int k, uint32_t c) { f(k, c, m); });
    }

  private:
    __device__ __forceinline__ uint32_t column() const {
        return members.first_column();
    }

    __device__ __forceinline__ uint32_t column_in_warp() const {
        return threadIdx.x & (members.spacing() - 1);
    }

    __device__ __forceinline__ bool has_column() const {
        return members.first_column() < walk.columns;
    }

    __device__ __forceinline__ bool is_cluster() const {
        return p.inbox_words;
    }

    /* An entry's place. Unswizzled, a column would lie in one bank if a row is a power of two. */
    static __device__ __forceinline__ uint32_t swizzled(uint32_t entry) {
        return entry ^ (entry / 8 & 28);
    }

    /* One for each entry. */
    __device__ __forceinline__ float *means() const {
        return static_cast<float *>(
            __builtin_assume_aligned(shared_memory() + p.entries_offset, 16));
    }

    __device__ __forceinline__ float *m2s() const {
        return means() + 4 * blockDim.x;
    }

    /* One for each thread. */
    __device__ __forceinline__ float *counts() const {
        return means() + 8 * blockDim.x;
    }

    __device__ __forceinline__ float *end_values() const {
        return means() + 9 * blockDim.x;
    }

    __device__ __forceinline__ void leave_own() const {
        store_packed(means() + swizzled(4 * threadIdx.x), pack<float>(mean, false));
        store_packed(m2s() + swizzled(4 * threadIdx.x), pack<float>(m2, false));
        counts()[threadIdx.x] = (float)walk.count;
    }

    /* In the first member. */
    __device__ __forceinline__ Moments of_members(Moments own) const {
        return warp_merge(own, members.spacing(), 32);
    }

    /* This member's share of set(0) to set(count - 1). */
    template <class Set>
    __device__ __forceinline__ Moments share_of(uint32_t count, Set set) const {
        Moments total = {};
#pragma unroll 1
        for (uint32_t first = members.own(); first < count; first += BATCH << members.shift)
            total = merge(total, merge_few<BATCH>([&](int k) {
                              const uint32_t i = first + (k << members.shift);
                              const Moments m = set(min(i, count - 1));
                              const bool counts = k == 0 || i < count;
                              return Moments{counts ? m.count : 0, m.mean, counts ? m.m2 : 0};
                          }));
        return total;
    }

    /* Only idle threads have no word, and they come last. */
    __device__ __forceinline__ Moments of_entries(const ColumnEntries &entries) const {
        const uint32_t before = entries.before(blockIdx.y);
        const uint32_t first =
            walk.flat ? entries.place + before * p.width - 4 * blockIdx.y * blockDim.x : column();
        return share_of(entries.before(blockIdx.y + 1) - before, [&](uint32_t k) {
            const uint32_t i = walk.flat ? first + k * p.width
                                         : first + 4 * k * p.row_words.divisor +
                                               (walk.skew + (before + k) * p.width) % 4;
            return Moments{counts()[i / 4], means()[swizzled(i)], m2s()[swizzled(i)]};
        });
    }

    __device__ __forceinline__ Moments by_cluster(Moments own, const ColumnEntries &entries) const {
        const Inbox inbox(p);
        const uint64_t word = warp_shuffle<Shuffle::indexed>(word_of(own), column_in_warp());
        if (column() >= p.run.divisor)
            return {};
#pragma unroll 1
        for (uint32_t other = members.own(); other < gridDim.y; other += members.count())
            inbox.send(0, other, blockIdx.y * p.run.divisor + column(), word);
        const uint64_t *words = inbox.wait<uint64_t>(0) + column();
        return share_of(gridDim.y, [&](uint32_t part) {
            return moments_of(words[part * p.run.divisor], entries.values(part));
        });
    }

    __device__ __forceinline__ Moments by_board(Moments own, const ColumnEntries &entries) const {
        each_column([&](int, uint32_t) { board.post(blockIdx.y, column_in_warp(), own); });
        return board.gather<BATCH>(column_in_warp(), members.own(), members.count(),
                                   has_column() ? gridDim.y : 0,
                                   [&](uint32_t part) { return entries.values(part); });
    }

    /* The first column that this warp merges for the team. */
    __device__ __forceinline__ int relayed() const {
        return blockIdx.y + threadIdx.x / 32 * gridDim.y;
    }

    /* In a large team, one warp merges each column, and answers in the board's last row. */
    __device__ __forceinline__ Moments by_relay(Moments own) const {
        each_column([&](int, uint32_t c) { board.post(blockIdx.y, c, own); });
#pragma unroll 1
        for (int c = relayed(); c < walk.columns; c += blockDim.x / 32 * gridDim.y) {
            const ColumnEntries entries(walk, c);
            const Moments all = warp_merge(
                board.gather<BATCH>(c, threadIdx.x % 32, 32, gridDim.y,
                                    [&](uint32_t part) { return entries.values(part); }));
            if (threadIdx.x % 32 == 0)
                board.post(gridDim.y, c, all);
        }
        uint64_t answer[1] = {};
        each_column(
            [&](int, uint32_t c) { board.await(c, gridDim.y, 1, gridDim.y + 1, answer, [] {}); });
        return moments_of(answer[0], (float)p.pixels);
    }

    const WordWalk &walk;
    const words_parameters &p;
    const Members members;
    float left; /* words */
    float mean[4] = {}, m2[4] = {};
    Exchange board;
};
