/* The kernels that are compiled for a pair of dtypes. Each costs build time, so the plain class of
 * epilogue does not exist from 8 bits to 16, and scalar kernels only in the most general form. */
#pragma once

#include "tuned/addressing/bundle.cuh"
#include "tuned/addressing/grouped.cuh"
#include "tuned/addressing/wrapped.cuh"
#include "tuned/epilogue/bundle.cuh"
#include "tuned/epilogue/grouped.cuh"
#include "tuned/epilogue/instance.cuh"
#include "tuned/epilogue/pooled.cuh"
#include "tuned/paths/batch.cuh"
#include "tuned/paths/lanes.cuh"
#include "tuned/paths/loose.cuh"
#include "tuned/paths/quads.cuh"
#include "tuned/paths/resident.cuh"
#include "tuned/paths/ring.cuh"
#include "tuned/paths/spread.cuh"
#include "tuned/paths/thread.cuh"
#include "tuned/paths/tile.cuh"
#include "tuned/reduction/column_totals.cuh"
#include "tuned/reduction/columns.cuh"
#include "tuned/reduction/group_totals.cuh"
#include "tuned/reduction/instance.cuh"
#include "tuned/reduction/narrow_totals.cuh"

template <class In, class Out>
constexpr int VECTOR = sizeof(In) > sizeof(Out) ? 16 / sizeof(In) : 16 / sizeof(Out);

/* A path is made of three parts: where a slab's values lie, how they are reduced, and what is
 * written. */
template <class In, class Out, int V, bool GENERAL, bool RAGGED = true> struct Planar {
    using Parameters = slab_parameters;
    using Slab = PlanarSlab<In, V, GENERAL || RAGGED>;
    using Reduction = InstanceReduction<Slab>;
    static constexpr int COLUMNS = 1;
    using Epilogue = InstanceEpilogue<Slab, Out, GENERAL>;
};

template <class ItsSlab, class Out, bool GENERAL, template <class> class ItsReduction>
struct Interleaved {
    using Parameters = slab_parameters;
    using Slab = ItsSlab;
    using Reduction = ItsReduction<Slab>;
    static constexpr int COLUMNS = Slab::V;
    using Epilogue = ColumnEpilogue<Slab, Out, GENERAL>;
};

/* Padding gets a gain and offset of zero. Whatever it held, that is all that 8 bits need, as they
 * turn a NaN into 0. */
template <class Out, bool GENERAL> constexpr bool PADDED = GENERAL || sizeof(Out) == 1;

/* A general kernel takes any slab. */
template <class In, class Out, int V, bool GENERAL, bool IRREGULAR,
          template <class> class Reduction>
using AnyWidth = Interleaved<InterleavedSlab<In, V, GENERAL || IRREGULAR, PADDED<Out, GENERAL>>,
                             Out, GENERAL, Reduction>;

template <class In, class Out, int V, bool GENERAL, int WIDTH>
using Narrow = Interleaved<InterleavedSlab<In, V, false, PADDED<Out, GENERAL>, WIDTH>, Out, GENERAL,
                           NarrowTotals>;

template <class In, class Out, int V, bool GENERAL>
using Wrapped = Interleaved<WrappedSlab<In, V, PADDED<Out, GENERAL>>, Out, GENERAL, NarrowTotals>;

template <class In, class Out, int V, bool GENERAL, bool RAGGED = GENERAL> struct Bundled {
    using Parameters = family_parameters;
    using Slab = BundleSlab<In, V, RAGGED>;
    using Reduction = InstanceReduction<Slab>;
    static constexpr int COLUMNS = 1;
    using Epilogue = BundleEpilogue<Slab, Out, GENERAL>;
};

template <class In, int V> struct Grouped {
    using Parameters = family_parameters;
    using Slab = GroupedSlab<In, V>;
    using Reduction = GroupTotals<Slab>;
    static constexpr int COLUMNS = V;
    using Epilogue = GroupEpilogue<Slab>;
};

template <class In, class Out, int V, bool GENERAL, bool IRREGULAR,
          template <class> class ItsReduction>
struct Pooled {
    using Parameters = family_parameters;
    using Slab = InterleavedSlab<In, V, IRREGULAR, GENERAL>;
    using Reduction = ItsReduction<Slab>;
    static constexpr int COLUMNS = V;
    using Epilogue = PooledEpilogue<Slab, Out, GENERAL>;
};

