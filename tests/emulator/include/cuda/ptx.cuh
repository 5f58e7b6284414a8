// Stands in for kernels/cuda/ptx.cuh, which says what each function is for.
#pragma once

#include "tensor/dtype.h"

#include <cuda_runtime.h>

inline unsigned char *shared_memory() {
    return static_cast<unsigned char *>(emulator::block_shared_memory());
}

enum class Eviction { normal, first };

inline uint64_t cache_policy(Eviction) {
    return 0;
}

inline uint4 load_global16(const void *from, uint64_t) {
    return *static_cast<const uint4 *>(from);
}

inline uint2 load_global8(const void *from, uint64_t) {
    return *static_cast<const uint2 *>(from);
}

inline uint32_t load_global4(const void *from, uint64_t) {
    return *static_cast<const uint32_t *>(from);
}

inline void store_global4(void *to, uint32_t v) {
    *static_cast<uint32_t *>(to) = v;
}

inline void store_global16(void *to, uint4 v, uint64_t) {
    *static_cast<uint4 *>(to) = v;
}

inline void store_global8(void *to, uint2 v, uint64_t) {
    *static_cast<uint2 *>(to) = v;
}

template <int BYTES> void copy_async(void *to, int offset, const void *from, uint64_t) {
    emulator::start_copy(static_cast<char *>(to) + offset, from, BYTES);
}

inline void copy_async_commit() {
    emulator::commit_copies();
}

template <int PENDING> void copy_async_wait() {
    emulator::await_copies(PENDING);
}

inline void prefetch_l2(const void *) {}

// Faults if the last vector is past a tensor's end.
inline void prefetch_vectors_l2(uintptr_t address, uint32_t bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    [[maybe_unused]] char last = *reinterpret_cast<const volatile char *>(address + bytes - 1);
}

inline uint64_t load_relaxed(const uint64_t *from) {
    emulator::poll();
    return *from;
}

inline void store_relaxed(uint64_t *to, uint64_t v) {
    atomicExch(to, v);
}

inline uint64_t add_relaxed(uint64_t *to, uint64_t v) {
    return atomicAdd(to, v);
}

inline void forget_value(uint32_t &) {}

template <class T> inline void forget_address(T *&) {}

inline void await_earlier_kernels() {}

// A wait for the clock ends within a few looks at it.
inline uint32_t cycles_now() {
    static uint32_t cycles;
    return cycles += 1000;
}

// A mailbox holds the bytes that it still waits for.
inline void mailbox_open(uint64_t *mailbox, uint32_t bytes) {
    *mailbox = bytes;
}

inline void cluster_arrive() {
    emulator::cluster_arrive();
}

inline void cluster_wait() {
    emulator::cluster_wait();
}

inline void mailbox_send(uint64_t *mailbox, uint32_t block, void *to, uint64_t word) {
    *static_cast<uint64_t *>(emulator::in_block(to, block)) = word;
    atomicAdd(static_cast<uint64_t *>(emulator::in_block(mailbox, block)), -sizeof word);
}

inline void mailbox_wait(const uint64_t *mailbox) {
    while (*mailbox)
        emulator::poll();
}

inline float max_nan(float a, float b) {
    return a < b || isnan(b) ? b : a;
}

inline float min_nan(float a, float b) {
    return a > b || isnan(b) ? b : a;
}

inline float flush_subnormal(float x) {
    return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x;
}

inline float fast_reciprocal(float x) {
    return flush_subnormal(1 / flush_subnormal(x));
}

inline float fast_rsqrt(float x) {
    return 1 / sqrtf(flush_subnormal(x));
}

inline float fast_exp2(float x) {
    return flush_subnormal(exp2f(x));
}

template <bool SIGNED> uint32_t round_to_bytes(float a, float b, float c, float d) {
    auto byte = [](float v) {
        return uint32_t(integer_encode(v, SIGNED ? -128 : 0, SIGNED ? 127 : 255)) & 0xff;
    };
    return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
}

template <bool SIGNED> uint32_t round_to_byte(float a) {
    return round_to_bytes<SIGNED>(a, a, 0, 0);
}
