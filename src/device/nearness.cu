#include "device/backends.h"
#include "device/nearness.h"

#include <algorithm>

namespace {

constexpr unsigned THREADS = 256;
constexpr size_t MAX_BLOCKS = 4096;

__global__ void nearness_kernel(device_nearness rule, const void *y, uint64_t *far) {
    size_t stride = size_t{gridDim.x} * THREADS;
    bool near = true;
#pragma unroll 4
    for (size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x; i < rule.elements; i += stride)
        near &= nearness_holds(rule, y, i);
    if (!near)
        *far = 1;
}

} // namespace

int device_nearness_cuda(device_nearness rule, const void *y, uint64_t *far, void *stream) {
    dim3 grid(std::min(rule.elements / THREADS + 1, MAX_BLOCKS));
    void *arguments[] = {&rule, &y, &far};
    return cudaLaunchKernel(nearness_kernel, grid, dim3(THREADS), arguments, 0,
                            static_cast<cudaStream_t>(stream));
}
