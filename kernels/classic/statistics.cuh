/* From a thread's pixels to a slab's moments. Past the block reduction the work is by column:
 * thread t < 4 * L holds the moments of column t. */
#pragma once

#include "classic/reduce.cuh"
#include "classic/strip.cuh"
#include "cuda/epilogue.cuh"
#include "cuda/exchange.cuh"

namespace classic {

/* Rounding errors build up in fp32 moments, so they go into the block's total this often. */
constexpr int RUN_STEPS = 256;

/* The head of a block's shared memory. */
template <int LANES> struct Scratch {
    static constexpr int COLUMNS = CLASSIC_VECTOR * LANES;
    Quad mean[LANES], m2[LANES];
    Moments so_far[COLUMNS];
    Affine affine[COLUMNS];

    /* A Quad for each thread follows. */
    __device__ __forceinline__ Quad *sums() {
        return reinterpret_cast<Quad *>(this + 1);
    }

    __device__ __forceinline__ Moments *gathered() {
        return reinterpret_cast<Moments *>(this + 1);
    }
};

struct Welford {
    float count;
    Quad mean, m2;

    template <class In> __device__ __forceinline__ void add(Pixel<In> pixel, bool is_signed) {
        count += 1;
        float share = fast_reciprocal(count);
#pragma unroll
        for (int j = 0; j < CLASSIC_VECTOR; j++) {
            float x = element(pixel, j, is_signed);
            float gap = x - mean.at[j];
            mean.at[j] = fmaf(gap, share, mean.at[j]);
            m2.at[j] = fmaf(gap, x - mean.at[j], m2.at[j]);
        }
    }

    template <class In, int N>
    __device__ __forceinline__ void add_first(int n, const Pixel<In> (&pixels)[N], bool is_signed) {
#pragma unroll
        for (int k = 0; k < N; k++)
            if (k < n)
                add(pixels[k], is_signed);
    }
};

/* Sums count * mean, corrects each M2 to the block's mean, sums that, and merges the result into
 * `so_far`. Counts are divided by the block's `rows` first, so that the sum cannot overflow. */
template <class Reduce>
__device__ __forceinline__ void block_merge(const Welford &own, float rows,
                                            Scratch<Reduce::LANES> &scratch) {
    constexpr int LANES = Reduce::LANES;
    unsigned t = threadIdx.x;
    float share = own.count / rows;
    Quad term;
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++)
        term.at[j] = share * own.mean.at[j];
    term = Reduce::sum(term, scratch.sums());
    if (t < LANES)
        scratch.mean[t] = term;
    __syncthreads();

    Quad mean = scratch.mean[t % LANES];
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++) {
        float gap = own.mean.at[j] - mean.at[j];
        term.at[j] = fmaf(own.count * gap, gap, own.m2.at[j]);
    }
    term = Reduce::sum(term, scratch.sums());
    if (t < LANES)
        scratch.m2[t] = term;
    __syncthreads();

    if (t < scratch.COLUMNS) {
        unsigned lane = t / CLASSIC_VECTOR, j = t % CLASSIC_VECTOR;
        Moments run = {rows, scratch.mean[lane].at[j], scratch.m2[lane].at[j]};
        scratch.so_far[t] = merge(scratch.so_far[t], run);
    }
}

/* Calls `work` with each slab of this block's team, the block's part, and the team's exchange. */
template <int LANES, class Work>
__device__ __forceinline__ void for_each_part(const classic_params &params, Work work) {
    const classic_shape &shape = params.shape;
    uint32_t parts = shape.parts;
    uint32_t far = fast_quotient(blockIdx.x, shape.adjacent_blocks);
    uint32_t near = fast_remainder(blockIdx.x, shape.adjacent_blocks);
    uint32_t team = shape.pixel_columns ? far : near, part = shape.pixel_columns ? near : far;
#pragma unroll 1
    for (uint32_t round = 0;; round++) {
        int64_t slab = int64_t(round) * shape.teams + team;
        if (slab >= shape.slabs)
            return;
        work(slab, part,
             parts > 1
                 ? Exchange(params.workspace, team, round, part, parts, Scratch<LANES>::COLUMNS)
                 : Exchange());
    }
}

/* Merges the parts of a slab. Every block does so in the same order, and so gets the same bits. */
template <int LANES>
__device__ __forceinline__ Moments team_merge(Moments own, const Exchange &exchange, uint32_t part,
                                              const classic_shape &shape, Scratch<LANES> &scratch) {
    constexpr uint32_t COLUMNS = Scratch<LANES>::COLUMNS, GROUPS = CLASSIC_THREADS / COLUMNS;
    uint32_t t = threadIdx.x, column = t % COLUMNS, parts = shape.parts;
    if (t < COLUMNS)
        exchange.post(part, column, own);

    float whole = (float)shape.part_rows;
    float last = float(shape.rows - (parts - 1) * shape.part_rows +
                       (shape.tail && (int)column % (int)shape.row_stride < shape.tail));
    auto count = [&](uint32_t p) { return p == parts - 1 ? last : whole; };
    Moments total = exchange.gather<4>(column, t / COLUMNS, GROUPS, parts, count);
    scratch.gathered()[t] = total;
    __syncthreads();
    if (t < COLUMNS) {
#pragma unroll 1
        for (uint32_t group = 1; group < min(GROUPS, parts); group++)
            total = merge(total, scratch.gathered()[group * COLUMNS + t]);
    }
    return total;
}

/* Gives each column of a folded slab the moments of all that have its channel and sheet. */
template <int LANES>
__device__ __forceinline__ Moments merge_columns(Moments own, FoldedColumn at,
                                                 const classic_shape &shape,
                                                 Scratch<LANES> &scratch) {
    constexpr int COLUMNS = Scratch<LANES>::COLUMNS;
    int t = threadIdx.x, row = (int)shape.row_stride, apart = shape.pixel_columns;
    if (apart == 1 && t < max(COLUMNS, (int)WARP)) {
        own = warp_merge(own, 1, min(row, (int)WARP));
        apart = WARP;
    }
    if (t < COLUMNS)
        scratch.so_far[t] = own;
    __syncthreads();
    Moments total = {};
#pragma unroll 1
    for (int c = at.in_pixel(shape); at.exists && c < row; c += apart)
        total = merge(total, scratch.so_far[t - at.in_row + c]);
    return total;
}

} // namespace classic
