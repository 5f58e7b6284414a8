/* V adjacent elements as they lie in memory, and their conversion to and from floats. An element is
 * float, __half, __nv_bfloat16 or uint8_t; whether a byte is signed is decided at run time. */
#pragma once

#include "cuda/ptx.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

template <class T, int V> struct Packed {
    static constexpr int BYTES = V * (int)sizeof(T);
    static constexpr int WORDS = (BYTES + 3) / 4;
    uint32_t word[WORDS];
};

/* In one multiply-add. */
template <class T> __device__ __forceinline__ T *stepped(T *from, uint32_t bytes, uint32_t steps) {
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return reinterpret_cast<T *>(reinterpret_cast<Byte *>(from) + (uint64_t)bytes * steps);
}

/* One access, from global or shared memory, aligned to the whole vector. */
template <int V, class T> __device__ __forceinline__ Packed<T, V> load_packed(const T *from) {
    constexpr int BYTES = Packed<T, V>::BYTES;
    if constexpr (BYTES == 16) {
        [[maybe_unused]] uint4 v = *reinterpret_cast<const uint4 *>(from);
        return {{v.x, v.y, v.z, v.w}};
    } else if constexpr (BYTES == 8) {
        [[maybe_unused]] uint2 v = *reinterpret_cast<const uint2 *>(from);
        return {{v.x, v.y}};
    } else if constexpr (BYTES == 4) {
        return {{*reinterpret_cast<const uint32_t *>(from)}};
    } else if constexpr (BYTES == 2) {
        return {{*reinterpret_cast<const uint16_t *>(from)}};
    } else {
        return {{*reinterpret_cast<const uint8_t *>(from)}};
    }
}

template <class T, int V> __device__ __forceinline__ void store_packed(T *to, Packed<T, V> p) {
    constexpr int BYTES = Packed<T, V>::BYTES;
    if constexpr (BYTES == 16)
        *reinterpret_cast<uint4 *>(to) = make_uint4(p.word[0], p.word[1], p.word[2], p.word[3]);
    else if constexpr (BYTES == 8)
        *reinterpret_cast<uint2 *>(to) = make_uint2(p.word[0], p.word[1]);
    else if constexpr (BYTES == 4)
        *reinterpret_cast<uint32_t *>(to) = p.word[0];
    else if constexpr (BYTES == 2)
        *reinterpret_cast<uint16_t *>(to) = (uint16_t)p.word[0];
    else
        *reinterpret_cast<uint8_t *>(to) = (uint8_t)p.word[0];
}

/* From global memory. What is not read `again` should leave L2 first, sparing what others keep. */
template <int V, class T>
__device__ __forceinline__ Packed<T, V> load_global(const T *from, bool again = false) {
    [[maybe_unused]] uint64_t policy = cache_policy(again ? Eviction::normal : Eviction::first);
    if constexpr (Packed<T, V>::BYTES == 16) {
        uint4 v = load_global16(from, policy);
        return {{v.x, v.y, v.z, v.w}};
    } else if constexpr (Packed<T, V>::BYTES == 8) {
        uint2 v = load_global8(from, policy);
        return {{v.x, v.y}};
    } else {
        return load_packed<V>(from);
    }
}

/* So should what is written, unless it is to be `kept`. */
template <class T, int V>
__device__ __forceinline__ void store_global(T *to, Packed<T, V> p, bool kept) {
    [[maybe_unused]] uint64_t policy = cache_policy(kept ? Eviction::normal : Eviction::first);
    if constexpr (Packed<T, V>::BYTES == 16)
        store_global16(to, make_uint4(p.word[0], p.word[1], p.word[2], p.word[3]), policy);
    else if constexpr (Packed<T, V>::BYTES == 8)
        store_global8(to, make_uint2(p.word[0], p.word[1]), policy);
    else
        store_packed(to, p);
}

