/* The kernels that are compiled for a pair of dtypes. Each costs build time, so the plain class of
 * epilogue exists only where the dtypes match, and scalar kernels only in the most general form. */
#pragma once

#include "tuned/addressing/interleaved.cuh"
#include "tuned/addressing/planar.cuh"
#include "tuned/epilogue/columns.cuh"
#include "tuned/epilogue/instance.cuh"
#include "tuned/paths/batch.cuh"
#include "tuned/paths/resident.cuh"
#include "tuned/paths/ring.cuh"
#include "tuned/paths/thread.cuh"
#include "tuned/reduction/column_totals.cuh"
#include "tuned/reduction/columns.cuh"
#include "tuned/reduction/instance.cuh"

/* A path is made of three parts: where a slab's values lie, how they are reduced, and what is
 * written. */
template <class In, class Out, int V, bool GENERAL> struct Planar {
    using Slab = PlanarSlab<In, V>;
    using Reduction = InstanceReduction<Slab>;
    static constexpr int COLUMNS = 1;
    using Epilogue = InstanceEpilogue<Slab, Out, GENERAL>;
};

template <class In, class Out, int V, bool GENERAL> struct Interleaved {
    using Slab = InterleavedSlab<In, V, GENERAL, GENERAL>;
    using Reduction = ColumnReduction<Slab>;
    static constexpr int COLUMNS = V;
    using Epilogue = ColumnEpilogue<Slab, Out, GENERAL>;
};

template <class In, class Out, int V, bool GENERAL, int WIDTH> struct Narrow {
    using Slab = InterleavedSlab<In, V, false, GENERAL, WIDTH>;
    using Reduction = ColumnTotals<Slab>;
    static constexpr int COLUMNS = V;
    using Epilogue = ColumnEpilogue<Slab, Out, GENERAL>;
};

template <class Parameters> static const void *address(void (*kernel)(Parameters)) {
    return reinterpret_cast<const void *>(kernel);
}

/* The kernel with that many vectors in a thread's registers, if it is one of HELD. */
template <class Layout, int... HELD> static const void *resident(int held) {
    const void *found = nullptr;
    ((found = held == HELD ? address(resident_kernel<Layout, HELD>) : found), ...);
    return found;
}

template <class Layout> static const void *ring(int held) {
    return held == 4   ? address(ring_kernel<Layout, 4>)
           : held == 8 ? address(ring_kernel<Layout, 8>)
                       : nullptr;
}

template <class In, class Out, int V, bool GENERAL> static const void *resident_of(kernel_key key) {
    if constexpr (V == 8 && !GENERAL)
        if (key.halved)
            return resident<Planar<In, Out, V / 2, false>, 4, 8>(key.held);
    if (key.halved)
        return nullptr;
    if (key.planar)
        return resident < Planar<In, Out, V, GENERAL>, 4, 8, GENERAL ? 8 : 16 > (key.held);
    if (key.width == 32)
        return resident < Narrow<In, Out, V, GENERAL, 32>, 4, 8,
               GENERAL && V == 16 ? 8 : 16 > (key.held);
    if constexpr (V < 16 && !GENERAL)
        if (key.width == 16)
            return resident<Narrow<In, Out, V, false, 16>, 4, 8, 16>(key.held);
    return nullptr;
}

template <class In, class Out, bool GENERAL> static const void *vector_kernel(kernel_key key) {
    constexpr int V = 16 / sizeof(In);
    if (key.path == PATH_RESIDENT)
        return resident_of<In, Out, V, GENERAL>(key);
    if (key.halved)
        return nullptr;
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, V, GENERAL>);
    if (key.path == PATH_THREAD)
        return key.held == 4    ? address(thread_kernel<In, Out, V, 4>)
               : key.held == 12 ? address(thread_kernel<In, Out, V, 12>)
                                : nullptr;
    return key.planar ? ring<Planar<In, Out, V, GENERAL>>(key.held)
                      : ring<Interleaved<In, Out, V, GENERAL>>(key.held);
}

template <class In, class Out> static const void *scalar_kernel(kernel_key key) {
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, 1, true>);
    if (key.path == PATH_THREAD && key.held == 12)
        return address(thread_kernel<In, Out, 1, 12>);
    if (key.path != PATH_RING || key.held != 4)
        return nullptr;
    return key.planar ? address(ring_kernel<Planar<In, Out, 1, true>, 4>)
                      : address(ring_kernel<Interleaved<In, Out, 1, true>, 4>);
}

template <class In, class Out> static const void *find_kernel(kernel_key key) {
    if (key.scalar)
        return scalar_kernel<In, Out>(key);
    if constexpr (std::is_same_v<In, Out>)
        if (!key.general)
            return vector_kernel<In, Out, false>(key);
    return vector_kernel<In, Out, true>(key);
}
