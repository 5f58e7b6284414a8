/* A large team's exchange of many columns. If every block read the whole board, that would take
 * several trips to L2, and move about as many bytes as the slab has. So each block merges only a
 * few columns, and answers every block's post with the result. */
#pragma once

#include "cuda/exchange.cuh"
#include "cuda/members.cuh"
#include "tuned/parameters.h"

/* Rows that a lane reads at once: a whole warp's are more than a chip's multiprocessors. */
constexpr int RELAY_BATCH = 5;

/* The whole block calls this, once it has posted. merge(column, members, end) gives each member the
 * same word for the column's rows below `end`. */
template <class Merge>
__device__ __forceinline__ void relay(const slab_parameters &p, const Exchange &exchange,
                                      uint32_t part, Merge merge) {
    const Members members = {p.relay_shift};
    const int first = part * p.relayed, count = min((int)p.width.divisor - first, p.relayed);
    __syncwarp(); /* or the lanes that posted would poll apart from the rest, after them */
    members.each_column<true>(count, [&](int own, bool exists) {
        const int end = exists ? p.parts.divisor : 0;
        const uint64_t word = merge(first + own, members, end);
#pragma unroll 1
        for (int row = members.own(); row < end; row += members.count())
            exchange.answer(row, first + own, word);
    });
    __syncwarp();
}