template <class Parameters> static const void *address(void (*kernel)(Parameters)) {
    return reinterpret_cast<const void *>(kernel);
}

/* Of `kernels`, the one with that many vectors in a thread's registers, if that is one of HELD. */
template <int... HELD>
static const void *holding(int held, const void *const (&kernels)[sizeof...(HELD)]) {
    const int counts[] = {HELD...};
    for (size_t i = 0; i < sizeof...(HELD); i++)
        if (counts[i] == held)
            return kernels[i];
    return nullptr;
}

template <class Layout, int... HELD> static const void *resident(int held) {
    return holding<HELD...>(held, {address(resident_kernel<Layout, HELD>)...});
}

/* For aligned instances, in the plain class. */
template <class In, class Out, int V, int... HELD> static const void *even_planar(kernel_key key) {
    using Layout = Planar<In, Out, V, false, false>;
    return key.width ? holding<HELD...>(key.held, {address(lanes_kernel<Layout, HELD>)...})
                     : resident<Layout, HELD...>(key.held);
}

template <class Layout> static const void *ring(int held) {
    return held == 4   ? address(ring_kernel<Layout, 4>)
           : held == 8 ? address(ring_kernel<Layout, 8>)
                       : nullptr;
}

template <class In, class Out, int V, bool GENERAL, int FEW = 2> static const void *tile(int few) {
    if constexpr ((sizeof(In) > 1 && sizeof(Out) > 1) || FEW > TUNED_MOST_FEW(GENERAL))
        return address(tile_kernel<In, Out, V, GENERAL>);
    else
        return few == FEW ? address(tile_kernel<In, Out, V, GENERAL, FEW>)
                          : tile<In, Out, V, GENERAL, FEW + 2>(few);
}

/* The batch path does as well on fp32, and the tile path on bytes. */
template <class In, class Out, int PIXELS = 2> static const void *quads(int pixels) {
    if constexpr (sizeof(In) != 2 || PIXELS > TUNED_QUAD_PIXELS)
        return nullptr;
    else
        return pixels == PIXELS ? address(quads_kernel<In, Out, VECTOR<In, Out>, PIXELS, 4>)
                                : quads<In, Out, PIXELS + 1>(pixels);
}

/* Eight bytes to a vector, which more sizes are a multiple of, and which halves what a thread does
 * for its columns. Only 8-bit dtypes gain enough by that to have general kernels too. */
template <class In, class Out, int V, bool GENERAL>
static const void *halved_kernel(kernel_key key) {
    constexpr bool BYTES = V == 8, HALVES = V == 4 && !GENERAL;
    if constexpr (BYTES || HALVES)
        if (key.path == PATH_RESIDENT && !key.planar)
            return resident<AnyWidth<In, Out, V, GENERAL, true, ColumnTotals>, 8, 16>(key.held);
    if constexpr (HALVES)
        if (key.path == PATH_RESIDENT && !key.irregular)
            return even_planar<In, Out, V, 4, 8>(key);
    return nullptr;
}

template <class In, class Out, int V, bool GENERAL> static const void *resident_of(kernel_key key) {
    constexpr int MOST = GENERAL ? 8 : 16, MOST_NARROW = GENERAL && V == 16 ? 8 : 16;
    if constexpr (!GENERAL)
        if (key.planar && !key.irregular)
            return even_planar<In, Out, V, 4, 8, 16>(key);
    if (key.planar)
        return resident<Planar<In, Out, V, GENERAL>, 4, 8>(key.held);
    if (key.wrapped)
        return resident<Wrapped<In, Out, V, GENERAL>, 4, 8, MOST_NARROW>(key.held);
    if (key.width == 32)
        return resident<Narrow<In, Out, V, GENERAL, 32>, 4, 8, MOST_NARROW>(key.held);
    if constexpr (V < 16 && !GENERAL)
        if (key.width == 16)
            return resident<Narrow<In, Out, V, false, 16>, 4, 8, 16>(key.held);
    if (key.irregular)
        return resident<AnyWidth<In, Out, V, GENERAL, true, ColumnTotals>, 4, 8, MOST>(key.held);
    return resident<AnyWidth<In, Out, V, GENERAL, false, ColumnTotals>, 4, 8, MOST>(key.held);
}

