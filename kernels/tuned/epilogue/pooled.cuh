/* An interleaved slab of whole groups, under a reduction that knows only columns. Their moments
 * wait in shared memory, until a few lanes for each group pool them and conclude its columns. */
#pragma once

#include "cuda/members.cuh"
#include "tuned/epilogue/columns.cuh"
#include "tuned/epilogue/terms.cuh"

template <class Slab, class Out, bool GENERAL>
class PooledEpilogue : public ColumnResults<Slab, Out, GENERAL, true> {
    using Results = ColumnResults<Slab, Out, GENERAL, true>;
    using Results::p, Results::slab;

  public:
    /* Starts to load the terms of the first column that this thread may conclude. */
    __device__ __forceinline__ PooledEpilogue(const Slab &of, int column)
        : Results(of), loaded_column(column) {
        if (this->is_live(column) && !p.op.given_mean)
            loaded = terms(column, false);
    }

    __device__ __forceinline__ void conclude(int column, Moments m, uint32_t) {
        if (!this->is_live(column))
            return;
        Terms own = column == loaded_column ? loaded : terms(column, false);
        columns()[column] = {m.mean + own.shift, m.m2, own.scale, own.bias, own.shift};
    }

    /* Where the reduction ends without a barrier. */
    __device__ __forceinline__ void share() {
        __syncthreads();
        take();
    }

    __device__ __forceinline__ void take() {
        int settled = p.op.given_mean ? 0 : slab.live();
#pragma unroll 1
        for (int c = max(settled, 0) + threadIdx.x; c < slab.width(); c += blockDim.x)
            this->results().enter(c, this->is_live(c) ? terms(c, slab.part == 0).after(unchanged())
                                                      : Affine{});
        if (!p.op.given_mean)
            pool();
        __syncthreads();
        this->read_results();
    }

  private:
    struct Column {
        float mean, m2; /* of element() + shift */
        float scale, bias, shift;
    };

    __device__ __forceinline__ Column *columns() const {
        return channel_table<Column>(p);
    }

    __device__ __forceinline__ Terms terms(int column, bool save) const {
        return terms_of<typename Slab::In, GENERAL>(p, slab.indices(column), save);
    }

    __device__ __forceinline__ void pool() const {
        const family_parameters &family = family_of(p);
        const Members members = {family.group_shift};
        const int size = family.group_channels.divisor;
        members.each_column<true>(family.slab_groups, [&](int group, bool exists) {
            const int first = group * size, end = exists && this->is_live(first) ? first + size : 0;
            Moments m = {};
#pragma unroll 1
            for (int c = first + members.own(); c < end; c += members.count())
                m = merge(m, {(float)family.spatial, columns()[c].mean, columns()[c].m2});
            m = warp_shuffle<Shuffle::indexed>(warp_merge(m, members.spacing(), 32),
                                               threadIdx.x & (members.spacing() - 1));
            m.m2 /= (float)size; /* inverse_count is a column's */
            Affine whole = normalizer<true>(
                p.op, m, unchanged(), end > 0 && members.own() == 0 && slab.part == 0,
                fast_quotient(slab.indices(first).instance, family.group_channels));
#pragma unroll 1
            for (int c = first + members.own(); c < end; c += members.count()) {
                const Column &own = columns()[c];
                this->results().enter(c, Terms{own.scale, own.bias, own.shift, 0}.after(whole));
            }
        });
    }

    int loaded_column;
    Terms loaded = {};
};
