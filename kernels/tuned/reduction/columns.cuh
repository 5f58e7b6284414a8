/* The moments of each column of an interleaved slab.
 *
 *  1. A thread sums each element of its vectors by itself, and lays these entries out in shared
 *     memory.
 *  2. A few lanes of a warp, the column's members, merge each column's entries.
 *  3. In a team, each block posts its columns, and either merges every block's, or only those of
 *     some columns, which it relays to the others.
 *
 * Bytes that were never folded have exact totals for entries, which merge in far fewer
 * instructions. Unless the slab is irregular, the entries divide evenly among the threads. */
#pragma once

#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/relay.cuh"
#include "tuned/reduction/totals.cuh"

template <class Slab> class ColumnReduction {
    static constexpr int V = Slab::V;
    static constexpr bool IRREGULAR = Slab::IRREGULAR;
    static constexpr bool BYTES = sizeof(typename Slab::In) == 1 && V > 1;
    using Vector = Packed<typename Slab::In, V>;

  public:
    __device__ __forceinline__ ColumnReduction(const Slab &of, Turn own_turn)
        : slab(of), p(of.p), turn(own_turn), members{p.lanes_shift} {}

    __device__ __forceinline__ int concluded_column() const {
        uint32_t column = members.first_column();
        forget_value(column); /* or all that follows from it would be kept from slab to slab */
        return column;
    }

    __device__ __forceinline__ void join() {
        if (p.relayed)
            exchange = Exchange::answered(p.boards, turn.team, p.parts.divisor, slab.width());
        else if (p.parts.divisor > 1)
            exchange =
                Exchange(p.boards, turn.team, turn.round, turn.part, p.parts.divisor, slab.width());
    }

    __device__ __forceinline__ void start(const Vector &first) {
        sums.start(first, p.op.signed_input);
    }

    __device__ __forceinline__ void add(const Vector *chunk, int step, int count) {
        if (step < count)
            sums.add(chunk, count - step, p.op.signed_input);
    }

    /* Moves the sums into this thread's entries. */
    __device__ __forceinline__ void fold() {
        float2 *own = &entry(threadIdx.x * V);
        Moments m[V] = {};
#pragma unroll
        for (int j = 0; j < V; j++)
            m[j] = sums.moments(j, p.op.signed_input);
        float added = m[0].count;
        if (folded > 0) {
#pragma unroll
            for (int j = 0; j < V; j++)
                m[j] = merge({folded, own[j].x, own[j].y}, m[j]);
        }
#pragma unroll
        for (int j = 0; j < V; j++)
            own[j] = make_float2(m[j].mean, m[j].m2);
        folded += added;
        sums.restart();
    }

    /* One thread concludes each column. */
    template <class Epilogue> __device__ __forceinline__ void finish(Epilogue &epilogue) {
        const uint32_t part = turn.part;
        auto conclude = [&](int column, Moments m) {
            epilogue.conclude(column, with_edges(column, m), part);
            if constexpr (IRREGULAR && !Epilogue::FAMILY)
                epilogue.load_weights(column + (blockDim.x >> members.shift));
        };
        lay_out_entries();
        if (slab.has_edge())
            edge_values()[threadIdx.x] = element(slab.edge, 0, p.op.signed_input);
        __syncthreads();
        bool in_a_team = p.parts.divisor > 1;
        members.each_column<IRREGULAR>(slab.width(), [&](int column, bool exists) {
            Moments m = merge_entries(column, exists, part);
            if (!exists || members.own() != 0)
                return;
            if (in_a_team)
                exchange.post(part, column, m);
            else
                conclude(column, m);
        });
        if (!in_a_team)
            return;
        __syncwarp(); /* or the lanes that posted would poll apart from the rest, after them */
        if (p.relayed)
            relay(p, exchange, part, [&](int column, Members by, int end) {
                Moments m = gather<RELAY_BATCH>(column, by.own(), by.count(), end);
                return warp_shuffle<Shuffle::indexed>(word_of(warp_merge(m, by.spacing(), 32)),
                                                      threadIdx.x & (by.spacing() - 1));
            });
        members.each_column<IRREGULAR>(slab.width(), [&](int column, bool exists) {
            const bool leads = exists && members.own() == 0;
            Moments m = !p.relayed ? merge_parts(column, exists)
                        : leads    ? await_relayed(column, part)
                                   : Moments{};
            if (leads)
                conclude(column, m);
        });
    }

  private:
    /* A member has V entries, or a multiple, as a rule. */
    static constexpr int ENTRIES_AT_ONCE = V == 4 ? 4 : 8;

    __device__ __forceinline__ float2 &entry(uint32_t i) const {
        return reinterpret_cast<float2 *>(shared_memory() + p.entries_offset)[entry_place(i)];
    }

    __device__ __forceinline__ float *edge_values() const {
        return reinterpret_cast<float *>(&entry(0)) - 2 * V;
    }

    __device__ __forceinline__ Totals<uint8_t> &total(uint32_t i) const {
        return reinterpret_cast<Totals<uint8_t> &>(entry(i));
    }

    __device__ __forceinline__ bool is_exact() const {
        return BYTES && p.steps < SEGMENT_CHUNKS * TUNED_CHUNK;
    }

    __device__ __forceinline__ void lay_out_entries() {
        if (!is_exact())
            return fold();
        if constexpr (BYTES) {
            Totals<uint8_t> *own = &total(threadIdx.x * V);
#pragma unroll
            for (int j = 0; j < V; j++)
                own[j] = Totals<uint8_t>::of_sums(sums.sum[j], sums.squares[j]);
        }
    }

    __device__ __forceinline__ Moments add_entries(uint32_t first, int entries, int longer) const {
        Totals<uint8_t> all = {};
#pragma unroll 4
        for (int k = members.own(); k < entries; k += members.count())
            all += total(slab.entry(first, k));
        const uint32_t count = p.steps * entries + min(max(longer, 0), entries);
        return members.sum(all).moments_of(count, fast_reciprocal(fmaxf((float)count, 1.0f)),
                                           p.op.signed_input);
    }

    __device__ __forceinline__ Moments merge_entries(int column, bool exists, uint32_t part) const {
        const int before = slab.entries_before(column, part),
                  longer = slab.long_entries(column) - before;
        const int entries = exists ? slab.entries_before(column, part + 1) - before : 0;
        uint32_t first = slab.first_entry(column);
        if (IRREGULAR && p.flat)
            first += before * slab.width() - part * p.rows * V;
        forget_value(first); /* likewise */
        if (is_exact())
            return add_entries(first, entries, longer);
        Moments m = {};
        float steps = (float)p.steps;
#pragma unroll 1
        for (int from = members.own(); from < entries; from += ENTRIES_AT_ONCE * members.count())
            m = merge(m, merge_few<ENTRIES_AT_ONCE>([&](int i) {
                          int k = from + i * members.count();
                          bool absent = IRREGULAR && i > 0 && k >= entries;
                          float2 e = entry(slab.entry(first, absent ? from : k));
                          return Moments{absent       ? 0
                                         : k < longer ? steps + 1
                                                      : steps,
                                         e.x, absent ? 0 : e.y};
                      }));
        return warp_merge(m, members.spacing(), 32);
    }

    __device__ __forceinline__ Moments with_edges(int column, Moments m) const {
        slab.each_edge_of(column, [&](int edge) { m = merge(m, {1, edge_values()[edge], 0}); });
        return m;
    }

    /* Of the blocks first, first + step, ... below `end`, with BATCH loads in flight. */
    template <int BATCH>
    __device__ __forceinline__ Moments gather(int column, int first, int step, int end) const {
        const int longer = slab.long_entries(column);
        return exchange.gather<BATCH>(column, first, step, end, [&](uint32_t part) {
            const int before = slab.entries_before(column, part);
            return part_count(p.steps, slab.entries_before(column, part + 1) - before,
                              longer - before);
        });
    }

    __device__ __forceinline__ Moments merge_parts(int column, bool exists) const {
        int parts = p.parts.divisor;
        int end = exists ? parts : 0;
        Moments m = parts <= 2 * members.count()
                        ? gather<2>(column, members.own(), members.count(), end)
                    : IRREGULAR && parts <= 5 * members.count()
                        ? gather<5>(column, members.own(), members.count(), end)
                        : gather<9>(column, members.own(), members.count(), end);
        return warp_merge(m, members.spacing(), min(32, parts * members.spacing()));
    }

    __device__ __forceinline__ Moments await_relayed(int column, uint32_t part) const {
        float count = fmaf((float)p.steps, (float)slab.entries_in(column, p.team_rows),
                           (float)slab.long_entries(column));
        return moments_of(exchange.await_answer(part, column), count);
    }

    const Slab &slab;
    const slab_parameters &p;
    Turn turn;
    Members members;
    Sums<typename Slab::In, V, V> sums;
    float folded = 0; /* values in each of this thread's entries */
    Exchange exchange = {};
};