template <class In, class Out, bool GENERAL> static const void *vector_kernel(kernel_key key) {
    constexpr int V = VECTOR<In, Out>;
    if (key.halved)
        return halved_kernel<In, Out, V / 2, GENERAL>(key);
    if (key.path == PATH_RESIDENT)
        return resident_of<In, Out, V, GENERAL>(key);
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, V, GENERAL>);
    if (key.path == PATH_TILE)
        return tile<In, Out, V, GENERAL>(key.width);
    if (key.path == PATH_THREAD && key.planar)
        return key.held == 4 ? quads<In, Out>(key.width) : nullptr;
    if (key.path == PATH_THREAD)
        return key.held == 4    ? address(thread_kernel<In, Out, V, 4>)
               : key.held == 12 ? address(thread_kernel<In, Out, V, 12>)
                                : nullptr;
    if (key.planar)
        return ring<Planar<In, Out, V, GENERAL>>(key.held);
    return key.irregular ? ring<AnyWidth<In, Out, V, GENERAL, true, ColumnReduction>>(key.held)
                         : ring<AnyWidth<In, Out, V, GENERAL, false, ColumnReduction>>(key.held);
}

template <class In, class Out> static const void *scalar_kernel(kernel_key key) {
    if (key.path == PATH_BATCH)
        return address(batch_kernel<In, Out, 1, true>);
    if (key.path == PATH_THREAD && !key.planar)
        return key.held == 4    ? address(spread_kernel<In, Out, 4>)
               : key.held == 12 ? address(spread_kernel<In, Out, 12>)
               : key.held == TUNED_THREAD_PIXELS
                   ? address(spread_kernel<In, Out, TUNED_THREAD_PIXELS>)
                   : nullptr;
    if (key.path != PATH_RING || key.held != 4)
        return nullptr;
    return key.planar ? address(ring_kernel<Planar<In, Out, 1, true>, 4>)
                      : address(ring_kernel<AnyWidth<In, Out, 1, true, true, ColumnReduction>, 4>);
}

template <class In> static const void *plain_family_kernel(kernel_key key) {
    constexpr int V = VECTOR<In, In>;
    if (key.path == PATH_RESIDENT && !key.planar)
        return resident<Grouped<In, V>, 4, 8, 16>(key.held);
    if (key.path == PATH_RESIDENT)
        return key.irregular ? resident<Bundled<In, In, V, false, true>, 8>(key.held)
                             : resident<Bundled<In, In, V, false>, 4, 8, 16>(key.held);
    if (key.held != 8)
        return nullptr;
    if (key.planar)
        return address(ring_kernel<Bundled<In, In, V, false>, 8>);
    return key.irregular
               ? address(ring_kernel<Pooled<In, In, V, false, true, ColumnReduction>, 8>)
               : address(ring_kernel<Pooled<In, In, V, false, false, ColumnReduction>, 8>);
}

/* The plain class exists only for floats. */
template <class In, class Out> static const void *family_kernel(kernel_key key) {
    constexpr int V = VECTOR<In, Out>;
    if (key.path == PATH_LOOSE)
        return address(loose_kernel<In, Out>);
    if (key.scalar || key.halved || (key.path != PATH_RESIDENT && key.path != PATH_RING))
        return nullptr;
    if constexpr (std::is_same_v<In, Out> && sizeof(In) > 1)
        if (!key.general)
            return plain_family_kernel<In>(key);
    if (key.held != 4)
        return nullptr;
    if (key.path == PATH_RESIDENT)
        return key.planar
                   ? address(resident_kernel<Bundled<In, Out, V, true>, 4>)
                   : address(resident_kernel<Pooled<In, Out, V, true, true, ColumnTotals>, 4>);
    return key.planar ? address(ring_kernel<Bundled<In, Out, V, true>, 4>)
                      : address(ring_kernel<Pooled<In, Out, V, true, true, ColumnReduction>, 4>);
}

template <class In, class Out> static const void *find_kernel(kernel_key key) {
    if (key.family)
        return family_kernel<In, Out>(key);
    if (key.path == PATH_LOOSE)
        return nullptr;
    if (key.scalar)
        return key.halved ? nullptr : scalar_kernel<In, Out>(key);
    if constexpr (sizeof(In) >= sizeof(Out))
        if (!key.general)
            return vector_kernel<In, Out, false>(key);
    return vector_kernel<In, Out, true>(key);
}
