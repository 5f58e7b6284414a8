/* The one-block path: a slab small enough for registers. All loads go out at once, and the slab is
 * summed and written from where it landed. */
#pragma once

#include "tuned/slab.cuh"

template <class Layout, int HELD>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    resident_kernel(const __grid_constant__ slab_parameters p) {
    uint32_t slab = Layout::own_slab(p);
    Walk walk = Layout::walk(p, slab, 0);
    Packed<typename Layout::In, Layout::V> held[HELD] = {};
    load_vectors<HELD>(p, p.op.x, walk, 0, held);

    Layout layout(p, slab);
    layout.start(held[0]);
#pragma unroll
    for (int step = 0; step < HELD; step += TUNED_CHUNK)
        layout.add(held + step, walk.count - step);
    layout.template reduce<false>(0);

    with_curve<typename Layout::Out, Layout::FULL>(p.op, [&](auto curve) {
#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK)
            write_chunk(p, layout, curve, walk, step, held + step);
    });
    layout.write_edges(0);
}
