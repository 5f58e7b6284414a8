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

template <class T, class Layout, class Form> class Thread {
    static constexpr int HELD = Form::HELD;
    static constexpr int V = Layout::V, COLUMNS = Layout::PLANAR ? 1 : V;
    static constexpr bool BARE = Form::KIND == BACKWARD_BARE,
                          GENERAL = Form::KIND == BACKWARD_GENERAL;
    /* Slopes take about as long as loads, so the kept steps are copied to the chip meanwhile, a
     * batch ahead of the sums. Copies that all went out at once would hold up the warps that issue
     * them. */
    static constexpr bool STAGES = !BARE && !Form::RESIDENT && V * sizeof(T) == 16;
    using H = std::conditional_t<BARE, T, float>;
    using Vector = Packed<T, V>;
    using Weighted = Packed<H, V>;
    static constexpr int PIECES = V * sizeof(H) > 16 ? 2 : 1; /* of h in shared memory */

  public:
    using Total = Sums<GENERAL ? 2 : 1>;
    /* Whether x is summed about its centre, and not about 0. A far mean makes both that sum and the
     * slopes coarse, and on a short, constant instance the errors multiply. The loops for long
     * 16-bit instances have no registers to spare for it. */
    static constexpr bool CENTRED = GENERAL || (!BARE && (Form::RESIDENT || V < 8));

    __device__ __forceinline__ Thread(const backward_parameters &parameters, Share share,
                                      Place place)
        : p(parameters), strip(p, share, place) {}

    __device__ __forceinline__ void start() {
        load(0);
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
            if (!STAGES || batch <= held_batch())
                sum_batch(batch, sums);
            if (Form::RESIDENT || ++batch >= end)
                break;
        }
        Layout::lay_out(p, sums, entries);
    }

    __device__ __forceinline__ void write() {
#pragma unroll 1
        for (int batch = held_batch();;) {
            each_step(batch, [&](int step, int k) { write_step(step, k); });
            if (Form::RESIDENT || (batch = written_after(batch)) < 0)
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
        const bool for_the_last_time = writing || Form::RESIDENT || batch >= first_on_chip();
        const T *from_x = at(p.op.x, batch * HELD), *from_dy = at(p.dy, batch * HELD);
        const int count = strip.steps - batch * HELD;
#pragma unroll
        for (int k = 0; k < HELD; k++)
            if (k < count) {
                x[k] = load_global<V>(stepped(from_x, p.stride, k), !for_the_last_time);
                Vector dy = load_global<V>(stepped(from_dy, p.stride, k), !for_the_last_time);
                memcpy(h + k, &dy, sizeof dy);
            }
    }

    /* The first is already on its way. */
    __device__ __forceinline__ void sum_batch(int batch, Total (&sums)[COLUMNS]) {
        if (batch > 0)
            load(batch);
        if (!BARE && batch < held_batch())
            prefetch((batch + 1) * HELD, HELD);
        const bool stages = STAGES && batch == held_batch();
        each_step(batch, [&](int step, int k) {
            if (stages)
                stage(step + HELD);
            add(step, x[k], h[k], sums);
        });
        if (!STAGES && is_kept(batch))
            each_slot(batch, [](auto *slot, auto &piece) { store_packed(slot, piece); });
#pragma unroll 1
        for (int step = (batch + 1) * HELD; stages && step < strip.steps; step++)
            sum_staged(step, sums);
    }

    /* Every call makes one group of copies, even an empty one. */
    __device__ __forceinline__ void stage(int step) const {
        if constexpr (STAGES) {
            const uint64_t policy = cache_policy(Eviction::first);
            if (step < strip.steps) {
                copy_async<16>(slot_of_x(step), 0, at(p.op.x, step), policy);
                copy_async<16>(slot_of_h(step, 0), 0, at(p.dy, step), policy);
            }
            copy_async_commit();
        }
    }

    __device__ __forceinline__ void sum_staged(int step, Total (&sums)[COLUMNS]) const {
        copy_async_wait<HELD - 1>();
        Vector its_x = load_packed<V>(slot_of_x(step));
        Weighted its_h = {};
        each_piece(step, its_h, 1, [](const auto *slot, auto &piece) { load_into(piece, slot); });
        stage(step + HELD);
        add(step, its_x, its_h, sums);
        each_piece(step, its_h, PIECES, [](auto *slot, auto &piece) { store_packed(slot, piece); });
    }

    /* The batches before this one are read twice. */
    __device__ __forceinline__ int first_on_chip() const {
        return p.batches - 1 - p.kept;
    }

    /* The last to be loaded into registers, where it stays. */
    __device__ __forceinline__ int held_batch() const {
        return Form::RESIDENT ? 0 : STAGES ? first_on_chip() : p.batches - 1;
    }

    __device__ __forceinline__ bool is_kept(int batch) const {
        return !Form::RESIDENT && batch >= first_on_chip() && batch != held_batch();
    }

    /* The kept batches follow the held one, and then come the others, newest first. */
    __device__ __forceinline__ int written_after(int batch) const {
        if (!STAGES || batch < first_on_chip())
            return batch - 1;
        return batch + 1 < p.batches ? batch + 1 : first_on_chip() - 1;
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
    __device__ __forceinline__ int slots_offset(int step) const {
        const int slot = step - (first_on_chip() + STAGES) * HELD;
        return p.kept_offset + slot * int(sizeof(T) + sizeof(H)) * V * blockDim.x;
    }

    __device__ __forceinline__ T *slot_of_x(int step) const {
        return in_shared<T>(slots_offset(step)) + threadIdx.x * V;
    }

    __device__ __forceinline__ H *slot_of_h(int step, int piece) const {
        return in_shared<H>(slots_offset(step) + V * sizeof(T) * blockDim.x) +
               (piece * blockDim.x + threadIdx.x) * (V / PIECES);
    }

    template <class F>
    __device__ __forceinline__ void each_piece(int step, Weighted &whole, int pieces, F f) const {
#pragma unroll
        for (int j = 0; j < pieces; j++) {
            Packed<H, V / PIECES> piece;
            memcpy(&piece, whole.word + j * piece.WORDS, sizeof piece);
            f(slot_of_h(step, j), piece);
            memcpy(whole.word + j * piece.WORDS, &piece, sizeof piece);
        }
    }

    template <class F> __device__ __forceinline__ void each_slot(int batch, F f) {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            f(slot_of_x(batch * HELD + k), x[k]);
            each_piece(batch * HELD + k, h[k], PIECES, f);
        }
    }

    __device__ __forceinline__ T *at(const void *tensor, int step) const {
        return stepped(static_cast<T *>(const_cast<void *>(tensor)) + strip.start, p.stride, step);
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
                .add(element(its_h, j, false), element(its_x, j, false),
                     CENTRED ? terms[j % COLUMNS].centre : 0.0f);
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
