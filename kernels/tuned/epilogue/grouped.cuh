/* An interleaved slab under a reduction that knows groups. The columns' terms wait in shared
 * memory, and each thread joins its own to the results of its one or two groups. */
#pragma once

#include "tuned/epilogue/columns.cuh"
#include "tuned/epilogue/terms.cuh"

template <class Slab>
class GroupEpilogue : public ColumnResults<Slab, typename Slab::In, false, true> {
    using In = typename Slab::In;
    using Results = ColumnResults<Slab, In, false, true>;
    using Results::p, Results::slab;
    static constexpr int V = Slab::V;

  public:
    /* Fills the tables. Where there are sums, a thread's first column is left to fill_shifts() and
     * fill_table(), or all that comes between would wait for its terms. */
    __device__ __forceinline__ GroupEpilogue(const Slab &of, int) : Results(of) {
        int c = threadIdx.x;
        if (!p.op.given_mean) {
            if (this->is_live(c)) {
                Indices at = slab.indices(c);
                shift = p.op.pre_bias ? p.op.pre_bias[at.instance] : 0;
                weights = channel_affine(p.op, at.weight);
            }
            c += blockDim.x;
        }
#pragma unroll 1
        for (; c < slab.width(); c += blockDim.x) {
            Terms terms = this->is_live(c) ? terms_of<In, false>(p, slab.indices(c), slab.part == 0)
                                           : Terms{};
            enter_weights(c, terms);
            slab.table(Slab::SHIFTS).enter(c, terms.shift);
        }
    }

    /* For the sums, after a barrier. */
    __device__ __forceinline__ void fill_shifts() const {
        if (p.op.pre_bias && (int)threadIdx.x < slab.width())
            slab.table(Slab::SHIFTS).enter(threadIdx.x, shift);
    }

    __device__ __forceinline__ void fill_table() const {
        if ((int)threadIdx.x < slab.width())
            enter_weights(threadIdx.x, terms_of<false>(p.op, weights));
    }

    __device__ __forceinline__ void conclude(int group, Moments m) const {
        int first = group * slab.group_channels();
        of_groups()[group] = normalizer<true>(
            p.op, m, unchanged(), this->is_live(first) && slab.part == 0,
            fast_quotient(slab.indices(first).instance, family_of(p).group_channels));
    }

    __device__ __forceinline__ void take() {
        Affine first = unchanged(), second = first;
        if (p.op.given_mean) {
            __syncthreads();
        } else {
            first = of_groups()[slab.group];
            second = of_groups()[slab.group + (slab.split < V)];
        }
        float scale[V], bias[V], shifts[V] = {};
        slab.table(Slab::SCALES).read(scale);
        slab.table(Slab::BIASES).read(bias);
        if (p.op.pre_bias)
            slab.table(Slab::SHIFTS).read(shifts);
#pragma unroll
        for (int j = 0; j < V; j++) {
            bool in_first = j < slab.split;
            this->own_results[j] = Terms{scale[j], bias[j], shifts[j], 0}.after(
                {in_first ? first.gain : second.gain, in_first ? first.offset : second.offset});
        }
    }

  private:
    static __device__ __forceinline__ Affine *of_groups() {
        return reinterpret_cast<Affine *>(shared_memory());
    }

    __device__ __forceinline__ void enter_weights(int column, Terms terms) const {
        slab.table(Slab::SCALES).enter(column, terms.scale);
        slab.table(Slab::BIASES).enter(column, terms.bias);
    }

    Affine weights = {};
    float shift = 0;
};
