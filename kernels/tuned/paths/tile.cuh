/* Short instances of any layout and alignment. A block copies a tile to shared memory, normalizes
 * it there an element at a time, and copies it out.
 *
 * Where a lane has whole instances of FEW bytes, or one fewer, loops would cost the most, so it
 * keeps them in registers. Otherwise FEW is 0. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/steps.cuh"
#include "tuned/reduction/tile_moments.cuh"

template <class Value, class Out, bool GENERAL, int FEW> class TileWorker {
    static constexpr int Q = TUNED_QUAD;
    static constexpr bool BYTES = sizeof(Value) == 1, STEPS = BYTES && !GENERAL;

  public:
    /* Starts to load the weights. */
    template <int V>
    __device__ __forceinline__ explicit TileWorker(const Tile<V> &tile)
        : p(tile.p), quad(tile), sheets(tile.sheets),
          residual_offset(p.residual_offset +
                          (int)sizeof(Value) * tile.template shift_of<Value>(p.op.residual)) {
        load_weights();
    }

    __device__ __forceinline__ void normalize() {
        if (!quad.members.warp_has_columns(p.quads))
            return;
        prescale();
#pragma unroll 1
        for (int left = sheets - p.turn_sheets;; left -= p.turn_sheets) {
            if constexpr (FEW > 0)
                take_few();
            else
                take_many();
            if (padding)
                clear_padding();
            if (left <= 0)
                break;
            quad.move_on();
            if (p.reloads) {
                load_weights();
                prescale();
            }
        }
    }

  private:
    __device__ __forceinline__ void take_few() const {
        if (!quad.exists)
            return;
        auto each_pixel = [&](auto f) {
#pragma unroll
            for (int k = 0; k < FEW; k++)
                if (FEW == 2 || k < FEW - 1 || k < p.pixels)
                    f(k);
        };
        float x[FEW][Q] = {}, sum[Q] = {}, squares[Q] = {}; /* all exact */
        each_pixel([&](int k) {
#pragma unroll
            for (int j = 0; j < Q; j++) {
                x[k][j] = (float)quad.value({0, k}, j);
                sum[j] = k > 0 ? sum[j] + x[k][j] : x[k][j];
                squares[j] = fmaf(x[k][j], x[k][j], squares[j]);
            }
        });
        Moments m[Q];
#pragma unroll
        for (int j = 0; j < Q; j++)
            m[j] =
                moments_of_bytes(p.op, sum[j], fmaf((float)p.pixels, squares[j], -sum[j] * sum[j]));
        Affine terms[Q];
        conclude(m, terms);
        with_own_activation([&](auto activation) {
            each_pixel([&](int k) {
                const TileRow rows[] = {{0, k}};
                write(rows, terms, activation, x + k);
            });
        });
    }

    __device__ __forceinline__ void take_many() const {
        Moments m[Q];
        if constexpr (BYTES)
            byte_moments(quad, m);
        else
            float_moments(quad, m);
        Affine terms[Q];
        conclude(m, terms);
        with_own_activation([&](auto activation) {
            quad.each_bunch([&](const auto &rows) { write_bunch(rows, terms, activation); });
        });
    }

    template <class F> __device__ __forceinline__ void with_own_activation(F f) const {
        if constexpr (STEPS)
            with_steps(p, p.op.activation, f);
        else
            with_activation<Out, GENERAL>(p.op, f);
    }

    /* All the loads come first, as none could pass a store. */
    template <int N, class Activation>
    __device__ __forceinline__ void write_bunch(const TileRow (&rows)[N], const Affine (&terms)[Q],
                                                Activation activation) const {
        float x[N][Q];
#pragma unroll
        for (int i = 0; i < N * Q; i++)
            x[i / Q][i % Q] = (float)quad.value(rows[i / Q], i % Q);
        write(rows, terms, activation, x);
    }

    __device__ __forceinline__ void conclude(const Moments (&m)[Q], Affine (&terms)[Q]) const {
#pragma unroll
        for (int j = 0; j < Q; j++)
            terms[j] = FEW ? weights[j] : prescaled<GENERAL>(p.op, weights[j]);
        const bool leads = quad.exists && quad.members.own() == 0;
        conclude_few<Value>(p.op, m, terms, [&](int j) {
            return leads && is_live(j) ? (int64_t)instance_of(quad.column[j]) : -1;
        });
        /* Whatever is not live must always round alike. */
        if (!STEPS && shares_reciprocals<Out, GENERAL>(p.op)) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                terms[j].gain = is_live(j) ? terms[j].gain : NAN;
        }
    }

    __device__ __forceinline__ bool is_live(int j) const {
        return quad.has(j) && !(padding >> j & 1);
    }

    template <int N, class Activation>
    __device__ __forceinline__ void write(const TileRow (&rows)[N], const Affine (&terms)[Q],
                                          Activation activation, const float (*x)[Q]) const {
        if constexpr (STEPS) {
            float y[Q][N];
#pragma unroll
            for (int i = 0; i < N * Q; i++)
                y[i % Q][i / Q] = fmaf(x[i / Q][i % Q], terms[i % Q].gain, terms[i % Q].offset);
            activation(y);
#pragma unroll
            for (int i = 0; i < N * Q; i++)
                quad.store_one(
                    rows[i / Q], i % Q,
                    Packed<Out, 1>{{round_to_byte<std::is_signed_v<Value>>(y[i % Q][i / Q])}});
        } else {
#pragma unroll
            for (int k = 0; k < N; k++)
                write_row(rows[k], terms, activation, x[k]);
        }
    }

    template <class Activation>
    __device__ __forceinline__ void write_row(TileRow row, const Affine (&terms)[Q],
                                              Activation activation, const float (&x)[Q]) const {
        float y[Q];
#pragma unroll
        for (int j = 0; j < Q; j++)
            y[j] = fmaf(x[j], terms[j].gain, terms[j].offset);
        if (GENERAL && p.op.residual) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                y[j] = fmaf((float)quad.value(row, j, residual_offset), p.op.input_scale, y[j]);
        }
        activation(y);

        quad.store(row, pack<Out>(y, BYTES ? std::is_signed_v<Value> : p.op.signed_output));
    }

    __device__ __forceinline__ void clear_padding() const {
        quad.each_row([&](TileRow row) { quad.store(row, Packed<Out, Q>{}, ~padding); });
    }

    __device__ __forceinline__ uint32_t instance_of(uint32_t column) const {
        const uint32_t sample = fast_quotient(column, p.stored_channels);
        return column - sample * (p.stored_channels.divisor - p.channels);
    }

    __device__ __forceinline__ void load_weights() {
        uint32_t at[Q];
#pragma unroll
        for (int j = 0; j < Q; j++)
            at[j] = quad.column[j];
        if (p.stored_channels.divisor != p.channels) {
            padding = 0;
#pragma unroll
            for (int j = 0; j < Q; j++) {
                padding |= (unsigned)(fast_remainder(at[j], p.stored_channels) >= p.channels) << j;
                at[j] = instance_of(at[j]);
            }
        }
#pragma unroll
        for (int j = 0; j < Q; j++) { /* the quotient may be 1 too low */
            at[j] -= __umulhi(at[j], p.over_weights) * p.weights;
            at[j] = min(at[j], at[j] - p.weights);
        }
        if (p.op.scale && p.op.bias) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                weights[j] = {p.op.scale[at[j]], p.op.bias[at[j]]};
            return;
        }
