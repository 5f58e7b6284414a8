/* The gain and offset of each column of a block on the words path, and the writing from them.
 *
 * Each plain activation has its own kernel, as choosing one after the sums would hold up the
 * writing. A general kernel takes a residual, or writes fp16. From 8 bits to 8, SiLU and GELU have
 * their own, and the one for ANY_ACTIVATION still folds those of a plain kernel. */
#pragma once

#include "tuned/addressing/word_edges.cuh"
#include "tuned/addressing/word_ends.cuh"
#include "tuned/epilogue/steps.cuh"

template <class In, class Out, activation ACTIVATION, bool GENERAL, int COLUMNS>
class WordEpilogue {
    static constexpr bool STEPS = sizeof(Out) == 1;

  public:
    __device__ __forceinline__ WordEpilogue(const WordWalk &of, const WordTable &in)
        : walk(of), table(in), p(of.p), edges(of) {}

    /* Starts to, for a column that this thread concludes. A NaN makes padding 0. */
    __device__ __forceinline__ void load_weights(int k, uint32_t column) {
        const Indices at = indices(column);
        weights[k] = at.instance >= 0 ? channel_affine(p.op, at.weight) : Affine{NAN, NAN};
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

    /* Brings the residual of some steps into L2. A few lanes have a sector between them. */
    __device__ __forceinline__ void expect_residual(int step, int steps) const {
        constexpr int LANES = 32 / Word<In>::BYTES;
        if (!has_residual())
            return;
        const int end = min(step + steps, walk.count);
#pragma unroll 1
        for (step += threadIdx.x % LANES; step < end; step += LANES)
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
        const bool slots_edges = STEPS && !walk.flat;
        Out *to = walk.in(static_cast<Out *>(p.op.y), step);
        uint4 *slot = first;
        int most = p.words - step;
        const int lack = p.words - walk.count, unstored = walk.is_edge() ? p.words : lack;
        LooseWords<In> added(walk, walk.in(residual(), step));
        if (has_residual())
            added.load(most - lack);
#pragma unroll 1
        for (; most > max(end, GENERAL ? 0 : 2); most -= TUNED_CHUNK) {
            WordChunk<Out> y;
            write_words(WordChunk<In>::in(slot).words, y.words, to, most - unstored, added,
                        most - TUNED_CHUNK > end ? most - TUNED_CHUNK - lack : 0);
            if (slots_edges) {
                y.put(slot);
                edges.store_first(slot, to, most);
            } else if (walk.is_edge()) {
#pragma unroll
                for (int k = 0; k < TUNED_CHUNK; k++)
                    if (k < most - lack)
                        store_elements(walk.on(to, k), y.words[k], walk.foreign());
            }
            slot += walk.slot_pitch();
            to = walk.on(to, TUNED_CHUNK);
        }
        if (!GENERAL && most > end) {
#pragma unroll 1
            for (int k = 0; k < most; k++) {
                const Word<In> x[] = {load_packed<4>(reinterpret_cast<In *>(slot) + 4 * k)};
                Word<Out> y[1];
                write_words(x, y, walk.on(to, k), most - unstored - k, added, 0);
                if (slots_edges)
                    store_packed(reinterpret_cast<Out *>(slot) + 4 * k, y[0]);
            }
            if (slots_edges)
                edges.store_first(slot, to, most);
        }
        if (slots_edges)
            edges.store_others(first, step, end);
    }

    __device__ __forceinline__ void write(const WordEnds<In> &ends) const {
        if (!ends.exists())
            return;
        const Affine own = result_at(table.of(ends.column()));
        float y[1][1] = {{fmaf(value(ends.value, 0), own.gain, own.offset)}};
        if (has_residual())
            y[0][0] =
                fmaf(value(load_packed<1>(residual() + ends.index()), 0), residual_gain(), y[0][0]);
        activate_columns(y);
        store_packed(static_cast<Out *>(p.op.y) + ends.index(), rounded<Out>(y[0]));
    }

  private:
    /* A dot product adds a byte to the low bits of a float. */
    template <int V> __device__ __forceinline__ float value(Packed<In, V> x, int j) const {
        using Int = std::conditional_t<std::is_signed_v<In>, int, unsigned>;
        if constexpr (sizeof(In) == 1)
            return __uint_as_float(__dp4a((Int)x.word[0], (Int)p.bytes[j], (Int)0x4b400000)) -
                   0x1.8p23f;
        else
            return element(x, j, false);
    }

    /* Stores those below `stored`. Of the residual, the next chunk has `coming` words or more. */
    template <int N>
    __device__ __forceinline__ void write_words(const Word<In> (&x)[N], Word<Out> (&out)[N],
                                                Out *to, int stored, LooseWords<In> &added,
                                                int coming) const {
        /* By columns, as neighbours may share a reciprocal, and an edge's may be anything. */
        float y[4][N];
#pragma unroll
        for (int i = 0; i < 4 * N; i++)
            y[i % 4][i / 4] = fmaf(value(x[i / 4], i % 4), terms[i % 4].gain, terms[i % 4].offset);
        if (has_residual()) {
#pragma unroll
            for (int i = 0; i < 4 * N; i++)
                y[i % 4][i / 4] =
                    fmaf(value(added.word(i / 4), i % 4), residual_gain(), y[i % 4][i / 4]);
            added.load(coming);
        }
        activate_columns(y);
#pragma unroll
        for (int k = 0; k < N; k++) {
            out[k] = rounded<Out>({y[0][k], y[1][k], y[2][k], y[3][k]});
            if (k >= stored)
                continue;
            if constexpr (STEPS)
                store_global4(walk.on(to, k), out[k].word[0]);
            else
                store_global(walk.on(to, k), out[k], false);
        }
    }

    template <int Q, int N>
    __device__ __forceinline__ void activate_columns(float (&y)[Q][N]) const {
        if (folds())
            with_steps(p, ACTIVATION == ANY_ACTIVATION ? p.op.activation : ACTIVATION,
                       [&](auto activation) { activation(y); });
        else if (STEPS)
            general_steps(p.op, reinterpret_cast<float(&)[Q * N]>(y));
        else
            activate<true>(p.op, reinterpret_cast<float(&)[Q * N]>(y));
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
        return ACTIVATION != ANY_ACTIVATION || (std::is_same_v<In, Out> && p.folds);
    }

    __device__ __forceinline__ bool has_residual() const {
        return GENERAL && (ACTIVATION != ANY_ACTIVATION || p.op.residual);
    }

    /* Or x, to have an address to work with. */
    __device__ __forceinline__ const In *residual() const {
        return static_cast<const In *>(has_residual() ? p.op.residual : p.op.x);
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
