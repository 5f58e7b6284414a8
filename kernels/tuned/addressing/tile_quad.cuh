/* A thread's part of a tile: four columns, which it shares with a few lanes, the quad's members.
 * A block's quads cover a run of one band, or some whole bands, and at each turn move on by as
 * many bands.
 *
 * Value is the element's type, or int8_t where bytes are signed. */
#pragma once

#include "cuda/members.cuh"
#include "tuned/addressing/tile.cuh"

/* A pixel: so many places from the top, and then so many of a member's steps. */
struct TileRow {
    int places, steps;
};

template <class Value> struct TileQuad {
    static constexpr int Q = TUNED_QUAD, BUNCH = TUNED_TILE_BUNCH;

    /* A quad that lacks a column takes its first one again. In a tile that is not full, the last
     * columns hold anything. */
    template <int V>
    __device__ __forceinline__ explicit TileQuad(const Tile<V> &tile)
        : p(tile.p), members{p.lanes_shift}, exists(members.first_column() < p.quads),
          end(tile.first_column + tile.columns) {
        const int first = exists ? members.first_column() * (p.adjacent ? Q : 1) : 0;
        const int apart = p.adjacent ? 1 : p.quads;
#pragma unroll
        for (int j = 0; j < Q; j++) {
            const int own = first + j * apart < (int)p.columns ? first + j * apart : first;
            top[j] = values() + tile.top(own);
            column[j] = tile.first_column + own;
        }
        /* Quads that begin at different pixels keep out of one another's banks. */
        const uint32_t turned = threadIdx.x << members.shift & p.turning;
        const int skipped = BUNCH * (turned * p.bunches / 32);
        first_row = (members.own() + (skipped << members.shift)) * p.pitch;
    }

    /* The two halves of moving on to the next turn. */
    __device__ __forceinline__ void next_columns() {
#pragma unroll
        for (int j = 0; j < Q; j++)
            column[j] += p.turn_bands * p.width;
        end += p.turn_bands * p.width;
    }

    __device__ __forceinline__ void next_places() {
#pragma unroll
        for (int j = 0; j < Q; j++)
            top[j] += p.turn_places;
    }

    /* Whether the column is in the tensor and the tile. */
    __device__ __forceinline__ bool has(int j) const {
        return column[j] < min(end, p.all_bands * p.width);
    }

    /* Calls f with arrays of this member's pixels: bunches, which share their addresses, and then
     * the rest one by one. */
    template <class F> __device__ __forceinline__ void each_bunch(F f) const {
        if (!exists)
            return;
        const int own = members.own() * p.pitch;
        int row = first_row;
        if (p.bunches) {
#pragma unroll 1
            do {
                TileRow rows[BUNCH];
#pragma unroll
                for (int k = 0; k < BUNCH; k++)
                    rows[k] = {row, k};
                f(rows);
                row += BUNCH * p.pitch << members.shift;
                row = row < p.bunched ? row : own;
            } while (row != first_row);
        }
#pragma unroll 1
        for (row = own + p.bunched; row < p.height; row += p.pitch << members.shift) {
            const TileRow rows[] = {{row, 0}};
            f(rows);
        }
    }

    template <class F> __device__ __forceinline__ void each_row(F f) const {
        each_bunch([&](const auto &rows) {
#pragma unroll
            for (TileRow row : rows)
                f(row);
        });
    }

    /* The first bunch's rows, or with none all the rows. Returns 1 over the members' number of
     * them.
     */
    template <class F> __device__ __forceinline__ float each_early_row(F f) const {
        if (!p.bunches) {
            each_row(f);
            return p.op.inverse_count;
        }
        if (exists)
#pragma unroll
            for (int k = 0; k < BUNCH; k++)
                f({first_row, k});
        return __uint_as_float(__float_as_uint(1.0f / BUNCH) - (members.shift << 23));
    }

    /* An int for a byte, and otherwise a float. `offset` bytes on lies the residual. */
    __device__ __forceinline__ auto value(TileRow row, int j, int offset = 0) const {
        const Value *from = stepped(stepped(top[j], offset, 1) + row.places,
                                    row.steps ? p.load_steps[row.steps] : 0, 1);
        if constexpr (sizeof(Value) == 1) {
            uint32_t word = (int)*from;
            forget_value(word); /* a conversion from 8 bits is slower than one from 32 */
            return (int)word;
        } else {
            return element(load_packed<1>(from), 0, false);
        }
    }

    /* In the value's place, if it fits. */
    template <class Out>
    __device__ __forceinline__ void store(TileRow row, int j, Packed<Out, 1> y) const {
        Out *to = sizeof(Value) >= sizeof(Out)
                      ? reinterpret_cast<Out *>(top[j] + row.places)
                      : reinterpret_cast<Out *>(shared_memory() + p.output_offset) +
                            (top[j] - values()) + row.places;
        store_packed(stepped(to, row.steps ? p.store_steps[row.steps] : 0, 1), y);
    }

    static __device__ __forceinline__ Value *values() {
        return reinterpret_cast<Value *>(shared_memory());
    }

    const tile_parameters &p;
    Members members;
    bool exists;
    uint32_t end; /* of the turn's columns */
    int first_row = 0;
    Value *top[Q] = {};
    uint32_t column[Q] = {}; /* among those of all the sheets */
};
