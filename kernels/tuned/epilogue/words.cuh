/* The gain and offset of each column of a block on the words path, and the writing from them. Each
 * plain activation has its own kernel, as choosing one after the sums would hold up the writing. A
 * general kernel takes a residual. SiLU and GELU have their own, and one more takes ANY_ACTIVATION,
 * of which it still folds those of a plain kernel. */
#pragma once

#include "tuned/addressing/word_edges.cuh"
#include "tuned/epilogue/steps.cuh"

template <bool SIGNED, activation ACTIVATION, bool GENERAL, int COLUMNS> class WordEpilogue {
  public:
    __device__ __forceinline__ WordEpilogue(const WordWalk &of, const WordTable &in)
        : walk(of), table(in), p(of.p), edges(of) {}

    /* Starts to, for the columns that this thread concludes. A NaN makes padding 0. */
    __device__ __forceinline__ void load_weights() {
        each_own_column<COLUMNS>(walk.columns, [&](int k, uint32_t column) {
            const Indices at = indices(column);
            weights[k] = at.instance >= 0 ? channel_affine(p.op, at.weight) : Affine{NAN, NAN};
        });
    }

    /* A barrier follows. */
    __device__ __forceinline__ void conclude(int k, uint32_t column, Moments m) {
        /* Or the scaling would move ahead of the sums, and make them wait for the weights. */
        forget_value(reinterpret_cast<uint32_t &>(weights[k].gain));
        forget_value(reinterpret_cast<uint32_t &>(weights[k].offset));
        const int64_t instance = indices(column).instance;
        const Affine result =
            normalizer(p.op, m, folds() ? prescaled<false>(p.op, weights[k]) : weights[k],
                       blockIdx.y == 0 && instance >= 0, instance);
        *table.of(column) = __float_as_uint(result.gain);
        *table.second(table.of(column)) = __float_as_uint(result.offset);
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

    /* The segment from `step` on, whose slots begin at `first`, and after which a thread has at
     * most `end` words. A last word or two cost less than a chunk. */
    __device__ __forceinline__ void write(uint4 *first, int step, int end) const {
        uint8_t *to = walk.in(static_cast<uint8_t *>(p.op.y), step);
        uint4 *slot = first;
        int most = p.words - step;
        const int lack = p.words - walk.count, unstored = walk.is_edge() ? p.words : lack;
        LooseWords added(walk, walk.in(residual(), step));
        if (has_residual())
            added.load(most - lack);
#pragma unroll 1
        for (; most > max(end, GENERAL ? 0 : 2); most -= TUNED_CHUNK) {
            const uint4 x = *slot;
            uint32_t words[] = {x.x, x.y, x.z, x.w};
            write_words(words, to, most - unstored, added,
                        most - TUNED_CHUNK > end ? most - TUNED_CHUNK - lack : 0);
            if (!walk.flat) {
                *slot = make_uint4(words[0], words[1], words[2], words[3]);
                edges.store_first(slot, to, most);
            }
            slot += blockDim.x;
            to = stepped(to, walk.stride(), TUNED_CHUNK);
        }
        if (!GENERAL && most > end) {
#pragma unroll 1
            for (int k = 0; k < most; k++) {
                uint32_t *at = reinterpret_cast<uint32_t *>(slot) + k, word[] = {*at};
                write_words(word, stepped(to, walk.stride(), k), most - unstored - k, added, 0);
                if (!walk.flat)
                    *at = word[0];
            }
            if (!walk.flat)
                edges.store_first(slot, to, most);
        }
        if (!walk.flat)
            edges.store_others(first, step, end);
    }

    /* Of the column with that entry in the table. */
    __device__ __forceinline__ void write_byte(uint64_t index, Packed<uint8_t, 1> x,
                                               uint32_t *entry) const {
        const Affine own = result_at(entry);
        float y[1][1] = {{fmaf(value(x.word[0], 0), own.gain, own.offset)}};
        if (has_residual())
            y[0][0] = fmaf(value(load_packed<1>(residual() + index).word[0], 0), residual_gain(),
                           y[0][0]);
        activate_steps(y);
        static_cast<uint8_t *>(p.op.y)[index] = (uint8_t)round_to_byte<SIGNED>(y[0][0]);
    }

  private:
    /* A dot product adds the byte to the low bits of a float. */
    __device__ __forceinline__ float value(uint32_t word, int j) const {
        using Int = std::conditional_t<SIGNED, int, unsigned>;
        return __uint_as_float(__dp4a((Int)word, (Int)p.bytes[j], (Int)0x4b400000)) - 0x1.8p23f;
    }

    /* Turns the words into the output's, and stores those below `stored`. Of the residual, the next
     * chunk has `coming` words or more. */
    template <int N>
    __device__ __forceinline__ void write_words(uint32_t (&words)[N], uint8_t *to, int stored,
                                                LooseWords &added, int coming) const {
        /* By columns, as neighbours may share a reciprocal, and an edge's may be anything. */
        float y[4][N];
#pragma unroll
        for (int i = 0; i < 4 * N; i++)
            y[i % 4][i / 4] =
                fmaf(value(words[i / 4], i % 4), terms[i % 4].gain, terms[i % 4].offset);
        if (has_residual()) {
#pragma unroll
            for (int i = 0; i < 4 * N; i++)
                y[i % 4][i / 4] =
                    fmaf(value(added.word(i / 4), i % 4), residual_gain(), y[i % 4][i / 4]);
            added.load(coming);
        }
        activate_steps(y);
#pragma unroll
        for (int k = 0; k < N; k++) {
            words[k] = round_to_bytes<SIGNED>(y[0][k], y[1][k], y[2][k], y[3][k]);
            if (k < stored)
                store_global4(stepped(to, walk.stride(), k), words[k]);
        }
    }

    template <int Q, int N> __device__ __forceinline__ void activate_steps(float (&y)[Q][N]) const {
        if (folds())
            return with_steps(p, ACTIVATION == ANY_ACTIVATION ? p.op.activation : ACTIVATION,
                              [&](auto activation) { activation(y); });
        general_steps(p.op, reinterpret_cast<float(&)[Q * N]>(y));
    }

    /* The instance of padding is negative. */
    __device__ __forceinline__ Indices indices(uint32_t column) const {
        const uint32_t stored = walk.first_column + column,
                       sample = fast_quotient(stored, p.stored_channels);
        const uint32_t channel = stored - sample * p.stored_channels.divisor;
        const int instance = channel < p.channels ? (int)(sample * p.channels + channel) : -1;
        return {instance, p.op.sample_weights ? instance : (int)channel};
    }

    __device__ __forceinline__ Affine result_at(uint32_t *entry) const {
        return {__uint_as_float(*entry), __uint_as_float(*table.second(entry))};
    }

    __device__ __forceinline__ bool folds() const {
        return ACTIVATION != ANY_ACTIVATION || p.folds;
    }

    __device__ __forceinline__ bool has_residual() const {
        return GENERAL && (ACTIVATION != ANY_ACTIVATION || p.op.residual);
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
    const WordEdges edges;
    Affine weights[COLUMNS] = {}, terms[4] = {};
};
