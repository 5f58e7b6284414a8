/* The backward pass in one launch; parameters.h has the terms.
 *
 * 1. A thread reads its strip of x and dy a batch at a time, and sums h = dy * slope and h * x. The
 *    last batch stays in registers, and those before it in shared memory as far as they fit.
 * 2. The block, and then the team, add those up for each channel, and pool them for each group.
 * 3. The thread walks back and writes dx, so that whatever must be read again is read newest first.
 * 4. The last block to have a channel's share of dscale and dbias adds up the samples.
 *
 * A Layout has V and PLANAR, a thread's place(), lay_out(), with which the whole block turns its
 * threads' sums into entries in shared memory, and entry(), which finds one of those. */
#pragma once

#include "backward/channels.cuh"
#include "backward/slope.cuh"
#include "backward/team.cuh"

namespace backward {

template <class T, class Layout, backward_class KIND, int HELD> class Thread {
    static constexpr int V = Layout::V, COLUMNS = Layout::PLANAR ? 1 : V;
    static constexpr bool GENERAL = KIND == BACKWARD_GENERAL;
    using Vector = Packed<T, V>;

  public:
    using Total = Sums<GENERAL ? 2 : 1>;

    __device__ __forceinline__ Thread(const backward_parameters &parameters, Share share)
        : p(parameters), place(Layout::place(p)), strip(p, share, place) {}

    __device__ __forceinline__ void load(int batch, bool for_the_last_time) {
        int64_t at = offset_of(batch * HELD);
#pragma unroll
        for (int k = 0; k < HELD; k++, at += p.stride)
            if (batch * HELD + k < strip.steps) {
                x[k] = load_global<V>(static_cast<const T *>(p.op.x) + at, !for_the_last_time);
                dy[k] = load_global<V>(static_cast<const T *>(p.dy) + at, !for_the_last_time);
            }
    }

    __device__ __forceinline__ bool stays_on_chip(int batch) const {
        return batch >= p.batches - 1 - p.kept;
    }

    __device__ __forceinline__ void take(const Terms *all) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            terms[j] = all[place.exists ? place.column + j : 0];
    }

    /* The first batch of all is already loaded. */
    __device__ __forceinline__ void sum_run(int first, int end, Total *entries) {
        Total sums[COLUMNS] = {};
#pragma unroll 1
        for (int batch = first; batch < end; batch++) {
            if (batch > 0)
                load(batch, stays_on_chip(batch));
#pragma unroll
            for (int k = 0; k < HELD; k++)
                if (batch * HELD + k < strip.steps)
                    add(batch * HELD + k, x[k], dy[k], sums);
            if (batch < p.batches - 1 && stays_on_chip(batch))
                each_slot(batch, [](T *slot, Vector &v) { store_packed(slot, v); });
        }
        Layout::lay_out(p, sums, entries);
    }

    __device__ __forceinline__ void write() {
#pragma unroll 1
        for (int batch = p.batches - 1;;) {
#pragma unroll
            for (int k = 0; k < HELD; k++)
                if (batch * HELD + k < strip.steps)
                    write_step(batch * HELD + k, x[k], dy[k]);
            if (--batch < 0)
                break;
            if (stays_on_chip(batch))
                each_slot(batch, [](const T *slot, Vector &v) { v = load_packed<V>(slot); });
            else
                load(batch, true);
        }
    }

  private:
    /* Each thread has its own slots, so they need no barrier. */
    template <class F> __device__ __forceinline__ void each_slot(int batch, F f) {
        const uint32_t first = (p.batches - 2 - batch) * 2 * HELD;
        T *slot = in_shared<T>(p.kept_offset) + (first * blockDim.x + threadIdx.x) * V;
#pragma unroll
        for (int k = 0; k < HELD; k++, slot += 2 * blockDim.x * V) {
            f(slot, x[k]);
            f(slot + blockDim.x * V, dy[k]);
        }
    }

    __device__ __forceinline__ int64_t offset_of(int step) const {
        return strip.start + step * p.stride;
    }

    __device__ __forceinline__ void unpack(int step, const Vector &its_x, const Vector &its_dy,
                                           float (&values)[V], float (&h)[V]) const {
        [[maybe_unused]] float z[V];
#pragma unroll
        for (int j = 0; j < V; j++) {
            values[j] = element(its_x, j, false);
            h[j] = element(its_dy, j, false);
            z[j] = fmaf(values[j], terms[j % COLUMNS].gain, terms[j % COLUMNS].offset);
        }
        if (GENERAL && p.op.residual && p.op.activation != ACTIVATION_NONE) {
            Vector more = load_packed<V>(static_cast<const T *>(p.op.residual) + offset_of(step));
            if (strip.foreign(step))
                zero_elements(more, rarely(strip.foreign(step)));
            add_residual(p.op, more, z);
        }
        if constexpr (KIND != BACKWARD_BARE)
            apply_slope<GENERAL>(p.op, z, h);
    }

