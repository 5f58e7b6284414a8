/* Short instances of any layout and alignment. A block copies a tile to shared memory, normalizes
 * it there an element at a time, and copies it out.
 *
 * Where a lane has whole instances of FEW values, or one fewer, loops would cost the most, so it
 * keeps them in registers. Otherwise FEW is 0, as it is with no bytes on either side. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/steps.cuh"
#include "tuned/epilogue/tile_weights.cuh"
#include "tuned/reduction/tile_moments.cuh"

/* Value and Out are int8_t where bytes are signed. */
template <class Value, class Out, bool GENERAL, int FEW> class TileWorker {
    static constexpr int Q = TUNED_QUAD;
    static constexpr bool BYTES = sizeof(Value) == 1, STEPS = sizeof(Out) == 1;

  public:
    /* Starts to load the weights. */
    template <int V>
    __device__ __forceinline__ explicit TileWorker(const Tile<V> &tile)
        : p(tile.p), quad(tile), weights{tile.p}, left(tile.bands),
          residual_offset(p.residual_offset +
                          (int)sizeof(Value) * tile.template shift_of<Value>(p.op.residual)) {
        weights.load(quad.column);
    }

    __device__ __forceinline__ void normalize() {
        if (!quad.members.warp_has_columns(p.quads))
            return;
        prescale();
#pragma unroll 1
        for (;;) {
            const unsigned padding = weights.padding;
            left -= p.turn_bands;
            if constexpr (FEW > 0)
                take_few();
            else
                take_many();
            if (!STEPS && padding)
                clear(padding);
            if (left <= 0)
                break;
            quad.next_places();
            if (p.reloads)
                prescale();
        }
    }

  private:
    /* Values become the count times their distance from the mean. That is exact for bytes, and
     * leaves a constant instance just its bias. */
    __device__ __forceinline__ void take_few() {
        if (!quad.exists)
            return;
        auto each_pixel = [&](auto f) {
#pragma unroll
            for (int k = 0; k < FEW; k++)
                if (FEW == 2 || k < FEW - 1 || k < p.pixels)
                    f(k);
        };
        float x[FEW][Q] = {}, sum[Q] = {};
        auto each_value = [&](auto f) {
            each_pixel([&](int k) {
#pragma unroll
                for (int j = 0; j < Q; j++)
                    f(k, j);
            });
        };
        each_value([&](int k, int j) {
            x[k][j] = (float)quad.value({0, k}, j);
            sum[j] = k > 0 ? sum[j] + x[k][j] : x[k][j];
        });
        float squares[Q] = {};
        each_value([&](int k, int j) {
            x[k][j] = fmaf(p.few.count, x[k][j], -sum[j]);
            squares[j] = fmaf(x[k][j], x[k][j], k > 0 ? squares[j] : p.few.epsilon);
        });
        if (__builtin_expect(p.op.saves, false)) {
            const float inverse = p.op.inverse_count;
            float m2[Q] = {};
            each_value([&](int k, int j) { m2[j] = fmaf(x[k][j], x[k][j], m2[j]); });
#pragma unroll
            for (int j = 0; j < Q; j++)
                normalizer(p.op, {0, sum[j] * inverse, m2[j] * inverse * inverse}, {}, is_live(j),
                           weights.instance_of(quad.column[j]));
        }
        Affine terms[Q];
#pragma unroll
        for (int j = 0; j < Q; j++)
            terms[j] = {weights.of[j].gain * fast_rsqrt(squares[j]), weights.of[j].offset};
        leave_columns(terms);
        with_own_activation([&](auto activation) {
            each_pixel([&](int k) {
                const TileRow rows[] = {{0, k}};
                write(rows, terms, activation, x + k);
            });
        });
    }

    __device__ __forceinline__ void take_many() {
        Moments m[Q];
        if constexpr (BYTES)
            byte_moments(quad, m);
        else
            float_moments(quad, m);
        Affine terms[Q];
#pragma unroll
        for (int j = 0; j < Q; j++)
            terms[j] = scaled(weights.of[j]);
        const bool leads = quad.exists && quad.members.own() == 0;
        conclude_few<Value>(p.op, m, terms, [&](int j) {
            return leads && is_live(j) ? (int64_t)weights.instance_of(quad.column[j]) : -1;
        });
        leave_columns(terms);
        with_own_activation([&](auto activation) {
            quad.each_bunch([&](const auto &rows) { write_bunch(rows, terms, activation); });
        });
    }

    /* As in epilogue/steps.cuh. */
    __device__ __forceinline__ bool folds_steps() const {
        return STEPS && (!GENERAL || (BYTES && p.folds));
    }

    /* The activation takes y[column][pixel]. */
    template <class F> __device__ __forceinline__ void with_own_activation(F f) const {
        if constexpr (STEPS && (BYTES || !GENERAL))
            if (folds_steps())
                return with_steps(p, p.op.activation, f);
        if constexpr (!STEPS || GENERAL)
            with_activation<Out, GENERAL>(p.op, [&](auto activation) {
                f([&](auto &y) {
                    activation(reinterpret_cast<float(&)[sizeof y / sizeof(float)]>(y));
                });
            });
    }

    __device__ __forceinline__ Affine scaled(Affine affine) const {
        return !GENERAL || folds_steps() ? prescaled<false>(p.op, affine) : affine;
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

    /* In 8 bits, a NaN makes padding 0. And whatever is not live must always round alike. Then the
     * next turn's weights load while this one writes. */
    __device__ __forceinline__ void leave_columns(Affine (&terms)[Q]) {
        if (STEPS && weights.padding) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                terms[j].gain = weights.padding >> j & 1 ? NAN : terms[j].gain;
        }
        if (!folds_steps() && shares_reciprocals<Out, GENERAL>(p.op)) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                terms[j].gain = is_live(j) ? terms[j].gain : NAN;
        }
        if (!GENERAL && STEPS && !p.reloads && !p.op.saves) /* nothing needs the next columns */
            return;
        quad.next_columns();
        if (p.reloads && left > 0)
            weights.load(quad.column);
    }

    __device__ __forceinline__ bool is_live(int j) const {
        return quad.has(j) && !(weights.padding >> j & 1);
    }

    template <int N, class Activation>
    __device__ __forceinline__ void write(const TileRow (&rows)[N], const Affine (&terms)[Q],
                                          Activation activation, const float (*x)[Q]) const {
        float y[Q][N];
#pragma unroll
        for (int i = 0; i < N * Q; i++)
            y[i % Q][i / Q] = fmaf(x[i / Q][i % Q], terms[i % Q].gain, terms[i % Q].offset);
        if (GENERAL && p.op.residual) {
            const float gain = scaled({p.op.input_scale, 0}).gain;
#pragma unroll
            for (int i = 0; i < N * Q; i++)
                y[i % Q][i / Q] = fmaf((float)quad.value(rows[i / Q], i % Q, residual_offset), gain,
                                       y[i % Q][i / Q]);
        }
        activation(y);
#pragma unroll
        for (int i = 0; i < N * Q; i++)
            quad.store(rows[i / Q], i % Q, rounded<Out>({y[i % Q][i / Q]}));
    }

    __device__ __forceinline__ void clear(unsigned padding) const {
        quad.each_row([&](TileRow row) {
#pragma unroll
            for (int j = 0; j < Q; j++)
                if (padding >> j & 1)
                    quad.store(row, j, Packed<Out, 1>{});
        });
    }

    /* Longer instances leave this until after their sums, by when the weights have come. */
    __device__ __forceinline__ void prescale() {
#pragma unroll
        for (int j = 0; FEW && j < Q; j++) {
            weights.of[j] = scaled(weights.of[j]);
            weights.of[j].gain *= p.few.root;
        }
    }

    const tile_parameters &p;
    TileQuad<Value> quad;
    TileWeights weights;
    int left; /* bands */
    int residual_offset;
};

template <class Value, class Out, bool GENERAL, int FEW, int V>
__device__ __forceinline__ void normalize_tile(const Tile<V> &tile) {
    TileWorker<Value, Out, GENERAL, FEW> worker(tile);
    copy_async_wait<0>();
    __syncthreads();
    worker.normalize();
}

template <class T> using Signed = std::conditional_t<sizeof(T) == 1, int8_t, T>;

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
    if ((sizeof(In) == 1 && p.op.signed_input) || (sizeof(Out) == 1 && p.op.signed_output))
        normalize_tile<Signed<In>, Signed<Out>, GENERAL, FEW>(tile);
    else
        normalize_tile<In, Out, GENERAL, FEW>(tile);
    __syncthreads();
    using Place = std::conditional_t<(sizeof(In) > sizeof(Out)), In, Out>;
    tile.template store<Out>(reinterpret_cast<Place *>(shared_memory() + p.output_offset));
}
