/* The path for any size. A thread's vectors of a slab lie like this:
 *
 *     HELD in registers | chunks that are read twice | the last `slots` chunks, left in the ring
 *
 * All the chunks pass through the ring to be summed. Those left in it are written first. Each slot
 * that this frees is refilled at once, so that memory stays busy: with a chunk to be read again,
 * last first because L2 may still have those, and then with the next slab's. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/addressing/ring.cuh"
#include "tuned/epilogue/write.cuh"
#include "tuned/reduction/sums.cuh"

/* Whether a chunk will be read again soon enough for L2 to have kept it. */
__device__ __forceinline__ bool worth_caching(const slab_parameters &p, int chunk) {
    return (uint32_t)(p.chunks - p.slots - 1 - chunk) < (uint32_t)p.cached;
}

/* Sums the chunks, and keeps `lead` of them on their way. The first `pushed` already are. */
template <class Ring, class Reduction>
__device__ __forceinline__ void sum_chunks(const slab_parameters &p, Ring &ring, Walk walk,
                                           int pushed, Reduction &reduction) {
#pragma unroll 1
    for (int c = 0; c < p.chunks; c++) {
        typename Ring::Vector chunk[TUNED_CHUNK];
        ring.pop(pushed - 1 - c, chunk);
        if (pushed < p.chunks && pushed - c <= p.lead) {
            ring.push(walk, pushed, worth_caching(p, pushed));
            pushed++;
        }
        if (ring.first_step(c) % (SEGMENT_CHUNKS * TUNED_CHUNK) == 0)
            reduction.fold();
        reduction.add(chunk, ring.first_step(c), walk.count);
    }
}

/* Calls write(step, vectors) for each chunk, and leaves the ring filling with those of `next`. */
template <class Ring, class Write>
__device__ __forceinline__ void drain_chunks(const slab_parameters &p, Ring &ring, Walk walk,
                                             Walk next, Write write) {
    const int read_twice = p.chunks - p.slots;
#pragma unroll 1
    for (int i = 0; i < p.chunks; i++) {
        typename Ring::Vector chunk[TUNED_CHUNK];
        ring.pop(p.slots - 1, chunk);
        bool rereads = i < read_twice;
        int refill = rereads ? read_twice - 1 - i : i - read_twice;
        ring.push(rereads ? walk : next, refill, !rereads && worth_caching(p, refill));
        bool was_left = i < p.slots;
        write(ring.first_step(was_left ? read_twice + i : p.chunks - 1 - i), chunk);
    }
}

template <class Layout, int HELD>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    ring_kernel(const __grid_constant__ typename Layout::Parameters parameters) {
    const slab_parameters &p = slab_of(parameters);
    using Slab = typename Layout::Slab;
    using Epilogue = typename Layout::Epilogue;
    using In = typename Slab::In;
    using Vector = Packed<In, Slab::V>;
    Ring<In, Slab::V, HELD> ring(p);
    Turn turn = {fast_quotient(blockIdx.x, p.parts), fast_remainder(blockIdx.x, p.parts), 0};

    Walk walk = Slab(p, turn.team).walk(turn.part);
    Vector held[HELD] = {};
    await_start(p.stagger, turn.team);
    load_vectors<HELD>(p, p.op.x, walk, 0, held);
    int pushed = 0;
#pragma unroll 1
    for (; pushed < p.lead; pushed++)
        ring.push(walk, pushed, worth_caching(p, pushed));

    for (uint32_t number = turn.team; number < p.slabs; number += p.teams, turn.round++) {
        Slab slab(p, number);
        slab.load_edges();
        slab.enter_part(turn.part);
        typename Layout::Reduction reduction(slab, turn);
        Epilogue epilogue(slab, reduction.concluded_column());
        reduction.join();
        /* Without a vector here, `held` still has the last slab's, and perhaps its NaN. */
        reduction.start(walk.count > 0 ? held[0] : Vector{});
#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK)
            reduction.add(held + step, step, walk.count);
        sum_chunks(p, ring, walk, pushed, reduction);

        bool more = number + p.teams < p.slabs;
        Walk next = more ? Slab(p, number + p.teams).walk(turn.part) : Walk{};
        prefetch_vectors<In>(p, p.op.x, next, p.prefetch);
        if (Epilogue::GENERAL && p.op.residual) /* memory would idle through the reduction */
            prefetch_vectors<In>(p, p.op.residual, walk,
                                 p.chunks == p.slots ? 4 * TUNED_CHUNK : HELD);
        reduction.finish(epilogue);
        epilogue.share();

        with_activation<typename Epilogue::Out, Epilogue::GENERAL, Epilogue::CHAINED>(
            p.op, [&](auto activation) {
                auto write = [&](int step, const Vector *chunk) {
                    write_chunk(p, epilogue, activation, walk, step, chunk);
                };
#pragma unroll
                for (int step = 0; step < HELD; step += TUNED_CHUNK) {
                    write(step, held + step);
                    load_vectors<TUNED_CHUNK>(p, p.op.x, next, step, held + step);
                }
                drain_chunks(p, ring, walk, next, write);
            });
        epilogue.write_edges(turn.part);
        walk = next;
        pushed = p.slots;
    }
}
