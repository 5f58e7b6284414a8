/* The totals of each column of an interleaved slab that lies in registers, of any width up to the
 * block's threads.
 *
 *  1. While the slab is on its way, a thread for each column makes its pivot.
 *  2. A thread sums each element of its vectors, and lays these entries out in shared memory.
 *  3. Each column's members add up its entries.
 *  4. In a team, they pass that to the other blocks, and add up what those pass to them. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/addressing/interleaved.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/members.cuh"
#include "tuned/reduction/totals.cuh"

template <class Slab> class ColumnTotals {
    using In = typename Slab::In;
    using Total = Totals<In>;
    static constexpr int V = Slab::V;

  public:
    /* Starts to load the samples of the pivots. */
    __device__ __forceinline__ ColumnTotals(const Slab &of, Turn own_turn)
        : slab(of), p(of.p), turn(own_turn), members{p.lanes_shift} {
        if (!PIVOTED<In> || (int)threadIdx.x >= slab.width())
            return;
        const In *first = static_cast<const In *>(p.op.x) + slab.first_element() +
                          (p.first_sample + min((int)threadIdx.x, slab.stored() - 1));
#pragma unroll
        for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
            samples[k] = load_packed<1>(first + (size_t)k * p.sample_stride);
    }

    __device__ __forceinline__ int concluded_column() const {
        return members.first_column();
    }

    /* One thread concludes each column, and a barrier follows. */
    template <int HELD, class Epilogue>
    __device__ __forceinline__ void reduce(Packed<In, V> (&held)[HELD], int count,
                                           Epilogue &epilogue) {
        /* Lanes past the last column go along with it, for the sake of the shuffles. */
        const int column = min(concluded_column(), slab.width() - 1);
        const bool exists = concluded_column() == column;
        if (p.clustered)
            Inbox{p}.open();
        if (threadIdx.x == 0)
            entries()[-1] = {};
        Exchange exchange = open_board();
        if (PIVOTED<In>)
            make_pivots();
#pragma unroll 1
        for (;; exchange = open_board()) {
            lay_out_entries(held, count);
            if (p.clustered && turn.round == 0)
                cluster_wait();
            __syncthreads();
            bool poor = false;
            if (members.warp_has_columns(slab.width())) {
                Total totals = add_entries(column);
                if (p.clustered)
                    totals = add_cluster(column, exists, totals);
                else if (p.boards)
                    totals = add_board(exchange, column, exists, totals);
                if (exists && members.own() == 0)
                    poor = conclude(column, totals, epilogue);
            }
            /* Every block of the team has the same totals, and so decides alike. */
            if (!__syncthreads_or(poor) || !PIVOTED<In> || turn.round++ > 0)
                break;
        }
    }

  private:
    __device__ __forceinline__ float *pivots() const {
        return static_cast<float *>(
                   __builtin_assume_aligned(shared_memory() + p.pivots_offset, 16)) +
               Slab::TABLE_MARGIN;
    }

    __device__ __forceinline__ Total *entries() const {
        return reinterpret_cast<Total *>(shared_memory() + p.entries_offset);
    }

    /* There are fewer than two vectors of them, and the last place holds zeros. */
    __device__ __forceinline__ Total *edges() const {
        return entries() - 2 * V;
    }

    __device__ __forceinline__ Exchange open_board() const {
        return p.boards
                   ? Exchange(p.boards, turn.team, turn.round, turn.part, gridDim.y, slab.width())
                   : Exchange();
    }

    __device__ __forceinline__ void make_pivots() const {
        if ((int)threadIdx.x < slab.width())
            slab.enter(pivots(), threadIdx.x, pivot_of(samples));
        __syncthreads();
    }

    template <int HELD>
    __device__ __forceinline__ void lay_out_entries(Packed<In, V> (&held)[HELD], int count) const {
        float pivot[V] = {};
        if (PIVOTED<In>)
            read_table(slab, pivots(), pivot);
        Total own[V] = {};
        thread_add(held, count, pivot, p.op.signed_input, own);
#pragma unroll
        for (int j = 0; j < V; j++)
            entries()[entry_place(threadIdx.x * V) + j] = own[j];
        if (slab.has_edge())
            edges()[threadIdx.x] = Total::of_value(
                slab.edge, PIVOTED<In> ? pivots()[slab.edge_column(threadIdx.x)] : 0,
                p.op.signed_input);
    }

    /* The members share out *term(0) to *term(count - 1), and each gets the sum. */
    template <int AT_ONCE, class Term>
    __device__ __forceinline__ Total add_up(int count, Term term) const {
        Total totals = {};
#pragma unroll 1
        for (int k = members.own(); k < count;) {
            Total few[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++, k += members.count()) {
                const Total *at = term(k);
                few[i] = *(i == 0 || k < count ? at : entries() - 1);
            }
            totals += sum_of(few);
        }
        return members.sum(totals);
    }

    __device__ __forceinline__ Total add_entries(int column) const {
        uint32_t first = slab.first_entry(column);
        constexpr int AT_ONCE = V == 4 ? 4 : 8;
        return add_up<AT_ONCE>(
            p.entries, [&](int k) { return entries() + entry_place(slab.entry(first, k)); });
    }

    __device__ __forceinline__ Total add_cluster(int column, bool exists, Total own) const {
        Inbox inbox = {p};
#pragma unroll 2
        for (uint32_t block = members.own(); exists && block < gridDim.y; block += members.count())
            inbox.send(turn.round, block, turn.part * slab.width() + column, own);
        const Total *of_parts = inbox.wait<Total>(turn.round) + column;
        return add_up<4>(gridDim.y, [&](int part) { return of_parts + part * slab.width(); });
    }

    __device__ __forceinline__ Total add_board(const Exchange &exchange, int column, bool exists,
                                               Total own) const {
        if (exists && members.own() == 0)
            exchange.post(turn.part, column, own.word());
        __syncwarp();
        return members.sum((int)gridDim.y <= 3 * members.count() ? gather<3>(exchange, column)
                                                                 : gather<9>(exchange, column));
    }

    /* This member's share of the board, with BATCH loads in flight. */
    template <int BATCH>
    __device__ __forceinline__ Total gather(const Exchange &exchange, int column) const {
        Total totals = {};
#pragma unroll 1
        for (uint32_t first = members.own(); first < gridDim.y; first += BATCH * members.count()) {
            uint64_t words[BATCH];
            exchange.await(column, first, members.count(), gridDim.y, words, [] {});
#pragma unroll
            for (uint64_t word : words)
                totals += Total::of_word(word);
        }
        return totals;
    }

    /* Returns whether the column needs a second round, and leaves the pivot for it. */
    template <class Epilogue>
    __device__ __forceinline__ bool conclude(int column, Total totals, Epilogue &epilogue) const {
        slab.each_edge_of(column, [&](int edge) { totals += edges()[edge]; });
        Moments m = totals.moments(p, PIVOTED<In> ? pivots()[column] : 0);
        epilogue.conclude(column, m, turn.part);
        if (PIVOTED<In>)
            slab.enter(pivots(), column, m.mean);
        return epilogue.is_live(column) && totals.had_poor_pivot(p);
    }

    const Slab &slab;
    const slab_parameters &p;
    Turn turn; /* its round is 1 for the second summing */
    Members members;
    Packed<In, 1> samples[TUNED_PIVOT_SAMPLES];
};
