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
    __device__ __forceinline__ explicit Ring(const slab_parameters &parameters) : p(parameters) {}

    static __device__ __forceinline__ int first_step(int chunk) {
        return HELD + chunk * TUNED_CHUNK;
    }

    /* Starts filling the next free slot. Every call makes one group of copies, even an empty one.
     */
    __device__ __forceinline__ void push(Walk walk, int chunk, uint64_t policy) {
        int step = first_step(chunk);
        if constexpr (V > 1) {
            const In *from = walk.at(p, static_cast<const In *>(p.op.x), step);
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++, from += p.stride)
                if (step + k < walk.count)
                    copy_async16(place(back, k), from, policy);
            copy_async_commit();
        } else {
            Packed<In, V> values[TUNED_CHUNK] = {};
            load_vectors<TUNED_CHUNK>(p, p.op.x, walk, step, policy, values);
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++)
                store_packed(place(back, k), values[k]);
        }
        back = after(back);
    }

    /* Reads the oldest slot, once all but the `newer` latest pushes have landed. */
    __device__ __forceinline__ void pop(int newer, int valid, Packed<In, V> *chunk) {
        wait<0, 7>(newer);
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++)
            if (k < valid)
                chunk[k] = load_packed<V>(place(front, k));
        front = after(front);
    }

  private:
    /* The instruction takes a constant. Waiting for more than is needed is safe. */
    template <int LOW, int HIGH> static __device__ __forceinline__ void wait(int pending) {
        constexpr int MIDDLE = (LOW + HIGH) / 2;
        if constexpr (LOW == HIGH)
            copy_async_wait<LOW>();
        else if (pending <= MIDDLE)
            wait<LOW, MIDDLE>(pending);
        else
            wait<MIDDLE + 1, HIGH>(pending);
    }

    __device__ __forceinline__ int after(int slot) const {
        return slot + 1 < p.slots ? slot + 1 : 0;
    }

    __device__ __forceinline__ In *place(int slot, int k) const {
        In *slots = reinterpret_cast<In *>(shared_memory() + p.ring_offset);
        return slots + ((slot * TUNED_CHUNK + k) * blockDim.x + threadIdx.x) * V;
    }

    const slab_parameters &p;
    int front = 0, back = 0;
};

/* The policy for a chunk's first reading. */
__device__ __forceinline__ uint64_t policy_for(const slab_parameters &p, int chunk, uint64_t once) {
    int from_ring = p.chunks - p.slots - chunk;
    bool keep = from_ring > 0 && from_ring <= p.cached;
    return keep ? cache_policy(p.hints & 4 ? Eviction::last : Eviction::normal) : once;
}

template <class Layout, int HELD, bool FULL>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    ring_kernel(const __grid_constant__ slab_parameters p) {
    using In = typename Layout::In;
    using Vector = Packed<In, Layout::V>;
    Policies policies(p.hints);
    Ring<In, Layout::V, HELD> ring(p);
    Turn turn = {fast_quotient(blockIdx.x, p.parts), fast_remainder(blockIdx.x, p.parts), 0};

    Walk walk = Layout::walk(p, turn.team, turn.part);
    Vector held[HELD] = {};
    load_vectors<HELD>(p, p.op.x, walk, 0, policies.load, held);
    int pushed = 0;
    for (; pushed < p.lead; pushed++)
        ring.push(walk, pushed, policy_for(p, pushed, policies.load));

    for (uint32_t slab = turn.team; slab < p.slabs; slab += p.teams, turn.round++) {
        Layout layout(p, slab);
        layout.join(turn);
#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK)
            layout.add(held + step, walk.count - step);
#pragma unroll 1
        for (int c = 0; c < p.chunks; c++) {
            Vector chunk[TUNED_CHUNK] = {};
            int valid = walk.count - ring.first_step(c);
            ring.pop(pushed - 1 - c, valid, chunk);
            if (pushed < p.chunks && pushed - c <= p.lead) {
                ring.push(walk, pushed, policy_for(p, pushed, policies.load));
                pushed++;
            }
            if (ring.first_step(c) % (SEGMENT_CHUNKS * TUNED_CHUNK) == 0)
                layout.fold();
            layout.add(chunk, valid);
        }

        Walk next = Layout::walk(p, slab + p.teams, turn.part);
#pragma unroll 1
        for (int step = 0; step < min(p.prefetch, next.count); step++)
            prefetch_l2(next.at(p, static_cast<const In *>(p.op.x), step));
        layout.template reduce<true>(turn.part);

#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK) {
            write_chunk<FULL>(p, layout, walk, step, policies, held + step);
            load_vectors<TUNED_CHUNK>(p, p.op.x, next, step, policies.load, held + step);
        }
        /* What the ring holds, oldest first; then backwards, so that L2 may still have it. */
#pragma unroll 1
        for (int i = 0; i < p.chunks; i++) {
            Vector chunk[TUNED_CHUNK] = {};
            int step = ring.first_step(i < p.slots ? p.chunks - p.slots + i : p.chunks - 1 - i);
            ring.pop(p.slots - 1, walk.count - step, chunk);
            int again = p.chunks - p.slots - 1 - i;
            ring.push(again >= 0 ? walk : next, again >= 0 ? again : -1 - again,
                      policy_for(p, again >= 0 ? p.chunks : -1 - again, policies.load));
            write_chunk<FULL>(p, layout, walk, step, policies, chunk);
        }
        layout.template write_edges<FULL>(turn.part);
        walk = next;
        pushed = p.slots;
    }
}
