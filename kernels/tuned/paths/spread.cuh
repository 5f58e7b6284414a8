/* The thread path where pixels do not begin on vectors. A thread moves single elements, of a quad
 * of instances that lie a quarter of a pixel apart, so that a warp's accesses are adjacent and
 * enough are in flight. Here a slab is a quad. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/addressing/walk.cuh"
#include "tuned/epilogue/few.cuh"

template <class In, class Out, int HELD> class SpreadQuad {
    static constexpr int Q = TUNED_QUAD;

  public:
    __device__ __forceinline__ SpreadQuad(const slab_parameters &parameters, uint32_t slab)
        : p(parameters), apart(p.slabs_per_sheet.divisor),
          sheet(fast_quotient(slab, p.slabs_per_sheet)),
          column(slab - sheet * apart), walk{sheet * p.sheet_elements + column, p.steps} {
#pragma unroll
        for (int j = 1; j < Q; j++)
            absent |= (unsigned)(column + j * apart >= p.block_channels) << j;
    }

    __device__ __forceinline__ void load() {
        each_step([&](int k) { load_step(p.op.x, k, held[k]); });
    }

    __device__ __forceinline__ void conclude() {
        const int64_t channel =
            (int64_t)fast_remainder(sheet, p.sheets_per_sample) * p.block_channels + column;
        const Indices at =
            indices_of(p.op, fast_quotient(sheet, p.sheets_per_sample), channel, p.channels);
#pragma unroll
        for (int j = 0; j < Q; j++) {
            padding |= (unsigned)(channel + j * apart >= p.channels) << j;
            results[j] = is_live(j) ? channel_affine(p.op, at.weight + j * apart) : Affine{};
        }
        Moments m[Q] = {};
        each_value([&](int k, int j) { m[j].mean += k > 0 ? value(k, j) - value(0, j) : 0; });
#pragma unroll
        for (int j = 0; j < Q; j++)
            m[j].mean = fmaf(m[j].mean, p.op.inverse_count, value(0, j));
        each_value([&](int k, int j) {
            m[j].m2 = fmaf(value(k, j) - m[j].mean, value(k, j) - m[j].mean, m[j].m2);
        });
        conclude_few<In>(p.op, m, results,
                         [&](int j) { return is_live(j) ? at.instance + j * apart : -1; });
    }

    __device__ __forceinline__ void write() const {
        Packed<In, 1> residual[TUNED_CHUNK][Q] = {};
        each_step([&](int k) {
            if (k % TUNED_CHUNK == 0 && p.op.residual) {
#pragma unroll
                for (int i = 0; i < TUNED_CHUNK; i++)
                    load_step(p.op.residual, min(k + i, p.steps - 1), residual[i]);
            }
            float y[Q];
#pragma unroll
            for (int j = 0; j < Q; j++)
                y[j] = fmaf(value(k, j), results[j].gain, results[j].offset);
            if (p.op.residual) {
#pragma unroll
                for (int j = 0; j < Q; j++)
                    add_residual(p.op, residual[k % TUNED_CHUNK][j],
                                 reinterpret_cast<float(&)[1]>(y[j]));
            }
            store_elements(walk.at(p, static_cast<Out *>(p.op.y), k),
                           finish<Out, true>(p.op, y, padding & ~absent), absent, apart);
        });
    }

  private:
    /* An absent instance gets the first one's values. */
    __device__ __forceinline__ void load_step(const void *tensor, int k,
                                              Packed<In, 1> (&to)[Q]) const {
        const In *from = walk.at(p, static_cast<const In *>(tensor), k);
#pragma unroll
        for (int j = 0; j < Q; j++)
            to[j] = load_packed<1>(from + (absent >> j & 1 ? 0 : j * apart));
    }

    template <class F> __device__ __forceinline__ void each_step(F f) const {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            if (k > 0 && k >= p.steps)
                break;
            f(k);
        }
    }

    template <class F> __device__ __forceinline__ void each_value(F f) const {
        each_step([&](int k) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                f(k, j);
        });
    }

    __device__ __forceinline__ float value(int k, int j) const {
        return element(held[k][j], 0, p.op.signed_input);
    }

    __device__ __forceinline__ bool is_live(int j) const {
        return !((absent | padding) >> j & 1);
    }

    const slab_parameters &p;
    uint32_t apart, sheet, column;
    Walk walk;
    unsigned absent = 0, padding = 0; /* a bit for each instance */
    Packed<In, 1> held[HELD][Q] = {};
    Affine results[Q] = {};
};

template <class In, class Out, int HELD>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    spread_kernel(const __grid_constant__ slab_parameters p) {
    const uint32_t slab = blockIdx.x * blockDim.x + threadIdx.x;
    if (slab >= p.slabs)
        return;
    SpreadQuad<In, Out, HELD> quad(p, slab);
    await_start(p.stagger, blockIdx.x);
    quad.load();
    quad.conclude();
    quad.write();
}
