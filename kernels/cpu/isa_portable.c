/* The vector layer for any processor: the compiler's 16-byte vectors, and fp16 by hand. */
#define LANES 4
#include "vector.h"

typedef uint16_t packed_words __attribute__((vector_size(2 * LANES)));
typedef uint8_t packed_bytes __attribute__((vector_size(LANES)));

INLINE vfloat v_all(float value) {
    return value - (vfloat){0};
}

INLINE vfloat v_fma(vfloat a, vfloat b, vfloat c) {
    return a * b + c;
}

INLINE vfloat v_min(vfloat a, vfloat b) {
    return (vfloat)v_select(a < b, (vbits)a, (vbits)b);
}

INLINE vfloat v_max(vfloat a, vfloat b) {
    return (vfloat)v_select(a > b, (vbits)a, (vbits)b);
}

INLINE vfloat v_if_negative(vfloat test, vfloat then, vfloat otherwise) {
    return (vfloat)v_select(test < 0, (vbits)then, (vbits)otherwise);
}

INLINE vfloat v_pair_sums(vfloat a, vfloat b) {
    return (vfloat){a[0], a[2], b[0], b[2]} + (vfloat){a[1], a[3], b[1], b[3]};
}

INLINE float v_sum(vfloat v) {
    return (v[0] + v[2]) + (v[1] + v[3]);
}

INLINE vbits v_round(vfloat v) {
    return (vbits)(v_keep(v_is_number(v), v) + ROUNDER);
}

INLINE vfloat load_floats(const void *from, int count) {
    vfloat v = {0};
    memcpy(&v, from, count * sizeof(float));
    return v;
}

INLINE vbits load_words(const void *from, int count) {
    packed_words words = {0};
    memcpy(&words, from, count * sizeof(uint16_t));
    return __builtin_convertvector(words, vbits);
}

INLINE vint load_bytes(const void *from, int count, bool is_signed) {
    packed_bytes bytes = {0};
    memcpy(&bytes, from, count);
    vint wide = __builtin_convertvector(bytes, vint);
    return is_signed ? (wide ^ 128) - 128 : wide;
}

/* Moved into a float's fields, a half is too small by 2^112, subnormal or not. */
INLINE vfloat load_halves(const void *from, int count) {
    vbits half = load_words(from, count);
    vbits magnitude = half & 0x7fff;
    vbits finite = (vbits)((vfloat)(magnitude << 13) * 0x1p112F);
    vbits special = (vbits)((vint)magnitude >= 0x7c00) & 0x7f800000;
    return (vfloat)(finite | special | (half ^ magnitude) << 16);
}

/* Plain C has no streaming store. */
INLINE size_t stored_lanes(int count) {
    return count == STREAMED ? LANES : count;
}

INLINE void order_streamed_stores(void) {}

INLINE void store_floats(void *to, int count, vfloat v) {
    memcpy(to, &v, stored_lanes(count) * sizeof(float));
}

INLINE void store_words(void *to, int count, vbits v) {
    packed_words words = __builtin_convertvector(v, packed_words);
    memcpy(to, &words, stored_lanes(count) * sizeof(uint16_t));
}

INLINE void store_bytes(void *to, int count, vbits v) {
    packed_bytes bytes = __builtin_convertvector(v, packed_bytes);
    memcpy(to, &bytes, stored_lanes(count));
}

INLINE void store_group_of_bytes(void *to, int count, const vbits *v) {
    for (int i = 0; i < GROUP; i++)
        store_bytes((char *)to + i * LANES, count, v[i]);
}

INLINE void store_halves(void *to, int count, vfloat v) {
    vfloat magnitude = v_min(v_abs(v), v_all(0x1p16F)); /* which encodes as infinity, as NaN will */
    vbits bits = (vbits)magnitude;
    vbits normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    vbits subnormal = (vbits)(magnitude + 0.5F) & 0x7ff; /* a step of 0.5F is a subnormal half's */
    vbits quiet = ~(vbits)v_is_number(v) & 0x200;
    vbits sign = (vbits)v >> 16 & 0x8000;
    store_words(to, count, v_select(magnitude < 0x1p-14F, subnormal, normal) | quiet | sign);
}

#define KERNELS innorm_cpu_portable
#include "kernels.h"
