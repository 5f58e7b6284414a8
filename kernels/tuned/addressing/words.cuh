/* A thread's part of an interleaved sheet of bytes: aligned words that lie a whole number of pixels
 * apart, and so hold the same four columns. A word of four, and not a vector of sixteen, keeps what
 * a thread does for its columns small, and lets any width repeat within four pixels.
 *
 * The grid is runs x parts x sheets, and a team's blocks take `rows` pixels in turn. A row is the
 * words that cover the run in one pixel, and a word that has foreign bytes too is an edge. Or the
 * sheet is flat: the run is the pixel, words go on from one to the next, and only the sheet's two
 * ends are no whole words. Those are in no thread's count.
 *
 * Words wait in the thread's own slots of shared memory, a chunk to each, so nothing here needs a
 * barrier of the block. */
#pragma once

#include "cuda/packed.cuh"
#include "tuned/parameters.h"

using Word = Packed<uint8_t, 4>;

class WordWalk {
  public:
    __device__ __forceinline__ explicit WordWalk(const words_parameters &parameters)
        : p(parameters) {
        const uint32_t channel = blockIdx.x * p.run.divisor;
        const uint64_t start = (uint64_t)blockIdx.z * p.sheet_elements + channel;
        first_instance = blockIdx.z * p.width + channel;
        columns = min(p.run.divisor, p.width - channel);
        const uint32_t skew = (uint32_t)(start + reinterpret_cast<uintptr_t>(p.op.x)) % 4;

        const uint32_t row = fast_quotient(threadIdx.x, p.row_words);
        const uint32_t row_start = skew + (blockIdx.y * p.rows + row) * p.width;
        column = 4 * (threadIdx.x - row * p.row_words.divisor) - row_start % 4;
        uint32_t at = row_start + column, end = skew + p.last_pixel + columns;
        if (p.flat) {
            at += at < skew ? stride() : 0;
            end -= end % 4;
        }
        if (threadIdx.x < p.busy && (p.flat || column < columns))
            count = fast_quotient(end + stride() - 1 - at, p.stride);
        origin = start - skew + at;
    }

    __device__ __forceinline__ uint32_t stride() const {
        return p.stride.divisor;
    }

    template <class T> __device__ __forceinline__ T *in(T *tensor, int step) const {
        return stepped(tensor + origin, stride(), step);
    }

    __device__ __forceinline__ bool is_edge() const {
        return !p.flat && count && (column < 0 || column + 4 > columns);
    }

    /* A bit for each byte of a word. */
    __device__ __forceinline__ unsigned foreign() const {
        return p.flat ? 0 : ((1 << max(-column, 0)) - 1) | 0xf << min(max(columns - column, 0), 4);
    }

    /* In bytes. The slots end where the table begins. */
    __device__ __forceinline__ uint32_t slot(int index) const {
        return (index * blockDim.x + threadIdx.x) * (uint32_t)sizeof(uint4);
    }

    __device__ __forceinline__ uint32_t after(uint32_t slot) const {
        slot += blockDim.x * (uint32_t)sizeof(uint4);
        return min(slot, slot - p.table_offset);
    }

    static __device__ __forceinline__ uint4 *chunk(uint32_t slot) {
        return reinterpret_cast<uint4 *>(shared_memory() + slot);
    }