#pragma unroll
        for (int j = 0; j < Q; j++)
            weights[j] = channel_affine(p.op, at[j]);
    }

    /* Longer instances leave this until after their sums, by when the weights have come. */
    __device__ __forceinline__ void prescale() {
#pragma unroll
        for (int j = 0; FEW && j < Q; j++)
            weights[j] = prescaled<GENERAL>(p.op, weights[j]);
    }

    const tile_parameters &p;
    TileQuad<Value> quad;
    int sheets, residual_offset;
    unsigned padding = 0; /* a bit for each column */
    Affine weights[Q] = {};
};

template <class Value, class Out, bool GENERAL, int FEW, int V>
__device__ __forceinline__ void normalize_tile(const Tile<V> &tile) {
    TileWorker<Value, Out, GENERAL, FEW> worker(tile);
    copy_async_wait<0>();
    __syncthreads();
    worker.normalize();
}

template <class In, class Out, int V, bool GENERAL, int FEW = 0>
__global__ void __launch_bounds__(FEW < 6 ? 1024 : 768)
    tile_kernel(const __grid_constant__ tile_parameters p) {
    prefetch_head(p.stagger, blockIdx.x, p.op.x);
    const Tile<V> tile(p);
    In *residual = reinterpret_cast<In *>(shared_memory() + p.residual_offset);
    await_start(p.stagger, blockIdx.x);
    tile.fetch(p.op.x, reinterpret_cast<In *>(shared_memory()));
    if (GENERAL && p.op.residual)
        tile.fetch(p.op.residual, residual, tile.template shift_of<In>(p.op.residual));
    copy_async_commit();
    if (sizeof(In) == 1 && p.op.signed_input)
        normalize_tile<std::conditional_t<sizeof(In) == 1, int8_t, In>, Out, GENERAL, FEW>(tile);
    else
        normalize_tile<In, Out, GENERAL, FEW>(tile);
    __syncthreads();
    tile.store(reinterpret_cast<Out *>(shared_memory() + p.output_offset));
}
