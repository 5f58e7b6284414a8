/* The gain and offset of each column of an interleaved slab. Whichever thread has a column's
 * moments concludes it into shared memory, and then each thread takes those of its own columns. */
#pragma once

#include "tuned/addressing/interleaved.cuh"
#include "tuned/epilogue/write.cuh"

/* The table, and the writing from it. */
template <class Slab, class OutType, bool IS_GENERAL, bool IS_FAMILY> class ColumnResults {
    static constexpr int V = Slab::V;

  public:
    using Out = OutType;
    static constexpr bool GENERAL = IS_GENERAL, FAMILY = IS_FAMILY, CHAINED = GENERAL && FAMILY;
    static constexpr bool SKEWED = Slab::IRREGULAR && V > 1;

    __device__ __forceinline__ explicit ColumnResults(const Slab &of) : slab(of), p(of.p) {}

    __device__ __forceinline__ bool is_live(int column) const {
        return slab.is_live(column);
    }

    __device__ __forceinline__ unsigned foreign() const {
        return foreign_bits;
    }

    __device__ __forceinline__ Affine affine(int, int j) const {
        return own_results[j];
    }

    __device__ __forceinline__ int64_t channel(int, int j) const {
        return slab.channel_of(j);
    }

    __device__ __forceinline__ unsigned padding() const {
        return padded;
    }

    /* For when x has arrived, and memory would idle through the reduction. Any sooner, this would
     * hold up the rest of the team's x. */
    __device__ __forceinline__ void expect_residual(uint32_t part) const {
        if (GENERAL && p.op.residual)
            prefetch_vectors<typename Slab::In>(p, p.op.residual, slab.walk(part), 2 * TUNED_CHUNK);
    }

    __device__ __forceinline__ void write_edges(uint32_t part) const {
        using In = typename Slab::In;
        if (part != 0 || !slab.has_edge())
            return;
        int column = slab.edge_column(threadIdx.x);
        if constexpr (CHAINED)
            write_chained_element<In, Out>(p, slab.edge_index(), slab.edge, results()[column],
                                           !is_live(column),
                                           min(slab.first_channel() + column, p.channels - 1));
        else
            write_element<In, Out, GENERAL>(p.op, slab.edge_index(), slab.edge, results()[column],
                                            !is_live(column));
    }

  protected:
    /* At the start of shared memory; the reduction's scratch follows. */
    __device__ __forceinline__ ColumnTable<Slab, Affine> results() const {
        return {slab, 0};
    }

    __device__ __forceinline__ void read_results() {
        results().read(own_results);
        padded = GENERAL ? slab.padding() : 0;
        foreign_bits = slab.foreign();
        /* Whatever is foreign must always round alike. */
        if (SKEWED && !CHAINED && shares_reciprocals<Out, GENERAL>(p.op)) {
            forget_value(foreign_bits); /* which keeps this a branch */
#pragma unroll
            for (int j = 0; j < V; j++)
                if (foreign_bits >> j & 1)
                    own_results[j].gain = NAN;
        }
        if (SKEWED) /* or each store would work them out again */
            forget_value(foreign_bits);
    }

    const Slab &slab;
    const slab_parameters &p;
    Affine own_results[V] = {};
    unsigned padded = 0, foreign_bits = 0;
};

template <class Slab, class Out, bool GENERAL>
class ColumnEpilogue : public ColumnResults<Slab, Out, GENERAL, false> {
    using Results = ColumnResults<Slab, Out, GENERAL, false>;
    using Results::p, Results::slab;

  public:
    /* Starts to load the weights of the first column that this thread may conclude. */
    __device__ __forceinline__ ColumnEpilogue(const Slab &of, int column) : Results(of) {
        load_weights(column);
    }

    /* The one whose weights were loaded last. */
    __device__ __forceinline__ void conclude(int column, Moments m, uint32_t part) {
        Affine result = {};
        if (this->is_live(column)) {
            /* Or the scaling would move ahead of the sums, and make them wait for the weights. */
            forget_value(reinterpret_cast<uint32_t &>(weights.gain));
            forget_value(reinterpret_cast<uint32_t &>(weights.offset));
            result = normalizer(p.op, m, prescaled<GENERAL>(p.op, weights),
                                slab.saves(column, part), slab.indices(column).instance);
        }
        this->results().enter(column, result);
    }

    __device__ __forceinline__ void load_weights(int column) {
        if (this->is_live(column))
            weights = channel_affine(p.op, slab.indices(column).weight);
    }

    /* Where the reduction ends without a barrier. */
    __device__ __forceinline__ void share() {
        __syncthreads();
        take();
    }

    __device__ __forceinline__ void take() {
        this->read_results();
    }

  private:
    Affine weights = {};
};
