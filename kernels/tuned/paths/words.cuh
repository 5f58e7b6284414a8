/* Interleaved bytes of any width and alignment, on which the other paths are bound by instructions.
 * A thread's chunks pass through its slots as a ring. What that cannot hold is read again, a
 * segment at a time and the last first. */
#pragma once

#include "tuned/addressing/word_ends.cuh"
#include "tuned/epilogue/words.cuh"
#include "tuned/reduction/word_totals.cuh"

/* Fetches a thread's chunks in order. */
template <bool SIGNED> class WordFetcher {
  public:
    __device__ __forceinline__ WordFetcher(const WordWalk &of, int step, int steps, uint32_t slot)
        : walk(of), from(of.in(static_cast<const uint8_t *>(of.p.op.x), step)), to(slot),
          left(min(steps, of.count - step)) {}

    /* What fills up a last chunk adds nothing to the sums. */
    __device__ __forceinline__ void next() {
        if (left <= 0)
            return;
        walk.fetch(walk.chunk(to), from, left, as_unsigned_bytes(0, SIGNED));
        from = stepped(from, walk.stride(), TUNED_CHUNK);
        to = walk.after(to);
        left -= TUNED_CHUNK;
    }

    __device__ __forceinline__ void all() {
#pragma unroll 1
        while (left > 0)
            next();
    }

  private:
    const WordWalk &walk;
    const uint8_t *from;
    uint32_t to;
    int left;
};

template <bool SIGNED, int ACTIVATION>
__global__ void __launch_bounds__(TUNED_WORDS_THREADS)
    words_kernel(const __grid_constant__ words_parameters p) {
    const WordWalk walk(p);
    WordTable table(p);
    WordTotals totals(walk, table);
    await_earlier_kernels();
    WordFetcher<SIGNED> fetcher(walk, 0, walk.count, walk.slot(0));
#pragma unroll 1
    for (int k = 0; k < TUNED_WORDS_LEAD; k++) {
        fetcher.next();
        copy_async_commit();
    }
    table.find_own(walk);
    WordEpilogue<SIGNED, ACTIVATION> epilogue(walk, table);
    const WordEnds<SIGNED> ends(walk);
    totals.join_team();

    ByteSums<4, 4> sums;
    uint32_t slot = walk.slot(0);
#pragma unroll 1
    for (int left = walk.count; left > 0; left -= TUNED_CHUNK) {
        fetcher.next();
        copy_async_commit();
        copy_async_wait<TUNED_WORDS_LEAD>();
        const uint4 x = *walk.chunk(slot);
        const Word chunk[TUNED_CHUNK] = {{{x.x}}, {{x.y}}, {{x.z}}, {{x.w}}};
        sums.add(chunk, TUNED_CHUNK, SIGNED);
        slot = walk.after(slot);
    }
    ends.add(table, totals);

    const int steps = p.segment * TUNED_CHUNK;
    epilogue.expect_residual((p.segments - 1) * steps, steps);
    totals.gather(sums);
    totals.conclude(SIGNED, [&](Moments m) { epilogue.conclude(m); });
    __syncthreads();

    epilogue.begin();
    ends.write(table, epilogue);
#pragma unroll 1
    for (int segment = p.segments - 1; segment >= 0; segment--) {
        const uint32_t first = walk.slot((segment & 1) * p.segment);
        const int step = segment * steps, left = min(walk.count - step, steps);
        const int most = min(p.words - step, steps);
        if (segment > 0)
            epilogue.expect_residual(step - steps, steps);
        copy_async_wait<1>();
        epilogue.write(walk.chunk(first), step, left, most);
        if (!p.flat)
            walk.store_edges(first, walk.in(static_cast<uint8_t *>(p.op.y), step), left);
        if (segment >= 2) /* a short last segment has left the other slots as they were */
            WordFetcher<SIGNED>(walk, step - 2 * steps, (most + TUNED_CHUNK - 1) & -TUNED_CHUNK,
                                first)
                .all();
        copy_async_commit();
    }
}
