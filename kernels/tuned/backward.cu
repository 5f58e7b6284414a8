/* The layouts of `tuned`'s backward pass, and the kernels that are compiled with them. */
#include "backward/flat.cuh"
#include "backward/kernel.cuh"
#include "backward/plan.h"

namespace backward {

/* An instance has `lanes` adjacent threads, a power of two. Each warp leaves it one entry. */
template <int ITS_V> struct Planes {
    static constexpr int V = ITS_V;
    static constexpr bool PLANAR = true;
    template <class T, class Form> using Mover = Thread<T, Planes, Form>;

    template <bool ONE_SPAN>
    static __device__ __forceinline__ Place place(const backward_parameters &p) {
        uint32_t column = threadIdx.x >> p.lanes.shift;
        return {column, threadIdx.x & (p.lanes.divisor - 1),
                column < (ONE_SPAN ? p.slab_channels : p.width.divisor)};
    }

    template <class Total>
    static __device__ __forceinline__ void lay_out(const backward_parameters &p, Total (&sums)[1],
                                                   Total *entries) {
        const uint32_t shift = min(p.lanes.shift, 5u);
#pragma unroll
        for (uint32_t step = 0; step < 5; step++)
            if (step < shift)
                sums[0] += warp_shuffle<Shuffle::butterfly>(sums[0], 1 << step);
        if (threadIdx.x >> shift << shift == threadIdx.x)
            entries[threadIdx.x >> shift] = sums[0];
    }

    static __device__ __forceinline__ Entries entries(const backward_parameters &p,
                                                      uint32_t column) {
        return {column * p.entries, 1, uint32_t(p.entries)};
    }
};

/* A pixel has `lanes` adjacent threads. Each thread leaves an entry for each of its channels. */
template <int ITS_V> struct Columns {
    static constexpr int V = ITS_V;
    static constexpr bool PLANAR = false;
    template <class T, class Form> using Mover = Thread<T, Columns, Form>;

    template <bool ONE_SPAN>
    static __device__ __forceinline__ Place place(const backward_parameters &p) {
        uint32_t row = fast_quotient(threadIdx.x, p.lanes);
        return {(threadIdx.x - row * p.lanes.divisor) * V, row, row < p.rows};
    }

    template <class Total>
    static __device__ __forceinline__ void lay_out(const backward_parameters &, Total (&sums)[V],
                                                   Total *entries) {
#pragma unroll
        for (int j = 0; j < V; j++)
            entries[j * pitch() + threadIdx.x] = sums[j];
    }

    static __device__ __forceinline__ Entries entries(const backward_parameters &p,
                                                      uint32_t column) {
        return {column % V * pitch() + column / V, p.lanes.divisor, uint32_t(p.entries)};
    }

    /* Odd, against bank conflicts. */
    static __device__ __forceinline__ uint32_t pitch() {
        return blockDim.x + 1;
    }
};

template <class T, class Layout, bool IRREGULAR> static const void *resident(backward_key key) {
    if constexpr (!IRREGULAR)
        if (key.held == 8)
            return kernel<T, Layout, Form<BACKWARD_BARE, 8, true, false>>();
    return key.kind == BACKWARD_BARE
               ? kernel<T, Layout, Form<BACKWARD_BARE, 4, true, IRREGULAR>>()
               : kernel<T, Layout, Form<BACKWARD_ACTIVE, 4, true, IRREGULAR>>();
}

template <class T, template <int> class Layout> static const void *find(backward_key key) {
    using Wide = Layout<16 / sizeof(T)>;
    if (!backward_is_compiled(key))
        return nullptr;
    if (key.form == BACKWARD_FLAT)
        return resident<T, Flat<Wide::V>, true>(key);
    if (key.form == BACKWARD_RESIDENT)
        return key.irregular ? resident<T, Wide, Wide::PLANAR>(key) : resident<T, Wide, false>(key);
    return key.scalar                    ? kernel<T, Layout<1>, Form<BACKWARD_GENERAL, 8>>()
           : key.kind == BACKWARD_BARE   ? kernel<T, Wide, Form<BACKWARD_BARE, 8>>()
           : key.kind == BACKWARD_ACTIVE ? kernel<T, Wide, Form<BACKWARD_ACTIVE, 4>>()
                                         : kernel<T, Wide, Form<BACKWARD_GENERAL, 4>>();
}

template <class T> static const void *find(backward_key key) {
    return key.planar ? find<T, Planes>(key) : find<T, Columns>(key);
}

static const void *find(innorm_dtype dtype, backward_key key) {
    return dtype == INNORM_FP32   ? find<float>(key)
           : dtype == INNORM_FP16 ? find<__half>(key)
                                  : find<__nv_bfloat16>(key);
}

} // namespace backward

backward_kernels tuned_backward_kernels(void) {
    return {0, backward::find};
}
