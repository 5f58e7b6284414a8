// CUDA's keywords, vector types and device functions, as far as kernels/ uses them.
#ifndef EMULATED_INTRINSICS_H
#define EMULATED_INTRINSICS_H

#include "emulated_thread.h"

#include <math.h>
#include <string.h>

// __shared__ is missing on purpose: shared memory is reached through shared_memory() alone.
#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

inline float2 make_float2(float x, float y) {
    return {x, y};
}

inline float4 make_float4(float x, float y, float z, float w) {
    return {x, y, z, w};
}

inline uint2 make_uint2(unsigned x, unsigned y) {
    return {x, y};
}

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
    return {x, y, z, w};
}

namespace emulator {

template <class To, class From> To same_bits(From from) {
    To to{};
    memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}

// `source` counts from the first lane of the caller's group of `width` lanes. From outside the
// group, a lane gets its own value back.
template <class T> T shuffle(unsigned mask, T value, int source, int width) {
    static_assert(sizeof value <= sizeof(uint64_t));
    unsigned lane = source >= 0 && source < width ? (lane_id() & -width) + source : lane_id();
    return same_bits<T>(warp_exchange(mask, same_bits<uint64_t>(value), lane));
}

} // namespace emulator

inline void __syncthreads() {
    emulator::block_barrier();
}

inline int __syncthreads_or(int vote) {
    return emulator::block_barrier(vote);
}

inline void __syncwarp(unsigned mask = ~0u) {
    emulator::warp_exchange(mask, 0, 0);
}

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    return emulator::shuffle(mask, value, lane & (width - 1), width);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    return emulator::shuffle(mask, value, int(emulator::lane_id() % width - delta), width);
}

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    return emulator::shuffle(mask, value, int(emulator::lane_id() % width + delta), width);
}

// Unlike the others, this one can read from an earlier group.
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    int lane = emulator::lane_id(), source = lane ^ bits;
    return emulator::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane, 32);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    unsigned votes = unsigned(vote != 0) << emulator::lane_id();
    for (int bits = 1; bits < 32; bits *= 2)
        votes |= __shfl_xor_sync(mask, votes, bits);
    return votes;
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

inline int __any_sync(unsigned mask, int vote) {
    for (int bits = 1; bits < 32; bits *= 2)
        vote |= __shfl_xor_sync(mask, vote, bits);
    return vote;
}

// Threads take turns, so memory is always consistent and every update is atomic.
inline void __threadfence() {}

template <class T, class U> T atomicExch(T *address, U value) {
    T old = *address;
    *address = T(value);
    emulator::note_progress();
    return old;
}

template <class T, class U> T atomicAdd(T *address, U value) {
    return atomicExch(address, *address + value);
}

inline unsigned atomicInc(unsigned *address, unsigned most) {
    return atomicExch(address, *address >= most ? 0 : *address + 1);
}

template <class T> T __ldcs(const T *from) {
    return *from;
}

template <class T> void __stcs(T *to, T value) {
    *to = value;
}

inline float __uint_as_float(unsigned bits) {
    return emulator::same_bits<float>(bits);
}

inline unsigned __float_as_uint(float value) {
    return emulator::same_bits<unsigned>(value);
}

inline int __popc(unsigned value) {
    return __builtin_popcount(value);
}

inline int __clz(int value) {
    return value ? __builtin_clz(value) : 32;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= unsigned(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xff) * (b >> shift & 0xff);
    return sum;
}

inline int __dp4a(int a, int b, int sum) {
    unsigned wrapping = sum;
    for (int shift = 0; shift < 32; shift += 8)
        wrapping += int8_t(a >> shift) * int8_t(b >> shift);
    return int(wrapping);
}

inline float __saturatef(float x) {
    return x > 0 ? fminf(x, 1) : 0;
}

template <class T> T min(T a, T b) {
    return b < a ? b : a;
}

template <class T> T max(T a, T b) {
    return a < b ? b : a;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned)((uint64_t)a * b >> 32);
}

inline float rsqrtf(float value) {
    return float(1 / sqrt(double(value)));
}

#endif
