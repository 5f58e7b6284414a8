/* In the family's kernels a group is normalized first, and each channel's terms follow. */
#pragma once

#include "tuned/addressing/walk.cuh"
#include "tuned/epilogue/activation.cuh"

struct __align__(16) Terms {
    float scale, bias;
    float shift; /* pre_bias, in terms of element() */
    float unused;

    /* `group` takes element() + shift to x^. */
    __device__ __forceinline__ Affine after(Affine group) const {
        return {scale * group.gain, fmaf(scale, fmaf(shift, group.gain, group.offset), bias)};
    }
};

/* What stands for the group's part where the terms have given statistics folded in. */
__device__ __forceinline__ Affine unchanged() {
    return {1, 0};
}

template <class In> __device__ __forceinline__ float as_shift(const operation &op, float pre_bias) {
    return sizeof(In) == 1 ? pre_bias / op.input_scale : pre_bias;
}

/* With `save`, a group's first channel also writes given statistics, if they are wanted. */
template <class In, bool GENERAL>
__device__ __forceinline__ Terms terms_of(const slab_parameters &p, Indices at, bool save) {
    const fastdiv &size = family_of(p).group_channels;
    uint32_t group = fast_quotient(at.instance, size);
    Affine weights = channel_affine(p.op, at.weight);
    Given given = load_given(p.op, at.instance, group);
    weights = prescaled<GENERAL>(p.op, weights);
    if (!p.op.given_mean)
        return {weights.gain, weights.offset, as_shift<In>(p.op, given.pre_bias), 0};
    weights =
        given_normalizer(p.op, given, weights, save && group * size.divisor == at.instance, group);
    return {weights.gain, weights.offset, 0, 0};
}

/* Whether the terms are only weights, which nothing needs before the statistics are known. */
__device__ __forceinline__ bool terms_can_wait(const operation &op) {
    return !op.pre_bias && !op.given_mean;
}

/* Of such weights, which were loaded long before. */
template <bool GENERAL>
__device__ __forceinline__ Terms terms_of(const operation &op, Affine weights) {
    forget_value(reinterpret_cast<uint32_t &>(weights.gain));
    forget_value(reinterpret_cast<uint32_t &>(weights.offset));
    weights = prescaled<GENERAL>(op, weights);
    return {weights.gain, weights.offset, 0, 0};
}

/* For each channel of a slab. */
template <class T> __device__ __forceinline__ T *channel_table(const slab_parameters &p) {
    return static_cast<T *>(
        __builtin_assume_aligned(shared_memory() + family_of(p).table_offset, 16));
}
