/* The backward pass in one launch; parameters.h has the terms.
 *
 * 1. A thread reads its strip of x and dy a batch at a time, and sums h = dy * slope and h * x. The
 *    last batches stay in registers and shared memory, as far as they fit.
 * 2. The block, and then the team, add those up for each channel, and pool them for each group.
 * 3. The thread writes dx, of those first. Whatever must be read again is read newest first.
 * 4. Of the blocks with a channel's shares of dscale and dbias, the last to start adds them up.
 *
 * A Layout has V and PLANAR, a thread's place(), the Mover that sums and writes its vectors, and
 * entries(), which finds a column's in shared memory. For a Thread it also has lay_out(), with
 * which the whole block turns its threads' sums into those entries. */
#pragma once

#include "backward/thread.cuh"
#include "cuda/start.cuh"

namespace backward {

template <class T, class Layout, class Form>
__device__ __forceinline__ void take_slab(const backward_parameters &p, uint32_t slab,
                                          uint32_t round) {
    using OwnThread = typename Layout::template Mover<T, Form>;
    using Total = typename OwnThread::Total;
    using OwnTeam = Team<Total, Layout::PLANAR && Form::RESIDENT>;
    constexpr int RUN = BACKWARD_RUN_STEPS / Form::HELD;
    constexpr bool LOOPS = !Form::RESIDENT, SLOPES = Form::KIND != BACKWARD_BARE;
    const Share share(p, slab, !LOOPS);
    const Place place = Layout::template place<!LOOPS>(p);
    OwnThread thread(p, share, place);
    Recalled recalled(p, share, threadIdx.x);
    await_start(p.stagger, slab);
    if constexpr (SLOPES) /* loads come back in order, and the sums need these */
        recalled.load();
    thread.start();
    if constexpr (!SLOPES)
        recalled.load();
    Samples samples(p, share);
    const OwnTeam team(p, round);
    const Members members = {p.members_shift};
    const bool direct = Layout::PLANAR && p.direct;
    const bool has_column = direct || members.warp_has_columns(p.width.divisor);
    Column<Total, OwnTeam> column(p, share, direct ? place.column : members.first_column(),
                                  direct ? place.row == 0 : members.own() == 0);
    const Terms *own_terms = &terms_of(place.exists ? place.column : 0);
#pragma unroll 1
    for (uint32_t c = threadIdx.x + blockDim.x; LOOPS && c < p.slab_channels; c += blockDim.x) {
        Recalled more(p, share, c);
        more.load();
        more.enter();
    }
    if constexpr (SLOPES) {
        recalled.enter();
        __syncthreads();
        thread.take(own_terms);
    }

    Total *entries = in_shared<Total>(p.entries_offset);
#pragma unroll 1
    for (int first = 0;;) {
        thread.sum_run(first, min(first + RUN, p.batches), entries);
        if (!SLOPES && first == 0)
            recalled.enter();
        if (first == 0)
            team.join();
        samples.learn_place();
        if (has_column)
            column.template add_run<Layout, OwnThread::CENTRED>(entries);
        if (!LOOPS || (first += RUN) >= p.batches)
            break;
        __syncthreads();
    }

    if (has_column && gridDim.y > 1)
        column.post(team);
    if constexpr (LOOPS)
        if (p.prefetch && slab + gridDim.x < p.slabs)
            OwnThread(p, Share(p, slab + gridDim.x, false), place).prefetch(0, p.prefetch);
    if (has_column) {
        if (gridDim.y > 1)
            column.gather(team);
        column.publish(samples);
    }
    if (LOOPS && p.spans > 1)
        column.pool_slab(team);
    if (p.group_channels.divisor > 1)
        __syncthreads();
    if (direct) {
        const Terms concluded[] = {column.conclude()};
        if constexpr (Layout::PLANAR)
            thread.take(concluded);
    } else {
        if (has_column)
            column.enter(column.conclude());
        __syncthreads();
        thread.take(own_terms);
    }
    thread.write();
    samples.finish();
}

/* The block size that leaves a thread enough registers, and no more. Blocks are smaller. */
template <class T, class Layout, class Form> constexpr int bound() {
    constexpr int COLUMNS = Layout::PLANAR ? 1 : Layout::V;
    constexpr int WORDS = Packed<T, Layout::V>::WORDS;
    constexpr bool BARE = Form::KIND == BACKWARD_BARE;
    constexpr int OTHERS = Form::RESIDENT ? (Form::IRREGULAR || !BARE ? 34 : 26) : 56;
    int needed =
        Form::HELD * (WORDS + (BARE ? WORDS : Layout::V)) + (BARE ? 3 : 5) * COLUMNS + OTHERS;
    return needed <= 64   ? 1024
           : needed <= 72 ? 896
           : needed <= 80 ? 768
           : needed <= 96 ? 640
                          : BACKWARD_MAX_THREADS;
}

template <class T, class Layout, class Form>
__global__ void __launch_bounds__(bound<T, Layout, Form>())
    gradients(const __grid_constant__ backward_parameters p) {
#pragma unroll 1
    for (uint32_t slab = blockIdx.x, round = 0;; round++) {
        take_slab<T, Layout, Form>(p, slab, round);
        if (Form::RESIDENT || (slab += gridDim.x) >= p.slabs)
            break;
        __syncthreads();
    }
}

template <class T, class Layout, class Form> const void *kernel() {
    return reinterpret_cast<const void *>(gradients<T, Layout, Form>);
}

} // namespace backward
