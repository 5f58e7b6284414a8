/* The totals of each column of a narrow interleaved slab that lies in registers. What follows the
 * sums is short, and all but step 2 is the first warp's work, in which a lane has a column.
 *
 *  1. While the slab is on its way, it makes the pivots.
 *  2. A thread sums each element of its vectors. A warp adds up its rows, until each lane is left
 *     with one column, and lays those 32 totals out in shared memory.
 *  3. The first warp adds up every warp's.
 *  4. In a team, it passes them to the other blocks, and adds up what those pass to it. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/totals.cuh"

template <class Slab> class ColumnTotals {
    using In = typename Slab::In;
    using Total = Totals<In>;
    static constexpr int V = Slab::V, WIDTH = Slab::WIDTH;
    static_assert(WIDTH == 16 || WIDTH == 32);

  public:
    /* Starts to load the samples of the pivots. */
    __device__ __forceinline__ ColumnTotals(const Slab &of, Turn own_turn)
        : slab(of), p(of.p), turn(own_turn) {
        if (!PIVOTED<In> || !is_first_warp())
            return;
        const In *first = static_cast<const In *>(p.op.x) + slab.first_element() +
                          (p.first_sample + min(own_column(), slab.stored() - 1));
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
        Inbox inbox = {p};
        if (p.clustered)
            inbox.open();
        if (PIVOTED<In>)
            make_pivots();
#pragma unroll 1
        for (;;) {
            Exchange exchange;
            if (p.boards)
                exchange = Exchange(p.boards, turn.team, turn.round, turn.part, gridDim.y, WIDTH);
            add_rows(held, count);
            if (p.clustered && turn.round == 0)
                cluster_wait();
            __syncthreads();
            const Total *of_warps = p.boards ? read_board(exchange) : warp_totals();
            bool poor = false;
            if (is_first_warp()) {
                Total totals = add_up(of_warps, blockDim.x);
                if (p.clustered)
                    totals = cluster_add(inbox, totals);
                poor = conclude(totals, epilogue);
            }
            /* Every block of the team has the same totals, and so decides alike. */
            if (!__syncthreads_or(poor) || !PIVOTED<In> || turn.round++ > 0)
                break;
        }
    }

  private:
    static __device__ __forceinline__ bool is_first_warp() {
        return threadIdx.x < 32;
    }

    static __device__ __forceinline__ int own_column() {
        return threadIdx.x % WIDTH;
    }

    /* Shared memory: the epilogue's results, the pivots, a total for each thread, and the inbox. */
    static __device__ __forceinline__ float *pivots() {
        return static_cast<float *>(
            __builtin_assume_aligned(shared_memory() + sizeof(Affine) * WIDTH, 16));
    }

    static __device__ __forceinline__ Total *warp_totals() {
        return reinterpret_cast<Total *>(pivots() + WIDTH);
    }

    __device__ __forceinline__ void make_pivots() {
        if (is_first_warp()) {
            float value[TUNED_PIVOT_SAMPLES];
#pragma unroll
            for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
                value[k] = element(samples[k], 0, false);
#pragma unroll
            for (int half = TUNED_PIVOT_SAMPLES / 2; half > 0; half /= 2)
#pragma unroll
                for (int k = 0; k < half; k++)
                    value[k] = midpoint(value[k], value[k + half]);
            if (threadIdx.x < WIDTH)
                pivots()[threadIdx.x] = value[0];
        }
        __syncthreads();
    }

    /* At each step a lane gives half of its columns to the lane `distance` away, and takes the
     * other half from it. */
    template <int HELD>
    __device__ __forceinline__ void add_rows(Packed<In, V> (&held)[HELD], int count) const {
        int column = slab.column_in_row();
        float pivot[V] = {};
#pragma unroll
        for (int j = 0; PIVOTED<In> && j < V; j += 4) {
            Packed<float, 4> four = load_packed<4>(pivots() + column + j);
            memcpy(pivot + j, &four, sizeof four);
        }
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
        warp_totals()[threadIdx.x - own_column() + column + own_column() / (WIDTH / V)] = own[0];
    }

    /* The first warp adds up `count` totals, of one column after another. */
    static __device__ __forceinline__ Total add_up(const Total *terms, int count) {
        Total totals = {};
#pragma unroll 1
        for (int first = threadIdx.x; first < count; first += 4 * 32) {
            Total four[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                four[i] = i == 0 || first + i * 32 < count ? terms[first + i * 32] : Total{};
            totals += (four[0] += four[1]) += (four[2] += four[3]);
        }
        if (WIDTH < 32)
            totals += warp_shuffle<Shuffle::butterfly>(totals, WIDTH);
        return totals;
    }

    __device__ __forceinline__ Total cluster_add(const Inbox &inbox, Total own) const {
#pragma unroll 2
        for (uint32_t block = threadIdx.x / WIDTH; block < gridDim.y; block += 32 / WIDTH)
            inbox.send(turn.round, block, turn.part * WIDTH + own_column(), own);
        return add_up(inbox.wait<Total>(turn.round), gridDim.y * WIDTH);
    }

    /* Posts the block's totals. All its threads then read the team's, and leave as many totals as
     * the warps did, for the first warp to add up likewise. */
    __device__ __forceinline__ const Total *read_board(const Exchange &exchange) const {
        constexpr int BATCH = 4;
        if (is_first_warp()) {
            Total own = add_up(warp_totals(), blockDim.x);
            if (threadIdx.x < WIDTH)
                exchange.post(turn.part, threadIdx.x, own.word());
            __syncwarp();
        }
        Total totals = {};
#pragma unroll 1
        for (uint32_t first = threadIdx.x / WIDTH; first < gridDim.y;
             first += BATCH * blockDim.x / WIDTH) {
            uint64_t words[BATCH];
            exchange.await(own_column(), first, blockDim.x / WIDTH, gridDim.y, words, [] {});
#pragma unroll
            for (uint64_t word : words)
                totals += Total::of_word(word);
        }
        Total *gathered = warp_totals() + blockDim.x;
        gathered[threadIdx.x] = totals;
        __syncthreads();
        return gathered;
    }

    /* Returns whether the column needs a second round, and leaves the pivot for it. */
    template <class Epilogue>
    __device__ __forceinline__ bool conclude(Total totals, Epilogue &epilogue) const {
        if (threadIdx.x >= WIDTH)
            return false;
        Moments m = totals.moments(p, PIVOTED<In> ? pivots()[threadIdx.x] : 0);
        epilogue.conclude(threadIdx.x, m, turn.part);
        if (PIVOTED<In>)
            pivots()[threadIdx.x] = m.mean;
        return (int)threadIdx.x < slab.live() && totals.had_poor_pivot(p);
    }

    const Slab &slab;
    const slab_parameters &p;
    Turn turn; /* its round is 1 for the second summing */
    Packed<In, 1> samples[TUNED_PIVOT_SAMPLES];
};
