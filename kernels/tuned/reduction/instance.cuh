/* The moments of a planar slab: a thread's, then its warp's, its block's and its team's. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/epilogue/terms.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/sums.cuh"

/* Merges set(0) to set(count - 1), which is at most 16, into the first lane of each warp. Those
 * past the count must be empty. */
template <class Set> __device__ __forceinline__ Moments merge_in_warp(int count, Set set) {
    const int first = threadIdx.x % 4 * 4;
    return warp_merge(merge_few<4>([&](int k) { return set(first + k); }), 1, (count + 3) / 4);
}

/* Every warp merges all the warps' moments for itself, which saves a barrier. */
__device__ __forceinline__ Moments block_merge(Moments m) {
    float4 *of_warp = reinterpret_cast<float4 *>(shared_memory() + 2 * TUNED_PLANAR_RESULT);
    static_assert(2 * TUNED_PLANAR_RESULT + 16 * TUNED_MAX_THREADS / 32 <= TUNED_PLANAR_SCRATCH);
    const int warps = blockDim.x / 32;
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = make_float4(m.count, m.mean, m.m2, 0);
    __syncthreads();
    return merge_in_warp(warps, [&](int warp) {
        float4 its = warp < warps ? of_warp[warp] : float4{};
        return Moments{its.x, its.y, its.z};
    });
}

/* For a block's first warp. count(part) is the number of that block's values. */
template <class Count>
__device__ __forceinline__ Moments board_merge(const Exchange &exchange, uint32_t part,
                                               uint32_t parts, Moments m, Count count) {
    if (threadIdx.x == 0)
        exchange.post(part, 0, m);
    __syncwarp();
    return warp_merge(exchange.gather<5>(0, threadIdx.x, 32, parts, count), 1, min((int)parts, 32));
}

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
        if constexpr (Slab::BUNDLED) {
            if (p.op.pre_bias)
                return sums.start(shifted(first, 0), false);
        }
        sums.start(first, p.op.signed_input);
    }

    /* The chunk that begins at `step` of the thread's `count` vectors. */
    __device__ __forceinline__ void add(const Vector *chunk, int step, int count) {
        if (step >= count)
            return;
        if constexpr (Slab::BUNDLED) {
            if (p.op.pre_bias) {
                Packed<float, Slab::V> sum[TUNED_CHUNK];
#pragma unroll
                for (int k = 0; k < TUNED_CHUNK; k++)
                    sum[k] = shifted(chunk[k], step + k);
                return sums.add(sum, count - step, false);
            }
        }
        sums.add(chunk, count - step, p.op.signed_input);
    }

    __device__ __forceinline__ void fold() {
        folded = merge(folded, sums.moments(0, p.op.signed_input));
        sums.restart();
    }

    /* For the ring path. Only the block's first thread concludes with the true moments. */
    template <class Epilogue> __device__ __forceinline__ void finish(Epilogue &epilogue) {
        if constexpr (Slab::BUNDLED)
            epilogue.fill_table();
        Moments m =
            block_merge(warp_merge(with_edges(merge(folded, sums.moments(0, p.op.signed_input)))));
        if (p.parts.divisor > 1 && threadIdx.x < 32)
            m = board_merge(exchange, turn.part, p.parts.divisor, m,
                            [&](uint32_t part) { return values_of(part); });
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
            add(held + step, step, count);
        Moments m = with_edges(sums.moments(0, p.op.signed_input));
        m = Slab::BUNDLED || p.rows >= 32 ? warp_merge(m) : warp_merge(m, 1, p.rows);
        if constexpr (Slab::BUNDLED)
            epilogue.fill_table();
        if (Slab::BUNDLED || p.rows > 32)
            m = block_merge(m);
        if (p.clustered)
            m = cluster_merge(m);
        epilogue.conclude(m, turn.part);
    }

  private:
    /* A bundle's values are summed with their pre_bias. */
    __device__ __forceinline__ Packed<float, Slab::V> shifted(const Vector &x, int step) const {
        auto place = slab.place(step);
        float first = channel_table<Terms>(p)[place.first].shift,
              second = channel_table<Terms>(p)[place.second].shift;
        float sum[Slab::V];
#pragma unroll
        for (int j = 0; j < Slab::V; j++)
            sum[j] = element(x, j, p.op.signed_input) + (place.in_first(j) ? first : second);
        return pack<float>(sum, false);
    }

    __device__ __forceinline__ Moments edge(bool at_end) const {
        float value = element(at_end ? slab.tail : slab.head, 0, p.op.signed_input);
        if constexpr (Slab::BUNDLED)
            value += p.op.pre_bias ? channel_table<Terms>(p)[slab.edge_channel(at_end)].shift : 0;
        return {slab.has_edge(at_end) ? 1.0f : 0.0f, value, 0};
    }

    __device__ __forceinline__ Moments with_edges(Moments m) const {
        if (!slab.is_ragged() || turn.part != 0)
            return m;
        return merge(merge(m, edge(false)), edge(true));
    }

    __device__ __forceinline__ float values_of(uint32_t part) const {
        Edges e = slab.edges();
        return fmaf(part_count(p.steps, p.rows, e.long_rows - part * p.rows), Slab::V,
                    part == 0 ? (float)(e.head + e.tail) : 0.0f);
    }

    __device__ __forceinline__ Moments cluster_merge(Moments m) const {
        const Inbox inbox(p);
        float2 own = warp_shuffle<Shuffle::indexed>(make_float2(m.mean, m.m2), 0);
        cluster_wait();
        if (threadIdx.x < gridDim.y)
            inbox.send(0, threadIdx.x, turn.part, own);
        float counts[4];
#pragma unroll
        for (int k = 0; k < 4; k++)
            counts[k] = values_of(threadIdx.x % 4 * 4 + k);
        const float2 *all = inbox.wait<float2>(0);
        return merge_in_warp(gridDim.y, [&](uint32_t part) {
            return part < gridDim.y ? Moments{counts[part % 4], all[part].x, all[part].y}
                                    : Moments{};
        });
    }

    const Slab &slab;
    const slab_parameters &p;
    Turn turn;
    std::conditional_t<Slab::BUNDLED, FloatSums<Slab::V, 1>, Sums<typename Slab::In, Slab::V, 1>>
        sums;
    Moments folded = {};
    Exchange exchange = {};
};
