/* The vector layer for AVX-512 F, BW and VL. A full mask compiles to a plain access. */
#ifdef __x86_64__
#define LANES 16
#include "vector.h"

#include <immintrin.h>

INLINE vfloat v_all(float value) {
    return _mm512_set1_ps(value);
}

INLINE vfloat v_fma(vfloat a, vfloat b, vfloat c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vfloat v_min(vfloat a, vfloat b) {
    return _mm512_min_ps(a, b);
}

INLINE vfloat v_max(vfloat a, vfloat b) {
    return _mm512_max_ps(a, b);
}

INLINE vfloat v_if_negative(vfloat test, vfloat then, vfloat otherwise) {
    __mmask16 negative = _mm512_cmp_ps_mask(test, _mm512_setzero_ps(), _CMP_LT_OQ);
    return _mm512_mask_blend_ps(negative, otherwise, then);
}

INLINE vfloat v_pair_sums(vfloat a, vfloat b) {
    vint even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(a, (__m512i)even, b) +
           _mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
}

INLINE float v_sum(vfloat v) {
    return _mm512_reduce_add_ps(v);
}

INLINE vbits v_round(vfloat v) {
    return (vbits)_mm512_cvtps_epi32(v);
}

INLINE __mmask16 mask_of(int count) {
    return (__mmask16)((1U << count) - 1);
}

INLINE vfloat load_floats(const void *from, int count) {
    return _mm512_maskz_loadu_ps(mask_of(count), from);
}

INLINE vfloat load_halves(const void *from, int count) {
    return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(mask_of(count), from));
}

INLINE vbits load_words(const void *from, int count) {
    return (vbits)_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(mask_of(count), from));
}

INLINE vint load_bytes(const void *from, int count, bool is_signed) {
    __m128i bytes = _mm_maskz_loadu_epi8(mask_of(count), from);
    return (vint)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

INLINE void store_floats(void *to, int count, vfloat v) {
    if (count == STREAMED)
        _mm512_stream_ps(to, v);
    else
        _mm512_mask_storeu_ps(to, mask_of(count), v);
}

INLINE void store_packed_words(void *to, int count, __m256i words) {
    if (count == STREAMED)
        _mm256_stream_si256(to, words);
    else
        _mm256_mask_storeu_epi16(to, mask_of(count), words);
}

INLINE void store_halves(void *to, int count, vfloat v) {
    store_packed_words(to, count, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void store_words(void *to, int count, vbits v) {
    store_packed_words(to, count, _mm512_cvtepi32_epi16((__m512i)v));
}

INLINE void store_bytes(void *to, int count, vbits v) {
    __m128i bytes = _mm512_cvtepi32_epi8((__m512i)v);
    if (count == STREAMED)
        _mm_stream_si128(to, bytes);
    else
        _mm_mask_storeu_epi8(to, mask_of(count), bytes);
}

/* Packing saturates, so only the low bytes may be set. It also works within each quarter. */
INLINE void store_group_of_bytes(void *to, int count, const vbits *v) {
    __m512i low = _mm512_set1_epi16(0xff);
    __m512i quarters = _mm512_packus_epi16(_mm512_packs_epi32((__m512i)v[0], (__m512i)v[1]) & low,
                                           _mm512_packs_epi32((__m512i)v[2], (__m512i)v[3]) & low);
    __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    store_floats(to, count, (vfloat)_mm512_permutexvar_epi32(order, quarters));
}

INLINE void order_streamed_stores(void) {
    _mm_sfence();
}

#define KERNELS innorm_cpu_avx512
#include "kernels.h"
#endif
