/* Warp shuffles of any plain value (a float, a half, a packed vector, a struct), a word at a time,
 * within groups of `width` lanes, a power of two. The whole warp must call them. */
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <string.h>

enum class Shuffle { indexed, down, butterfly };

template <Shuffle MODE, class T>
__device__ __forceinline__ T warp_shuffle(T value, int lane, int width = 32) {
    constexpr unsigned ALL = 0xffffffffu;
    constexpr int WORDS = ((int)sizeof(T) + 3) / 4;
    uint32_t word[WORDS] = {};
    memcpy(word, &value, sizeof value);
#pragma unroll
    for (int w = 0; w < WORDS; w++) {
        if constexpr (MODE == Shuffle::indexed)
            word[w] = __shfl_sync(ALL, word[w], lane, width);
        else if constexpr (MODE == Shuffle::down)
            word[w] = __shfl_down_sync(ALL, word[w], lane, width);
        else
            word[w] = __shfl_xor_sync(ALL, word[w], lane, width);
    }
    memcpy(static_cast<void *>(&value), word, sizeof value);
    return value;
}
