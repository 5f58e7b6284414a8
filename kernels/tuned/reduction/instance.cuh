/* The moments of a planar slab: a thread's, then its warp's, its block's and its team's. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/sums.cuh"

template <class Slab> class InstanceReduction {
    using Vector = Packed<typename Slab::In, Slab::V>;

  public:
    __device__ __forceinline__ explicit InstanceReduction(const Slab &of) : slab(of), p(of.p) {}

    __device__ __forceinline__ int concluded_column() const {
        return 0;
    }

    __device__ __forceinline__ void join(Turn turn) {
        if (p.parts.divisor > 1 && threadIdx.x < 32)
            exchange = Exchange(p.boards, turn.team, turn.round, turn.part, p.parts.divisor, 1);
    }

    __device__ __forceinline__ void start(const Vector &first) {
        sums.start(first, p.op.signed_input);
    }

    __device__ __forceinline__ void add(const Vector *chunk, int valid) {
        if (valid > 0)
            sums.add(chunk, valid, p.op.signed_input);
    }

    __device__ __forceinline__ void fold() {
        folded = merge(folded, sums.moments(0, p.op.signed_input));
        sums.restart();
    }

    /* Every thread concludes, but only the slab's first has its true moments. */
    template <bool RING, class Epilogue>
    __device__ __forceinline__ void finish(uint32_t part, Epilogue &epilogue) {
        Moments m = sums.moments(0, p.op.signed_input);
        if (RING)
            m = merge(folded, m);
        if (slab.is_ragged() && part == 0) {
            m = merge(m, {slab.has_edge(false) ? 1.0f : 0.0f,
                          element(slab.head, 0, p.op.signed_input), 0});
            m = merge(m, {slab.has_edge(true) ? 1.0f : 0.0f,
                          element(slab.tail, 0, p.op.signed_input), 0});
        }
        m = RING || p.rows >= 32 ? warp_merge(m) : warp_merge(m, 1, p.rows);
        if (RING || p.rows > 32)
            m = block_merge(m);
        if (RING && p.parts.divisor > 1 && threadIdx.x < 32)
            m = team_merge(m, part);
        epilogue.conclude(m, part);
    }

  private:
    /* Every warp merges all the warps' moments for itself, which saves a barrier. */
    static __device__ __forceinline__ Moments block_merge(Moments m) {
        Moments *of_warp = reinterpret_cast<Moments *>(shared_memory() + TUNED_PLANAR_RESULT);
        static_assert(TUNED_PLANAR_RESULT + sizeof m * TUNED_MAX_THREADS / 32 <=
                      TUNED_PLANAR_SCRATCH);
        int lane = threadIdx.x % 32, warps = blockDim.x / 32;
        if (lane == 0)
            of_warp[threadIdx.x / 32] = m;
        __syncthreads();
        return warp_merge(lane < warps ? of_warp[lane] : Moments{}, 1, warps);
    }

    __device__ __forceinline__ Moments team_merge(Moments m, uint32_t part) const {
        if (threadIdx.x == 0)
            exchange.post(part, 0, m);
        __syncwarp();
        Edges e = slab.edges();
        int rows = p.rows;
        m = exchange.gather<5>(0, threadIdx.x, 32, p.parts.divisor, [&](uint32_t other) {
            float vectors = part_count(p.steps, rows, e.long_rows, other);
            return fmaf(vectors, Slab::V, other == 0 ? (float)(e.head + e.tail) : 0.0f);
        });
        return warp_merge(m, 1, min((int)p.parts.divisor, 32));
    }

    const Slab &slab;
    const slab_parameters &p;
    Sums<typename Slab::In, Slab::V, 1> sums;
    Moments folded = {};
    Exchange exchange = {};
};
