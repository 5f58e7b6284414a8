/* How a block begins. */
#pragma once

#include "cuda/ptx.cuh"
#include "cuda/stagger.h"

/* A grid may start `early`, so nothing touches global memory before this. `order` counts the grid's
 * teams, or its lone blocks, as they are launched.
 *
 * `first` is the address of the thread's first load, and never null. Testing it keeps ptxas from
 * moving the wait ahead of the work that finds it. */
__device__ __forceinline__ void await_start(stagger by, uint32_t order, const void *first) {
    uintptr_t address = reinterpret_cast<uintptr_t>(first);
    if (address > 16)
        await_earlier_kernels();
    if (__builtin_expect(order < by.teams, false))
        for (const uint32_t from = cycles_now();
             cycles_now() - from < order * by.sixteenths / 16;) {
        }
}
