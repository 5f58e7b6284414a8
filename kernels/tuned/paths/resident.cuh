/* The path for a slab that fits the registers of a few lanes, a block or a team. All loads go out
 * at once, and the slab is summed and written from where it landed. Blocks are small and do not
 * loop: several share a multiprocessor and drift apart, so that one reduces while another loads. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/write.cuh"

/* The block size that leaves a thread enough registers, and no more. Blocks are smaller. */
template <class Layout, int HELD> constexpr int resident_bound() {
    constexpr int COLUMNS = Layout::COLUMNS;
    constexpr int FAMILY = !Layout::Epilogue::FAMILY                  ? 0
                           : Layout::Epilogue::CHAINED || COLUMNS > 1 ? 16
                                                                      : 12;
    int needed = FAMILY + 4 * HELD +
                 (Layout::Epilogue::GENERAL || Layout::Epilogue::SKEWED ? 46 + 2 * COLUMNS
                  : COLUMNS > 1                                         ? 36 + COLUMNS
                                                                        : 26);
    if constexpr (COLUMNS > 1)
        needed += Layout::Slab::WRAPPED ? 12 : 0;
    return needed <= 64   ? 1024
           : needed <= 72 ? 896
           : needed <= 80 ? 768
           : needed <= 96 ? 640
                          : TUNED_MAX_THREADS;
}

template <class Vector, int HELD>
__device__ __forceinline__ void load_held(const slab_parameters &p, Walk &walk,
                                          Vector (&held)[HELD]) {
    load_vectors<HELD>(p, p.op.x, walk, 0, held);
    if constexpr (HELD > TUNED_CHUNK) /* or each step's predicate would be packed away, at a cost */
        forget_value(reinterpret_cast<uint32_t &>(walk.count));
}

template <class Layout, int HELD>
__global__ void __launch_bounds__(resident_bound<Layout, HELD>())
    resident_kernel(const __grid_constant__ typename Layout::Parameters parameters) {
    const slab_parameters &p = slab_of(parameters);
    using Slab = typename Layout::Slab;
    using Epilogue = typename Layout::Epilogue;
    prefetch_head(p.stagger, (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x,
                  p.op.x);
    Slab slab = Slab::of_grid(p);
    Turn turn = {slab.number, blockIdx.y, 0};
    Walk walk = slab.walk(turn.part);
    await_start(p.stagger, blockIdx.z * gridDim.x + blockIdx.x);
    typename Layout::Reduction reduction(slab, turn); /* any loads of its own are needed first */
    Packed<typename Slab::In, Slab::V> held[HELD] = {};
    load_held(p, walk, held);

    slab.load_edges();
    if constexpr (Epilogue::FAMILY)
        slab.enter_part(turn.part);
    Epilogue epilogue(slab, reduction.concluded_column());
    if (!Epilogue::FAMILY || !p.op.given_mean)
        reduction.reduce(held, walk.count, epilogue);
    epilogue.take();

    write_held(p, epilogue, walk, held);
    epilogue.write_edges(turn.part);
}