    __device__ __forceinline__ void add(int step, Vector &its_x, Vector &its_dy,
                                        Total (&sums)[COLUMNS]) const {
        if (strip.foreign(step)) {
            const unsigned foreign = rarely(strip.foreign(step));
            zero_elements(its_x, foreign);
            zero_elements(its_dy, foreign);
        }
        float values[V], h[V];
        unpack(step, its_x, its_dy, values, h);
        Total of_vector = {};
#pragma unroll
        for (int j = 0; j < V; j++)
            (Layout::PLANAR ? of_vector : sums[j % COLUMNS]).add(h[j], values[j]);
        if constexpr (Layout::PLANAR)
            sums[0] += of_vector;
    }

    __device__ __forceinline__ void write_step(int step, const Vector &its_x,
                                               const Vector &its_dy) const {
        float values[V], h[V];
        unpack(step, its_x, its_dy, values, h);
        if (GENERAL && p.dresidual)
            strip.store(static_cast<T *>(p.dresidual) + offset_of(step), step, h, false);
#pragma unroll
        for (int j = 0; j < V; j++) {
            const Terms &t = terms[j % COLUMNS];
            values[j] = fmaf(h[j], t.gain, fmaf(values[j], t.of_x, t.constant));
        }
        strip.store(static_cast<T *>(p.op.y) + offset_of(step), step, values, p.op.keeps_output);
    }

    const backward_parameters &p;
    Place place;
    Strip<V, Layout::PLANAR> strip;
    Vector x[HELD] = {}, dy[HELD] = {};
    Terms terms[COLUMNS] = {};
};

template <class T, class Layout, backward_class KIND, int HELD>
__device__ __forceinline__ void take_slab(const backward_parameters &p, uint32_t slab,
                                          uint32_t round) {
    using Total = typename Thread<T, Layout, KIND, HELD>::Total;
    constexpr int RUN = BACKWARD_RUN_STEPS / HELD;
    const Share share(p, slab);
    Thread<T, Layout, KIND, HELD> thread(p, share);
    thread.load(0, thread.stays_on_chip(0));
    const Team<Total> team(p, round);
    const Channels<Total> channels(p, share);
    channels.recall();
    if constexpr (KIND != BACKWARD_BARE) {
        __syncthreads();
        thread.take(channels.terms());
    }

    Total *entries = in_shared<Total>(p.entries_offset);
#pragma unroll 1
    for (int first = 0;;) {
        thread.sum_run(first, min(first + RUN, p.batches), entries);
        __syncthreads();
        channels.add_run(first == 0,
                         [&](int column, int k) { return entries[Layout::entry(p, column, k)]; });
        if ((first += RUN) >= p.batches)
            break;
        __syncthreads();
    }

    if (gridDim.y > 1)
        team.add_up(channels.own(), channels.totals());
    Samples samples(p, share);
    channels.conclude(samples);
    __syncthreads();
    samples.count_in();

    thread.take(channels.terms());
    thread.write();
    samples.finish();
}

/* The block size that leaves a thread enough registers, and no more. Blocks are smaller. */
template <class T, class Layout, backward_class KIND, int HELD> constexpr int bound() {
    constexpr int COLUMNS = Layout::PLANAR ? 1 : Layout::V;
    constexpr int BY_CLASS[] = {26 + 3 * COLUMNS, 48 + 4 * COLUMNS, 60 + 5 * COLUMNS};
    int needed = 2 * HELD * Packed<T, Layout::V>::WORDS + BY_CLASS[KIND];
    return needed <= 64 ? 1024 : needed <= 80 ? 768 : needed <= 96 ? 640 : BACKWARD_MAX_THREADS;
}

template <class T, class Layout, backward_class KIND, int HELD>
__global__ void __launch_bounds__(bound<T, Layout, KIND, HELD>())
    gradients(const __grid_constant__ backward_parameters p) {
#pragma unroll 1
    for (uint32_t slab = blockIdx.x, round = 0;; round++) {
        take_slab<T, Layout, KIND, HELD>(p, slab, round);
        if ((slab += gridDim.x) >= p.slabs)
            break;
        __syncthreads();
    }
}

template <class T, class Layout, backward_class KIND, int HELD> const void *kernel() {
    return reinterpret_cast<const void *>(gradients<T, Layout, KIND, HELD>);
}

} // namespace backward
