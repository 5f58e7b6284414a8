/* The totals of each group of an interleaved slab that lies in registers. A group's channels share
 * a pivot, so their totals simply add, and a block passes on one word for each group.
 *
 *  1. While the slab is on its way, a few threads for each group make its pivot.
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
    /* Starts to load a sample of a pivot. Those are spread over a group's channels too. */
    __device__ __forceinline__ GroupTotals(const Slab &of, Turn turn)
        : slab(of), p(of.p), team(p, turn, family_of(p).slab_groups) {
        if (!has_sample() || p.op.given_mean)
            return;
        const uint32_t size = slab.group_channels(), k = threadIdx.x % TUNED_PIVOT_SAMPLES;
        const uint32_t column = min(sampled_group() * size, slab.stored() - size) +
                                (2 * k + 1) * size / (2 * TUNED_PIVOT_SAMPLES);
        sample =
            read_element<In>(p.op, slab.first_element() + ((k + 1) * p.sample_stride + column));
        if (p.op.pre_bias)
            sample_shift = p.op.pre_bias[slab.indices(column).instance];
    }

    __device__ __forceinline__ int concluded_column() const {
        return team.own_column();
    }

    /* One thread concludes each group, and a barrier follows. */
    template <int HELD, class Epilogue>
    __device__ __forceinline__ void reduce(Packed<In, V> (&held)[HELD], int count,
                                           Epilogue &epilogue) {
        const uint32_t entries[] = {own_entry(slab.group), own_entry(slab.group + 1)};
        team.run(
            [&] {
                make_pivots();
                epilogue.fill_shifts();
                __syncthreads();
            },
            [&] {
                lay_out_entries(held, count, entries);
                epilogue.fill_table();
            },
            [&](int group) {
                const Total *first = team.entries() + group * p.entry_pitch;
                return team.template add_up<TUNED_GROUP_ENTRIES>(slab.vectors(group) * p.rows,
                                                                 [&](int k) { return first + k; });
            },
            [&](int group, Total totals) {
                Moments m = totals.moments(p, pivots()[group]);
                epilogue.conclude(group, m);
                pivots()[group] = m.mean;
                return epilogue.is_live(group * slab.group_channels()) && totals.had_poor_pivot(p);
            });
    }

  private:
    /* The last threads make the pivots, while the first fill the tables. */
    static __device__ __forceinline__ uint32_t sampled_group() {
        return (blockDim.x - 1 - threadIdx.x) / TUNED_PIVOT_SAMPLES;
    }

    __device__ __forceinline__ bool has_sample() const {
        return (int)sampled_group() < family_of(p).slab_groups;
    }

    __device__ __forceinline__ float *pivots() const {
        return static_cast<float *>(static_cast<void *>(shared_memory() + p.pivots_offset));
    }

    /* As pivot_of() does, across lanes. */
    __device__ __forceinline__ void make_pivots() const {
        float mean = element(sample, 0, false) + sample_shift;
#pragma unroll
        for (int apart = TUNED_PIVOT_SAMPLES / 2; apart > 0; apart /= 2)
            mean = fmaf(mean, 0.5f, warp_shuffle<Shuffle::butterfly>(mean, apart) * 0.5f);
        if (has_sample() && threadIdx.x % TUNED_PIVOT_SAMPLES == 0)
            pivots()[sampled_group()] = mean;
    }

    __device__ __forceinline__ uint32_t own_entry(int group) const {
        uint32_t in_group = (uint32_t)slab.in_row / V - slab.first_vector(group);
        uint32_t entry = group * p.entry_pitch + slab.row * slab.vectors(group) + in_group;
        forget_value(entry); /* or it would be worked out after the sums, and not before */
        return entry;
    }

    template <int HELD>
    __device__ __forceinline__ void lay_out_entries(Packed<In, V> (&held)[HELD], int count,
                                                    const uint32_t (&entries)[2]) const {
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
        team.entries()[entries[0]] = own[0];
        if (straddles)
            team.entries()[entries[1]] = of_second;
    }

    const Slab &slab;
    const slab_parameters &p;
    TeamTotals<In, false> team;
    Packed<In, 1> sample = {};
    float sample_shift = 0;
};
