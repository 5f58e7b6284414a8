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
    using H = std::conditional_t<BARE, T, float>;
    using Vector = Packed<T, V>;

  public:
    using Total = Sums<GENERAL ? 2 : 1>;

    __device__ __forceinline__ Thread(const backward_parameters &parameters, Share share,
                                      Place place)
        : p(parameters), strip(p, share, place) {}

    /* dy lands in the first words of h. */
    __device__ __forceinline__ void load(int batch, bool writing = false) {
        const bool for_the_last_time = writing || stays_on_chip(batch);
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

    /* The first batch of all is already loaded. */
    __device__ __forceinline__ void sum_run(int first, int end, Total *entries) {
        Total sums[COLUMNS] = {};
#pragma unroll 1
        for (int batch = first;;) {
            if (batch > 0)
                load(batch);
            /* Or memory would idle while the slopes are worked out. */
            if (!BARE && !Form::RESIDENT)
                prefetch((batch + 1) * HELD, HELD);
            each_step(batch, [&](int step, int k) { add(step, k, sums); });
            if (Form::RESIDENT)
                break;
            if (batch < p.batches - 1 && stays_on_chip(batch))
                each_slot(batch, [](auto *slot, auto &piece) { store_packed(slot, piece); });
            if (++batch >= end)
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
            if (stays_on_chip(batch)) {
                each_slot(batch, [](const auto *slot, auto &piece) { load_into(piece, slot); });
            } else {
                load(batch, true);
                each_step(batch, [&](int step, int k) { find_h(step, k); });
            }
        }
    }

  private:
    __device__ __forceinline__ bool stays_on_chip(int batch) const {
        return Form::RESIDENT || batch >= p.batches - 1 - p.kept;
    }

    template <class F> __device__ __forceinline__ void each_step(int batch, F f) {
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

    /* Each thread has its own slots, so they need no barrier. A slot has up to 16 bytes. */
    template <class F> __device__ __forceinline__ void each_slot(int batch, F f) {
        constexpr int PIECE = V * sizeof(H) > 16 ? V / 2 : V, BYTES = V * (sizeof(T) + sizeof(H));
        int offset = p.kept_offset + (p.batches - 2 - batch) * HELD * BYTES * blockDim.x;
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            f(in_shared<T>(offset) + threadIdx.x * V, x[k]);
            offset += V * sizeof(T) * blockDim.x;
#pragma unroll
            for (int j = 0; j < V / PIECE; j++, offset += PIECE * sizeof(H) * blockDim.x) {
                Packed<H, PIECE> piece;
                memcpy(&piece, h[k].word + j * piece.WORDS, sizeof piece);
                f(in_shared<H>(offset) + threadIdx.x * PIECE, piece);
                memcpy(h[k].word + j * piece.WORDS, &piece, sizeof piece);
            }
        }
    }

    __device__ __forceinline__ T *at(const void *tensor, int step) const {
        return stepped(p, static_cast<const T *>(tensor) + strip.start, step);
    }

    /* From the dy that was loaded. */
    __device__ __forceinline__ void find_h(int step, int k) {
        if constexpr (!BARE) {
            Vector dy;
            memcpy(&dy, h + k, sizeof dy);
            float z[V], values[V];
#pragma unroll
            for (int j = 0; j < V; j++) {
                const Terms &t = terms[j % COLUMNS];
                z[j] = fmaf(element(x[k], j, false), t.gain, t.offset);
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
            h[k] = pack<float>(values, false);
        }
    }

    __device__ __forceinline__ void add(int step, int k, Total (&sums)[COLUMNS]) {
        if (strip.foreign(step)) {
            const unsigned foreign = rarely(strip.foreign(step));
            Vector dy;
            memcpy(&dy, h + k, sizeof dy);
            zero_elements(x[k], foreign);
            zero_elements(dy, foreign);
            memcpy(h + k, &dy, sizeof dy);
        }
        find_h(step, k);
        Total of_vector = {};
#pragma unroll
        for (int j = 0; j < V; j++)
            (Layout::PLANAR ? of_vector : sums[j % COLUMNS])
                .add(element(h[k], j, false), element(x[k], j, false));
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
    Packed<H, V> h[HELD] = {};
    Terms terms[COLUMNS] = {};
};

} // namespace backward