/* The slow forms, for any alignment, or elements that lie `apart`. Bit j of `skipped` leaves
 * element j out; it reads as zero. */
template <int V, class T>
__device__ __forceinline__ Packed<T, V> load_elements(const T *from, unsigned skipped,
                                                      int apart = 1) {
    constexpr int BITS = 8 * (int)sizeof(T);
    Packed<T, V> p = {};
#pragma unroll
    for (int j = 0; j < V; j++)
        if (!(skipped >> j & 1))
            p.word[j * BITS / 32] |= load_packed<1>(from + j * apart).word[0] << j * BITS % 32;
    return p;
}

/* Adjacent elements, by the aligned words that hold them. One that is `skipped` reads as anything.
 */
template <int V, class T>
__device__ __forceinline__ Packed<T, V> load_unaligned(const T *from, unsigned skipped) {
    constexpr int IN_A_WORD = 4 / (int)sizeof(T), WORDS = Packed<T, V>::WORDS;
    if constexpr (IN_A_WORD == 1 || WORDS == 1) {
        return load_elements<V>(from, skipped);
    } else {
        const uint32_t ahead = (uint32_t)(reinterpret_cast<uintptr_t>(from) % 4 / sizeof(T));
        const uint32_t *first = reinterpret_cast<const uint32_t *>(from - ahead);
        const uint32_t wanted = (~skipped & ((1u << V) - 1)) << ahead;
        uint32_t words[WORDS + 1];
#pragma unroll
        for (int w = 0; w <= WORDS; w++)
            words[w] = wanted & ((1u << IN_A_WORD) - 1) << w * IN_A_WORD ? first[w] : 0;
        Packed<T, V> p;
#pragma unroll
        for (int w = 0; w < WORDS; w++)
            p.word[w] =
                __byte_perm(words[w], words[w + 1], 0x3210 + ahead * (0x1111 * (int)sizeof(T)));
        return p;
    }
}

template <class T, int V>
__device__ __forceinline__ void store_elements(T *to, Packed<T, V> p, unsigned skipped,
                                               int apart = 1) {
    constexpr int BITS = 8 * (int)sizeof(T);
#pragma unroll
    for (int j = 0; j < V; j++)
        if (!(skipped >> j & 1))
            store_packed(to + j * apart, Packed<T, 1>{{p.word[j * BITS / 32] >> j * BITS % 32}});
}

template <class T, int V>
__device__ __forceinline__ Packed<T, V / 2> half_of(const Packed<T, V> &p, bool upper) {
    Packed<T, V / 2> half;
    uint32_t selector = upper ? 0x7654 : 0x3210;
    forget_value(selector); /* predicates are scarcer than registers */
#pragma unroll
    for (int w = 0; w < half.WORDS; w++) {
        if constexpr (Packed<T, V>::WORDS > 1)
            half.word[w] = __byte_perm(p.word[w], p.word[half.WORDS + w], selector);
        else
            half.word[w] = p.word[w] >> (upper ? 8 * half.BYTES : 0);
    }
    return half;
}

/* The first `count` elements, or the last, of N aligned vectors that lie `bytes` apart: a store for
 * each bit of `count`, which is below V. */
template <int N, class T, int V>
__device__ __forceinline__ void store_ends(T *to, uint32_t bytes, const Packed<T, V> *vectors,
                                           int count, bool last) {
    if constexpr (V > 1) {
        const bool whole = count & V / 2, upper = whole != last;
        T *piece = to + (last ? V / 2 : 0);
        Packed<T, V / 2> rest[N];
#pragma unroll
        for (int k = 0; k < N; k++) {
            if (whole)
                store_global(stepped(piece, bytes, k), half_of(vectors[k], last), true);
            rest[k] = half_of(vectors[k], upper);
        }
        store_ends<N>(to + (upper ? V / 2 : 0), bytes, rest, count, last);
    }
}

