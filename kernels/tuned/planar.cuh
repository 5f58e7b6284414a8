/* The layout with one channel to a sheet (nchw). A slab is an instance, and flat. It belongs to a
 * whole block, or to a power-of-two group of a warp's lanes; a ragged one to at least V threads. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/slab.cuh"
#include "tuned/sums.cuh"

template <class InType, class OutType, int VECTOR, bool IS_FULL> class Planar {
  public:
    using In = InType;
    using Out = OutType;
    static constexpr int V = VECTOR;
    static constexpr bool FULL = IS_FULL;

    /* This thread's slab where each block has only one turn, and may hold several. */
    static __device__ __forceinline__ uint32_t own_slab(const slab_parameters &p) {
        return (blockIdx.x * p.slabs_per_block) + (threadIdx.x >> p.group_shift);
    }

    static __device__ __forceinline__ Walk walk(const slab_parameters &p, uint32_t slab,
                                                uint32_t part) {
        int64_t start = slab * p.sheet_elements;
        Edges edges = edges_of<V>(p, start);
        uint32_t row = part * p.rows + own_member(p);
        return {start + edges.head + row * V,
                slab < p.slabs ? p.steps + (row < edges.long_rows) : 0};
    }

    /* Starts the small loads that reduce() will need. */
    __device__ __forceinline__ Planar(const slab_parameters &parameters, uint32_t number)
        : p(parameters), slab(number), member(own_member(p)),
          channel(channel_affine(p.op, fast_remainder(slab, p.sheets_per_sample))) {
        if (V > 1 && p.ragged) {
            if (has_edge(false))
                head = read_element<In>(p.op, edge_index(false));
            if (has_edge(true))
                tail = read_element<In>(p.op, edge_index(true));
        }
    }

    __device__ __forceinline__ void join(Turn turn) {
        if (p.parts.divisor > 1 && threadIdx.x < 32)
            exchange = Exchange(p.boards, turn.team, turn.round, turn.part, p.parts.divisor, 1);
    }

    __device__ __forceinline__ void start(const Packed<In, V> &first) {
        sums.start(first, p.op.signed_input);
    }

    __device__ __forceinline__ void add(const Packed<In, V> *chunk, int valid) {
        if (valid > 0)
            sums.add(chunk, valid, p.op.signed_input);
    }

    __device__ __forceinline__ void fold() {
        folded = merge(folded, sums.moments(0, p.op.signed_input));
        sums.restart();
    }

    template <bool RING> __device__ __forceinline__ void reduce(uint32_t part) {
        Moments m = sums.moments(0, p.op.signed_input);
        if (RING)
            m = merge(folded, m);
        if (V > 1 && p.ragged && part == 0) {
            m = merge(m, {has_edge(false) ? 1.0f : 0.0f, element(head, 0, p.op.signed_input), 0});
            m = merge(m, {has_edge(true) ? 1.0f : 0.0f, element(tail, 0, p.op.signed_input), 0});
        }
        int lanes = min((int)p.rows, 32);
        m = RING || lanes == 32 ? warp_merge(m) : warp_merge(m, 1, lanes);
        if (RING || p.rows > 32)
            m = block_merge(m);
        if (RING && p.parts.divisor > 1 && threadIdx.x < 32)
            m = team_merge(m, part);
        result = normalizer(p.op, m, prescaled<Out, FULL>(p.op, channel),
                            member == 0 && part == 0 && slab < p.slabs, slab);
        if (RING) {
            if (threadIdx.x == 0)
                scratch().result = result;
            __syncthreads();
            result = scratch().result;
        } else {
            result = warp_shuffle<Shuffle::indexed>(result, 0, lanes);
        }
    }

    __device__ __forceinline__ Affine affine(int) const {
        return result;
    }

    __device__ __forceinline__ unsigned padding() const {
        return 0;
    }

    __device__ __forceinline__ void write_edges(uint32_t part) const {
        int ends = V > 1 && p.ragged && part == 0 ? 2 : 0;
#pragma unroll 1
        for (int at_end = 0; at_end < ends; at_end++)
            if (has_edge(at_end))
                write_element<In, Out, FULL>(p.op, edge_index(at_end), at_end ? tail : head, result,
                                             false);
    }

  private:
    struct Scratch {
        Affine result;
        Moments warps[TUNED_MAX_THREADS / 32];
    };
    static_assert(sizeof(Scratch) <= TUNED_PLANAR_SCRATCH);

    static __device__ __forceinline__ uint32_t own_member(const slab_parameters &p) {
        return threadIdx.x & ((1 << p.group_shift) - 1);
    }

    static __device__ __forceinline__ Scratch &scratch() {
        return *reinterpret_cast<Scratch *>(shared_memory());
    }

    __device__ __forceinline__ Edges edges() const {
        return edges_of<V>(p, slab * p.sheet_elements);
    }

    __device__ __forceinline__ bool has_edge(bool at_end) const {
        return slab < p.slabs && member < (at_end ? edges().tail : edges().head);
    }

    __device__ __forceinline__ int64_t edge_index(bool at_end) const {
        return slab * p.sheet_elements + (at_end ? p.sheet_elements - 1 - member : member);
    }

    /* Every warp merges all the warps' moments for itself, which saves a barrier. */
    static __device__ __forceinline__ Moments block_merge(Moments m) {
        int lane = threadIdx.x % 32, warps = blockDim.x / 32;
        if (lane == 0)
            scratch().warps[threadIdx.x / 32] = m;
        __syncthreads();
        return warp_merge(lane < warps ? scratch().warps[lane] : Moments{}, 1, warps);
    }

    __device__ __forceinline__ Moments team_merge(Moments m, uint32_t part) const {
        if (threadIdx.x == 0)
            exchange.post(part, 0, m);
        __syncwarp();
        Edges e = edges();
        int rows = p.rows;
        m = exchange.gather<5>(0, threadIdx.x, 32, p.parts.divisor, [&](uint32_t other) {
            float vectors = part_count(p.steps, rows, e.long_rows, other);
            return fmaf(vectors, V, other == 0 ? (float)(e.head + e.tail) : 0.0f);
        });
        return warp_merge(m, 1, min((int)p.parts.divisor, 32));
    }

    const slab_parameters &p;
    uint32_t slab;
    int member;
    Affine channel, result = {};
    Packed<In, 1> head = {}, tail = {};
    Sums<In, V, 1> sums;
    Moments folded = {};
    Exchange exchange = {};
};