    /* Starts to copy a chunk, of which the thread has `left` words or more. L2 had better keep what
     * the slots will not. */
    __device__ __forceinline__ void fetch(uint4 *to, const uint8_t *from, int left,
                                          uint32_t filler) const {
        auto copy_whole = [&](Eviction eviction) {
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++)
                copy_async<4>(to, 4 * k, stepped(from, stride(), k), cache_policy(eviction));
        };
        if (left > p.slots * TUNED_CHUNK)
            return copy_whole(Eviction::normal);
        if (left >= TUNED_CHUNK)
            return copy_whole(Eviction::first);
        *to = make_uint4(filler, filler, filler, filler);
#pragma unroll 1
        for (int k = 0; k < left; k++, from += stride())
            copy_async<4>(to, 4 * k, from, cache_policy(Eviction::first));
    }

    /* Stores the own bytes of the warp's edges, from the slots that begin at `first`. Each edge has
     * `left` words from `to` on. The warp's lanes share out up to eight edges at once, and each
     * takes one byte of the words in some chunks. */
    __device__ __forceinline__ void store_edges(uint32_t first, uint8_t *to, int left) const {
        const int lane = threadIdx.x % 32, byte = lane % 4;
        unsigned edges = __ballot_sync(~0u, is_edge());
        __syncwarp();
#pragma unroll 1
        while (edges) {
            const int shift = 32 - __clz(min(__popc(edges), 8) - 1), chunks = 8 >> shift;
            int edge = -1;
#pragma unroll 1
            for (int group = 0; group < 1 << shift; group++, edges &= edges - 1)
                edge = group == lane >> (5 - shift) ? __ffs(edges) - 1 : edge;
            const int own_chunk = lane / 4 & (chunks - 1), step = own_chunk * TUNED_CHUNK;
            const int own = __shfl_sync(~0u, column, edge & 31) + byte;
            const int apart = __shfl_sync(~0u, (uint32_t)origin, edge & 31) - (uint32_t)origin;
            int words = __shfl_sync(~0u, left, edge & 31) - step;
            uint8_t *its_to = stepped(to + apart + byte, stride(), step);
            const uint4 *from = chunk(first) + (edge - lane + own_chunk * (int)blockDim.x);
#pragma unroll 1
            for (words = edge >= 0 && (unsigned)own < (unsigned)columns ? words : 0; words > 0;
                 words -= chunks * TUNED_CHUNK) {
                const uint4 y = *from;
                const uint32_t out[TUNED_CHUNK] = {y.x, y.y, y.z, y.w};
#pragma unroll
                for (int k = 0; k < TUNED_CHUNK; k++)
                    if (k < words)
                        *stepped(its_to, stride(), k) = (uint8_t)(out[k] >> 8 * byte);
                its_to = stepped(its_to, stride(), chunks * TUNED_CHUNK);
                from += chunks * blockDim.x;
            }
        }
        __syncwarp();
    }

    const words_parameters &p;
    uint32_t first_instance;
    int columns;   /* of the block */
    int column;    /* of a word's first byte, from -3; if flat, modulo the width */
    int count = 0; /* the thread's words */

  private:
    int64_t origin; /* in the tensor, of the thread's first word */
};

/* Two values for each column of the block, in shared memory: its sums, and later its gain and
 * offset. One more column takes the foreign bytes. */
class WordTable {
  public:
    __device__ __forceinline__ explicit WordTable(const words_parameters &parameters)
        : p(parameters) {}

    __device__ __forceinline__ void find_own(const WordWalk &walk) {
#pragma unroll
        for (int j = 0; j < 4; j++)
            own[j] = of(p.flat ? fast_remainder(walk.column + 4 * p.width + j, p.run)
                               : min((uint32_t)(walk.column + j), (uint32_t)walk.columns));
    }

    /* The gaps spare bank conflicts. */
    __device__ __forceinline__ uint32_t *of(uint32_t column) const {
        return reinterpret_cast<uint32_t *>(shared_memory() + p.table_offset) + column +
               column / 32;
    }

    __device__ __forceinline__ uint32_t *second(uint32_t *first) const {
        return stepped(first, p.table_pitch, 1);
    }

    const words_parameters &p;
    uint32_t *own[4] = {}; /* for the bytes of the thread's words */
};

/* A thread's words of another tensor, a chunk at a time. That may lie otherwise than x does, and
 * then each comes from two aligned ones. */
class LooseWords {
  public:
    __device__ __forceinline__ LooseWords(const WordWalk &of, const uint8_t *first)
        : walk(of), ahead(reinterpret_cast<uintptr_t>(first) % 4), from(first - ahead),
          wanted((~of.foreign() & 0xf) << ahead) {}

    /* The next chunk, of which the thread has `left` words or more. */
    __device__ __forceinline__ void load(int left) {
#pragma unroll
        for (int half = 0; half < 2; half++)
            if (wanted >> 4 * half & 0xf)
#pragma unroll
                for (int k = 0; k < TUNED_CHUNK; k++)
                    if (k < left)
                        halves[half][k] = load_global4(stepped(from, walk.stride(), k) + 4 * half,
                                                       cache_policy(Eviction::first));
        from = stepped(from, walk.stride(), TUNED_CHUNK);
    }

    __device__ __forceinline__ Word word(int k) const {
        return {{__byte_perm(halves[0][k], halves[1][k], 0x3210 + 0x1111 * ahead)}};
    }

  private:
    const WordWalk &walk;
    uint32_t ahead;
    const uint8_t *from;
    unsigned wanted;
    uint32_t halves[2][TUNED_CHUNK] = {};
};
