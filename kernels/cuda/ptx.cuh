/* Every line of inline PTX, each with a plain form for the cards that lack the instruction. */
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <type_traits>

__device__ __forceinline__ unsigned char *shared_memory() {
    extern __shared__ __align__(16) unsigned char dynamic_shared[];
    return dynamic_shared;
}

/* How soon L2 should give up a line. */
enum class Eviction { normal, first };

__device__ __forceinline__ uint64_t cache_policy(Eviction eviction) {
#if __CUDA_ARCH__ == 900
    /* What createpolicy gives here. ptxas would spend six instructions on it at each access. */
    const uint64_t first = 0x12f0000000000000, normal = 0x16f0000000000000;
#else
    uint64_t first = 0, normal = 0;
#if __CUDA_ARCH__ >= 800
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
#endif
#endif
    return eviction == Eviction::first ? first : normal;
}

/* Coherent, since y may be x; past L1, since no thread reads a line twice soon. */
__device__ __forceinline__ uint4 load_global16(const void *from, uint64_t policy) {
#if __CUDA_ARCH__ >= 800
    uint4 v;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(from), "l"(policy));
    return v;
#else
    return __ldcg(static_cast<const uint4 *>(from));
#endif
}

__device__ __forceinline__ uint2 load_global8(const void *from, uint64_t policy) {
#if __CUDA_ARCH__ >= 800
    uint2 v;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v2.u32 {%0, %1}, [%2], %3;"
                 : "=r"(v.x), "=r"(v.y)
                 : "l"(from), "l"(policy));
    return v;
#else
    return __ldcg(static_cast<const uint2 *>(from));
#endif
}

__device__ __forceinline__ uint32_t load_global4(const void *from, uint64_t policy) {
#if __CUDA_ARCH__ >= 800
    uint32_t v;
    asm volatile("ld.global.L2::cache_hint.L2::256B.u32 %0, [%1], %2;"
                 : "=r"(v)
                 : "l"(from), "l"(policy));
    return v;
#else
    return __ldcg(static_cast<const uint32_t *>(from));
#endif
}

/* To leave L2 first. Unlike a policy, this takes no registers. */
__device__ __forceinline__ void store_global4(void *to, uint32_t v) {
    __stcs(static_cast<uint32_t *>(to), v);
}

__device__ __forceinline__ void store_global8(void *to, uint2 v, uint64_t policy) {
#if __CUDA_ARCH__ >= 800
    asm volatile("st.global.L2::cache_hint.v2.u32 [%0], {%1, %2}, %3;" ::"l"(to), "r"(v.x),
                 "r"(v.y), "l"(policy));
#else
    __stcs(static_cast<uint2 *>(to), v);
#endif
}

__device__ __forceinline__ void store_global16(void *to, uint4 v, uint64_t policy) {
#if __CUDA_ARCH__ >= 800
    asm volatile("st.global.L2::cache_hint.v4.u32 [%0], {%1, %2, %3, %4}, %5;" ::"l"(to), "r"(v.x),
                 "r"(v.y), "r"(v.z), "r"(v.w), "l"(policy));
#else
    __stcs(static_cast<uint4 *>(to), v);
#endif
}

/* Starts a copy of 4, 8 or 16 bytes from global memory to `offset` bytes past `to` in shared
 * memory, in the group that the next commit closes. */
template <int BYTES>
__device__ __forceinline__ void copy_async(void *to, int offset, const void *from,
                                           uint64_t policy) {
#if __CUDA_ARCH__ >= 800
    /* The mask changes nothing, but keeps ptxas 13.0 from moving a part of the address into a
     * uniform register: with a cache hint it encodes that form as an illegal instruction. */
    uint32_t address = (uint32_t)__cvta_generic_to_shared(to) & 0x7fffffffu;
    if (BYTES == 16)
        asm volatile(
            "cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(address + offset),
            "l"(from), "l"(policy)
            : "memory");
    else
        asm volatile(
            "cp.async.ca.shared.global.L2::cache_hint [%0], [%1], %3, %2;" ::"r"(address + offset),
            "l"(from), "l"(policy), "n"(BYTES)
            : "memory");
#else
    using Bits =
        std::conditional_t<BYTES == 16, uint4, std::conditional_t<BYTES == 8, uint2, uint32_t>>;
    *reinterpret_cast<Bits *>(static_cast<char *>(to) + offset) =
        __ldcg(static_cast<const Bits *>(from));
#endif
}

__device__ __forceinline__ void copy_async_commit() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits until no more than this thread's newest PENDING groups are in flight. */
template <int PENDING> __device__ __forceinline__ void copy_async_wait() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

