/* A regular interleaved slab of whole groups, none of whose vectors touches more than two. */
#pragma once

#include "cuda/shuffle.cuh"
#include "tuned/addressing/interleaved.cuh"

template <class In, int V> struct GroupedSlab : InterleavedSlab<In, V, false, false> {
    using Interleaved = InterleavedSlab<In, V, false, false>;
    using Interleaved::p;

    /* This thread's vectors begin with `split` elements of `group`. Any others are of the next. */
    int group, split;

    __device__ __forceinline__ explicit GroupedSlab(const Interleaved &slab)
        : Interleaved(slab), group(fast_quotient(this->in_row, family_of(p).group_channels)),
          split((group + 1) * group_channels() - this->in_row) {}

    static __device__ __forceinline__ GroupedSlab of_grid(const slab_parameters &p) {
        return GroupedSlab(Interleaved::of_grid(p));
    }

    /* While the slab is on its way. ptxas would spare a register by dividing again at each use,
     * when the block is waiting for the result; it cannot do that with what came from a shuffle. */
    // cppcheck-suppress duplInheritedMember
    __device__ __forceinline__ void enter_part(uint32_t own_part) {
        uint32_t both =
            warp_shuffle<Shuffle::indexed>(group << 16 | this->in_row, threadIdx.x % 32);
        Interleaved::enter_part(own_part);
        group = both >> 16;
        this->in_row = both & 0xffff;
        split = (group + 1) * group_channels() - this->in_row;
    }

    __device__ __forceinline__ int group_channels() const {
        return family_of(p).group_channels.divisor;
    }

    /* Of a row's vectors, the first that touches a group, and how many do. */
    __device__ __forceinline__ uint32_t first_vector(int of_group) const {
        return (uint32_t)(of_group * group_channels()) / V;
    }

    __device__ __forceinline__ uint32_t vectors(int of_group) const {
        return (uint32_t)((of_group + 1) * group_channels() - 1) / V + 1 - first_vector(of_group);
    }

    /* Three tables of the columns lie one after another. */
    enum Table { SCALES, BIASES, SHIFTS };

    __device__ __forceinline__ ColumnTable<GroupedSlab, float> table(Table which) const {
        constexpr uint32_t ROW = sizeof(float) * TUNED_TABLE_PITCH(V, sizeof(float), false);
        return {*this, family_of(p).table_offset + which * ROW * p.row_vectors.divisor};
    }
};
