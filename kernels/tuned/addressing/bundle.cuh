/* A planar slab of several instances in a row, which belongs to a block or a team. Only where it
 * MAY_BE_RAGGED can a vector hold the end of one and the start of the next. */
#pragma once

#include "tuned/addressing/planar.cuh"

template <class In, int V, bool MAY_BE_RAGGED>
struct BundleSlab : PlanarSlab<In, V, MAY_BE_RAGGED> {
    using Planar = PlanarSlab<In, V, MAY_BE_RAGGED>;
    using Planar::p;
    // cppcheck-suppress duplInheritedMember
    static constexpr bool BUNDLED = true;

    /* The channels of a vector, counted within the slab: its first `split` elements are of `first`.
     */
    struct Place {
        int first, second, split;

        __device__ __forceinline__ bool in_first(int j) const {
            return !MAY_BE_RAGGED || j < split;
        }
    };

    uint32_t part = 0;
    uint32_t first_position = 0; /* of this thread's vectors, in the slab */

    __device__ __forceinline__ BundleSlab(const slab_parameters &parameters, uint32_t slab)
        : Planar(parameters, slab) {}

    static __device__ __forceinline__ BundleSlab of_grid(const slab_parameters &p) {
        return {p, blockIdx.x};
    }

    // cppcheck-suppress duplInheritedMember
    __device__ __forceinline__ void enter_part(uint32_t own_part) {
        part = own_part;
        first_position = this->edges().head + (part * p.rows + this->member) * V;
    }

    /* A step that the thread does not have gets some channel of the slab. */
    __device__ __forceinline__ Place place(int step) const {
        const family_parameters &family = family_of(p);
        uint32_t position = first_position + step * p.stride, last = family.bundle - 1;
        uint32_t first = min(fast_quotient(position, family.pixels), last);
        return {(int)first, (int)min(first + 1, last),
                (int)((first + 1) * family.pixels.divisor - position)};
    }

    __device__ __forceinline__ int edge_channel(bool at_end) const {
        return at_end ? family_of(p).bundle - 1 : 0;
    }

    __device__ __forceinline__ Indices indices(int channel) const {
        uint32_t instance = this->number * family_of(p).bundle + channel;
        return {instance, fast_remainder(instance, p.weights)};
    }
};
