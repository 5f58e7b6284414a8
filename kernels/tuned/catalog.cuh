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
#include "tuned/reduction/columns.cuh"
#include "tuned/reduction/instance.cuh"

/* A path is made of three parts: where a slab's values lie, how they are reduced, and what is
 * written. */
template <class In, class Out, int V, bool GENERAL> struct Planar {
    using Slab = PlanarSlab<In, V>;
    using Reduction = InstanceReduction<Slab>;
    using Epilogue = InstanceEpilogue<Slab, Out, GENERAL>;
};

template <class In, class Out, int V, bool GENERAL> struct Interleaved {
    using Slab = InterleavedSlab<In, V, GENERAL>;
    using Reduction = ColumnReduction<Slab>;
    using Epilogue = ColumnEpilogue<Slab, Out, GENERAL>;
};

template <class Parameters> static const void *address(void (*kernel)(Parameters)) {
    return reinterpret_cast<const void *>(kernel);
}

template <class Layout, int HELD = TUNED_CHUNK> static const void *slab_kernel(kernel_key key) {
    if (key.held == HELD)
        return key.path == PATH_RING ? address(ring_kernel<Layout, HELD>)
                                     : address(resident_kernel<Layout, HELD>);
    if constexpr (HELD < TUNED_MAX_HELD)
        return slab_kernel<Layout, 2 * HELD>(key);
    else
        return nullptr;
}

template <class In, class Out, bool GENERAL> static const void *vector_kernel(kernel_key key) {
    constexpr int V = 16 / sizeof(In);
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, V, GENERAL>);
    return key.planar ? slab_kernel<Planar<In, Out, V, GENERAL>>(key)
                      : slab_kernel<Interleaved<In, Out, V, GENERAL>>(key);
}

template <class In, class Out> static const void *scalar_kernel(kernel_key key) {
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, 1, true>);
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
