/* The one-block path: a slab small enough for registers. All loads go out at once, and the slab is
 * summed and written from where it landed. */
#pragma once

#include "tuned/slab.cuh"

template <class Layout, int HELD, bool FULL>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    resident_kernel(const __grid_constant__ slab_parameters p) {
    Policies policies(p.hints);
    uint32_t slab = Layout::own_slab(p);
    Walk walk = Layout::walk(p, slab, 0);
    Packed<typename Layout::In, Layout::V> held[HELD] = {};
    load_vectors<HELD>(p, p.op.x, walk, 0, policies.load, held);

    Layout layout(p, slab);
#pragma unroll
    for (int step = 0; step < HELD; step += TUNED_CHUNK)
        layout.add(held + step, walk.count - step);
    layout.template reduce<false>(0);

#pragma unroll
    for (int step = 0; step < HELD; step += TUNED_CHUNK)
        write_chunk<FULL>(p, layout, walk, step, policies, held + step);
    layout.template write_edges<FULL>(0);
}
