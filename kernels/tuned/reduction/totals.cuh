/* Sums and sums of squares, which unlike moments merge by plain addition.
 *
 * Bytes are summed exactly, as integers. Floats are summed about a pivot that all who share an
 * instance agree on: the mean of a few of its values, spread over it. That cancels little unless
 * the pivot is far from the mean. The totals show when it was, and the values are still in
 * registers, so they are then summed once more, about the mean just found. */
#pragma once

#include "cuda/members.cuh"
#include "tuned/reduction/sums.cuh"

template <class In> constexpr bool PIVOTED = sizeof(In) > 1;

template <class In> struct __align__(8) Totals {
    using Number = std::conditional_t<PIVOTED<In>, float, uint32_t>;
    Number sum, squares;

    __device__ __forceinline__ Totals &operator+=(Totals more) {
        sum += more.sum;
        squares += more.squares;
        return *this;
    }

    static __device__ __forceinline__ Totals of_value(Packed<In, 1> value, float pivot,
                                                      bool is_signed) {
        Number distance;
        if constexpr (PIVOTED<In>)
            distance = element(value, 0, is_signed) - pivot;
        else
            distance = as_unsigned_bytes(value.word[0], is_signed) & 0xff;
        return {distance, distance * distance};
    }

    /* With a top bit that means nothing, as an Exchange needs. */
    __device__ __forceinline__ uint64_t word() const {
        if constexpr (PIVOTED<In>)
            return (uint64_t)__float_as_uint(squares) << 32 | __float_as_uint(sum);
        else
            return (uint64_t)sum << 32 | squares;
    }

    static __device__ __forceinline__ Totals of_word(uint64_t word) {
        if constexpr (PIVOTED<In>)
            return {__uint_as_float((uint32_t)word), __uint_as_float((uint32_t)(word >> 32))};
        else
            return {(uint32_t)(word >> 32), (uint32_t)word};
    }

    /* Of a whole instance. */
    __device__ __forceinline__ Moments moments(const slab_parameters &p, float pivot) const {
        float n = (float)p.spatial, inverse = p.op.inverse_count;
        if constexpr (PIVOTED<In>) {
            float step = sum * inverse;
            return {n, pivot + step, max_nan(fmaf(-step, sum, squares), 0.0f)};
        } else {
            float total = (float)((int)sum - (p.op.signed_input ? 128 * (int)p.spatial : 0));
            float mean = total * inverse;
            uint64_t spread = (uint64_t)p.spatial * squares - (uint64_t)sum * sum;
            return {n, fmaf(fmaf(-mean, n, total), inverse, mean), (float)spread * inverse};
        }
    }

    /* Whether the pivot lay over 1.7 deviations from the mean, which costs the variance two bits.
     * In normal data, that is one instance in a million. */
    __device__ __forceinline__ bool had_poor_pivot(const slab_parameters &p) const {
        if constexpr (PIVOTED<In>)
            return !(sum * p.op.inverse_count * sum <= 0.75f * squares && squares < INFINITY);
        else
            return false;
    }
};

/* The samples' mean. Halving by pairs gives a constant back exactly, however large. */
template <class In>
__device__ __forceinline__ float pivot_of(const Packed<In, 1> (&samples)[TUNED_PIVOT_SAMPLES]) {
    float value[TUNED_PIVOT_SAMPLES];
#pragma unroll
    for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++)
        value[k] = element(samples[k], 0, false);
#pragma unroll
    for (int half = TUNED_PIVOT_SAMPLES / 2; half > 0; half /= 2)
#pragma unroll
        for (int k = 0; k < half; k++)
            value[k] = fmaf(value[k], 0.5f, value[k + half] * 0.5f);
    return value[0];
}

/* The totals of each element of a thread's first `count` vectors. */
template <class In, int V, int HELD>
__device__ __forceinline__ void thread_add(Packed<In, V> (&held)[HELD], int count,
                                           const float (&pivot)[V], bool is_signed,
                                           Totals<In> (&totals)[V]) {
    if constexpr (PIVOTED<In>) {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            if (k >= count)
                break;
#pragma unroll
            for (uint32_t &word : held[k].word)
                forget_value(word);
#pragma unroll
            for (int j = 0; j < V; j++) {
                float distance = element(held[k], j, is_signed) - pivot[j];
                totals[j].sum = k == 0 ? distance : totals[j].sum + distance;
                totals[j].squares = fmaf(distance, distance, totals[j].squares);
            }
        }
    } else {
        ByteSums<V, V> sums;
#pragma unroll
        for (int k = 0; k < HELD; k += TUNED_CHUNK)
            if (k < count)
                sums.add(held + k, count - k, is_signed);
#pragma unroll
        for (int j = 0; j < V; j++)
            totals[j] = {sums.sum[j], sums.squares[j]};
    }
}
