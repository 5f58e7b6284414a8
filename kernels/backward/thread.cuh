/* One thread's strip of x and dy: how it is summed, kept and written. Where there is an activation,
 * h = dy * slope takes the place of dy, in fp32, so that a slope is worked out once. */
#pragma once

#include "backward/channels.cuh"
#include "backward/slope.cuh"

namespace backward {

/* As in a backward_key. */
template <backward_class ITS_KIND, int ITS_HELD, bool IS_RESIDENT = false, bool IS_IRREGULAR = true>
struct Form {
    static constexpr backward_class KIND = ITS_KIND;
    static constexpr int HELD = ITS_HELD;
    static constexpr bool RESIDENT = IS_RESIDENT, IRREGULAR = IS_IRREGULAR;
};

/* In one multiply-add. */
template <class T>
__device__ __forceinline__ T *stepped(const backward_parameters &p, const T *from, uint32_t steps) {
    char *bytes = const_cast<char *>(reinterpret_cast<const char *>(from));
    return reinterpret_cast<T *>(bytes + uint64_t(p.stride) * steps);
}

template <class T, class Layout, class Form> class Thread {
    static constexpr int HELD = Form::HELD;
    static constexpr int V = Layout::V, COLUMNS = Layout::PLANAR ? 1 : V;
    static constexpr bool BARE = Form::KIND == BACKWARD_BARE,
                          GENERAL = Form::KIND == BACKWARD_GENERAL;
    /* Slopes take about as long as loads, so batches are copied to the chip meanwhile. */
    static constexpr bool STAGES = !BARE && !Form::RESIDENT && V * sizeof(T) == 16;
    using H = std::conditional_t<BARE, T, float>;
    using Vector = Packed<T, V>;
    using Weighted = Packed<H, V>;
    static constexpr int PIECES = V * sizeof(H) > 16 ? 2 : 1; /* of h in shared memory */

  public:
    using Total = Sums<GENERAL ? 2 : 1>;

    __device__ __forceinline__ Thread(const backward_parameters &parameters, Share share,
                                      Place place)
        : p(parameters), strip(p, share, place) {}

    __device__ __forceinline__ void start() {
        if (!is_staged(0))
            load(0);
        if constexpr (STAGES) {
#pragma unroll 1
            for (int batch = first_kept(); batch < p.batches - 1; batch++)
                stage(batch);
        }
    }

    __device__ __forceinline__ void prefetch(int first, int steps) const {
#pragma unroll 1
        for (int step = first; step < min(strip.steps, first + steps); step++) {
            prefetch_l2(at(p.op.x, step));
            prefetch_l2(at(p.dy, step));
        }
    }

    /* Those of its own columns. */
    __device__ __forceinline__ void take(const Terms *own) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            terms[j] = own[j];
    }

    __device__ __forceinline__ void sum_run(int first, int end, Total *entries) {
        Total sums[COLUMNS] = {};
#pragma unroll 1
        for (int batch = first;;) {
            if (!is_staged(batch))
                sum_batch(batch, sums);
            if (Form::RESIDENT || ++batch >= end)
                break;
        }
        Layout::lay_out(p, sums, entries);
    }

    __device__ __forceinline__ void write() {
#pragma unroll 1
        for (int batch = Form::RESIDENT ? 0 : p.batches - 1;;) {
            each_step(batch, [&](int step, int k) { write_step(step, k); });
            if (--batch < 0)
                break;
            if (is_kept(batch)) {
                each_slot(batch, [](const auto *slot, auto &piece) { load_into(piece, slot); });
            } else {
                load(batch, true);
                each_step(batch, [&](int step, int k) { find_h(step, x[k], h[k]); });
            }
        }
    }

  private:
    /* dy lands in the first words of h. */
    __device__ __forceinline__ void load(int batch, bool writing = false) {
        const bool for_the_last_time = writing || Form::RESIDENT || batch >= first_kept();
        const T *from_x = at(p.op.x, batch * HELD), *from_dy = at(p.dy, batch * HELD);
        const int count = strip.steps - batch * HELD;
#pragma unroll
        for (int k = 0; k < HELD; k++)
            if (k < count) {
                x[k] = load_global<V>(stepped(p, from_x, k), !for_the_last_time);
                Vector dy = load_global<V>(stepped(p, from_dy, k), !for_the_last_time);
                memcpy(h + k, &dy, sizeof dy);
            }
    }

    /* The first is already on its way. While the last is, the staged ones are summed. */
    __device__ __forceinline__ void sum_batch(int batch, Total (&sums)[COLUMNS]) {
        if (batch > 0)
            load(batch);
        if (!BARE && !Form::RESIDENT && !is_staged(batch + 1))
            prefetch((batch + 1) * HELD, HELD);
        if constexpr (STAGES) {
            /* Only dy is wanted of h, and this frees the registers of the rest. */
#pragma unroll
            for (int i = 0; i < HELD * Weighted::WORDS; i++)
                if (i % Weighted::WORDS >= Vector::WORDS)
                    h[i / Weighted::WORDS].word[i % Weighted::WORDS] = 0;
#pragma unroll 1
            for (int staged = first_kept(); batch == p.batches - 1 && staged < batch; staged++)
                sum_staged(staged, sums);
        }
        each_step(batch, [&](int step, int k) { add(step, x[k], h[k], sums); });
        if (!STAGES && is_kept(batch))
            each_slot(batch, [](auto *slot, auto &piece) { store_packed(slot, piece); });
    }

    __device__ __forceinline__ void stage(int batch) const {
        const uint64_t policy = cache_policy(Eviction::first);
        each_step(batch, [&](int step, int k) {
            copy_async<16>(slot_of_x(batch, k), 0, at(p.op.x, step), policy);
            copy_async<16>(slot_of_h(batch, k, 0), 0, at(p.dy, step), policy);
        });
        copy_async_commit();
    }

