// Stands in for the toolkit's header.
#ifndef EMULATOR_CUDA_FP16_H
#define EMULATOR_CUDA_FP16_H

#include "cuda_runtime.h"
#include "tensor/dtype.h"

struct __half {
    uint16_t bits;
};

struct alignas(4) __half2 {
    __half x, y;
};

inline __half __ushort_as_half(uint16_t bits) {
    return {bits};
}

inline float __half2float(__half value) {
    return float(dtype_load(INNORM_FP16, &value.bits, 0));
}

inline __half __float2half_rn(float value) {
    __half rounded;
    dtype_store(INNORM_FP16, &rounded.bits, 0, value);
    return rounded;
}

inline __half2 __floats2half2_rn(float x, float y) {
    return {__float2half_rn(x), __float2half_rn(y)};
}

#endif
