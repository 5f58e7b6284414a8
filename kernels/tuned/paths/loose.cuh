/* The path for whatever of the family no other takes: groups that cross blocks of channels or are
 * wider than any slab, tiny instances, and tensors that share no alignment. A team walks over one
 * group an element at a time, once to sum it and once to write it. With given statistics, a
 * sample's channels may stand for a group. */
#pragma once

#include "cuda/start.cuh"
#include "tuned/epilogue/terms.cuh"
#include "tuned/epilogue/write.cuh"
#include "tuned/reduction/instance.cuh"

/* A thread's elements of a slab, in the order of memory as far as the format allows. */
class LooseWalk {
  public:
    __device__ __forceinline__ LooseWalk(const slab_parameters &parameters, uint32_t slab,
                                         uint32_t part)
        : p(parameters), family(family_of(p)), first_instance(slab * family.bundle),
          run(is_planar() ? family.spatial : family.bundle) {
        uint32_t own = part * blockDim.x + threadIdx.x, all = p.parts.divisor * blockDim.x;
        uint32_t divisor = (uint32_t)min(run, (int64_t)UINT32_MAX);
        left = p.steps + (own < p.long_rows);
        outer = own / divisor, inner = own % divisor;
        outer_step = all / divisor, inner_step = all % divisor;
    }

    __device__ __forceinline__ void advance() {
        left--;
        inner += inner_step;
        outer += outer_step + (inner >= run);
        inner -= inner >= run ? run : 0;
    }

    __device__ __forceinline__ int64_t pixel() const {
        return is_planar() ? inner : outer;
    }

    __device__ __forceinline__ uint32_t instance() const {
        return first_instance + (uint32_t)(is_planar() ? outer : inner);
    }

    __device__ __forceinline__ uint32_t channel() const {
        return fast_remainder(instance(), family.channels);
    }

    __device__ __forceinline__ Indices indices() const {
        return {instance(), p.op.sample_weights ? instance() : channel()};
    }

    __device__ __forceinline__ int64_t offset() const {
        int64_t sheet =
            (int64_t)fast_quotient(instance(), family.channels) * p.sheets_per_sample.divisor +
            fast_quotient(channel(), p.width);
        return sheet * p.sheet_elements + pixel() * p.block_channels +
               fast_remainder(channel(), p.width);
    }

    int left;

  private:
    __device__ __forceinline__ bool is_planar() const {
        return p.block_channels == 1;
    }

    const slab_parameters &p;
    const family_parameters &family;
    const uint32_t first_instance;
    const int64_t run; /* of `inner` */
    int64_t outer, inner;
    uint32_t outer_step, inner_step;
};

template <class In>
__device__ __forceinline__ Moments loose_moments(const slab_parameters &p, LooseWalk walk) {
    FloatSums<1, 1> sums;
    Moments folded = {};
#pragma unroll 1
    for (int chunks = 0; walk.left > 0; chunks++) {
        const int valid = walk.left;
        Packed<float, 1> chunk[TUNED_CHUNK] = {};
#pragma unroll
        for (int k = 0; k < TUNED_CHUNK; k++, walk.advance())
            if (k < valid)
                chunk[k].word[0] = __float_as_uint(
                    element(read_element<In>(p.op, walk.offset()), 0, p.op.signed_input) +
                    as_shift<In>(p.op, p.op.pre_bias ? p.op.pre_bias[walk.instance()] : 0.0f));
        if (chunks == 0)
            sums.start(chunk[0], false);
        sums.add(chunk, valid, false);
        if (chunks % SEGMENT_CHUNKS == SEGMENT_CHUNKS - 1) {
            folded = merge(folded, sums.moments(0, false));
            sums.restart();
        }
    }
    return merge(folded, sums.moments(0, false));
}

template <class In>
__device__ __forceinline__ Affine loose_group(const slab_parameters &p, uint32_t slab, Turn turn) {
    const bool exchanges = p.parts.divisor > 1 && threadIdx.x < 32;
    Exchange exchange =
        exchanges ? Exchange(p.boards, turn.team, turn.round, turn.part, p.parts.divisor, 1)
                  : Exchange();
    Moments m = block_merge(warp_merge(loose_moments<In>(p, LooseWalk(p, slab, turn.part))));
    if (exchanges)
        m = board_merge(exchange, turn.part, p.parts.divisor, m, [&](uint32_t part) {
            return part_count(p.steps, blockDim.x, p.long_rows - part * blockDim.x);
        });
    return from_first_thread(
        normalizer<true>(p.op, m, unchanged(), threadIdx.x == 0 && turn.part == 0, slab));
}

template <class In, class Out>
__global__ void __launch_bounds__(TUNED_MAX_THREADS)
    loose_kernel(const __grid_constant__ family_parameters family) {
    const slab_parameters &p = family.slab;
    const int padding = p.sheets_per_sample.divisor * p.block_channels - p.channels;
    Turn turn = {fast_quotient(blockIdx.x, p.parts), fast_remainder(blockIdx.x, p.parts), 0};
    await_start(p.stagger, turn.team);
#pragma unroll 1
    for (uint32_t slab = turn.team; slab < p.slabs; slab += p.teams, turn.round++) {
        Affine group = p.op.given_mean ? unchanged() : loose_group<In>(p, slab, turn);
#pragma unroll 1
        for (LooseWalk walk(p, slab, turn.part); walk.left > 0; walk.advance()) {
            int64_t at = walk.offset();
            Terms terms = terms_of<In, true>(p, walk.indices(), walk.pixel() == 0);
            write_chained_element<In, Out>(p, at, read_element<In>(p.op, at), terms.after(group),
                                           false, walk.channel());
#pragma unroll 1
            for (int i = 1; i <= padding && walk.channel() == p.channels - 1; i++)
                store_packed(static_cast<Out *>(p.op.y) + at + i, Packed<Out, 1>{});
        }
    }
}
