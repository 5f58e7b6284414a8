/* Four instances that lie anywhere in the tensor, and some of their pixels: a thread's share where
 * vectors would leave lanes idle. It moves them a value at a time. */
#pragma once

#include "classic/statistics.cuh"

namespace classic {

/* One of the stored instances. Padding, and any past the tensor, borrow the first one's weights. */
struct Instance {
    uint32_t index = 0, weight = 0; /* as in Indices */
    bool live = false;

    Instance() = default;

    __device__ __forceinline__ Instance(const classic_params &p, uint32_t stored) {
        const classic_instances &all = p.shape.instances;
        uint32_t sample = fast_quotient(stored, all.stored_channels);
        uint32_t channel = stored - sample * all.stored_channels.divisor;
        live = stored < all.count && channel < (uint32_t)p.shape.channels;
        index = sample * (uint32_t)p.shape.channels + channel;
        weight = !live ? 0 : p.op.sample_weights ? index : channel;
    }

    __device__ __forceinline__ Affine given(const operation &op, Affine weights, bool saves) const {
        return live ? given_normalizer(op, load_given(op, index, index), weights, saves, index)
                    : weights;
    }
};

/* BATCH pixels are in flight at once, and half of them go through the epilogue as one vector. */
template <class In, class Out, int BATCH> class Instances {
    static constexpr int FRONT = BATCH / 2;

  public:
    /* Instances `first`, `first + apart` and so on; `pixels` of them from `first_pixel`, which are
     * `step_pixels` apart. */
    __device__ __forceinline__ Instances(const classic_params &p, uint32_t first, uint32_t apart,
                                         uint32_t first_pixel, uint32_t step_pixels, int pixels)
        : op(p.op) {
        const classic_instances &all = p.shape.instances;
        const uint32_t block = all.block_channels.divisor;
        const uint32_t first_block = fast_quotient(first, all.block_channels);
        start = uint64_t(first_block) * all.block_gap + (uint64_t(first_pixel) * block + first);
        stride = step_pixels * block;
        steps = first < all.count ? pixels : 0;
#pragma unroll
        for (int j = 1; j < CLASSIC_VECTOR; j++) {
            uint32_t index = first + j * apart;
            if (index < all.count)
                column[j] = j * apart + (fast_quotient(index, all.block_channels) - first_block) *
                                            all.block_gap;
        }
        memset(&live, 0xff, sizeof live);
        if (all.stored_channels.divisor > (uint32_t)p.shape.channels) {
#pragma unroll
            for (int j = 0; j < CLASSIC_VECTOR; j++)
                zero_elements(live, unsigned(!Instance(p, first + j * apart).live) << j);
        }
    }

    /* Of up to `most` pixels from `first`. Both are whole batches. */
    __device__ __forceinline__ Welford read(int first, int most) {
        Welford own = {};
#pragma unroll 1
        for (int end = min(first + most, steps); first < end; first += BATCH) {
            load(op.x, first, held);
            if (end - first >= BATCH) /* a copy of the loop without its branches */
                own.add_first(BATCH, held, op.signed_input);
            else
                own.add_first(end - first, held, op.signed_input);
        }
        return own;
    }

    /* Newest first. If the pixels `were_read`, the last batch is still held. */
    __device__ __forceinline__ void write(const Affine (&affine)[CLASSIC_VECTOR], bool were_read) {
        Pixel<In> extra[BATCH] = {};
#pragma unroll 1
        for (int first = (steps - 1) & -BATCH; first >= 0; first -= BATCH, were_read = false) {
            if (!were_read)
                load(op.x, first, held);
            if (op.residual)
                load(op.residual, first, extra);
            Out *to = static_cast<Out *>(op.y) + start + uint32_t(first) * stride;
#pragma unroll 1
            for (int left = min(steps - first, BATCH); left > 0; left -= FRONT) {
                Pixel<Out> out[FRONT];
                normalize(extra, affine, out);
#pragma unroll
                for (int k = 0; k < FRONT; k++, to += stride)
                    if (k < left)
                        store(to, out[k]);
#pragma unroll
                for (int k = FRONT; k < BATCH; k++) {
                    held[k - FRONT] = held[k];
                    extra[k - FRONT] = extra[k];
                }
            }
        }
    }

  private:
    /* The last pixel stands in for those past it, so that no load waits behind a branch. */
    __device__ __forceinline__ void load(const void *tensor, int first,
                                         Pixel<In> (&pixels)[BATCH]) const {
        constexpr int BITS = 8 * (int)sizeof(In);
        const In *from = static_cast<const In *>(tensor) + start;
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const In *pixel = from + uint32_t(min(first + k, steps - 1)) * stride;
            pixels[k] = {};
#pragma unroll
            for (int j = 0; j < CLASSIC_VECTOR; j++)
                pixels[k].word[j * BITS / 32] += load_packed<1>(pixel + column[j]).word[0]
                                                 << j * BITS % 32;
        }
    }

    __device__ __forceinline__ void normalize(const Pixel<In> *extra, const Affine *affine,
                                              Pixel<Out> (&out)[FRONT]) const {
        auto vector =
            normalized<Out, true>(op, joined<FRONT>(held), joined<FRONT>(extra), affine, 0);
        memcpy(out, &vector, sizeof vector);
    }

    __device__ __forceinline__ void store(Out *to, Pixel<Out> pixel) const {
        constexpr int BITS = 8 * (int)sizeof(Out);
#pragma unroll
        for (int j = 0; j < CLASSIC_VECTOR; j++) {
            uint32_t word = pixel.word[j * BITS / 32] & live.word[j * BITS / 32];
            if (j == 0 || column[j])
                store_packed(to + column[j], Packed<Out, 1>{{word >> j * BITS % 32}});
        }
    }

    const operation &op;
    uint64_t start;  /* elements to the first value */
    uint32_t stride; /* and from each pixel to the next */
    int steps;
    uint32_t column[CLASSIC_VECTOR] = {}; /* from the first instance; 0 for one past the tensor */
    Pixel<Out> live;                      /* a mask that zeroes the padding */
    Pixel<In> held[BATCH] = {};
};

} // namespace classic
