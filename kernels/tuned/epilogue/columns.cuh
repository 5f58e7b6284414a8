/* The gain and offset of each column of an interleaved slab. Whichever thread has a column's
 * moments concludes it into shared memory, and then each thread takes those of its own columns. */
#pragma once

#include "tuned/addressing/interleaved.cuh"
#include "tuned/epilogue/write.cuh"

template <class Slab, class OutType, bool IS_GENERAL> class ColumnEpilogue {
    static constexpr int V = Slab::V;

  public:
    using Out = OutType;
    static constexpr bool GENERAL = IS_GENERAL, SKEWED = Slab::IRREGULAR && V > 1;

    /* Starts to load the weights of the first column that this thread may conclude. */
    __device__ __forceinline__ ColumnEpilogue(const Slab &of, int column)
        : slab(of), p(of.p), loaded_column(column) {
        if (is_live(column))
            weights = channel_affine(p.op, slab.indices(column).weight);
    }

    __device__ __forceinline__ bool is_live(int column) const {
        return column < slab.live();
    }

    __device__ __forceinline__ void conclude(int column, Moments m, uint32_t part) const {
        Affine result = {};
        if (is_live(column)) {
            Indices at = slab.indices(column);
            Affine own = !Slab::IRREGULAR || column == loaded_column
                             ? weights
                             : channel_affine(p.op, at.weight);
            /* Or the scaling would move ahead of the sums, and make them wait for the weights. */
            forget_value(reinterpret_cast<uint32_t &>(own.gain));
            forget_value(reinterpret_cast<uint32_t &>(own.offset));
            result =
                normalizer(p.op, m, prescaled<Out, GENERAL>(p.op, own), part == 0, at.statistic);
        }
        slab.enter(results(), column, result);
    }

    /* Where the reduction ends without a barrier. */
    __device__ __forceinline__ void share() {
        __syncthreads();
        take();
    }

    __device__ __forceinline__ void take() {
        read_table(slab, results(), own_results);
        padded = GENERAL ? slab.padding() : 0;
        foreign_bits = slab.foreign();
        if (SKEWED) /* or each store would work them out again */
            forget_value(foreign_bits);
    }

    __device__ __forceinline__ unsigned foreign() const {
        return foreign_bits;
    }

    __device__ __forceinline__ Affine affine(int j) const {
        return own_results[j];
    }

    __device__ __forceinline__ unsigned padding() const {
        return padded;
    }

    __device__ __forceinline__ void write_edges(uint32_t part) const {
        if (part != 0 || !slab.has_edge())
            return;
        int column = slab.edge_column(threadIdx.x);
        write_element<typename Slab::In, Out, GENERAL>(p.op, slab.edge_index(), slab.edge,
                                                       results()[column], !is_live(column));
    }

  private:
    /* At the start of shared memory; the reduction's scratch follows. */
    static __device__ __forceinline__ Affine *results() {
        return static_cast<Affine *>(__builtin_assume_aligned(shared_memory(), 16)) +
               Slab::TABLE_MARGIN;
    }

    const Slab &slab;
    const slab_parameters &p;
    int loaded_column;
    Affine weights = {};
    Affine own_results[V] = {};
    unsigned padded = 0, foreign_bits = 0;
};
