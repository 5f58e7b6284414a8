/* Division by a run-time constant as a multiply-high, an add and a shift. The host makes the
 * constants; host and device both divide. Dividend and divisor are below 2^31. */
#ifndef INNORM_FASTDIV_H
#define INNORM_FASTDIV_H

#include <stdint.h>

#ifdef __CUDACC__
#define INNORM_ANYWHERE __host__ __device__ __forceinline__
#else
#define INNORM_ANYWHERE static inline
#endif

struct fastdiv {
    uint32_t divisor;
    uint32_t multiplier; /* the low 32 bits of 2^(32 + shift) / divisor, rounded up */
    uint32_t shift;      /* log2(divisor), rounded up */
};

static inline struct fastdiv fastdiv_by(uint32_t divisor) {
    struct fastdiv by = {divisor, 0, 0};
    while ((UINT64_C(1) << by.shift) < divisor)
        by.shift++;
    by.multiplier = (uint32_t)((((UINT64_C(1) << by.shift) - divisor) << 32) / divisor + 1);
    return by;
}

INNORM_ANYWHERE uint32_t fast_quotient(uint32_t n, struct fastdiv by) {
    return ((uint32_t)(((uint64_t)n * by.multiplier) >> 32) + n) >> by.shift;
}

INNORM_ANYWHERE uint32_t fast_remainder(uint32_t n, struct fastdiv by) {
    return n - fast_quotient(n, by) * by.divisor;
}

#endif
