/* The totals of each column of an interleaved slab that lies in registers, of any width up to the
 * block's threads.
 *
 *  1. While the slab is on its way, a thread for each column makes its pivot.
 *  2. A thread sums each element of its vectors, and lays these entries out in shared memory.
 *  3. Each column's entries are added up, over the block and then the team. */
#pragma once

#include "tuned/addressing/interleaved.cuh"
#include "tuned/reduction/team_totals.cuh"

template <class Slab> class ColumnTotals {
    using In = typename Slab::In;
    using Total = Totals<In>;
    static constexpr int V = Slab::V;

  public:
    /* Starts to load the samples of the pivots. */
    __device__ __forceinline__ ColumnTotals(const Slab &of, Turn turn)
        : slab(of), p(of.p), part(turn.part), team(p, turn, of.width()) {
        if (!PIVOTED<In> || (int)threadIdx.x >= slab.width())
            return;
        const In *first =
            static_cast<const In *>(p.op.x) + slab.first_value(threadIdx.x) + p.sample_stride;
#pragma unroll
        for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
            samples[k] = load_packed<1>(first + (size_t)k * p.sample_stride);
    }

    __device__ __forceinline__ int concluded_column() const {
        return team.own_column();
    }

    /* One thread concludes each column, and a barrier follows. */
    template <int HELD, class Epilogue>
    __device__ __forceinline__ void reduce(Packed<In, V> (&held)[HELD], int count,
                                           Epilogue &epilogue) {
        team.run([&] { make_pivots(); },
                 [&] {
                     lay_out_entries(held, count);
                     epilogue.expect_residual(part);
                 },
                 [&](int column) { return add_entries(column); },
                 [&](int column, Total totals) { return conclude(column, totals, epilogue); });
    }

  private:
    __device__ __forceinline__ ColumnTable<Slab, float> pivots() const {
        return ColumnTable<Slab, float>(slab, p.pivots_offset);
    }

    __device__ __forceinline__ Total *entries() const {
        return team.entries();
    }

    /* There are fewer than two vectors of them, and the last place holds zeros. */
    __device__ __forceinline__ Total *edges() const {
        return entries() - 2 * V;
    }

    __device__ __forceinline__ void make_pivots() const {
        if (!PIVOTED<In>)
            return;
        if ((int)threadIdx.x < slab.width())
            pivots().enter(threadIdx.x, pivot_of(samples));
        __syncthreads();
    }

    template <int HELD>
    __device__ __forceinline__ void lay_out_entries(Packed<In, V> (&held)[HELD], int count) const {
        float pivot[V] = {};
        if (PIVOTED<In>)
            pivots().read(pivot);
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

    __device__ __forceinline__ Total add_entries(int column) const {
        uint32_t first = slab.first_entry(column);
        constexpr int AT_ONCE = V == 4 ? 4 : 8;
        return team.template add_up<AT_ONCE>(
            p.entries, [&](int k) { return entries() + entry_place(slab.entry(first, k)); });
    }

    /* Returns whether the column needs a second round, and leaves the pivot for it. */
    template <class Epilogue>
    __device__ __forceinline__ bool conclude(int column, Total totals, Epilogue &epilogue) const {
        slab.each_edge_of(column, [&](int edge) { totals += edges()[edge]; });
        Moments m = totals.moments(p, PIVOTED<In> ? pivots()[column] : 0);
        epilogue.conclude(column, m, part);
        const bool poor = epilogue.is_live(column) && totals.had_poor_pivot(p);
        if (poor)
            pivots().enter(column, m.mean);
        return poor;
    }

    const Slab &slab;
    const slab_parameters &p;
    uint32_t part;
    TeamTotals<In, true> team;
    Packed<In, 1> samples[TUNED_PIVOT_SAMPLES];
};