    __device__ __forceinline__ void sum_staged(int batch, Total (&sums)[COLUMNS]) const {
        if (batch < p.batches - 2)
            copy_async_wait<1>();
        else
            copy_async_wait<0>();
#pragma unroll 1
        for (int k = 0; k < min(HELD, strip.steps - batch * HELD); k++) {
            Vector its_x = load_packed<V>(slot_of_x(batch, k));
            Weighted its_h = {};
            each_piece(batch, k, its_h, 1,
                       [](const auto *slot, auto &piece) { load_into(piece, slot); });
            add(batch * HELD + k, its_x, its_h, sums);
            each_piece(batch, k, its_h, PIECES,
                       [](auto *slot, auto &piece) { store_packed(slot, piece); });
        }
    }

    __device__ __forceinline__ int first_kept() const {
        return p.batches - 1 - p.kept;
    }

    __device__ __forceinline__ bool is_kept(int batch) const {
        return !Form::RESIDENT && batch >= first_kept() && batch < p.batches - 1;
    }

    __device__ __forceinline__ bool is_staged(int batch) const {
        return STAGES && is_kept(batch);
    }

    template <class F> __device__ __forceinline__ void each_step(int batch, F f) const {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            if (batch * HELD + k >= strip.steps)
                break;
            f(batch * HELD + k, k);
        }
    }

    template <class E, int N>
    static __device__ __forceinline__ void load_into(Packed<E, N> &piece, const E *from) {
        piece = load_packed<N>(from);
    }

    /* Each thread has its own slots, so they need no barrier. */
    __device__ __forceinline__ int slots_offset(int batch, int k) const {
        return p.kept_offset +
               ((p.batches - 2 - batch) * HELD + k) * int(sizeof(T) + sizeof(H)) * V * blockDim.x;
    }

    __device__ __forceinline__ T *slot_of_x(int batch, int k) const {
        return in_shared<T>(slots_offset(batch, k)) + threadIdx.x * V;
    }

    __device__ __forceinline__ H *slot_of_h(int batch, int k, int piece) const {
        return in_shared<H>(slots_offset(batch, k) + V * sizeof(T) * blockDim.x) +
               (piece * blockDim.x + threadIdx.x) * (V / PIECES);
    }

    template <class F>
    __device__ __forceinline__ void each_piece(int batch, int k, Weighted &whole, int pieces,
                                               F f) const {
#pragma unroll
        for (int j = 0; j < pieces; j++) {
            Packed<H, V / PIECES> piece;
            memcpy(&piece, whole.word + j * piece.WORDS, sizeof piece);
            f(slot_of_h(batch, k, j), piece);
            memcpy(whole.word + j * piece.WORDS, &piece, sizeof piece);
        }
    }

    template <class F> __device__ __forceinline__ void each_slot(int batch, F f) {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            f(slot_of_x(batch, k), x[k]);
            each_piece(batch, k, h[k], PIECES, f);
        }
    }

    __device__ __forceinline__ T *at(const void *tensor, int step) const {
        return stepped(p, static_cast<const T *>(tensor) + strip.start, step);
    }

    /* From the dy that was loaded. */
    __device__ __forceinline__ void find_h(int step, const Vector &its_x, Weighted &its_h) const {
        if constexpr (!BARE) {
            Vector dy;
            memcpy(&dy, &its_h, sizeof dy);
            float z[V], values[V];
#pragma unroll
            for (int j = 0; j < V; j++) {
                const Terms &t = terms[j % COLUMNS];
                z[j] = fmaf(element(its_x, j, false), t.gain, t.offset);
                values[j] = element(dy, j, false);
            }
            if (GENERAL && p.op.residual && p.op.activation != ACTIVATION_NONE) {
                const T *residual = at(p.op.residual, step);
                Vector more = load_packed<V>(residual);
                if (strip.foreign(step))
                    zero_elements(more, rarely(strip.foreign(step)));
                add_residual(p.op, more, z);
            }
            apply_slope<GENERAL>(p.op, z, values);
            its_h = pack<float>(values, false);
        }
    }

    __device__ __forceinline__ void add(int step, Vector &its_x, Weighted &its_h,
                                        Total (&sums)[COLUMNS]) const {
        if (strip.foreign(step)) {
            const unsigned foreign = rarely(strip.foreign(step));
            Vector dy;
            memcpy(&dy, &its_h, sizeof dy);
            zero_elements(its_x, foreign);
            zero_elements(dy, foreign);
            memcpy(&its_h, &dy, sizeof dy);
        }
        find_h(step, its_x, its_h);
        Total of_vector = {};
#pragma unroll
        for (int j = 0; j < V; j++)
            (Layout::PLANAR ? of_vector : sums[j % COLUMNS])
                .add(element(its_h, j, false), element(its_x, j, false));
        if constexpr (Layout::PLANAR)
            sums[0] += of_vector;
    }

    __device__ __forceinline__ void write_step(int step, int k) const {
        float values[V];
#pragma unroll
        for (int j = 0; j < V; j++)
            values[j] = element(h[k], j, false);
        if (GENERAL && p.dresidual)
            strip.store(at(p.dresidual, step), step, values, false);
#pragma unroll
        for (int j = 0; j < V; j++)
            values[j] = terms[j % COLUMNS].gradient(values[j], element(x[k], j, false));
        strip.store(at(p.op.y, step), step, values, p.op.keeps_output);
    }

    const backward_parameters &p;
    Strip<V, Layout::PLANAR, Form::IRREGULAR> strip;
    Vector x[HELD] = {};
    Weighted h[HELD] = {};
    Terms terms[COLUMNS] = {};
};

} // namespace backward
