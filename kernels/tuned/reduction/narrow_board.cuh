/* Where the columns of a narrow slab stand on their team's board. The first warp posts the block's
 * totals, and then each thread gathers a share of its lane's column. */
#pragma once

#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/totals.cuh"

/* A team is one slab's blocks, each with a row. */
template <class Slab, class Total> class NarrowBoard {
    static constexpr int WIDTH = Slab::WIDTH;

  public:
    __device__ __forceinline__ explicit NarrowBoard(const Slab &) {}

    __device__ __forceinline__ Exchange open(const slab_parameters &p, Turn turn) const {
        return {p.boards, turn.team, turn.round, turn.part, gridDim.y, WIDTH};
    }

    __device__ __forceinline__ void post(const Exchange &exchange, Total own) const {
        if (threadIdx.x < WIDTH)
            exchange.post(blockIdx.y, threadIdx.x, own.word());
    }

    /* The largest slabs have the largest teams. */
    template <int HELD> __device__ __forceinline__ Total gather(const Exchange &exchange) const {
        constexpr int BATCH = HELD < 16 ? 4 : 8;
        return gather_totals<Total, BATCH>(exchange, threadIdx.x % WIDTH, threadIdx.x / WIDTH,
                                           blockDim.x / WIDTH, gridDim.y);
    }
};

/* A team is all the blocks of a wrapped sheet, and the board has a column for each channel. Its
 * rows are the pixels of each part's rows or, where a slab folds, the blocks.
 *
 * A block sees only some channels, so a second round is of only those that need it: their blocks
 * all know that, and no other does. */
template <class Slab, class Total> class WrappedBoard {
    static constexpr int WIDTH = Slab::WIDTH;

  public:
    __device__ __forceinline__ explicit WrappedBoard(const Slab &of)
        : slab(of), p(of.p), takes_part(of.holds(lane())) {}

    __device__ __forceinline__ Exchange open(const slab_parameters &, Turn turn) const {
        return takes_part ? Exchange(p.boards, slab.sheet, turn.round, row(), p.board_rows,
                                     p.pixel.divisor, column())
                          : Exchange();
    }

    __device__ __forceinline__ void post(const Exchange &exchange, Total own) const {
        own = fold(own);
        if (takes_part && lane() < p.pixel.divisor)
            exchange.post(row(), column(), own.word());
    }

    /* The lanes of a channel share its rows, but for a last one that other channels lack. */
    template <int> __device__ __forceinline__ Total gather(const Exchange &exchange) const {
        const uint32_t shares = max(fast_quotient(WIDTH, p.pixel), 1u);
        const uint32_t share = fast_quotient(lane(), p.pixel);
        return gather_totals<Total, 8>(exchange, column(), threadIdx.x / WIDTH * shares + share,
                                       blockDim.x / WIDTH * shares,
                                       takes_part && share < shares ? p.board_rows : 0);
    }

    /* For the first warp: from each column's totals to its channel's. */
    __device__ __forceinline__ Total merge_columns(Total own) const {
        return slab.folds()
                   ? warp_shuffle<Shuffle::indexed>(fold(own), fast_remainder(lane(), p.pixel))
                   : own;
    }

    __device__ __forceinline__ bool concludes() const {
        return takes_part;
    }

    /* The first warp calls this, and after a barrier all call begin_again(), if any must. */
    __device__ __forceinline__ void note(bool poor) const {
        *flag() = poor;
    }

    __device__ __forceinline__ void begin_again() {
        takes_part = *flag();
    }

  private:
    static __device__ __forceinline__ uint32_t lane() {
        return threadIdx.x % WIDTH;
    }

    static __device__ __forceinline__ unsigned char *flag() {
        return shared_memory() + (TUNED_NARROW_TABLES - WIDTH) + lane();
    }

    __device__ __forceinline__ uint32_t column() const {
        return slab.in_pixel(lane());
    }

    __device__ __forceinline__ uint32_t row() const {
        return slab.folds() ? blockIdx.y * gridDim.x + blockIdx.x
                            : blockIdx.y * p.row_pixels + slab.repeat(lane());
    }

    /* The first lane of each channel gets the sum of them all. */
    __device__ __forceinline__ Total fold(Total own) const {
#pragma unroll 1
        for (uint32_t distance = p.pixel.divisor; distance < WIDTH; distance *= 2) {
            const Total more = warp_shuffle<Shuffle::down>(own, distance);
            if (lane() + distance < WIDTH)
                own += more;
        }
        return own;
    }

    const Slab &slab;
    const slab_parameters &p;
    bool takes_part;
};
