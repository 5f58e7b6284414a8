/* The one-block path: a slab small enough for registers. All loads go out at once, and the slab is
 * summed and written from where it landed. */
#pragma once

#include "tuned/epilogue/write.cuh"

template <class Layout, int HELD>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    resident_kernel(const __grid_constant__ slab_parameters p) {
    using Slab = typename Layout::Slab;
    using Epilogue = typename Layout::Epilogue;
    Walk walk = Slab::walk(p, Slab::only_turn(p), 0);
    Packed<typename Slab::In, Slab::V> held[HELD] = {};
    load_vectors<HELD>(p, p.op.x, walk, 0, held);

    Slab slab(p, Slab::only_turn(p));
    typename Layout::Reduction reduction(slab);
    Epilogue epilogue(slab, reduction.concluded_column());
    reduction.start(held[0]);
#pragma unroll
    for (int step = 0; step < HELD; step += TUNED_CHUNK)
        reduction.add(held + step, walk.count - step);
    reduction.template finish<false>(0, epilogue);
    epilogue.template share<false>();

    with_activation<typename Epilogue::Out, Epilogue::GENERAL>(p.op, [&](auto activation) {
#pragma unroll
        for (int step = 0; step < HELD; step += TUNED_CHUNK)
            write_chunk(p, epilogue, activation, walk, step, held + step);
    });
    epilogue.write_edges(0);
}
