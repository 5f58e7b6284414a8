/* A thread's part of an interleaved sheet: aligned words of four elements that lie a whole number
 * of pixels apart, and so hold the same four columns. A word, and not a vector, keeps what a thread
 * does for its columns small, and lets any width repeat within four pixels.
 *
 * The grid is runs x parts x sheets, and a team's blocks take `rows` pixels in turn. A row is the
 * words that cover the run in one pixel, and a word that has foreign elements too is an edge. Or
 * the sheet is flat: the run is the pixel, the whole team's words go on from one to the next, and
 * only the sheet's two ends are no whole words. Those are in no thread's count.
 *
 * Words wait in the thread's own slots of shared memory, a chunk to each, so nothing here needs a
 * barrier of the block. An element is int8_t, uint8_t or __half. */
#pragma once

#include "cuda/packed.cuh"
#include "tuned/parameters.h"

template <class T> using Word = Packed<T, 4>;

/* In a slot, its 16-byte pieces lie a block apart. */
template <class T> struct WordChunk {
    Word<T> words[TUNED_CHUNK];

    static __device__ __forceinline__ WordChunk in(const uint4 *slot) {
        uint4 pieces[sizeof(T)];
#pragma unroll
        for (uint32_t i = 0; i < sizeof(T); i++)
            pieces[i] = slot[i * blockDim.x];
        WordChunk chunk;
        memcpy(&chunk, pieces, sizeof chunk);
        return chunk;
    }

    __device__ __forceinline__ void put(uint4 *slot) const {
        uint4 pieces[sizeof(T)];
        memcpy(pieces, words, sizeof pieces);
#pragma unroll
        for (uint32_t i = 0; i < sizeof(T); i++)
            slot[i * blockDim.x] = pieces[i];
    }
};

class WordWalk {
  public:
    __device__ __forceinline__ WordWalk(const words_parameters &parameters, bool is_flat,
                                        uint32_t input_bytes)
        : p(parameters), flat(is_flat), bytes(input_bytes) {
        const uint32_t channel = flat ? 0 : blockIdx.x * p.run.divisor;
        const uint64_t start = (uint64_t)blockIdx.z * p.sheet_elements + channel;
        first_column = blockIdx.z * p.width + channel;
        columns = flat ? p.width : min(p.run.divisor, p.width - channel);
        skew = (uint32_t)(start + reinterpret_cast<uintptr_t>(p.op.x) / bytes) &
               (flat ? p.skew_mask : 3);

        uint32_t at, end = skew + p.last_pixel + columns;
        bool busy;
        if (flat) {
            at = 4 * (blockIdx.y * blockDim.x + threadIdx.x);
            busy = at < 4 * p.busy;
            column = at - skew;
            at += at < skew ? stride() : 0;
            end -= end % 4;
        } else {
            const uint32_t row = fast_quotient(threadIdx.x, p.row_words);
            const uint32_t row_start = skew + (blockIdx.y * p.rows + row) * p.width;
            column = 4 * (threadIdx.x - row * p.row_words.divisor) - row_start % 4;
            busy = threadIdx.x < p.busy && column < columns;
            at = row_start + column;
        }
        if (busy)
            count = fast_quotient(end + stride() - 1 - at, p.stride);
        origin = start - skew + at;
    }

    static __device__ __forceinline__ uint32_t team() {
        return blockIdx.z * gridDim.x + blockIdx.x;
    }

    __device__ __forceinline__ uint32_t stride() const {
        return p.stride.divisor;
    }

    template <class T> __device__ __forceinline__ T *in(T *tensor, int step) const {
        return on(tensor + origin, step);
    }

    template <class T> __device__ __forceinline__ T *on(T *word, int steps) const {
        return stepped(word, stride() * (uint32_t)sizeof(T), steps);
    }

    __device__ __forceinline__ bool is_edge() const {
        return !flat && count && (column < 0 || column + 4 > columns);
    }

    /* A bit for each element of a word. */
    __device__ __forceinline__ unsigned foreign() const {
        return flat ? 0 : ((1 << max(-column, 0)) - 1) | 0xf << min(max(columns - column, 0), 4);
    }

