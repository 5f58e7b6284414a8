#include "support/stress_cuda.h"

namespace {

constexpr unsigned THREADS = 256;

__global__ void compare_kernel(uint4 *y, const uint4 *expected, size_t count, int *differs) {
    size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
    if (i >= count)
        return;
    uint4 a = y[i], b = expected[i];
    if (a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w)
        *differs = 1;
    y[i] = make_uint4(~0U, ~0U, ~0U, ~0U);
}

/* The loop is counted, so it ends whatever the clock does. */
__global__ void occupy_kernel(int cycles) {
    int own = cycles / (1 + blockIdx.x % 4);
    long long start = clock64();
    for (int i = 0; i < own && clock64() - start < own; i++) {
    }
}

} // namespace

cudaError_t stress_compare(void *y, const void *expected, size_t bytes, int *differs,
                           cudaStream_t stream) {
    size_t count = bytes / sizeof(uint4);
    void *arguments[] = {&y, &expected, &count, &differs};
    return cudaLaunchKernel(reinterpret_cast<const void *>(compare_kernel),
                            dim3((count + THREADS - 1) / THREADS), dim3(THREADS), arguments, 0,
                            stream);
}

cudaError_t stress_occupy(int blocks, int cycles, cudaStream_t stream) {
    void *arguments[] = {&cycles};
    return cudaLaunchKernel(reinterpret_cast<const void *>(occupy_kernel), dim3(blocks), dim3(1024),
                            arguments, 0, stream);
}
