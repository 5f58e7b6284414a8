/* The moments of each column of an interleaved slab.
 *
 *  1. A thread sums each element of its vectors by itself, and lays these entries out in shared
 *     memory.
 *  2. A few lanes of a warp, the column's members, merge each column's entries.
 *  3. In a team, each block posts its columns, and either merges every block's, or only those of
 *     some columns, which it relays to the others.
 *
 * Without GENERAL, the entries divide evenly among the threads. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/sums.cuh"

template <class Slab> class ColumnReduction {
    static constexpr int V = Slab::V;
    static constexpr bool GENERAL = Slab::GENERAL;
    using Vector = Packed<typename Slab::In, V>;

  public:
    __device__ __forceinline__ explicit ColumnReduction(const Slab &of) : slab(of), p(of.p) {}

    __device__ __forceinline__ int concluded_column() const {
        return p.relay ? threadIdx.x : merged_column();
    }

    __device__ __forceinline__ void join(Turn turn) {
        if (p.parts.divisor > 1)
            exchange = Exchange(p.boards, turn.team, turn.round, turn.part,
                                p.parts.divisor + p.relay, slab.width());
    }

    __device__ __forceinline__ void start(const Vector &first) {
        sums.start(first, p.op.signed_input);
    }

    __device__ __forceinline__ void add(const Vector *chunk, int valid) {
        if (valid > 0)
            sums.add(chunk, valid, p.op.signed_input);
    }

    /* Moves the sums into this thread's entries. */
    __device__ __forceinline__ void fold() {
        float2 *own = &entry(threadIdx.x * V);
        int pitch = blockDim.x + 1;
        Moments m[V] = {};
#pragma unroll
        for (int j = 0; j < V; j++)
            m[j] = sums.moments(j, p.op.signed_input);
        float added = m[0].count;
        if (folded > 0) {
#pragma unroll
            for (int j = 0; j < V; j++)
                m[j] = merge({folded, own[j * pitch].x, own[j * pitch].y}, m[j]);
        }
#pragma unroll
        for (int j = 0; j < V; j++)
            own[j * pitch] = make_float2(m[j].mean, m[j].m2);
        folded += added;
        sums.restart();
    }

    /* One thread concludes each column. */
    template <bool RING, class Epilogue>
    __device__ __forceinline__ void finish(uint32_t part, Epilogue &epilogue) {
        auto conclude = [&](int column, Moments m) {
            epilogue.conclude(column, with_edges(column, m), part);
        };
        fold();
        if (slab.has_edge())
            edge_values()[threadIdx.x] = element(slab.edge, 0, p.op.signed_input);
        __syncthreads();
        bool in_a_team = RING && p.parts.divisor > 1;
        each_column([&](int column, bool exists) {
            Moments m = merge_entries(column, exists, part);
            if (!exists || member() != 0)
                return;
            if (in_a_team)
                exchange.post(part, column, m);
            else
                conclude(column, m);
        });
        if (!in_a_team)
            return;
        __syncwarp(); /* or the lanes that posted would poll apart from the rest, after them */
        if (p.relay)
            relay(part, conclude);
        else
            each_column([&](int column, bool exists) {
                Moments m = merge_parts(column, exists);
                if (exists && member() == 0)
                    conclude(column, m);
            });
    }

  private:
    /* A member has V entries, or a multiple, as a rule. */
    static constexpr int ENTRIES_AT_ONCE = V == 4 ? 4 : 8;

    /* Shared memory, after the epilogue's results: the entries, then the edges. */
    __device__ __forceinline__ float2 *scratch() const {
        return reinterpret_cast<float2 *>(shared_memory()) + slab.width();
    }

    /* By element and then thread, with an odd pitch: few bank conflicts either way. */
    __device__ __forceinline__ float2 &entry(uint32_t i) const {
        return scratch()[i % V * (blockDim.x + 1) + i / V];
    }

    __device__ __forceinline__ float *edge_values() const {
        return reinterpret_cast<float *>(scratch() + V * (blockDim.x + 1));
    }

    /* A warp's low lane bits choose a column, and its high ones a member. */
    __device__ __forceinline__ int columns_per_warp() const {
        return 32 >> p.lanes_shift;
    }

    __device__ __forceinline__ int member() const {
        return threadIdx.x % 32 >> (5 - p.lanes_shift);
    }

    __device__ __forceinline__ int merged_column() const {
        return threadIdx.x / 32 * columns_per_warp() + (threadIdx.x & (columns_per_warp() - 1));
    }

    /* Whole warps call f(column, whether it exists), so that it may shuffle. */
    template <class F> __device__ __forceinline__ void each_column(F f) const {
        int in_warp = threadIdx.x & (columns_per_warp() - 1);
#pragma unroll 1
        for (int c = merged_column(); c - in_warp < slab.width();
             c += blockDim.x >> p.lanes_shift) {
            f(c, c < slab.width());
            if (!GENERAL)
                break;
        }
    }

    __device__ __forceinline__ Moments merge_entries(int column, bool exists, uint32_t part) const {
        int longer = (int)slab.long_entries(column) - (int)part * p.entries;
        int members = 1 << p.lanes_shift;
        uint32_t first = slab.first_entry(column);
        Moments m = {};
        float steps = (float)p.steps;
#pragma unroll 1
        for (int from = member(); from < (exists ? p.entries : 0);
             from += ENTRIES_AT_ONCE * members)
            m = merge(m, merge_few<ENTRIES_AT_ONCE>([&](int i) {
                          int k = from + i * members;
                          if (GENERAL && i > 0 && k >= p.entries)
                              return Moments{};
                          /* Whole vectors apart, entries lie a fixed distance apart too. */
                          float2 e = GENERAL ? entry(first + k * slab.width())
                                             : (&entry(first))[k * p.row_vectors.divisor];
                          return Moments{k < longer ? steps + 1 : steps, e.x, e.y};
                      }));
        return warp_merge(m, columns_per_warp(), 32);
    }

    __device__ __forceinline__ Moments with_edges(int column, Moments m) const {
#pragma unroll 1
        for (int i = 0; i < slab.edge_count(); i++)
            if (slab.edge_column(i) == column)
                m = merge(m, {1, edge_values()[i], 0});
        return m;
    }

    /* Of the blocks first, first + step, ... below `end`, with BATCH loads in flight. */
    template <int BATCH>
    __device__ __forceinline__ Moments gather(int column, int first, int step, int end) const {
        uint32_t longer = slab.long_entries(column);
        return exchange.gather<BATCH>(column, first, step, end, [&](uint32_t part) {
            return part_count(p.steps, p.entries, longer, part);
        });
    }

    __device__ __forceinline__ Moments merge_parts(int column, bool exists) const {
        int parts = p.parts.divisor, members = 1 << p.lanes_shift;
        int end = exists ? parts : 0;
        Moments m = parts <= 2 * members ? gather<2>(column, member(), members, end)
                                         : gather<9>(column, member(), members, end);
        return warp_merge(m, columns_per_warp(), min(32, parts * columns_per_warp()));
    }

    /* Each column is merged by one warp of one block, and posted in the row after the blocks'. */
    template <class Conclude>
    __device__ __forceinline__ void relay(uint32_t part, Conclude conclude) const {
        int parts = p.parts.divisor;
#pragma unroll 1
        for (int c = part + threadIdx.x / 32 * parts; c < slab.width();
             c += blockDim.x / 32 * parts) {
            Moments m = warp_merge(gather<5>(c, threadIdx.x % 32, 32, parts));
            if (threadIdx.x % 32 == 0)
                exchange.post(parts, c, m);
        }
        __syncwarp();
        /* Few warps read, since L2 serves the requests for one line one at a time. */
#pragma unroll 1
        for (int c = threadIdx.x; c < slab.width(); c += blockDim.x) {
            float count =
                fmaf((float)p.steps * (float)p.entries, (float)parts, (float)slab.long_entries(c));
            conclude(c,
                     exchange.gather<1>(c, parts, 1, parts + 1, [&](uint32_t) { return count; }));
        }
    }

    const Slab &slab;
    const slab_parameters &p;
    Sums<typename Slab::In, V, V> sums;
    float folded = 0; /* values in each of this thread's entries */
    Exchange exchange = {};
};
