/* The vector layer for AVX2 with FMA and F16C. */
#ifdef __x86_64__
#define LANES 8
#include "vector.h"

#include <immintrin.h>

INLINE vfloat v_all(float value) {
    return _mm256_set1_ps(value);
}

INLINE vfloat v_fma(vfloat a, vfloat b, vfloat c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vfloat v_min(vfloat a, vfloat b) {
    return _mm256_min_ps(a, b);
}

INLINE vfloat v_max(vfloat a, vfloat b) {
    return _mm256_max_ps(a, b);
}

INLINE vfloat v_if_negative(vfloat test, vfloat then, vfloat otherwise) {
    return _mm256_blendv_ps(otherwise, then, test);
}

INLINE vfloat v_pair_sums(vfloat a, vfloat b) {
    vfloat by_half = _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd);
    return (vfloat)_mm256_permute4x64_pd((__m256d)by_half, 0xd8);
}

INLINE float v_sum(vfloat v) {
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE vbits v_round(vfloat v) {
    return (vbits)_mm256_cvtps_epi32(v);
}

/* AVX2 cannot mask elements narrower than 4 bytes, so a tail moves as the powers of two in its
 * size. That stays in registers: a vector load of a buffer just filled in pieces would stall. */
INLINE uint64_t load_under_8(const char *from, int size) {
    uint64_t value = 0;
#pragma GCC unroll 3
    for (int piece = 1; piece < 8; piece *= 2)
        if (size & piece) {
            uint64_t part = 0;
            memcpy(&part, from + (size & -2 * piece), piece);
            value = value << 8 * piece | part;
        }
    return value;
}

INLINE void store_under_8(char *to, int size, uint64_t value) {
#pragma GCC unroll 3
    for (int piece = 4; piece > 0; piece /= 2)
        if (size & piece) {
            memcpy(to, &value, piece);
            to += piece;
            value >>= 8 * piece;
        }
}

INLINE __m128i load_up_to_16(const char *from, int size) {
    if (size == 16)
        return _mm_loadu_si128((const __m128i *)from);
    if (size < 8)
        return _mm_cvtsi64_si128((int64_t)load_under_8(from, size));
    __m128i low = _mm_loadl_epi64((const __m128i *)from);
    return size == 8 ? low : _mm_insert_epi64(low, (int64_t)load_under_8(from + 8, size - 8), 1);
}

INLINE void store_up_to_16(char *to, int size, __m128i v) {
    if (size == 2 * STREAMED) {
        _mm_stream_si128((__m128i *)to, v);
    } else if (size == STREAMED) {
        _mm_stream_si64((long long *)to, _mm_cvtsi128_si64(v));
    } else if (size == 16) {
        _mm_storeu_si128((__m128i *)to, v);
    } else if (size < 8) {
        store_under_8(to, size, _mm_cvtsi128_si64(v));
    } else {
        _mm_storel_epi64((__m128i *)to, v);
        store_under_8(to + 8, size - 8, _mm_extract_epi64(v, 1));
    }
}

INLINE vfloat load_floats(const void *from, int count) {
    return count == LANES ? _mm256_loadu_ps(from)
                          : _mm256_maskload_ps(from, (__m256i)first_lanes(count));
}

INLINE vfloat load_halves(const void *from, int count) {
    return _mm256_cvtph_ps(load_up_to_16(from, 2 * count));
}

INLINE vbits load_words(const void *from, int count) {
    return (vbits)_mm256_cvtepu16_epi32(load_up_to_16(from, 2 * count));
}

INLINE vint load_bytes(const void *from, int count, bool is_signed) {
    __m128i bytes = load_up_to_16(from, count);
    return (vint)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

INLINE void store_floats(void *to, int count, vfloat v) {
    if (count == STREAMED)
        _mm256_stream_ps(to, v);
    else if (count == LANES)
        _mm256_storeu_ps(to, v);
    else
        _mm256_maskstore_ps(to, (__m256i)first_lanes(count), v);
}

INLINE void store_halves(void *to, int count, vfloat v) {
    store_up_to_16(to, 2 * count, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void store_words(void *to, int count, vbits v) {
    __m128i low = _mm256_castsi256_si128((__m256i)v);
    store_up_to_16(to, 2 * count, _mm_packus_epi32(low, _mm256_extracti128_si256((__m256i)v, 1)));
}

INLINE void store_bytes(void *to, int count, vbits v) {
    __m256i picked = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0c080400));
    __m128i low = _mm256_castsi256_si128(picked);
    store_up_to_16(to, count, _mm_unpacklo_epi32(low, _mm256_extracti128_si256(picked, 1)));
}

/* Packing saturates, so only the low bytes may be set. It also works within each half. */
INLINE void store_group_of_bytes(void *to, int count, const vbits *v) {
    __m256i low = _mm256_set1_epi16(0xff);
    __m256i halves = _mm256_packus_epi16(_mm256_packs_epi32((__m256i)v[0], (__m256i)v[1]) & low,
                                         _mm256_packs_epi32((__m256i)v[2], (__m256i)v[3]) & low);
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    store_floats(to, count, (vfloat)_mm256_permutevar8x32_epi32(halves, order));
}

INLINE void order_streamed_stores(void) {
    _mm_sfence();
}

#define KERNELS innorm_cpu_avx2
#include "kernels.h"
#endif
