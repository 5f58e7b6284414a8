/* The totals of each group of an interleaved slab that lies in registers. A group's channels share
 * a pivot, so their totals simply add, and a block passes on one word for each group.
 *
 *  1. While the slab is on its way, a thread for each group makes its pivot.
 *  2. A thread sums its vectors into an entry for each of their one or two groups, and lays
 *     those out in shared memory, a group's together.
 *  3. Each group's entries are added up, over the block and then the team. */
#pragma once

#include "tuned/epilogue/terms.cuh"
#include "tuned/reduction/team_totals.cuh"

template <class Slab> class GroupTotals {
    using In = typename Slab::In;
    using Total = Totals<In>;
    static constexpr int V = Slab::V;

  public:
    /* Starts to load the samples of the pivots, which are spread over a group's channels too. */
    __device__ __forceinline__ GroupTotals(const Slab &of, Turn turn)
        : slab(of), p(of.p), team(p, turn, family_of(p).slab_groups) {
        if (!makes_pivot() || p.op.given_mean)
            return;
        const int size = slab.group_channels(),
                  first = min(pivot_group() * size, slab.stored() - size);
        const In *x = static_cast<const In *>(p.op.x) + slab.first_element() + p.sample_stride;
#pragma unroll
        for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
            samples[k] = load_packed<1>(x + (k * p.sample_stride + first + sampled_channel(k)));
    }

    __device__ __forceinline__ int concluded_column() const {
        return team.own_column();
    }

    /* One thread concludes each group, and a barrier follows. */
    template <int HELD, class Epilogue>
    __device__ __forceinline__ void reduce(Packed<In, V> (&held)[HELD], int count,
                                           Epilogue &epilogue) {
        team.run([&] { make_pivots(); },
                 [&] {
                     lay_out_entries(held, count);
                     epilogue.fill_table();
                 },
                 [&](int group) {
                     const Total *first = team.entries() + group * p.entry_pitch;
                     return team.template add_up<TUNED_GROUP_ENTRIES>(
                         slab.vectors(group) * p.rows, [&](int k) { return first + k; });
                 },
                 [&](int group, Total totals) {
                     Moments m = totals.moments(p, pivots()[group]);
                     epilogue.conclude(group, m);
                     pivots()[group] = m.mean;
                     return epilogue.is_live(group * slab.group_channels()) &&
                            totals.had_poor_pivot(p);
                 });
    }

  private:
    /* The last threads make the pivots, while the first fill the tables. */
    static __device__ __forceinline__ int pivot_group() {
        return blockDim.x - 1 - threadIdx.x;
    }

    __device__ __forceinline__ bool makes_pivot() const {
        return pivot_group() < family_of(p).slab_groups;
    }

    __device__ __forceinline__ float *pivots() const {
        return static_cast<float *>(static_cast<void *>(shared_memory() + p.pivots_offset));
    }

    __device__ __forceinline__ void make_pivots() const {
        if (p.op.pre_bias)
            __syncthreads();
        if (makes_pivot()) {
            const int first = pivot_group() * slab.group_channels();
            float shift[TUNED_PIVOT_SAMPLES] = {};
            if (p.op.pre_bias) {
#pragma unroll
                for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
                    shift[k] = slab.table(Slab::SHIFTS)[first + sampled_channel(k)];
            }
            Packed<float, 1> sums[TUNED_PIVOT_SAMPLES];
#pragma unroll
            for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
                sums[k] = {{__float_as_uint(element(samples[k], 0, false) + shift[k])}};
            pivots()[pivot_group()] = pivot_of(sums);
        }
        __syncthreads();
    }

    __device__ __forceinline__ int sampled_channel(int k) const {
        return (uint32_t)((2 * k + 1) * slab.group_channels()) / (2 * TUNED_PIVOT_SAMPLES);
    }

    __device__ __forceinline__ Total &own_entry(int group) const {
        uint32_t in_group = (uint32_t)slab.in_row / V - slab.first_vector(group);
        return team.entries()[group * p.entry_pitch + slab.row * slab.vectors(group) + in_group];
    }

    template <int HELD>
    __device__ __forceinline__ void lay_out_entries(Packed<In, V> (&held)[HELD], int count) const {
        const bool straddles = slab.split < V;
        float pivot[V] = {}, first = pivots()[slab.group],
              second = pivots()[slab.group + straddles];
        if (p.op.pre_bias)
            slab.table(Slab::SHIFTS).read(pivot);
#pragma unroll
        for (int j = 0; j < V; j++)
            pivot[j] = (j < slab.split ? first : second) - pivot[j];
        Total own[V] = {}, of_second = {};
        thread_add(held, count, pivot, false, own);
#pragma unroll
        for (int j = 1; j < V; j++) {
            if (j < slab.split)
                own[0] += own[j];
            else
                of_second += own[j];
        }
        if (slab.row >= p.rows)
            return;
        own_entry(slab.group) = own[0];
        if (straddles)
            own_entry(slab.group + 1) = of_second;
    }

    const Slab &slab;
    const slab_parameters &p;
    TeamTotals<In> team;
    Packed<In, 1> samples[TUNED_PIVOT_SAMPLES];
};
