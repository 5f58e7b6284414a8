/* The classics' backward pass: the common kernel, with each default variant's geometry and its
 * block-wide sum. mk/classic.mk includes the reductions. */
#include "backward/kernel.cuh"
#include "classic/compiled.h"
#include "classic/reduce.cuh"
#include "classic/variants.h"

namespace classic {

/* LANES threads cover a pixel. In nchw they are shared out between the block's instances. */
template <class Reduce, int ITS_V, bool ITS_PLANAR> struct Gradients {
    static constexpr int V = ITS_V, LANES = Reduce::LANES;
    static constexpr bool PLANAR = ITS_PLANAR;
    template <class T, class Form> using Mover = backward::Thread<T, Gradients, Form>;

    template <bool>
    static __device__ __forceinline__ backward::Place place(const backward_parameters &p) {
        uint32_t lane = threadIdx.x % LANES, row = threadIdx.x / LANES;
        if constexpr (PLANAR)
            return {lane >> p.lanes.shift, row * p.lanes.divisor + (lane & (p.lanes.divisor - 1)),
                    true};
        return {lane * V, row, true};
    }

    /* The sums go through the reduction four floats at a time. Its scratch follows the entries. */
    template <class Total, int COLUMNS>
    static __device__ __forceinline__ void lay_out(const backward_parameters &,
                                                   Total (&sums)[COLUMNS], Total *entries) {
        constexpr int QUADS = (sizeof sums + sizeof(Quad) - 1) / sizeof(Quad);
        Quad quads[QUADS] = {};
        memcpy(quads, sums, sizeof sums);
#pragma unroll
        for (int i = 0; i < QUADS; i++) {
            if (i > 0)
                __syncthreads();
            quads[i] = Reduce::sum(quads[i], reinterpret_cast<Quad *>(entries + LANES * V));
        }
        if (threadIdx.x < LANES)
            memcpy(entries + threadIdx.x * COLUMNS, quads, sizeof sums);
    }

    static __device__ __forceinline__ backward::Entries entries(const backward_parameters &p,
                                                                uint32_t column) {
        return {column * p.entries, 1, uint32_t(p.entries)};
    }
};

template <class T, class Reduce, bool PLANAR> static const void *find(backward_key key) {
    using backward::Form, backward::kernel;
    using Wide = Gradients<Reduce, CLASSIC_VECTOR, PLANAR>;
    constexpr int HELD = 4;
    if (key.held != HELD || key.form != BACKWARD_LOOPING)
        return nullptr;
    if (key.scalar)
        return kernel<T, Gradients<Reduce, 1, PLANAR>, Form<BACKWARD_GENERAL, HELD>>();
    if (key.kind == BACKWARD_ACTIVE)
        return nullptr;
    return key.kind == BACKWARD_BARE ? kernel<T, Wide, Form<BACKWARD_BARE, HELD>>()
                                     : kernel<T, Wide, Form<BACKWARD_GENERAL, HELD>>();
}

template <class T, class Reduce> static const void *find(backward_key key) {
    return key.planar ? find<T, Reduce, true>(key) : find<T, Reduce, false>(key);
}

template <class Reduce> static const void *find(innorm_dtype dtype, backward_key key) {
    return dtype == INNORM_FP32   ? find<float, Reduce>(key)
           : dtype == INNORM_FP16 ? find<__half, Reduce>(key)
                                  : find<__nv_bfloat16, Reduce>(key);
}

template <class Reduce, bool COMPILED> static backward_kernels kernels() {
    if constexpr (COMPILED)
        return {Reduce::LANES, find<Reduce>};
    return {};
}

} // namespace classic

backward_kernels classic_backward_kernels(const char *variant) {
    using namespace classic;
#define ROW(name, Reduce, is_default, ...)                                                         \
    if (strcmp(variant, #name) == 0)                                                               \
        return kernels<Reduce, is_default>();
    CLASSIC_VARIANTS(ROW)
#undef ROW
    return {};
}