/* Bit j of `chosen` makes element j zero. */
template <class T, int V>
__device__ __forceinline__ void zero_elements(Packed<T, V> &p, unsigned chosen) {
    constexpr int BITS = 8 * (int)sizeof(T);
#pragma unroll
    for (int j = 0; j < V; j++)
        if (chosen >> j & 1)
            p.word[j * BITS / 32] &= ~(0xffffffffu >> (32 - BITS) << j * BITS % 32);
}

/* Flipping each sign bit turns signed bytes into unsigned ones that are 128 higher. */
__device__ __forceinline__ uint32_t as_unsigned_bytes(uint32_t word, bool is_signed) {
    return word ^ (is_signed ? 0x80808080u : 0u);
}

/* From four channels of each of four pixels to four pixels of each channel. */
__device__ __forceinline__ void transpose_bytes(uint32_t (&w)[4]) {
    uint32_t low01 = __byte_perm(w[0], w[1], 0x5140), high01 = __byte_perm(w[0], w[1], 0x7362);
    uint32_t low23 = __byte_perm(w[2], w[3], 0x5140), high23 = __byte_perm(w[2], w[3], 0x7362);
    w[0] = __byte_perm(low01, low23, 0x5410);
    w[1] = __byte_perm(low01, low23, 0x7632);
    w[2] = __byte_perm(high01, high23, 0x5410);
    w[3] = __byte_perm(high01, high23, 0x7632);
}

/* Element `j`, a constant once unrolled. A byte comes out as its integer value, unscaled. */
template <class T, int V>
__device__ __forceinline__ float element(const Packed<T, V> &p, int j, bool is_signed) {
    uint32_t word = p.word[j * (int)sizeof(T) / 4];
    if constexpr (std::is_same_v<T, float>) {
        return __uint_as_float(word);
    } else if constexpr (std::is_same_v<T, __half>) {
        return __half2float(__ushort_as_half((uint16_t)(j % 2 ? word >> 16 : word)));
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        return __uint_as_float(j % 2 ? word & 0xffff0000u : word << 16);
    } else {
        /* The byte becomes the low bits of 2^23, at four times the rate of a real conversion. */
        uint32_t bits =
            __byte_perm(as_unsigned_bytes(word, is_signed), 0x4b000000u, 0x7650 + j % 4);
        return __uint_as_float(bits) - (is_signed ? 0x1p23f + 128 : 0x1p23f);
    }
}

template <class Pair> __device__ __forceinline__ uint32_t bits_of(Pair pair) {
    uint32_t bits;
    memcpy(&bits, &pair, sizeof bits);
    return bits;
}

template <bool SIGNED, int V>
__device__ __forceinline__ Packed<uint8_t, V> pack_bytes(const float (&v)[V]) {
    Packed<uint8_t, V> p;
#pragma unroll
    for (int j = 0; j < V; j += 4)
        p.word[j / 4] =
            round_to_bytes<SIGNED>(v[j], v[(j + 1) % V], v[(j + 2) % V], v[(j + 3) % V]);
    return p;
}

/* Rounds to nearest even. Bytes saturate to their type's whole range, and NaN becomes 0. */
template <class T, int V>
__device__ __forceinline__ Packed<T, V> pack(const float (&v)[V], bool is_signed) {
    if constexpr (std::is_same_v<T, uint8_t>) {
        return is_signed ? pack_bytes<true>(v) : pack_bytes<false>(v);
    } else {
        Packed<T, V> p;
#pragma unroll
        for (int w = 0; w < p.WORDS; w++) {
            if constexpr (std::is_same_v<T, float>)
                p.word[w] = __float_as_uint(v[w]);
            else if constexpr (std::is_same_v<T, __half>)
                p.word[w] = bits_of(__floats2half2_rn(v[2 * w], v[(2 * w + 1) % V]));
            else
                p.word[w] = bits_of(__floats2bfloat162_rn(v[2 * w], v[(2 * w + 1) % V]));
        }
        return p;
    }
}