__device__ __forceinline__ void prefetch_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* Both are multiples of 16. */
__device__ __forceinline__ void prefetch_vectors_l2(uintptr_t address, uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(address),
                 "r"(bytes), "l"(cache_policy(Eviction::first)));
#endif
}

/* Whole 8-byte accesses that every block of the grid sees. */
__device__ __forceinline__ uint64_t load_relaxed(const uint64_t *from) {
    uint64_t v;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(v) : "l"(from) : "memory");
    return v;
}

__device__ __forceinline__ void store_relaxed(uint64_t *to, uint64_t v) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(v) : "memory");
}

/* Returns what was there. */
__device__ __forceinline__ uint64_t add_relaxed(uint64_t *to, uint64_t v) {
    asm volatile("atom.relaxed.gpu.global.add.u64 %0, [%1], %0;" : "+l"(v) : "l"(to) : "memory");
    return v;
}

/* Keeps the compiler from working something out from a word once, and holding that in registers. */
__device__ __forceinline__ void forget_value(uint32_t &word) {
    asm volatile("" : "+r"(word));
}

template <class T> __device__ __forceinline__ void forget_address(T *&address) {
    asm volatile("" : "+l"(address));
}

/* Returns once the stream's earlier work has ended, and all that it wrote can be seen. */
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ __forceinline__ uint32_t cycles_now() {
    uint32_t cycles;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles)::"memory");
    return cycles;
}

/* Clusters, from sm_90 on. A mailbox is an mbarrier in shared memory that counts the bytes which
 * the cluster's blocks have sent to this one. It is used once. */

__device__ __forceinline__ void mailbox_open(uint64_t *mailbox, uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
    uint32_t address = (uint32_t)__cvta_generic_to_shared(mailbox);
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                 "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;\n"
                 "fence.mbarrier_init.release.cluster;" ::"r"(address),
                 "r"(bytes)
                 : "memory");
#endif
}

/* The two halves of a barrier of the whole cluster, which orders only mailbox_open(). */
__device__ __forceinline__ void cluster_arrive() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
}

__device__ __forceinline__ void cluster_wait() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

/* `to` and `mailbox` are in this block's shared memory, and stand for their like in `block`'s. */
__device__ __forceinline__ void mailbox_send(uint64_t *mailbox, uint32_t block, void *to,
                                             uint64_t word) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{\n.reg .b32 to, mailbox;\n"
        "mapa.shared::cluster.u32 to, %0, %2;\n"
        "mapa.shared::cluster.u32 mailbox, %1, %2;\n"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [to], %3, [mailbox];\n}" ::
            "r"((uint32_t)__cvta_generic_to_shared(to)),
        "r"((uint32_t)__cvta_generic_to_shared(mailbox)), "r"(block), "l"(word)
        : "memory");
#endif
}

__device__ __forceinline__ void mailbox_wait(uint64_t *mailbox) {
#if __CUDA_ARCH__ >= 900
    for (uint32_t full = 0; !full;)
        asm volatile("{\n.reg .pred full;\n"
                     "mbarrier.try_wait.parity.shared::cta.b64 full, [%1], 0;\n"
                     "selp.u32 %0, 1, 0, full;\n}"
                     : "=r"(full)
                     : "r"((uint32_t)__cvta_generic_to_shared(mailbox))
                     : "memory");
#endif
}

/* Unlike fmaxf and fminf, these keep a NaN in `a`. */
__device__ __forceinline__ float max_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a < b ? b : a;
#endif
}

__device__ __forceinline__ float min_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a > b ? b : a;
#endif
}

/* One instruction each, good to an ulp or two; subnormals count as zero. */
__device__ __forceinline__ float fast_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ __forceinline__ float fast_rsqrt(float x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ __forceinline__ float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* Rounds to nearest even, NaN to 0, and saturates; `a` lands in the lowest byte. */
template <bool SIGNED>
__device__ __forceinline__ uint32_t round_to_bytes(float a, float b, float c, float d) {
    uint32_t high, all;
    int ia = __float2int_rn(a), ib = __float2int_rn(b);
    int ic = __float2int_rn(c), id = __float2int_rn(d);
    if (SIGNED) {
        asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(id), "r"(ic));
        asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(ib), "r"(ia), "r"(high));
    } else {
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(id), "r"(ic));
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(ib), "r"(ia), "r"(high));
    }
    return all;
}

/* Likewise for one. */
template <bool SIGNED> __device__ __forceinline__ uint32_t round_to_byte(float a) {
    uint32_t byte;
    if (SIGNED)
        asm("cvt.pack.sat.s8.s32.b32 %0, %1, %1, 0;" : "=r"(byte) : "r"(__float2int_rn(a)));
    else
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %1, 0;" : "=r"(byte) : "r"(__float2int_rn(a)));
    return byte;
}
