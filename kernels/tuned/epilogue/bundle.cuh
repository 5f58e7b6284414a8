/* A planar slab of several channels. Their terms wait in shared memory, and each vector looks up
 * its own. Unless the statistics are given, the slab is one group. */
#pragma once

#include "tuned/epilogue/terms.cuh"
#include "tuned/epilogue/write.cuh"

template <class Slab, class OutType, bool IS_GENERAL> class BundleEpilogue {
    using In = typename Slab::In;

  public:
    using Out = OutType;
    static constexpr bool GENERAL = IS_GENERAL, SKEWED = false, CHAINED = GENERAL, FAMILY = true;

    /* Fills the table, which the reduction reads too. Where it does not, a thread's first channel
     * is left to fill_table(), or the sums would wait for its weights. */
    __device__ __forceinline__ BundleEpilogue(const Slab &of, int) : slab(of), p(of.p) {
        if (p.teams) /* the last slab's may still be wanted */
            __syncthreads();
        int c = threadIdx.x;
        if (terms_can_wait(p.op)) {
            if (c < family_of(p).bundle)
                weights = channel_affine(p.op, slab.indices(c).weight);
            c += blockDim.x;
        }
#pragma unroll 1
        for (; c < family_of(p).bundle; c += blockDim.x)
            table()[c] = terms_of<In, GENERAL>(p, slab.indices(c), slab.part == 0);
        if (!terms_can_wait(p.op))
            __syncthreads();
    }

    /* A barrier must follow. */
    __device__ __forceinline__ void fill_table() const {
        if (terms_can_wait(p.op) && (int)threadIdx.x < family_of(p).bundle)
            table()[threadIdx.x] = terms_of<GENERAL>(p.op, weights);
    }

    __device__ __forceinline__ void conclude(Moments m, uint32_t part) {
        group = normalizer<true>(p.op, m, unchanged(), threadIdx.x == 0 && part == 0, slab.number);
    }

    /* Where only the block's first thread has the true moments. */
    __device__ __forceinline__ void share() {
        group = from_first_thread(group);
    }

    /* Where the first lane of each warp has. */
    __device__ __forceinline__ void take() {
        group = warp_shuffle<Shuffle::indexed>(group, 0);
    }

    __device__ __forceinline__ unsigned foreign() const {
        return 0;
    }

    __device__ __forceinline__ unsigned padding() const {
        return 0;
    }

    __device__ __forceinline__ Affine affine(int step, int j) const {
        auto place = slab.place(step);
        Affine first = table()[place.first].after(group),
               second = table()[place.second].after(group);
        return {place.in_first(j) ? first.gain : second.gain,
                place.in_first(j) ? first.offset : second.offset};
    }

    __device__ __forceinline__ int64_t channel(int step, int j) const {
        auto place = slab.place(step);
        return place.in_first(j) ? in_sample(place.first) : in_sample(place.second);
    }

    __device__ __forceinline__ void write_edges(uint32_t part) const {
        int ends = slab.is_ragged() && part == 0 ? 2 : 0;
#pragma unroll 1
        for (int at_end = 0; at_end < ends; at_end++) {
            if (!slab.has_edge(at_end))
                continue;
            int c = slab.edge_channel(at_end);
            Packed<In, 1> x = at_end ? slab.tail : slab.head;
            if constexpr (CHAINED)
                write_chained_element<In, Out>(p, slab.edge_index(at_end), x,
                                               table()[c].after(group), false, in_sample(c));
            else
                write_element<In, Out, false>(p.op, slab.edge_index(at_end), x,
                                              table()[c].after(group), false);
        }
    }

  private:
    __device__ __forceinline__ Terms *table() const {
        return channel_table<Terms>(p);
    }

    __device__ __forceinline__ uint32_t in_sample(int channel) const {
        return fast_remainder(slab.indices(channel).instance, family_of(p).channels);
    }

    const Slab &slab;
    const slab_parameters &p;
    Affine weights = {}, group = unchanged();
};
