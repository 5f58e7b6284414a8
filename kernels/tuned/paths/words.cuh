/* Interleaved tensors of any width and alignment, from 8 bits or to them, on which the other paths
 * are bound by instructions. A thread's chunks pass through its slots as a ring. What that cannot
 * hold is read again, a segment at a time and the last first. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/words.cuh"
#include "tuned/reduction/word_moments.cuh"
#include "tuned/reduction/word_totals.cuh"

/* The first pass. Chunks come to registers, and go on from there to the slots. */
template <class In> class WordReader {
    static constexpr int LEAD = TUNED_WORDS_LEAD / sizeof(In);

  public:
    /* Starts the first loads. */
    __device__ __forceinline__ explicit WordReader(const WordWalk &of)
        : walk(of), from(of.in(static_cast<const In *>(of.p.op.x), 0)), left(of.count),
          most(of.p.words) {
#pragma unroll
        for (WordChunk<In> &chunk : coming)
            load(chunk);
    }

    template <class Reduction> __device__ __forceinline__ void read(Reduction &reduction) {
        uint32_t slot = walk.slot(0);
        if constexpr (sizeof(In) > 1)
            reduction.start(coming[0]);
        auto take = [&](WordChunk<In> &chunk) {
            chunk.put(walk.chunk(slot));
            reduction.add(chunk);
            if (most <= (1 - LEAD) * TUNED_CHUNK)
                return false;
            slot = walk.after(slot);
            load(chunk);
            return true;
        };
#pragma unroll 1
        while (take(coming[0]) && take(coming[1]) &&
               (LEAD == 2 || (take(coming[2 % LEAD]) && take(coming[3 % LEAD])))) {
        }
    }

  private:
    /* L2 had better keep what the slots will not. */
    __device__ __forceinline__ void load(WordChunk<In> &chunk) {
        if (most > 0) {
            const uint64_t policy = cache_policy(
                most > walk.p.slots * TUNED_CHUNK ? Eviction::normal : Eviction::first);
            auto word = [&](int k) -> Word<In> {
                if constexpr (sizeof(In) == 1) {
                    return {{k < left ? load_global4(walk.on(from, k), policy) : 0}};
                } else {
                    const uint2 two = k < left ? load_global8(walk.on(from, k), policy) : uint2{};
                    return {{two.x, two.y}};
                }
            };
            chunk = {{word(0), word(1), word(2), word(3)}};
            from = walk.on(from, TUNED_CHUNK);
            left -= TUNED_CHUNK;
        }
        most -= TUNED_CHUNK;
    }

    const WordWalk &walk;
    const In *from;
    int left, most; /* words yet to be asked for: the thread's, and any thread's */
    WordChunk<In> coming[LEAD] = {};
};

/* Starts to copy whole chunks to the slots from `slot` on. */
template <class In>
__device__ __forceinline__ void read_again(const WordWalk &walk, int step, int steps, uint4 *slot) {
    constexpr int BYTES = Word<In>::BYTES;
    const In *from = walk.in(static_cast<const In *>(walk.p.op.x), step);
#pragma unroll 1
    for (int left = min(steps, walk.count); left > 0;
         left -= TUNED_CHUNK, slot += walk.slot_pitch()) {
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            copy_async<BYTES>(slot + BYTES * k / 16 * blockDim.x, BYTES * k % 16, walk.on(from, k),
                              cache_policy(Eviction::first));
        from = walk.on(from, TUNED_CHUNK);
    }
}

/* The first blocks may lie in many sheets, so each sheet has a head of its own. */
template <class In>
__device__ __forceinline__ void prefetch_sheet_head(const words_parameters &p, uint32_t runs) {
    const uint32_t piece = blockIdx.y * runs + blockIdx.x;
    if (threadIdx.x == 0 && blockIdx.z * gridDim.y * runs + piece < p.head_blocks)
        prefetch_piece(static_cast<const In *>(p.op.x) + (uint64_t)p.sheet_elements * blockIdx.z,
                       piece, 16 * p.head_vectors);
}

template <class In, class Out, words_layout LAYOUT, activation ACTIVATION, bool GENERAL>
__global__ void __launch_bounds__(TUNED_WORDS_THREADS)
    words_kernel(const __grid_constant__ words_parameters p) {
    constexpr bool FLAT = LAYOUT != WORDS_RUNS, WIDE = LAYOUT == WORDS_WIDE,
                   HALVES = sizeof(In) > 1;
    constexpr int COLUMNS = WIDE ? TUNED_WORDS_WIDE : 1;
    prefetch_sheet_head<In>(p, FLAT ? 1 : gridDim.x);
    const WordWalk walk(p, FLAT, sizeof(In));
    WordTable table(p);
    std::conditional_t<HALVES, WordMoments, WordTotals<In, COLUMNS>> totals(walk, table);
    await_earlier_kernels();
    const uint32_t start = cycles_now();
    WordEpilogue<In, Out, ACTIVATION, GENERAL, COLUMNS> epilogue(walk, table);
    auto load_weights = [&](int k, uint32_t column) { epilogue.load_weights(k, column); };
    /* Asking for x stalls a thread until most has come, so these go first if registers allow. */
    if (!HALVES && !WIDE)
        table.find_own(walk);
    if (!WIDE)
        totals.each_column(load_weights);
    if (walk.team() < p.stagger.teams)
        await_turn(p.stagger, walk.team(), start);
    WordReader<In> reader(walk);
    if (WIDE)
        table.find_own(walk);
    const WordEnds<In> ends(walk);
    totals.join_team();

    reader.read(totals);
    if (WIDE)
        totals.each_column(load_weights);
    if (HALVES)
        table.find_own(walk);
    totals.add(ends);

    const int steps = p.segment * TUNED_CHUNK;
    epilogue.expect_residual((p.segments - 1) * steps, steps);
    totals.conclude(ends,
                    [&](int k, uint32_t column, Moments m) { epilogue.conclude(k, column, m); });
    __syncthreads();

    epilogue.begin();
    epilogue.write(ends);
#pragma unroll 1
    for (int segment = p.segments - 1; segment >= 0; segment--) {
        uint4 *first = walk.chunk(walk.slot((segment & 1) * p.segment));
        const int step = segment * steps;
        if (segment > 0)
            epilogue.expect_residual(step - steps, steps);
        copy_async_wait<1>();
        epilogue.write(first, step, max(p.words - step - steps, 0));
        if (segment >= 2) /* a short last segment has left the other slots as they were */
            read_again<In>(walk, step - 2 * steps, min(p.words - step, steps), first);
        copy_async_commit();
    }
}
