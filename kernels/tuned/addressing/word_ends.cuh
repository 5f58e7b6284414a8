/* The bytes before a flat sheet's first whole word, and after its last. Each has a thread of the
 * first block, which takes it beside its words. */
#pragma once

#include "tuned/addressing/words.cuh"

template <bool SIGNED> class WordEnds {
  public:
    /* Starts to load the byte. */
    __device__ __forceinline__ explicit WordEnds(const WordWalk &walk) : p(walk.p) {
        const uint32_t own = blockDim.x - 1 - threadIdx.x, skew = sheet() + p.op.phase;
        if (own >= 8 || !walk.flat || blockIdx.y > 0)
            return;
        if (own < -skew % 4)
            place = (int)own;
        else if (own - 4 < (skew + p.sheet_elements) % 4)
            place = (int)(p.sheet_elements + 3 - own);
        if (place >= 0)
            byte = load_packed<1>(static_cast<const uint8_t *>(p.op.x) + sheet() + place);
    }

    template <class Totals>
    __device__ __forceinline__ void add(const WordTable &table, const Totals &totals) const {
        if (place >= 0)
            totals.add_byte(entry(table), as_unsigned_bytes(byte.word[0], SIGNED) & 0xff);
    }

    template <class Epilogue>
    __device__ __forceinline__ void write(const WordTable &table, const Epilogue &epilogue) const {
        if (place >= 0)
            epilogue.write_byte(sheet() + place, byte, entry(table));
    }

  private:
    __device__ __forceinline__ uint64_t sheet() const {
        return (uint64_t)blockIdx.z * p.sheet_elements;
    }

    __device__ __forceinline__ uint32_t *entry(const WordTable &table) const {
        return table.of(fast_remainder(place, p.run));
    }

    const words_parameters &p;
    int place = -1; /* in the sheet */
    Packed<uint8_t, 1> byte = {};
};
