/* The moments of a planar slab: a thread's, then its warp's, its block's and its team's. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/sums.cuh"

template <class Slab> class InstanceReduction {
    using Vector = Packed<typename Slab::In, Slab::V>;

  public:
    __device__ __forceinline__ InstanceReduction(const Slab &of, Turn own_turn)
        : slab(of), p(of.p), turn(own_turn) {}

    __device__ __forceinline__ int concluded_column() const {
        return 0;
    }

    __device__ __forceinline__ void join() {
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

    /* For the ring path. Only the block's first thread concludes with the true moments. */
    template <class Epilogue> __device__ __forceinline__ void finish(Epilogue &epilogue) {
        Moments m =
            block_merge(warp_merge(with_edges(merge(folded, sums.moments(0, p.op.signed_input)))));
        if (p.parts.divisor > 1 && threadIdx.x < 32)
            m = board_merge(m);
        epilogue.conclude(m, turn.part);
    }

    /* For the resident path. The first of the slab's lanes in each warp does. */
    template <int HELD, class Epilogue>
    __device__ __forceinline__ void reduce(const Vector (&held)[HELD], int count,
                                           Epilogue &epilogue) {
        if (p.clustered)
            Inbox{p}.open();
        start(held[0]);
#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK)
            add(held + step, count - step);
        Moments m = with_edges(sums.moments(0, p.op.signed_input));
        m = p.rows >= 32 ? warp_merge(m) : warp_merge(m, 1, p.rows);
        if (p.rows > 32)
            m = block_merge(m);
        if (p.clustered)
            m = cluster_merge(m);
        epilogue.conclude(m, turn.part);
    }

  private:
    __device__ __forceinline__ Moments with_edges(Moments m) const {
        if (!slab.is_ragged() || turn.part != 0)
            return m;
        m = merge(
            m, {slab.has_edge(false) ? 1.0f : 0.0f, element(slab.head, 0, p.op.signed_input), 0});
        return merge(
            m, {slab.has_edge(true) ? 1.0f : 0.0f, element(slab.tail, 0, p.op.signed_input), 0});
    }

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

    __device__ __forceinline__ float values_of(uint32_t part) const {
        Edges e = slab.edges();
        return fmaf(part_count(p.steps, p.rows, e.long_rows, part), Slab::V,
                    part == 0 ? (float)(e.head + e.tail) : 0.0f);
    }

    __device__ __forceinline__ Moments board_merge(Moments m) const {
        if (threadIdx.x == 0)
            exchange.post(turn.part, 0, m);
        __syncwarp();
        m = exchange.gather<5>(0, threadIdx.x, 32, p.parts.divisor,
                               [&](uint32_t part) { return values_of(part); });
        return warp_merge(m, 1, min((int)p.parts.divisor, 32));
    }

    __device__ __forceinline__ Moments cluster_merge(Moments m) const {
        Inbox inbox = {p};
        uint32_t lane = threadIdx.x % 32;
        float2 own = warp_shuffle<Shuffle::indexed>(make_float2(m.mean, m.m2), 0);
        cluster_wait();
        if (threadIdx.x < gridDim.y)
            inbox.send(0, threadIdx.x, turn.part, own);
        float count = values_of(lane);
        const float2 *all = inbox.wait<float2>(0);
        return warp_merge(lane < gridDim.y ? Moments{count, all[lane].x, all[lane].y} : Moments{},
                          1, gridDim.y);
    }

    const Slab &slab;
    const slab_parameters &p;
    Turn turn;
    Sums<typename Slab::In, Slab::V, 1> sums;
    Moments folded = {};
    Exchange exchange = {};
};
