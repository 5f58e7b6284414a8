/* The kernels that are compiled for a pair of dtypes. Each costs build time, so the lean class of
 * epilogue exists only where the dtypes match, and scalar kernels only in the most general form. */
#pragma once

#include "tuned/batch.cuh"
#include "tuned/interleaved.cuh"
#include "tuned/planar.cuh"
#include "tuned/resident.cuh"
#include "tuned/ring.cuh"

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

template <class In, class Out, bool FULL> static const void *vector_kernel(kernel_key key) {
    constexpr int V = 16 / sizeof(In);
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, V, FULL>);
    return key.planar ? slab_kernel<Planar<In, Out, V, FULL>>(key)
                      : slab_kernel<Interleaved<In, Out, V, FULL>>(key);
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
        if (!key.full)
            return vector_kernel<In, Out, false>(key);
    return vector_kernel<In, Out, true>(key);
}
