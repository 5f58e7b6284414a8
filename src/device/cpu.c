/* The CPU as a device: its memory is the host's, and all work is done before a call returns. */
#include "device/backends.h"
#include "device/digest.h"
#include "device/host.h"
#include "tensor/vector.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, PARALLEL_WORDS = 1 << 15, CHUNK = 1 << 18 };

static void cpu_close(struct device *device) {
    (void)device;
}

static void cpu_describe(const struct device *device, cJSON *environment) {
    (void)device;
    cJSON_AddStringToObject(environment, "timer", "monotonic clock");
}

static size_t cpu_free_bytes(struct device *device) {
    (void)device;
    return host_free_bytes();
}

/* Huge pages keep the TLB, and the luck of page placement, out of the times. */
static void *cpu_allocate(struct device *device, size_t bytes) {
    (void)device;
    void *data;
    if (posix_memalign(&data, bytes >= HUGE_PAGE ? HUGE_PAGE : DEVICE_ALIGNMENT, bytes) != 0)
        return NULL;
    if (bytes >= HUGE_PAGE)
        madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

static void cpu_release(struct device *device, void *data) {
    (void)device;
    free(data);
}

static size_t chunk_at(struct device_span span, size_t at) {
    return span.bytes - at < CHUNK ? span.bytes - at : CHUNK;
}

static void cpu_fill(struct device *device, struct device_span span, int byte) {
    (void)device;
#pragma omp parallel for if (span.bytes > CHUNK)
    for (size_t at = 0; at < span.bytes; at += CHUNK)
        memset((char *)span.data + at, byte, chunk_at(span, at));
}

static void cpu_copy(struct device *device, struct device_span to, const void *from) {
    (void)device;
#pragma omp parallel for if (to.bytes > CHUNK)
    for (size_t at = 0; at < to.bytes; at += CHUNK)
        memcpy((char *)to.data + at, (const char *)from + at, chunk_at(to, at));
}

static const void *cpu_view(struct device *device, struct device_span span, struct error *err) {
    (void)device;
    (void)err;
    return span.data;
}

VECTORIZED static uint64_t digest_whole_words(const char *base, size_t from, size_t to) {
    uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = from; i < to; i++) {
        uint64_t word;
        memcpy(&word, base + 8 * i, 8);
        sum += digest_mix(word, i);
    }
    return sum;
}

/* Only the first word and the last can lie partly outside the span. */
static uint64_t digest_of(struct device_span span) {
    size_t words = digest_words(span);
    if (words < 2)
        return words ? digest_term(span, 0) : 0;
    const char *base = (const char *)span.data - (uintptr_t)span.data % 8;
    size_t last = words - 1;
    uint64_t sum = digest_term(span, 0) + digest_term(span, last);
#pragma omp parallel for reduction(+ : sum) if (words > PARALLEL_WORDS)
    for (size_t i = 1; i < last; i += PARALLEL_WORDS)
        sum += digest_whole_words(base, i, last - i < PARALLEL_WORDS ? last : i + PARALLEL_WORDS);
    return sum;
}

static bool cpu_digest(struct device *device, const struct device_span *spans, int count,
                       uint64_t *digests, struct error *err) {
    (void)device;
    (void)err;
    for (int i = 0; i < count; i++)
        digests[i] = digest_of(spans[i]);
    return true;
}

static bool cpu_wait(struct device *device, struct error *err) {
    (void)device;
    (void)err;
    return true;
}

static bool cpu_replay(struct device *device, const struct device_recording *recording,
                       struct error *err) {
    (void)device;
    return device_launch_all(recording, err);
}

static bool cpu_time(struct device *device, struct device_recording *recording, struct error *err) {
    device_get_ready(recording);
    double start = host_now_us();
    bool ok = cpu_replay(device, recording, err);
    recording->last_us = host_now_us() - start;
    return ok;
}

static const struct device_ops cpu_ops = {
    .close = cpu_close,
    .describe = cpu_describe,
    .free_bytes = cpu_free_bytes,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .fill = cpu_fill,
    .copy = cpu_copy,
    .view = cpu_view,
    .digest = cpu_digest,
    .wait = cpu_wait,
    .replay = cpu_replay,
    .time = cpu_time,
};

void device_open_cpu(struct device *device) {
    device->ops = &cpu_ops;
    device->kind = INNORM_CPU;
    device->cache_bytes = host_cache_bytes();
    snprintf(device->flag, sizeof device->flag, "cpu");
    host_cpu_name(device->name, sizeof device->name);
}
