/* The gain and offset of each column of an interleaved slab. Whichever thread has a column's
 * moments concludes it into shared memory, and then each thread takes those of its own columns. */
#pragma once

#include "tuned/epilogue/write.cuh"

template <class Slab, class OutType, bool IS_GENERAL> class ColumnEpilogue {
    static constexpr int V = Slab::V;

  public:
    using Out = OutType;
    static constexpr bool GENERAL = IS_GENERAL;

    /* Starts to load the weights of the first column that this thread may conclude. */
    __device__ __forceinline__ ColumnEpilogue(const Slab &of, int column)
        : slab(of), p(of.p), loaded_column(column) {
        if (column < slab.live())
            weights = channel_affine(p.op, slab.indices(column).weight);
    }

    __device__ __forceinline__ void conclude(int column, Moments m, uint32_t part) const {
        Affine result = {};
        if (column < slab.live()) {
            Indices at = slab.indices(column);
            Affine own = !Slab::IRREGULAR || column == loaded_column
                             ? weights
                             : channel_affine(p.op, at.weight);
            result =
                normalizer(p.op, m, prescaled<Out, GENERAL>(p.op, own), part == 0, at.statistic);
        }
        results()[column] = result;
    }

    /* Where the reduction ends without a barrier. */
    __device__ __forceinline__ void share() {
        __syncthreads();
        take();
    }

    __device__ __forceinline__ void take() {
        slab.each_own_column([&](int j, int column) {
            own_results[j] = results()[column];
            padded |= (unsigned)(GENERAL && column >= slab.live()) << j;
        });
    }

    __device__ __forceinline__ unsigned foreign() const {
        return slab.foreign();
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
                                                       results()[column], column >= slab.live());
    }

  private:
    /* At the start of shared memory; the reduction's scratch follows. */
    static __device__ __forceinline__ Affine *results() {
        return static_cast<Affine *>(__builtin_assume_aligned(shared_memory(), 16));
    }

    const Slab &slab;
    const slab_parameters &p;
    int loaded_column;
    Affine weights = {};
    Affine own_results[V] = {};
    unsigned padded = 0;
};
