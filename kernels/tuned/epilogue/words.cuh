/* The gain and offset of each column of a block on the words path, and the writing from them. Each
 * plain activation has its own kernel, as choosing one after the sums would hold up the writing. A
 * general kernel takes a residual and any activation, and still folds those of a plain one. */
#pragma once

#include "tuned/addressing/words.cuh"
#include "tuned/epilogue/activation.cuh"

constexpr int ANY_ACTIVATION = -1;

template <bool SIGNED, int ACTIVATION> class WordEpilogue {
    static constexpr bool GENERAL = ACTIVATION == ANY_ACTIVATION;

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

    /* Before any writing. */
    __device__ __forceinline__ void begin() {
#pragma unroll
        for (int j = 0; j < 4; j++)
            terms[j] = result_at(table.own[j]);
    }

    /* The `left` words from `step` on, whose slots begin at `slot` and get the output too. No
     * thread has over `most`. A last word or two cost less than a chunk. */
    __device__ __forceinline__ void write(uint4 *slot, int step, int left, int most) const {
        uint8_t *to = walk.in(static_cast<uint8_t *>(p.op.y), step);
        LooseWords added(walk, walk.in(residual(), step));
        if (has_residual())
            added.load(left);
        const int unstored = walk.is_edge() ? left : 0;
#pragma unroll 1
        for (; most > (GENERAL ? 0 : 2); most -= TUNED_CHUNK, left -= TUNED_CHUNK) {
            const uint4 x = *slot;
            uint32_t words[] = {x.x, x.y, x.z, x.w};
            write_words(words, to, left, unstored, added);
            *slot = make_uint4(words[0], words[1], words[2], words[3]);
            slot += blockDim.x;
            to = stepped(to, walk.stride(), TUNED_CHUNK);
        }
#pragma unroll 1
        for (int k = 0; k < (GENERAL ? 0 : most); k++) {
            uint32_t *at = reinterpret_cast<uint32_t *>(slot) + k, word[] = {*at};
            write_words(word, stepped(to, walk.stride(), k), left - k, unstored, added);
            *at = word[0];
        }
    }

    /* Of the column with that entry in the table. */
    __device__ __forceinline__ void write_byte(uint64_t index, Packed<uint8_t, 1> x,
                                               uint32_t *entry) const {
        const Affine own = result_at(entry);
        float y[1] = {fmaf(element(x, 0, SIGNED), own.gain, own.offset)};
        if (has_residual())
            y[0] =
                fmaf(element(load_packed<1>(residual() + index), 0, SIGNED), residual_gain(), y[0]);
        activate_steps(y);
        store_packed(static_cast<uint8_t *>(p.op.y) + index, pack_bytes<SIGNED>(y));
    }

  private:
    /* Turns the words into the output's, and stores them. */
    template <int N>
    __device__ __forceinline__ void write_words(uint32_t (&words)[N], uint8_t *to, int left,
                                                int unstored, LooseWords &added) const {
        /* By columns, as SiLU's values share a reciprocal, and an edge's may be anything. */
        float y[4][N];
#pragma unroll
        for (int i = 0; i < 4 * N; i++)
            y[i % 4][i / 4] = fmaf(element(Word{{words[i / 4]}}, i % 4, SIGNED), terms[i % 4].gain,
                                   terms[i % 4].offset);
        if (has_residual()) {
#pragma unroll
            for (int i = 0; i < 4 * N; i++)
                y[i % 4][i / 4] = fmaf(element(added.word(i / 4), i % 4, SIGNED), residual_gain(),
                                       y[i % 4][i / 4]);
            added.load(left - N);
        }
        if constexpr (N > 1)
            activate_steps(reinterpret_cast<float(&)[4 * N]>(y));
        else
#pragma unroll
            for (auto &column : y)
                activate_steps(column);
#pragma unroll
        for (int k = 0; k < N; k++) {
            words[k] = round_to_bytes<SIGNED>(y[0][k], y[1][k], y[2][k], y[3][k]);
            if (k < left - unstored)
                store_global4(stepped(to, walk.stride(), k), words[k],
                              cache_policy(Eviction::first));
        }
    }

    template <int V> __device__ __forceinline__ void activate_steps(float (&y)[V]) const {
        const activation which = GENERAL ? p.op.activation : (activation)ACTIVATION;
        if (folds() && which == ACTIVATION_GELU) {
            map_each(y, [&](float v) { return coarse_gelu(v, p.curve); });
        } else if (folds()) {
            with_folded<uint8_t>(p.op, which, [&](auto folded) { folded(y); });
        } else {
            activate<true>(p.op, y);
            map_each(y, [&](float v) { return floored<uint8_t>(v * p.op.inverse_output_scale); });
        }
    }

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
