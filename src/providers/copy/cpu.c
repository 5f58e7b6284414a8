/* A threaded copy. Ordinary stores win while the target is in cache; streaming stores, which do not
 * read it first, usually win where it is not. Prefetching helps some processors and not others. */
#include "providers/copy/copy.h"

#include <omp.h>
#include <string.h>

enum {
    LINE = 64,
    SERIAL_BYTES = 32 << 10, /* no more is worth waking threads for */
    PIECE_BYTES = 64 << 10,  /* under the size at which memcpy turns to streaming stores itself */
};

/* For one thread's share of a call. */
typedef void span_copier(struct copy_call span);

static innorm_status share_out(const struct copy_call *call, span_copier *copy) {
    size_t lines = (call->bytes + LINE - 1) / LINE;
    const char *second = call->second ? call->second : call->from;
#pragma omp parallel num_threads(call->threads) if (call->bytes > SERIAL_BYTES)
    {
        size_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
        size_t first = lines * thread / threads * LINE;
        size_t end = thread + 1 == threads ? call->bytes : lines * (thread + 1) / threads * LINE;
        copy((struct copy_call){.to = (char *)call->to + first,
                                .from = (const char *)call->from + first,
                                .bytes = end - first,
                                .second = second + first,
                                .mask = call->mask});
    }
    return INNORM_OK;
}

static void store_span(struct copy_call span) {
    char *to = span.to;
    const char *from = span.from;
    for (size_t at = 0; at < span.bytes; at += PIECE_BYTES)
        memcpy(to + at, from + at, span.bytes - at < PIECE_BYTES ? span.bytes - at : PIECE_BYTES);
}

static void store_joined_span(struct copy_call span) {
    char *to = span.to;
    const char *from = span.from, *second = span.second;
#pragma omp simd
    for (size_t at = 0; at < span.bytes; at++)
        to[at] = (char)(from[at] | (second[at] & span.mask));
}

static innorm_status copy_ordinary(const struct copy_call *call, innorm_message *why) {
    (void)why;
    return share_out(call, call->second ? store_joined_span : store_span);
}

#ifdef __x86_64__
#include <immintrin.h>

enum { LEAD_BYTES = 2048 };

/* It does not fault, so it may reach beyond the span. */
static inline void prefetch_ahead(const char *from) {
    __builtin_prefetch(from + LEAD_BYTES, 0, 2);
}

__attribute__((target("avx"))) static inline void stream_lines(char *to, const char *from,
                                                               size_t bytes, bool prefetch) {
    size_t at = 0;
    for (; at + LINE <= bytes; at += LINE) {
        if (prefetch)
            prefetch_ahead(from + at);
        const __m256i *source = (const __m256i *)(from + at);
        __m256i low = _mm256_load_si256(source), high = _mm256_load_si256(source + 1);
        _mm256_stream_si256((__m256i *)(to + at), low);
        _mm256_stream_si256((__m256i *)(to + at) + 1, high);
    }
    memcpy(to + at, from + at, bytes - at);
    _mm_sfence();
}

__attribute__((target("avx"))) static void stream_span(struct copy_call span) {
    stream_lines(span.to, span.from, span.bytes, false);
}

__attribute__((target("avx"))) static void prefetch_span(struct copy_call span) {
    stream_lines(span.to, span.from, span.bytes, true);
}

__attribute__((target("avx"))) static void joined_span(struct copy_call span) {
    enum { LANES = 8 };
    float *to = span.to;
    const float *from = span.from, *second = span.second;
    __m256 mask = _mm256_castsi256_ps(_mm256_set1_epi32((int)span.mask));
    size_t at = 0;
    for (; (at + 2 * LANES) * sizeof *to <= span.bytes; at += 2 * LANES) {
        prefetch_ahead((const char *)(from + at));
        prefetch_ahead((const char *)(second + at));
        for (size_t i = at; i < at + 2 * LANES; i += LANES)
            _mm256_stream_ps(to + i, _mm256_or_ps(_mm256_load_ps(from + i),
                                                  _mm256_and_ps(_mm256_load_ps(second + i), mask)));
    }
    memcpy(to + at, from + at, span.bytes - at * sizeof *to);
    _mm_sfence();
}

__attribute__((target("avx512f"))) static void wide_span(struct copy_call span) {
    char *to = span.to;
    const char *from = span.from;
    size_t at = 0, bytes = span.bytes;
    for (; at + LINE <= bytes; at += LINE) {
        prefetch_ahead(from + at);
        _mm512_stream_si512((__m512i *)(to + at), _mm512_load_si512(from + at));
    }
    memcpy(to + at, from + at, bytes - at);
    _mm_sfence();
}

static innorm_status copy_streaming(const struct copy_call *call, innorm_message *why) {
    (void)why;
    return share_out(call, stream_span);
}

static innorm_status copy_prefetching(const struct copy_call *call, innorm_message *why) {
    (void)why;
    return share_out(call, __builtin_cpu_supports("avx512f") ? wide_span : prefetch_span);
}

static innorm_status copy_joining(const struct copy_call *call, innorm_message *why) {
    (void)why;
    return share_out(call, joined_span);
}

static bool has_avx(void) {
    return __builtin_cpu_supports("avx");
}
#endif

const struct copy_method copy_methods_cpu[] = {
    {"ordinary stores", copy_ordinary, NULL, 1},
    {"two sources, ordinary stores", copy_ordinary, NULL, 2},
#ifdef __x86_64__
    {"streaming stores", copy_streaming, has_avx, 1},
    {"streaming stores, prefetched", copy_prefetching, has_avx, 1},
    {"two sources, streaming stores", copy_joining, has_avx, 2},
#endif
    {0},
};
