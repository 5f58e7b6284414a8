/* The vector layer. An isa_*.c file defines LANES, includes this, defines the primitives that are
 * declared here, and then includes the kernels. Plain arithmetic is the compiler's own. */
#ifndef INNORM_CPU_VECTOR_H
#define INNORM_CPU_VECTOR_H

#include "plan.h"

#include <string.h>

/* Constant arguments (a dtype, a full count) must reach the primitives, to select their code. */
#define INLINE static inline __attribute__((always_inline))

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES))); /* a comparison gives 0 or -1 */
typedef uint32_t vbits __attribute__((vector_size(4 * LANES)));

INLINE vfloat v_all(float value);
INLINE vfloat v_fma(vfloat a, vfloat b, vfloat c); /* a * b + c, in one rounding or two */
INLINE vfloat v_min(vfloat a, vfloat b);           /* b, if either is NaN */
INLINE vfloat v_max(vfloat a, vfloat b);           /* b, if either is NaN */
INLINE vfloat v_if_negative(vfloat test, vfloat then, vfloat otherwise); /* -0 and NaN: either */
INLINE vfloat v_pair_sums(vfloat a, vfloat b); /* a0 + a1, a2 + a3 ... b0 + b1 ... */
INLINE float v_sum(vfloat v);
INLINE vbits v_round(vfloat v); /* of a small v, in the low 16 bits at least; NaN gives 0 there */

/* Each touches `count` elements, from 1 to LANES, and not a byte more. Other lanes load as 0. A
 * store's count may also be STREAMED: all lanes, aligned to their size, and past the caches. */
#define STREAMED (-1)
INLINE vfloat load_floats(const void *from, int count);
INLINE vfloat load_halves(const void *from, int count);
INLINE vbits load_words(const void *from, int count);
INLINE vint load_bytes(const void *from, int count, bool is_signed);
INLINE void store_floats(void *to, int count, vfloat v);
INLINE void store_halves(void *to, int count, vfloat v);
INLINE void store_words(void *to, int count, vbits v);                 /* each lane is below 2^16 */
INLINE void store_bytes(void *to, int count, vbits v);                 /* each lane's low byte */
INLINE void store_group_of_bytes(void *to, int count, const vbits *v); /* GROUP whole vectors */
INLINE void order_streamed_stores(void); /* before every later store */

#define EACH_VECTOR(i, vectors) _Pragma("GCC unroll 4") for (int i = 0; i < (vectors); i++)

/* Adding this leaves a small float's nearest integer, in two's complement, in the low bits. */
#define ROUNDER 0x1.8p23F

INLINE vfloat v_keep(vint mask, vfloat v) {
    return (vfloat)(mask & (vint)v);
}

INLINE vbits v_select(vint mask, vbits then, vbits otherwise) {
    return ((vbits)mask & then) | (~(vbits)mask & otherwise);
}

INLINE vfloat v_choose(vint mask, vfloat then, vfloat otherwise) {
    return (vfloat)v_select(mask, (vbits)then, (vbits)otherwise);
}

INLINE vfloat v_abs(vfloat v) {
    return (vfloat)((vbits)v & 0x7fffffff);
}

INLINE vint v_is_number(vfloat v) {
    return v == v; /* NOLINT(misc-redundant-expression) */
}

/* NaN passes through. */
INLINE vfloat v_clamp(vfloat v, vfloat low, vfloat high) {
    return v_min(high, v_max(low, v));
}

INLINE vint first_lanes(int count) {
    static const int32_t indices[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vint lanes;
    memcpy(&lanes, indices, sizeof lanes);
    return lanes < count;
}

/* Elements from `index` on. 8-bit values come as their integers, without the scale. */
INLINE vfloat v_load(innorm_dtype dtype, const void *base, int64_t index, int count) {
    const char *from = (const char *)base + index * innorm_dtype_bytes(dtype);
    switch (dtype) {
    case INNORM_FP32:
        return load_floats(from, count);
    case INNORM_FP16:
        return load_halves(from, count);
    case INNORM_BF16:
        return (vfloat)(load_words(from, count) << 16);
    default:
        return __builtin_convertvector(load_bytes(from, count, dtype == INNORM_INT8), vfloat);
    }
}

/* Fetches the lines of `vectors` vectors from `index` on, which may lie outside the tensor. To L1:
 * a fetch to L2 is slower on Zen 5, and no faster on a Xeon. */
INLINE void v_prefetch(innorm_dtype dtype, const void *base, int64_t index, int vectors) {
    int bytes = innorm_dtype_bytes(dtype);
    uintptr_t first = (uintptr_t)base + index * bytes;
#pragma GCC unroll 4
    for (int at = 0; at < vectors * LANES * bytes; at += LINE_BYTES)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __builtin_prefetch((const void *)(first + at), 0, 3);
}

/* Lane i is the sum of v[i]'s lanes, by the same additions for every i. It overwrites v. */
INLINE vfloat v_sums(vfloat v[LANES]) {
#pragma GCC unroll 4
    for (int left = LANES / 2; left > 0; left /= 2)
#pragma GCC unroll 8
        for (int i = 0; i < left; i++)
            v[i] = v_pair_sums(v[2 * i], v[2 * i + 1]);
    return v[0];
}

INLINE vbits round_to_bf16(vfloat v) {
    vbits bits = (vbits)v;
    return v_select(v_is_number(v), bits + 0x7fff + (bits >> 16 & 1), bits | 0x400000) >> 16;
}

INLINE vbits round_to_byte(vfloat v, bool is_signed) {
    return v_round(v_clamp(v, v_all(is_signed ? -127 : 0), v_all(is_signed ? 127 : 255)));
}

INLINE void v_store(innorm_dtype dtype, void *base, int64_t index, int count, vfloat v) {
    char *to = (char *)base + index * innorm_dtype_bytes(dtype);
    switch (dtype) {
    case INNORM_FP32:
        store_floats(to, count, v);
        break;
    case INNORM_FP16:
        store_halves(to, count, v);
        break;
    case INNORM_BF16:
        store_words(to, count, round_to_bf16(v));
        break;
    default:
        store_bytes(to, count, round_to_byte(v, dtype == INNORM_INT8));
    }
}

/* One whole vector or GROUP of them; `count` is LANES or STREAMED. */
INLINE void v_store_vectors(innorm_dtype dtype, void *base, int64_t index, int vectors, int count,
                            const vfloat *v) {
    if (innorm_is_8bit(dtype) && vectors == GROUP &&
        (count != STREAMED || index % (GROUP * LANES) == 0)) {
        vbits bytes[GROUP];
#pragma GCC unroll 4
        for (int i = 0; i < GROUP; i++)
            bytes[i] = round_to_byte(v[i], dtype == INNORM_INT8);
        store_group_of_bytes((char *)base + index, count, bytes);
        return;
    }
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++)
        v_store(dtype, base, index + i * LANES, count, v[i]);
}

#endif
