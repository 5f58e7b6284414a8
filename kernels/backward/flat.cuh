/* Short planar instances that do not end on vectors. A block has whole ones, which together do, and
 * moves them as one run of aligned vectors. A vector then holds the end of one instance and perhaps
 * the start of the next, and looks up the terms of both. Its entry for column c is number
 * vector + c, which keeps each column's together. */
#pragma once

#include "backward/thread.cuh"

namespace backward {

/* It serves as a Thread does, with one batch. */
template <class T, int V, class Form> class FlatThread {
    static constexpr int HELD = Form::HELD;
    static constexpr bool BARE = Form::KIND == BACKWARD_BARE;

  public:
    using Total = Sums<1>;
    static constexpr bool CENTRED = !BARE;

    __device__ __forceinline__ FlatThread(const backward_parameters &parameters, Share share, Place)
        : p(parameters), first_element(share.sample * p.sample_elements +
                                       share.channel() * p.spatial + threadIdx.x * V),
          elements(min(p.slab_channels, p.channels - share.channel()) * uint32_t(p.spatial)) {}

    __device__ __forceinline__ void start() {
#pragma unroll
        for (int k = 0; k < HELD; k++)
            if (position(k) < elements) {
                x[k] = load_global<V>(at(p.op.x, k));
                dy[k] = load_global<V>(at(p.dy, k));
            }
    }

    __device__ __forceinline__ void take(const Terms *) {}

    __device__ __forceinline__ void sum_run(int, int, Total *entries) {
        each_vector([&](int k, uint32_t column, int split) {
            Total first = {}, second = {};
            if constexpr (!BARE)
                find_h(k, column, split);
            const float origins[] = {origin_of(column), origin_of(column + (split < V))};
#pragma unroll
            for (int j = 0; j < V; j++) {
                if (j == 0 || j < split)
                    first.add(h_of(k, j), element(x[k], j, false), origins[0]);
                else
                    second.add(h_of(k, j), element(x[k], j, false), origins[1]);
            }
            Total *own = entries + (position(k) / V + column);
            own[0] = first;
            if (split < V)
                own[1] = second;
        });
    }

    __device__ __forceinline__ void write() {
        each_vector([&](int k, uint32_t column, int split) {
            float dx[V];
            with_terms(column, split, [&](int j, const Terms &t) {
                dx[j] = t.gradient(h_of(k, j), element(x[k], j, false));
            });
            store_global(at(p.op.y, k), pack<T>(dx, false), p.op.keeps_output);
        });
    }

  private:
    __device__ __forceinline__ uint32_t position(int k) const {
        return (k * p.rows + threadIdx.x) * V;
    }

    __device__ __forceinline__ T *at(const void *tensor, int k) const {
        return stepped(static_cast<T *>(const_cast<void *>(tensor)) + first_element, p.stride, k);
    }

    /* The first `split` elements of vector k are of `column`. */
    template <class F> __device__ __forceinline__ void each_vector(F f) {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            if (position(k) >= elements)
                break;
            const uint32_t column = fast_quotient(position(k), p.pixels);
            f(k, column, int((column + 1) * p.pixels.divisor - position(k)));
        }
    }

    template <class F>
    static __device__ __forceinline__ void with_terms(uint32_t column, int split, F f) {
        const Terms first = terms_of(column), second = terms_of(column + (split < V));
#pragma unroll
        for (int j = 0; j < V; j++) {
            if (j == 0 || j < split)
                f(j, first);
            else
                f(j, second);
        }
    }

    __device__ __forceinline__ void find_h(int k, uint32_t column, int split) {
        float z[V];
        with_terms(column, split, [&](int j, const Terms &t) {
            z[j] = fmaf(element(x[k], j, false), t.gain, t.offset);
        });
#pragma unroll
        for (int j = 0; j < V; j++)
            h[k][j] = element(dy[k], j, false);
        apply_slope<false>(p.op, z, h[k]);
    }

    static __device__ __forceinline__ float origin_of(uint32_t column) {
        return CENTRED ? terms_of(column).centre : 0.0f;
    }

    __device__ __forceinline__ float h_of(int k, int j) const {
        return BARE ? element(dy[k], j, false) : h[k][j];
    }

    const backward_parameters &p;
    int64_t first_element;
    uint32_t elements; /* of the block */
    Packed<T, V> x[HELD] = {}, dy[HELD] = {};
    float h[HELD][V] = {};
};

template <int ITS_V> struct Flat {
    static constexpr int V = ITS_V;
    static constexpr bool PLANAR = true;
    template <class T, class Form> using Mover = FlatThread<T, V, Form>;

    template <bool> static __device__ __forceinline__ Place place(const backward_parameters &) {
        return {};
    }

    static __device__ __forceinline__ Entries entries(const backward_parameters &p,
                                                      uint32_t column) {
        const uint32_t first = column * p.pixels.divisor / V;
        return {first + column, 1, ((column + 1) * p.pixels.divisor - 1) / V + 1 - first};
    }
};

} // namespace backward
