/* A thread's ring of slots in shared memory, each for a chunk of its vectors. Only that thread
 * touches them, so there is no barrier. */
#pragma once

#include "tuned/addressing/walk.cuh"

template <class In, int V, int HELD> class Ring {
  public:
    using Vector = Packed<In, V>;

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
                    copy_async<BYTES>(slot, k * 32 * BYTES, stepped(p, from, k), policy);
            } else {
#pragma unroll 1
                for (int k = 0; step + k < walk.count; k++)
                    copy_async<BYTES>(slot + k * 32 * BYTES, 0, stepped(p, from, k), policy);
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
