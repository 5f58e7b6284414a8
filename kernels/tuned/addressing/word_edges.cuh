/* The edges of a warp's words of 8-bit output, of which only the block's own bytes may be stored.
 * Half a warp takes one edge, with a lane for each byte of a chunk in that edge's slot. Such stores
 * are slow to leave, so those of the first two edges go out while the next chunk is worked on. */
#pragma once

#include "tuned/addressing/words.cuh"

/* The whole warp calls all of these. */
class EdgePair {
  public:
    /* The two lowest of `lanes`, which has a bit for each that is an edge. */
    __device__ __forceinline__ EdgePair(const WordWalk &walk, unsigned lanes) {
        if (walk.flat)
            return;
        const int lane = threadIdx.x % 32, word = lane / 4 % TUNED_CHUNK, byte = lane % 4;
        const int edge = __ffs(lane < 16 ? lanes : lanes & (lanes - 1)) - 1;
        const unsigned column = __shfl_sync(~0u, walk.column, edge & 31) + byte;
        const int count = __shfl_sync(~0u, walk.count, edge & 31);
        from = (edge - lane) * (int)sizeof(uint4) + lane % 16;
        apart = walk.distance_to(edge & 31) + word * walk.stride() + byte;
        if (edge >= 0 && column < (unsigned)walk.columns)
            lack = walk.p.words - count + word;
    }

    static __device__ __forceinline__ unsigned after_pair(unsigned lanes) {
        lanes &= lanes - 1;
        return lanes & (lanes - 1);
    }

    /* One chunk, given this thread's own slot and place in y. No thread has over `most` words from
     * there on. */
    __device__ __forceinline__ void store(const uint4 *slot, uint8_t *to, int most) const {
        if (most > lack)
            to[apart] = reinterpret_cast<const uint8_t *>(slot)[from];
    }

  private:
    int from = 0, apart = 0;
    int lack = INT32_MAX; /* by how many words the lane's own end before the most */
};

class WordEdges {
  public:
    __device__ __forceinline__ explicit WordEdges(const WordWalk &of)
        : walk(of), first_pair(of, lanes()) {}

    /* For each chunk, once it is in the slots. */
    __device__ __forceinline__ void store_first(const uint4 *slot, void *to, int most) const {
        __syncwarp();
        first_pair.store(slot, static_cast<uint8_t *>(to), most);
    }

    /* Then for all the chunks of a segment, which ends where `most` has fallen to `end`. */
    __device__ __forceinline__ void store_others(const uint4 *first, int step, int end) const {
#pragma unroll 1
        for (unsigned rest = EdgePair::after_pair(lanes()); rest;
             rest = EdgePair::after_pair(rest)) {
            const EdgePair pair(walk, rest);
            const uint4 *slot = first;
            uint8_t *to = walk.in(static_cast<uint8_t *>(walk.p.op.y), step);
#pragma unroll 2
            for (int most = walk.p.words - step; most > end; most -= TUNED_CHUNK) {
                pair.store(slot, to, most);
                slot += walk.slot_pitch();
                to = walk.on(to, TUNED_CHUNK);
            }
        }
        __syncwarp();
    }

  private:
    __device__ __forceinline__ unsigned lanes() const {
        return walk.flat ? 0 : __ballot_sync(~0u, walk.is_edge());
    }

    const WordWalk &walk;
    const EdgePair first_pair;
};
