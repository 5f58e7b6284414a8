/* The elements before a flat sheet's first whole word, and after its last. Each has a thread of the
 * first block, which takes it beside its words. Ends 0 to 3 count from the sheet's first element,
 * and 4 to 7 back from its last. */
#pragma once

#include "tuned/addressing/words.cuh"

template <class In> class WordEnds {
  public:
    /* Starts to load the element. */
    __device__ __forceinline__ explicit WordEnds(const WordWalk &of) : walk(of), p(of.p) {
        if (own() >= TUNED_WORD_ENDS || !are_in_block())
            return;
        if (own() < leading())
            place = (int)own();
        else if (own() - 4 < trailing())
            place = (int)(p.sheet_elements + 3 - own());
        if (exists())
            value = load_packed<1>(static_cast<const In *>(p.op.x) + sheet() + place);
    }

    __device__ __forceinline__ bool exists() const {
        return place >= 0;
    }

    static __device__ __forceinline__ uint32_t own() {
        return blockDim.x - 1 - threadIdx.x;
    }

    __device__ __forceinline__ uint32_t column() const {
        return fast_remainder(place, p.run);
    }

    __device__ __forceinline__ uint64_t index() const {
        return sheet() + place;
    }

    /* Calls f(end) for the block's own in that column. */
    template <class F> __device__ __forceinline__ void each_in(uint32_t column, F f) const {
        if (!are_in_block())
            return;
#pragma unroll 1
        for (uint32_t end = column; end < leading(); end += p.width)
            f(end);
#pragma unroll 1
        for (uint32_t end = p.width - 1 - column; end < trailing(); end += p.width)
            f(4 + end);
    }

    Packed<In, 1> value = {};

  private:
    __device__ __forceinline__ bool are_in_block() const {
        return walk.flat && blockIdx.y == 0;
    }

    __device__ __forceinline__ uint32_t leading() const {
        return -walk.skew % 4;
    }

    __device__ __forceinline__ uint32_t trailing() const {
        return (walk.skew + p.sheet_elements) % 4;
    }

    __device__ __forceinline__ uint64_t sheet() const {
        return (uint64_t)blockIdx.z * p.sheet_elements;
    }

    const WordWalk &walk;
    const words_parameters &p;
    int place = -1; /* in the sheet */
};
