/* Interleaved bytes of any width and alignment, on which the other paths are bound by instructions.
 * A thread's chunks pass through its slots as a ring. What that cannot hold is read again, a
 * segment at a time and the last first. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/addressing/word_ends.cuh"
#include "tuned/epilogue/words.cuh"
#include "tuned/reduction/word_totals.cuh"

/* The first pass. Chunks come to registers, and go on from there to the slots. */
class WordReader {
  public:
    /* Starts the first loads. */
    __device__ __forceinline__ explicit WordReader(const WordWalk &of)
        : walk(of), from(of.in(static_cast<const uint8_t *>(of.p.op.x), 0)), left(of.count),
          most(of.p.words) {
#pragma unroll
        for (uint4 &chunk : coming)
            load(chunk);
    }

    template <class F> __device__ __forceinline__ void each_chunk(F f) {
        uint32_t slot = walk.slot(0);
#pragma unroll 1
        for (;;)
#pragma unroll
            for (uint4 &chunk : coming) {
                *walk.chunk(slot) = chunk;
                f(chunk);
                if (most <= (1 - TUNED_WORDS_LEAD) * TUNED_CHUNK)
                    return;
                slot = walk.after(slot);
                load(chunk);
            }
    }

  private:
    /* L2 had better keep what the slots will not. */
    __device__ __forceinline__ void load(uint4 &chunk) {
        if (most > 0) {
            const uint64_t policy = cache_policy(
                most > walk.p.slots * TUNED_CHUNK ? Eviction::normal : Eviction::first);
            auto word = [&](int k) {
                return k < left ? load_global4(stepped(from, walk.stride(), k), policy) : 0;
            };
            chunk = {word(0), word(1), word(2), word(3)};
            from = stepped(from, walk.stride(), TUNED_CHUNK);
            left -= TUNED_CHUNK;
        }
        most -= TUNED_CHUNK;
    }

    const WordWalk &walk;
    const uint8_t *from;
    int left, most; /* words yet to be asked for: the thread's, and any thread's */
    uint4 coming[TUNED_WORDS_LEAD] = {};
};

/* Starts to copy whole chunks to the slots from `slot` on. */
__device__ __forceinline__ void read_again(const WordWalk &walk, int step, int steps, uint4 *slot) {
    const uint8_t *from = walk.in(static_cast<const uint8_t *>(walk.p.op.x), step);
#pragma unroll 1
    for (int left = min(steps, walk.count); left > 0; left -= TUNED_CHUNK, slot += blockDim.x) {
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            copy_async<4>(slot, 4 * k, stepped(from, walk.stride(), k),
                          cache_policy(Eviction::first));
        from = stepped(from, walk.stride(), TUNED_CHUNK);
    }
}

/* The first wave's blocks all start at once, so each of their sheets has a head of its own. */
__device__ __forceinline__ void prefetch_sheet_head(const words_parameters &p, uint32_t runs) {
    const uint32_t piece = blockIdx.y * runs + blockIdx.x;
    if (threadIdx.x == 0 && blockIdx.z * gridDim.y * runs + piece < p.head_blocks)
        prefetch_piece(stepped(static_cast<const uint8_t *>(p.op.x), p.sheet_elements, blockIdx.z),
                       piece, 16 * p.head_vectors);
}

template <bool SIGNED, bool FLAT, bool WIDE, activation ACTIVATION, bool GENERAL>
__global__ void __launch_bounds__(TUNED_WORDS_THREADS)
    words_kernel(const __grid_constant__ words_parameters p) {
    constexpr int COLUMNS = WIDE ? TUNED_WORDS_WIDE : 1;
    prefetch_sheet_head(p, FLAT ? 1 : gridDim.x);
    const WordWalk walk(p, FLAT);
    WordTable table(p);
    WordTotals<COLUMNS> totals(walk, table);
    await_earlier_kernels();
    WordReader reader(walk);
    table.find_own(walk);
    WordEpilogue<SIGNED, ACTIVATION, GENERAL, COLUMNS> epilogue(walk, table);
    if (!WIDE) /* a wide block has no registers for them yet */
        epilogue.load_weights();
    const WordEnds<SIGNED> ends(walk);
    totals.join_team();

    WordSums<SIGNED> sums;
    reader.each_chunk([&](uint4 chunk) { sums.add(chunk); });
    if (WIDE)
        epilogue.load_weights();
    ends.add(table, totals);

    const int steps = p.segment * TUNED_CHUNK;
    epilogue.expect_residual((p.segments - 1) * steps, steps);
    totals.gather(sums);
    totals.conclude(SIGNED,
                    [&](int k, uint32_t column, Moments m) { epilogue.conclude(k, column, m); });
    __syncthreads();

    epilogue.begin();
    ends.write(table, epilogue);
#pragma unroll 1
    for (int segment = p.segments - 1; segment >= 0; segment--) {
        uint4 *first = walk.chunk(walk.slot((segment & 1) * p.segment));
        const int step = segment * steps;
        if (segment > 0)
            epilogue.expect_residual(step - steps, steps);
        copy_async_wait<1>();
        epilogue.write(first, step, max(p.words - step - steps, 0));
        if (segment >= 2) /* a short last segment has left the other slots as they were */
            read_again(walk, step - 2 * steps, min(p.words - step, steps), first);
        copy_async_commit();
    }
}
