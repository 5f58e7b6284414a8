/* How a block begins. */
#pragma once

#include "cuda/ptx.cuh"
#include "cuda/stagger.h"

/* A grid may start `early`, so nothing touches global memory before this. `order` counts the grid's
 * teams, or its lone blocks, as they are launched. */
__device__ __forceinline__ void await_start(stagger by, uint32_t order) {
    await_earlier_kernels();
    if (__builtin_expect(order < by.teams, false))
        for (const uint32_t from = cycles_now();
             cycles_now() - from < order * by.sixteenths / 16;) {
        }
}
