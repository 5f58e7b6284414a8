/* The gain and offset of each column of a block on the words path, and the writing from them. A
 * GENERAL kernel takes a residual and any activation, and still folds those of a plain one. */
#pragma once

#include "tuned/addressing/words.cuh"
#include "tuned/epilogue/activation.cuh"

template <bool SIGNED, bool GENERAL> class WordEpilogue {
    static constexpr int N = TUNED_CHUNK;

  public:
    /* Starts to load the weights of the column that this thread concludes. */
    __device__ __forceinline__ WordEpilogue(const WordWalk &of, const WordTable &in)
        : walk(of), table(in), p(of.p) {
        if ((int)threadIdx.x < walk.columns)
            weights = channel_affine(p.op, fast_remainder(instance(), p.weights));
    }

    /* A barrier follows. */
    __device__ __forceinline__ void conclude(Moments m) {
        /* Or the scaling would move ahead of the sums, and make them wait for the weights. */
        forget_value(reinterpret_cast<uint32_t &>(weights.gain));
        forget_value(reinterpret_cast<uint32_t &>(weights.offset));
        const Affine result =
            normalizer(p.op, m, folds() ? prescaled<false>(p.op, weights) : weights,
                       blockIdx.y == 0, instance());
        *table.of(threadIdx.x) = __float_as_uint(result.gain);
        *table.second(table.of(threadIdx.x)) = __float_as_uint(result.offset);
    }

    /* Brings the residual of some steps into L2. Eight lanes have a sector between them. */
    __device__ __forceinline__ void expect_residual(int step, int steps) const {
        if (!has_residual())
            return;
        const int end = min(step + steps, walk.count);
#pragma unroll 1
        for (step += threadIdx.x % 8; step < end; step += 8)
            prefetch_l2(walk.in(residual(), step));
    }

    /* Calls f(activation), for the two functions below. */
    template <class F> __device__ __forceinline__ void begin(F f) {
#pragma unroll
        for (int j = 0; j < 4; j++)
            terms[j] = result_at(table.own[j]);
        if (folds())
            with_activation<uint8_t, false>(p.op, f);
        else if constexpr (GENERAL)
            f([&](auto &y) {
                activate<true>(p.op, y);
                map_each(y,
                         [&](float v) { return floored<uint8_t>(v * p.op.inverse_output_scale); });
            });
    }

    /* The `left` words from `step` on, whose slots begin at `slot` and get the output too. */
    template <class Activation>
    __device__ __forceinline__ void write(Activation activation, uint4 *slot, int step,
                                          int left) const {
        uint8_t *to = walk.in(static_cast<uint8_t *>(p.op.y), step);
        LooseWords added(walk, walk.in(residual(), step));
        if (has_residual())
            added.load(left);
        const int unstored = walk.is_edge() ? left : 0;
#pragma unroll 1
        for (; left > 0; left -= N, slot += blockDim.x, to = stepped(to, walk.stride(), N)) {
            const uint4 x = *slot;
            const Word words[N] = {{{x.x}}, {{x.y}}, {{x.z}}, {{x.w}}};
            /* By columns, as SiLU's values share a reciprocal, and an edge's may be anything. */
            float y[4][N];
#pragma unroll
            for (int i = 0; i < 4 * N; i++)
                y[i % 4][i / 4] = fmaf(element(words[i / 4], i % 4, SIGNED), terms[i % 4].gain,
                                       terms[i % 4].offset);
            if (has_residual()) {
#pragma unroll
                for (int i = 0; i < 4 * N; i++)
                    y[i % 4][i / 4] = fmaf(element(added.word(i / 4), i % 4, SIGNED),
                                           residual_gain(), y[i % 4][i / 4]);
                added.load(left - N);
            }
            activation(reinterpret_cast<float(&)[4 * N]>(y));
            uint32_t out[N];
#pragma unroll
            for (int k = 0; k < N; k++)
                out[k] = round_to_bytes<SIGNED>(y[0][k], y[1][k], y[2][k], y[3][k]);
            *slot = make_uint4(out[0], out[1], out[2], out[3]);
#pragma unroll
            for (int k = 0; k < N; k++)
                if (k < left - unstored)
                    store_global4(stepped(to, walk.stride(), k), out[k],
                                  cache_policy(Eviction::first));
        }
    }

    /* A flat sheet's first and last bytes, where this thread has them in `x`. */
    template <class Activation>
    __device__ __forceinline__ void write_ends(Activation activation, const Word (&x)[2]) const {
#pragma unroll 1
        for (unsigned ends = walk.ends; ends; ends &= ends - 1) {
            const int bit = __ffs(ends) - 1, j = bit % 4;
            const int64_t index = walk.end_index(bit / 4) + j;
            const Affine own =
                result_at(table.of(fast_remainder(walk.column + 4 * p.width + j, p.run)));
            const Word byte = {{(bit / 4 ? x[1] : x[0]).word[0] >> 8 * j}};
            float y[1] = {fmaf(element(byte, 0, SIGNED), own.gain, own.offset)};
            if (has_residual())
                y[0] = fmaf(element(load_packed<1>(residual() + index), 0, SIGNED), residual_gain(),
                            y[0]);
            activation(y);
            store_packed(static_cast<uint8_t *>(p.op.y) + index, pack_bytes<SIGNED>(y));
        }
    }

  private:
    __device__ __forceinline__ uint32_t instance() const {
        return walk.first_instance + threadIdx.x;
    }

    __device__ __forceinline__ Affine result_at(uint32_t *entry) const {
        return {__uint_as_float(*entry), __uint_as_float(*table.second(entry))};
    }

    __device__ __forceinline__ bool folds() const {
        return !GENERAL || p.folds;
    }

    __device__ __forceinline__ bool has_residual() const {
        return GENERAL && p.op.residual;
    }

    /* Or x, to have an address to work with. */
    __device__ __forceinline__ const uint8_t *residual() const {
        return static_cast<const uint8_t *>(has_residual() ? p.op.residual : p.op.x);
    }

    __device__ __forceinline__ float residual_gain() const {
        return p.op.input_scale * (folds() ? p.op.prescale : 1.0f);
    }

    const WordWalk &walk;
    const WordTable &table;
    const words_parameters &p;
    Affine weights = {}, terms[4] = {};
};
