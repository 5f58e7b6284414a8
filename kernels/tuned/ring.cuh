/* The path for any size. A thread keeps its first vectors in registers, and the rest pass through a
 * ring of slots in shared memory that only it touches, so the ring needs no barrier. The chunks
 * left in the ring after summing are written first; each freed slot is refilled at once, with a
 * chunk that has to be read again or else with the next slab, so memory stays busy between slabs.
 */
#pragma once

#include "tuned/slab.cuh"
#include "tuned/sums.cuh"

template <class In, int V, int HELD> class Ring {
  public:
    __device__ __forceinline__ explicit Ring(const slab_parameters &parameters)
        : p(parameters),
          first(p.ring_offset + (threadIdx.x / 32 * p.slots * SLOT + threadIdx.x % 32 * BYTES)),
          front(first), back(first) {}

    static __device__ __forceinline__ int first_step(int chunk) {
        return HELD + chunk * TUNED_CHUNK;
    }

    /* Starts filling the next free slot. Every call makes one group of copies, even an empty one.
     */
    __device__ __forceinline__ void push(Walk walk, int chunk, bool again_later) {
        int step = first_step(chunk);
        unsigned char *slot = shared_memory() + back;
        if constexpr (V > 1) {
            uint64_t policy = cache_policy(again_later ? Eviction::normal : Eviction::first);
            const In *from = walk.at(p, static_cast<const In *>(p.op.x), step);
            if (step + TUNED_CHUNK <= walk.count) {
#pragma unroll
                for (int k = 0; k < TUNED_CHUNK; k++)
                    copy_async16(slot, k * 32 * BYTES, stepped(p, from, k), policy);
            } else {
#pragma unroll 1
                for (int k = 0; step + k < walk.count; k++)
                    copy_async16(slot + k * 32 * BYTES, 0, stepped(p, from, k), policy);
            }
            copy_async_commit();
        } else {
            Packed<In, V> values[TUNED_CHUNK] = {};
            load_vectors<TUNED_CHUNK>(p, p.op.x, walk, step, values);
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++)
                store_packed(reinterpret_cast<In *>(slot) + k * 32, values[k]);
        }
        back = after(back);
    }

    /* Reads the oldest slot, once all but the `newer` latest pushes have landed. */
    __device__ __forceinline__ void pop(int newer, Packed<In, V> *chunk) {
        /* The instruction takes a constant, and waiting for more than is needed is safe. */
        copy_async_wait<4>();
        if (newer < 4)
            copy_async_wait<2>();
        if (newer < 2)
            copy_async_wait<1>();
        if (newer < 1)
            copy_async_wait<0>();
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            chunk[k] = load_packed<V>(reinterpret_cast<In *>(shared_memory() + front) + k * 32 * V);
        front = after(front);
    }

  private:
    /* A warp's slots lie together, each as its four vectors' rows of 32 lanes. */
    static constexpr int BYTES = Packed<In, V>::BYTES, SLOT = TUNED_CHUNK * 32 * BYTES;

    __device__ __forceinline__ int after(int slot) const {
        return slot + SLOT < first + p.slots * SLOT ? slot + SLOT : first;
    }

    const slab_parameters &p;
    const int first;
    int front, back; /* bytes into shared memory */
};

/* Whether a chunk will be read again soon enough for L2 to have kept it. */
__device__ __forceinline__ bool worth_caching(const slab_parameters &p, int chunk) {
    return (uint32_t)(p.chunks - p.slots - 1 - chunk) < (uint32_t)p.cached;
}

template <class Layout, int HELD>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    ring_kernel(const __grid_constant__ slab_parameters p) {
    using In = typename Layout::In;
    using Vector = Packed<In, Layout::V>;
    Ring<In, Layout::V, HELD> ring(p);
    Turn turn = {fast_quotient(blockIdx.x, p.parts), fast_remainder(blockIdx.x, p.parts), 0};

    Walk walk = Layout::walk(p, turn.team, turn.part);
    Vector held[HELD] = {};
    load_vectors<HELD>(p, p.op.x, walk, 0, held);
    int pushed = 0;
#pragma unroll 1
    for (; pushed < p.lead; pushed++)
        ring.push(walk, pushed, worth_caching(p, pushed));

    for (uint32_t slab = turn.team; slab < p.slabs; slab += p.teams, turn.round++) {
        Layout layout(p, slab);
        layout.join(turn);
        /* Without a vector here, `held` still has the last slab's, and perhaps its NaN. */
        layout.start(walk.count > 0 ? held[0] : Vector{});
#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK)
            layout.add(held + step, walk.count - step);
#pragma unroll 1
        for (int c = 0; c < p.chunks; c++) {
            Vector chunk[TUNED_CHUNK];
            ring.pop(pushed - 1 - c, chunk);
            if (pushed < p.chunks && pushed - c <= p.lead) {
                ring.push(walk, pushed, worth_caching(p, pushed));
                pushed++;
            }
            if (ring.first_step(c) % (SEGMENT_CHUNKS * TUNED_CHUNK) == 0)
                layout.fold();
            layout.add(chunk, walk.count - ring.first_step(c));
        }

        bool more = slab + p.teams < p.slabs;
        Walk next = more ? Layout::walk(p, slab + p.teams, turn.part) : Walk{};
#pragma unroll 1
        for (int step = 0; step < min(p.prefetch, next.count); step++)
            prefetch_l2(next.at(p, static_cast<const In *>(p.op.x), step));
        layout.template reduce<true>(turn.part);

        with_curve<typename Layout::Out, Layout::FULL>(p.op, [&](auto curve) {
#pragma unroll
            for (int step = 0; step < HELD; step += TUNED_CHUNK) {
                write_chunk(p, layout, curve, walk, step, held + step);
                load_vectors<TUNED_CHUNK>(p, p.op.x, next, step, held + step);
            }
            /* What the ring holds, oldest first; then backwards, so that L2 may still have it. */
#pragma unroll 1
            for (int i = 0; i < p.chunks; i++) {
                Vector chunk[TUNED_CHUNK];
                ring.pop(p.slots - 1, chunk);
                int again = p.chunks - p.slots - 1 - i;
                ring.push(again >= 0 ? walk : next, again >= 0 ? again : -1 - again,
                          again < 0 && worth_caching(p, -1 - again));
                int c = i < p.slots ? p.chunks - p.slots + i : p.chunks - 1 - i;
                write_chunk(p, layout, curve, walk, ring.first_step(c), chunk);
            }
        });
        layout.write_edges(turn.part);
        walk = next;
        pushed = p.slots;
    }
}
