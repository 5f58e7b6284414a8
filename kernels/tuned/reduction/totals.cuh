/* Sums and sums of squares, which unlike moments merge by plain addition.
 *
 * Bytes are summed exactly, as integers. Floats are summed about a pivot that all who share an
 * instance agree on: the mean of a few of its values, spread over it. That cancels little unless
 * the pivot is far from the mean. The totals show when it was, and the values are still in
 * registers, so they are then summed once more, about the mean just found. */
#pragma once

#include "cuda/exchange.cuh"
#include "cuda/members.cuh"
#include "tuned/reduction/sums.cuh"

template <class In> constexpr bool PIVOTED = sizeof(In) > 1;

/* A word() has a top bit that means nothing, as an Exchange needs. moments() takes the totals of a
 * whole instance. */
template <class In> struct __align__(8) Totals {
    float sum, squares;

    __device__ __forceinline__ Totals &operator+=(Totals more) {
        sum += more.sum;
        squares += more.squares;
        return *this;
    }

    static __device__ __forceinline__ Totals of_value(Packed<In, 1> value, float pivot, bool) {
        float distance = element(value, 0, false) - pivot;
        return {distance, distance * distance};
    }

    __device__ __forceinline__ uint64_t word() const {
        return (uint64_t)__float_as_uint(squares) << 32 | __float_as_uint(sum);
    }

    static __device__ __forceinline__ Totals of_word(uint64_t word) {
        return {__uint_as_float((uint32_t)word), __uint_as_float((uint32_t)(word >> 32))};
    }

    __device__ __forceinline__ Moments moments(const slab_parameters &p, float pivot) const {
        float step = sum * p.op.inverse_count;
        return {(float)p.spatial, pivot + step, max_nan(fmaf(-step, sum, squares), 0.0f)};
    }

    /* Whether the pivot lay over 1.7 deviations from the mean, which costs the variance two bits.
     * In normal data, that is one instance in a million. */
    __device__ __forceinline__ bool had_poor_pivot(const slab_parameters &p) const {
        return !(sum * p.op.inverse_count * sum <= 0.75f * squares && squares < INFINITY);
    }
};

/* Of up to 2^23 bytes, from their sums as unsigned ones. `inverse` is 1 over the count. */
__device__ __forceinline__ Moments exact_moments(uint32_t count, float inverse, uint32_t sum,
                                                 uint64_t squares, bool is_signed) {
    float n = (float)count;
    /* In two pieces that floats hold exactly, so that a constant is its own mean. */
    const int total = (int)sum - (is_signed ? 128 * (int)count : 0);
    float high = (float)(total & -128), low = (float)(total & 127), mean = (high + low) * inverse;
    uint64_t spread = count * squares - (uint64_t)sum * sum;
    return {n, fmaf(fmaf(-mean, n, high) + low, inverse, mean), (float)spread * inverse};
}

/* Both sums in one integer. The low bits have that of u * (255 - u), which is a quarter as large as
 * that of the squares. The top bit stays free for up to half of the most values. */
template <> struct Totals<uint8_t> {
    static constexpr int LOW_BITS = 35;
    static_assert(127ull * 128 * TUNED_MAX_BYTE_SUMS >> LOW_BITS == 0 &&
                  255ull * TUNED_MAX_BYTE_SUMS >> (64 - LOW_BITS) == 0);
    uint64_t both;

    __device__ __forceinline__ Totals &operator+=(Totals more) {
        both += more.both;
        return *this;
    }

    static __device__ __forceinline__ Totals of_sums(uint32_t sum, uint32_t squares) {
        return {(uint64_t)sum << LOW_BITS | (255 * sum - squares)};
    }

    static __device__ __forceinline__ Totals of_value(Packed<uint8_t, 1> value, float,
                                                      bool is_signed) {
        uint32_t byte = as_unsigned_bytes(value.word[0], is_signed) & 0xff;
        return of_sums(byte, byte * byte);
    }

    __device__ __forceinline__ uint64_t word() const {
        return both;
    }

    static __device__ __forceinline__ Totals of_word(uint64_t word) {
        return {word};
    }

    __device__ __forceinline__ Moments moments(const slab_parameters &p, float) const {
        return moments_of(p.spatial, p.op.inverse_count, p.op.signed_input);
    }

    __device__ __forceinline__ Moments moments_of(uint32_t count, float inverse,
                                                  bool is_signed) const {
        const uint32_t sum = (uint32_t)(both >> LOW_BITS);
        const uint64_t squares = 255ull * sum - (both & ((1ull << LOW_BITS) - 1));
        return exact_moments(count, inverse, sum, squares, is_signed);
    }

    __device__ __forceinline__ bool had_poor_pivot(const slab_parameters &) const {
        return false;
    }
};

/* The sum of every `step`th row of a board from `first`, with BATCH loads in flight. */
template <class Total, int BATCH>
__device__ __forceinline__ Total gather_totals(const Exchange &exchange, uint32_t column,
                                               uint32_t first, uint32_t step, uint32_t end) {
    Total totals = {};
#pragma unroll 1
    for (; first < end; first += BATCH * step) {
        uint64_t words[BATCH];
        exchange.await(column, first, step, end, words, [] {});
#pragma unroll
        for (uint64_t word : words)
            totals += Total::of_word(word);
    }
    return totals;
}

/* The samples' mean. Halving by pairs gives a constant back exactly, however large. */
template <class In>
__device__ __forceinline__ float pivot_of(const Packed<In, 1> (&samples)[TUNED_PIVOT_SAMPLES]) {
    float value[TUNED_PIVOT_SAMPLES];
#pragma unroll
    for (int k = 0; k < TUNED_PIVOT_SAMPLES; k++) {
        Packed<In, 1> sample = samples[k];
        forget_value(sample.word[0]); /* or the slab's loads would wait for its conversion */
        value[k] = element(sample, 0, false);
    }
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
            totals[j] = Totals<In>::of_sums(sums.sum[j], sums.squares[j]);
    }
}
