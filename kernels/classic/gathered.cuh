/* The body of every classic variant where slabs are gathered; plan.h has the terms. A thread's
 * columns are L instances apart, so that adjacent lanes touch adjacent channels. */
#pragma once

#include "classic/instances.cuh"

namespace classic {

/* A thread's own values would lie in many sectors, and L2 is slow to take a part of each. So a slab
 * that is one run of memory is written from end to end. */
template <class In, class Out, uint32_t COLUMNS>
__device__ __forceinline__ void write_run(const classic_params &p, uint32_t slab,
                                          const Affine *affines) {
    const operation &op = p.op;
    const classic_instances &all = p.shape.instances;
    const uint32_t pixels = (uint32_t)p.shape.rows, block = all.block_channels.divisor;
    const uint32_t end = min(COLUMNS, all.count - slab * COLUMNS) * pixels;
    const uint64_t start = uint64_t(slab * COLUMNS) * pixels;
    const uint32_t lane = threadIdx.x % WARP;
#pragma unroll 1
    for (uint32_t first = (threadIdx.x - lane) * CLASSIC_VECTOR + lane; first < end;
         first += blockDim.x * CLASSIC_VECTOR) {
        const unsigned skipped = ~0u << min((end - first + WARP - 1) / WARP, 4u);
        auto load = [&](const void *tensor) {
            return load_elements<CLASSIC_VECTOR>(static_cast<const In *>(tensor) + start + first,
                                                 skipped, WARP);
        };
        Pixel<In> in = load(op.x), extra = op.residual ? load(op.residual) : Pixel<In>{};
        Affine affine[CLASSIC_VECTOR];
#pragma unroll
        for (int j = 0; j < CLASSIC_VECTOR; j++)
            affine[j] = affines[(fast_quotient(first + j * WARP, all.sheet_elements) * block +
                                 (lane & (block - 1))) %
                                COLUMNS];
        store_elements(static_cast<Out *>(op.y) + start + first,
                       normalized<Out, true>(op, in, extra, affine, 0), skipped, WARP);
    }
}

template <class In, class Out, class Reduce>
__device__ __forceinline__ void gathered_part(const classic_params &p, uint32_t slab, uint32_t part,
                                              const Exchange &exchange) {
    constexpr uint32_t LANES = Reduce::LANES, COLUMNS = Scratch<LANES>::COLUMNS;
    const operation &op = p.op;
    auto &scratch = *reinterpret_cast<Scratch<LANES> *>(shared_memory());
    const uint32_t t = threadIdx.x, lane = t % LANES, row = t / LANES;
    const uint32_t step_rows = blockDim.x / LANES, first_row = part * (uint32_t)p.shape.part_rows;
    const uint32_t rows = min((uint32_t)p.shape.part_rows, (uint32_t)p.shape.rows - first_row);
    Instances<In, Out, BATCH_STEPS<In> / 2> mine(
        p, slab * COLUMNS + lane, LANES, first_row + row, step_rows,
        int((rows + step_rows - 1 - row) >> (31 - __clz(step_rows))));

    const uint32_t in_slab = t % CLASSIC_VECTOR * LANES + t / CLASSIC_VECTOR;
    Instance own(p, slab * COLUMNS + in_slab);
    own.live &= t < COLUMNS;
    Affine affine = channel_affine(op, own.weight);
    if (op.given_mean) {
        affine = own.given(op, affine, part == 0);
        __syncthreads(); /* the last slab's results may still be wanted */
    } else {
        if (t < COLUMNS)
            scratch.so_far[t] = {};
#pragma unroll 1
        for (uint32_t first = 0; first * step_rows < rows; first += RUN_STEPS)
            block_merge<Reduce>(mine.read((int)first, RUN_STEPS),
                                (float)min(rows - first * step_rows, RUN_STEPS * step_rows),
                                scratch);
        Moments column = t < COLUMNS ? scratch.so_far[t] : Moments{};
        if (p.shape.parts > 1)
            column = team_merge(column, exchange, part, p.shape, scratch);
        affine = normalizer(op, column, affine, own.live && part == 0, own.index);
    }
    if (t < COLUMNS)
        scratch.affine[in_slab] = affine;
    __syncthreads();

    if (p.shape.instances.sheet_elements.divisor) {
        write_run<In, Out, COLUMNS>(p, slab, scratch.affine);
        return;
    }
    Affine affines[CLASSIC_VECTOR];
#pragma unroll
    for (int j = 0; j < CLASSIC_VECTOR; j++)
        affines[j] = scratch.affine[lane + j * LANES];
    mine.write(affines, !op.given_mean);
}

template <class In, class Out, class Reduce>
__global__ void __launch_bounds__(CLASSIC_THREADS, CLASSIC_BLOCKS_PER_SM)
    gathered_norm(const __grid_constant__ classic_params params) {
    for_each_part<Reduce::LANES>(
        params, [&](int64_t slab, uint32_t part, const Exchange &exchange) {
            gathered_part<In, Out, Reduce>(params, (uint32_t)slab, part, exchange);
        });
}

} // namespace classic
