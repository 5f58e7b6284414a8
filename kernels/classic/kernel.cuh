/* The body of every classic variant where a slab's columns are adjacent; plan.h has the terms.
 *
 * A thread reads its strip a batch at a time into Welford moments. The last batch stays in
 * registers and those before it in shared memory, as far as they fit. Once the slab's moments are
 * known it walks back, so that whatever must be read again is read newest first. */
#pragma once

#include "classic/statistics.cuh"

namespace classic {

/* A block's work on one slab. GENERAL adds unaligned vectors, the residual, given statistics and
 * the smooth activations. */
template <class In, class Out, class Reduce, bool GENERAL> class Part {
    static constexpr int LANES = Reduce::LANES, COLUMNS = Scratch<LANES>::COLUMNS;
    static constexpr int STEP_ROWS = CLASSIC_THREADS / LANES, BATCH = BATCH_STEPS<In>;

  public:
    __device__ __forceinline__ Part(const classic_params &params, int64_t slab, uint32_t index)
        : op(params.op), shape(params.shape), part(index),
          scratch(*reinterpret_cast<Scratch<LANES> *>(shared_memory())) {
        sample = shape.pixel_columns ? slab : uint64_t(slab) / uint64_t(shape.slabs_per_sample);
        first_column = (slab - sample * shape.slabs_per_sample) * COLUMNS;
        int64_t first_row = part * shape.part_rows;
        rows = min(shape.part_rows, shape.rows - first_row);
        int batch_rows = BATCH * threads() / LANES;
        batches = int(uint64_t(rows + batch_rows - 1) >> (31 - __clz(batch_rows)));
        strip = strip_of<LANES>(shape, sample, first_column, first_row, rows,
                                !GENERAL || params.aligned);
    }

    /* Returns the moments of this thread's column, if it has one. */
    __device__ __forceinline__ Moments read() {
        if (threadIdx.x < COLUMNS)
            scratch.so_far[threadIdx.x] = {};
#pragma unroll 1
        for (int first = 0; first < batches; first += RUN_STEPS / BATCH) {
            Welford own = read_run(first, min(first + RUN_STEPS / BATCH, batches));
            int64_t rows_left = rows - int64_t(first) * BATCH * STEP_ROWS;
            block_merge<Reduce>(own, (int)min(rows_left, int64_t(RUN_STEPS * STEP_ROWS)), scratch);
        }
        Moments column = threadIdx.x < COLUMNS ? scratch.so_far[threadIdx.x] : Moments{};
        return has_tail() ? merge(column, {1, tail_value(), 0}) : column;
    }

    /* Turns the moments of this block's columns into the slab's gains and offsets. */
    __device__ __forceinline__ void agree(Moments column, const Exchange &exchange) {
        Channel own = own_channel();
        Affine affine = own.live ? channel_affine(op, own.at.weight) : Affine{};
        if (shape.parts > 1)
            column = team_merge(column, exchange, part, shape, scratch);
        if (shape.pixel_columns)
            column = merge_columns(column, own_column(), shape, scratch);
        share(own.live ? normalizer(op, column, affine, own.saves, own.at.instance) : affine);
    }

    /* In place of those two. The plan keeps no batch in shared memory. */
    __device__ __forceinline__ void take_given() {
        strip.load(x(), max(batches - 1, 0) * BATCH, held);
        Channel own = own_channel();
        __syncthreads(); /* the last slab's results may still be wanted */
        share(own.live
                  ? given_normalizer(op, load_given(op, own.at.instance, own.at.instance),
                                     channel_affine(op, own.at.weight), own.saves, own.at.instance)
                  : Affine{});
    }

    __device__ __forceinline__ void write() {
        if (has_tail())
            write_tail();
        Affine affine[CLASSIC_VECTOR];
#pragma unroll
        for (int j = 0; j < CLASSIC_VECTOR; j++)
            affine[j] = scratch.affine[threadIdx.x % LANES * CLASSIC_VECTOR + j];
#pragma unroll 1
        for (int b = batches - 1; b >= 0; b--) {
            write_batch(b, affine);
            if (b > 0)
                recall(b - 1);
        }
    }

  private:
    /* Of this thread's column. */
    struct Channel {
        Indices at;
        bool live, saves;
    };

    /* A smaller block has one run, and unless GENERAL one batch. */
    static __device__ __forceinline__ int threads() {
        return GENERAL ? (int)blockDim.x : CLASSIC_THREADS;
    }

    __device__ __forceinline__ Channel own_channel() const {
        if (!shape.pixel_columns) {
            int64_t channel = first_column + threadIdx.x;
            return {indices_of(op, sample, channel, shape.channels),
                    threadIdx.x < COLUMNS && channel < shape.channels, part == 0};
        }
        FoldedColumn folded = own_column();
        bool saves = part == 0 && folded.in_row < shape.pixel_columns;
        if (shape.pixel_columns > 1)
            return {indices_of(op, folded.sheet, folded.in_pixel(shape), shape.channels),
                    folded.exists && folded.in_pixel(shape) < shape.channels, saves};
        int64_t channel = int64_t(uint64_t(folded.sheet) % uint64_t(shape.channels));
        return {{folded.sheet, op.sample_weights ? folded.sheet : channel}, folded.exists, saves};
    }

    __device__ __forceinline__ void share(Affine affine) {
        if (threadIdx.x < COLUMNS)
            scratch.affine[threadIdx.x] = affine;
        __syncthreads();
    }

    __device__ __forceinline__ const In *x() const {
        return static_cast<const In *>(op.x);
    }

    __device__ __forceinline__ const In *residual() const {
        return GENERAL ? static_cast<const In *>(op.residual) : nullptr;
    }

    __device__ __forceinline__ bool is_kept(int b) const {
        return unsigned(batches - 2 - b) < unsigned(shape.kept_batches);
    }

    /* Each thread has its own places in shared memory, so they need no barrier. */
    __device__ __forceinline__ In *kept(int b, int k) const {
        unsigned place = ((batches - 2 - b) * BATCH + k) * threads() + threadIdx.x;
        return reinterpret_cast<In *>(scratch.sums() + threads()) + place * CLASSIC_VECTOR;
    }

    __device__ __forceinline__ Welford read_run(int first, int end) {
        Welford own = {};
#pragma unroll 1
        for (int b = first; b < end; b++) {
            strip.load(x(), b * BATCH, held);
            int count = strip.steps - b * BATCH;
            if (!GENERAL && count >= BATCH) /* a copy of the loop without its branches */
                own.add_first(BATCH, held, op.signed_input);
            else
                own.add_first(count, held, op.signed_input);
            if (is_kept(b)) {
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    store_packed(kept(b, k), held[k]);
            }
        }
        return own;
    }

    __device__ __forceinline__ void recall(int b) {
        if (is_kept(b)) {
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                held[k] = load_packed<CLASSIC_VECTOR>(kept(b, k));
        } else {
            strip.load(x(), b * BATCH, held);
        }
    }

    /* The pixels at the front of the batch go through the epilogue as one vector, so that they
     * share its branches, and then the rest move up. FRONT is as large as 64 registers allow. */
    __device__ __forceinline__ void write_batch(int b, const Affine *affine) {
        constexpr int FRONT = sizeof(In) == 4 ? 1 : GENERAL ? 2 : 4;
        unsigned padding = strip.padding * 0x1111u;
#pragma unroll(GENERAL ? 1 : BATCH / FRONT)
        for (int done = 0; done < BATCH; done += FRONT) {
            int first = b * BATCH + done;
            if (first >= strip.steps)
                break;
            Pixel<In> extra[FRONT] = {};
            if (residual())
                strip.load(residual(), first, extra);
            strip.store(static_cast<Out *>(op.y), first,
                        normalized<Out, GENERAL>(op, joined<FRONT>(held), joined<FRONT>(extra),
                                                 affine, padding));
#pragma unroll
            for (int k = FRONT; k < BATCH; k++)
                held[k - FRONT] = held[k];
        }
    }

    __device__ __forceinline__ FoldedColumn own_column() const {
        return FoldedColumn(shape, sample, threadIdx.x);
    }

    /* The ragged last row of a folded sheet goes to the last part, a value to a thread. */
    __device__ __forceinline__ bool has_tail() const {
        return shape.tail && threadIdx.x < COLUMNS && part == shape.parts - 1 &&
               own_column().exists && own_column().in_row < shape.tail;
    }

    __device__ __forceinline__ int64_t tail_offset() const {
        return own_column().sheet * shape.sample_stride + shape.rows * shape.row_stride +
               own_column().in_row;
    }

    __device__ __forceinline__ float tail_value() const {
        return element(load_packed<1>(x() + tail_offset()), 0, op.signed_input);
    }

    __device__ __forceinline__ void write_tail() const {
        int64_t at = tail_offset();
        Packed<In, 1> extra = residual() ? load_packed<1>(residual() + at) : Packed<In, 1>{};
        store_packed(static_cast<Out *>(op.y) + at,
                     normalized<Out, GENERAL>(op, load_packed<1>(x() + at), extra,
                                              &scratch.affine[threadIdx.x],
                                              own_column().in_pixel(shape) >= shape.channels));
    }

    const operation &op;
    const classic_shape &shape;
    uint32_t part;
    Scratch<LANES> &scratch;
    int64_t sample, first_column, rows; /* `sample` is the slab, if folded */
    int batches;
    Strip strip;
    Pixel<In> held[BATCH] = {};
};

template <class In, class Out, class Reduce, bool GENERAL>
__global__ void __launch_bounds__(CLASSIC_THREADS, CLASSIC_BLOCKS_PER_SM)
    instance_norm(const __grid_constant__ classic_params params) {
    for_each_part<Reduce::LANES>(params,
                                 [&](int64_t slab, uint32_t index, const Exchange &exchange) {
                                     Part<In, Out, Reduce, GENERAL> part(params, slab, index);
                                     if (GENERAL && params.op.given_mean)
                                         part.take_given();
                                     else
                                         part.agree(part.read(), exchange);
                                     part.write();
                                 });
}

} // namespace classic
