/* The resident path for aligned planar instances that each fit a few lanes of one warp. These are
 * so quick that passing over the code for blocks and teams would add 2% to their time. */
#pragma once

#include "tuned/paths/resident.cuh"
#include "tuned/reduction/sums.cuh"

template <class Layout, int HELD>
__global__ void __launch_bounds__(resident_bound<Layout, HELD>())
    lanes_kernel(const __grid_constant__ slab_parameters p) {
    using Slab = typename Layout::Slab;
    prefetch_head(p.stagger, blockIdx.x, p.op.x);
    const Slab slab = Slab::of_grid(p);
    Walk walk = slab.walk(0);
    await_start(p.stagger, blockIdx.x);
    Packed<typename Slab::In, Slab::V> held[HELD] = {};
    load_held(p, walk, held);
    typename Layout::Epilogue epilogue(slab, 0);

    Sums<typename Slab::In, Slab::V, 1> sums;
    sums.start(held[0], p.op.signed_input);
#pragma unroll
    for (int step = 0; step < HELD; step += TUNED_CHUNK)
        if (step < walk.count)
            sums.add(held + step, walk.count - step, p.op.signed_input);
    const Moments own = sums.moments(0, p.op.signed_input);
    epilogue.conclude(p.rows == 32 ? warp_merge(own) : warp_merge(own, 1, p.rows), 0);
    epilogue.take();
    write_held(p, epilogue, walk, held);
}
