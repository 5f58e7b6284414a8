/* The totals of each column of a narrow interleaved slab that lies in registers. What follows the
 * sums is short: in each step but the second, a lane has a column.
 *
 *  1. While the slab is on its way, the last warp makes the pivots.
 *  2. A thread sums each element of its vectors. A warp adds up its rows, until each lane is left
 *     with one column, and lays those 32 totals out in shared memory.
 *  3. The first warp adds up every warp's.
 *  4. In a team, those go to the other blocks, and the first warp adds up what comes from them. */
#pragma once

#include "tuned/addressing/interleaved.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/narrow_board.cuh"

template <class Slab> class NarrowTotals {
    using In = typename Slab::In;
    using Total = Totals<In>;
    static constexpr int V = Slab::V, WIDTH = Slab::WIDTH;
    static_assert(WIDTH == 16 || WIDTH == 32);
    static_assert(WIDTH / V * ColumnTable<Slab, Affine>::PITCH * sizeof(Affine) <=
                  TUNED_NARROW_RESULTS);
    static_assert(WIDTH / V * ColumnTable<Slab, float>::PITCH * sizeof(float) <=
                  TUNED_NARROW_TABLES - TUNED_NARROW_RESULTS - WIDTH);

  public:
    /* Starts to load the samples of the pivots. */
    __device__ __forceinline__ NarrowTotals(const Slab &of, Turn own_turn)
        : slab(of), p(of.p), turn(own_turn), board(of) {
        if (!PIVOTED<In> || !makes_pivot())
            return;
        const In *first =
            static_cast<const In *>(p.op.x) + slab.first_value(own_column()) + p.sample_stride;
#pragma unroll
        for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
            samples[k] = load_packed<1>(first + (size_t)k * p.sample_stride);
    }

    __device__ __forceinline__ int concluded_column() const {
        return threadIdx.x;
    }

    /* One thread concludes each column, and a barrier follows. */
    template <int HELD, class Epilogue>
    __device__ __forceinline__ void reduce(Packed<In, V> (&held)[HELD], int count,
                                           Epilogue &epilogue) {
        if (p.clustered)
            Inbox{p}.open();
        Exchange exchange = open_board();
        if (PIVOTED<In>)
            make_pivots();
#pragma unroll 1
        for (;; exchange = open_board()) {
            add_rows(held, count);
            epilogue.expect_residual(turn.part);
            if (p.clustered && turn.round == 0)
                cluster_wait();
            __syncthreads();
            Terms terms = p.clustered ? through_inbox()
                          : p.boards  ? through_board<HELD>(exchange)
                                      : Terms{warp_totals(), blockDim.x};
            bool poor = is_first_warp() && conclude(add_up(terms), epilogue);
            /* Every block of a column has the same totals, and so decides alike. */
            if (!__syncthreads_or(poor) || !PIVOTED<In> || turn.round++ > 0)
                break;
            if constexpr (Slab::WRAPPED)
                board.begin_again();
        }
    }

  private:
    /* Totals in shared memory, of one column after another. */
    struct Terms {
        const Total *first;
        uint32_t count;
    };

    static __device__ __forceinline__ bool is_first_warp() {
        return threadIdx.x < 32;
    }

    static __device__ __forceinline__ bool makes_pivot() {
        return threadIdx.x + WIDTH >= blockDim.x;
    }

    __device__ __forceinline__ Exchange open_board() const {
        return p.boards ? board.open(p, turn) : Exchange();
    }

    static __device__ __forceinline__ int own_column() {
        return threadIdx.x % WIDTH;
    }

    /* Shared memory: the epilogue's results, the pivots, a total for each thread, and the inbox. */
    __device__ __forceinline__ ColumnTable<Slab, float> pivots() const {
        return {slab, TUNED_NARROW_RESULTS};
    }

    static __device__ __forceinline__ Total *warp_totals() {
        return reinterpret_cast<Total *>(shared_memory() + TUNED_NARROW_TABLES);
    }

    __device__ __forceinline__ void make_pivots() {
        if (makes_pivot())
            pivots().enter(own_column(), pivot_of(samples));
        __syncthreads();
    }

    /* At each step a lane gives half of its columns to the lane `distance` away, and takes the
     * other half from it. */
    template <int HELD>
    __device__ __forceinline__ void add_rows(Packed<In, V> (&held)[HELD], int count) const {
        int column = slab.in_row;
        float pivot[V] = {};
        if (PIVOTED<In>)
            pivots().read(pivot);
        Total own[V] = {};
        thread_add(held, count, pivot, p.op.signed_input, own);
#pragma unroll
        for (int step = 0; 2 << step <= V; step++) {
            const int half = V / 2 >> step, distance = WIDTH / V * half;
            bool upper = threadIdx.x & distance;
#pragma unroll
            for (int j = 0; j < V / 2; j++) {
                if (j >= half)
                    continue;
                Total given = upper ? own[j] : own[j + half];
                own[j] = upper ? own[j + half] : own[j];
                own[j] += warp_shuffle<Shuffle::butterfly>(given, distance);
            }
        }
        if (slab.has_edge())
            own[0] += Total::of_value(slab.edge,
                                      PIVOTED<In> ? pivots()[slab.edge_column(threadIdx.x)] : 0,
                                      p.op.signed_input);
        warp_totals()[threadIdx.x - own_column() + column + own_column() / (WIDTH / V)] = own[0];
    }

    static __device__ __forceinline__ Total add_up(Terms terms) {
        Total totals = {};
        uint32_t at = threadIdx.x % 32;
#pragma unroll 1
        do {
            Total few[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                few[i] = i == 0 || at + i * 32 < terms.count ? terms.first[at + i * 32] : Total{};
            totals += sum_of(few);
        } while ((at += 4 * 32) < terms.count);
        if (WIDTH < 32)
            totals += warp_shuffle<Shuffle::butterfly>(totals, WIDTH);
        return totals;
    }

    /* The warps share the sending. */
    __device__ __forceinline__ Terms through_inbox() const {
        const Inbox inbox(p);
        Total own = add_up({warp_totals(), blockDim.x});
#pragma unroll 1
        for (uint32_t block = threadIdx.x / WIDTH; block < gridDim.y; block += blockDim.x / WIDTH)
            inbox.send(turn.round, block, turn.part * WIDTH + own_column(), own);
        return {is_first_warp() ? inbox.wait<Total>(turn.round) : nullptr, gridDim.y * WIDTH};
    }

    /* Posts the block's totals. All its threads then read the team's, and leave as many totals as
     * the warps did, for the first warp to add up likewise. */
    template <int HELD>
    __device__ __forceinline__ Terms through_board(const Exchange &exchange) const {
        if (is_first_warp()) {
            board.post(exchange, add_up({warp_totals(), blockDim.x}));
            __syncwarp();
        }
        Total *gathered = warp_totals() + blockDim.x;
        gathered[threadIdx.x] = board.template gather<HELD>(exchange);
        __syncthreads();
        return {gathered, blockDim.x};
    }

    /* Returns whether the column needs a second round, and leaves the pivot for it. */
    template <class Epilogue>
    __device__ __forceinline__ bool conclude(Total totals, Epilogue &epilogue) const {
        if constexpr (Slab::WRAPPED) {
            totals = board.merge_columns(totals);
            if (turn.round > 0 && !board.concludes())
                return false;
        }
        if (threadIdx.x >= WIDTH)
            return false;
        Moments m = totals.moments(p, PIVOTED<In> ? pivots()[threadIdx.x] : 0);
        epilogue.conclude(threadIdx.x, m, turn.part);
        if (PIVOTED<In>)
            pivots().enter(threadIdx.x, m.mean);
        const bool poor = epilogue.is_live(threadIdx.x) && totals.had_poor_pivot(p);
        if constexpr (Slab::WRAPPED && PIVOTED<In>)
            board.note(poor);
        return poor;
    }

    const Slab &slab;
    const slab_parameters &p;
    Turn turn; /* its round is 1 for the second summing */
    std::conditional_t<Slab::WRAPPED, WrappedBoard<Slab, Total>, NarrowBoard<Slab, Total>> board;
    Packed<In, 1> samples[TUNED_PIVOT_SAMPLES];
};