    /* Pieces from one of a thread's slots to the next. */
    __device__ __forceinline__ uint32_t slot_pitch() const {
        return bytes * blockDim.x;
    }

    /* In bytes. The slots end where the table begins. */
    __device__ __forceinline__ uint32_t slot(int index) const {
        return (index * slot_pitch() + threadIdx.x) * (uint32_t)sizeof(uint4);
    }

    __device__ __forceinline__ uint32_t after(uint32_t slot) const {
        slot += slot_pitch() * (uint32_t)sizeof(uint4);
        return min(slot, slot - p.table_offset);
    }

    static __device__ __forceinline__ uint4 *chunk(uint32_t slot) {
        return reinterpret_cast<uint4 *>(shared_memory() + slot);
    }

    /* From this thread's words to those of another lane. The whole warp calls this. */
    __device__ __forceinline__ int distance_to(int lane) const {
        return __shfl_sync(~0u, (uint32_t)origin, lane) - (uint32_t)origin;
    }

    const words_parameters &p;
    const bool flat;       /* known when compiled, */
    const uint32_t bytes;  /* as is the size of an element of x */
    uint32_t skew;         /* from where the team's words begin to its first element */
    uint32_t first_column; /* among those of all the sheets */
    int columns;           /* of the block */
    int column;    /* of a word's first element, from -3; if flat, from -31 and modulo the width */
    int count = 0; /* the thread's words */

  private:
    int64_t origin; /* in the tensor, of the thread's first word */
};

/* Calls f(k, column) for the thread's own of `count` columns, of which it has at most MOST. */
template <int MOST, class F> __device__ __forceinline__ void each_own_column(int count, F f) {
#pragma unroll
    for (int k = 0; k < MOST; k++)
        if (const uint32_t column = k * blockDim.x + threadIdx.x; (int)column < count)
            f(k, column);
}

/* Two values for each column of the block, in shared memory: its gain and offset, and before those
 * the sums of its bytes. One more column takes the foreign elements. */
class WordTable {
  public:
    __device__ __forceinline__ explicit WordTable(const words_parameters &parameters)
        : p(parameters) {}

    __device__ __forceinline__ void find_own(const WordWalk &walk) {
#pragma unroll
        for (int j = 0; j < 4; j++)
            own[j] = of(walk.flat ? fast_remainder(walk.column + 32 * p.width + j, p.run)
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
    uint32_t *own[4] = {}; /* for the elements of the thread's words */
};

/* A thread's words of another tensor, a chunk at a time. That may lie otherwise than x does, and
 * then each takes one more load of four bytes. */
template <class T> class LooseWords {
    static constexpr int SIZE = sizeof(T), IN_A_LOAD = 4 / SIZE;

  public:
    __device__ __forceinline__ LooseWords(const WordWalk &of, const T *first)
        : walk(of), ahead(reinterpret_cast<uintptr_t>(first) % 4 / SIZE), from(first - ahead),
          wanted((~of.foreign() & 0xf) << ahead) {}

    /* The next chunk, of which the thread has `left` words or more. */
    __device__ __forceinline__ void load(int left) {
#pragma unroll
        for (int i = 0; i <= SIZE; i++)
            if (wanted >> IN_A_LOAD * i & ((1 << IN_A_LOAD) - 1))
#pragma unroll
                for (int k = 0; k < TUNED_CHUNK; k++)
                    if (k < left)
                        loaded[i][k] = load_global4(walk.on(from, k) + IN_A_LOAD * i,
                                                    cache_policy(Eviction::first));
        from = walk.on(from, TUNED_CHUNK);
    }

    __device__ __forceinline__ Word<T> word(int k) const {
        Word<T> joined;
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            joined.word[i] =
                __byte_perm(loaded[i][k], loaded[i + 1][k], 0x3210 + 0x1111 * SIZE * ahead);
        return joined;
    }

  private:
    const WordWalk &walk;
    uint32_t ahead;
    const T *from;
    unsigned wanted;
    uint32_t loaded[SIZE + 1][TUNED_CHUNK] = {};
};
