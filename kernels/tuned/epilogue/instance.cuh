/* The one gain and offset of a planar slab. */
#pragma once

#include "tuned/epilogue/write.cuh"

template <class Slab, class OutType, bool IS_GENERAL> class InstanceEpilogue {
  public:
    using Out = OutType;
    static constexpr bool GENERAL = IS_GENERAL, SKEWED = false, CHAINED = false, FAMILY = false;

    /* Starts to load the weights. */
    __device__ __forceinline__ InstanceEpilogue(const Slab &of, int)
        : slab(of), p(of.p), weights(channel_affine(p.op, of.indices().weight)) {}

    __device__ __forceinline__ void conclude(Moments m, uint32_t part) {
        bool saves = slab.member == 0 && part == 0 && slab.exists();
        result =
            normalizer(p.op, m, prescaled<GENERAL>(p.op, weights), saves, slab.indices().instance);
    }

    /* Where only the block's first thread has the true moments. */
    __device__ __forceinline__ void share() {
        result = from_first_thread(result);
    }

    /* Where the first of the slab's lanes in each warp has. */
    __device__ __forceinline__ void take() {
        result = warp_shuffle<Shuffle::indexed>(result, 0, min((int)p.rows, 32));
    }

    __device__ __forceinline__ unsigned foreign() const {
        return 0;
    }

    __device__ __forceinline__ Affine affine(int, int) const {
        return result;
    }

    __device__ __forceinline__ unsigned padding() const {
        return 0;
    }

    __device__ __forceinline__ void write_edges(uint32_t part) const {
        int ends = slab.is_ragged() && part == 0 ? 2 : 0;
#pragma unroll 1
        for (int at_end = 0; at_end < ends; at_end++)
            if (slab.has_edge(at_end))
                write_element<typename Slab::In, Out, GENERAL>(
                    p.op, slab.edge_index(at_end), at_end ? slab.tail : slab.head, result, false);
    }

  private:
    const Slab &slab;
    const slab_parameters &p;
    Affine weights, result = {};
};
