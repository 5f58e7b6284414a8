/* A plain copy kernel in 16-byte vectors, and the runtime's own copy. */
#include "cuda/runtime.h"
#include "providers/copy/copy.h"

#include <cuda_runtime.h>

namespace {

constexpr unsigned THREADS = 256;

/* A thread issues all its loads before its first store. Block 0 also takes the last few bytes. */
template <int VECTORS, int SOURCES>
__global__ void __launch_bounds__(THREADS) copy_kernel(copy_call call) {
    const uint4 *from = static_cast<const uint4 *>(call.from);
    uint4 *to = static_cast<uint4 *>(call.to);
    size_t count = call.bytes / sizeof(uint4);
    size_t first = size_t{blockIdx.x} * THREADS * VECTORS + threadIdx.x;
    uint4 held[VECTORS] = {};
#pragma unroll
    for (int i = 0; i < VECTORS; i++)
        if (first + i * THREADS < count)
            held[i] = from[first + i * THREADS];
#pragma unroll
    for (int i = 0; SOURCES > 1 && i < VECTORS; i++) {
        if (first + i * THREADS >= count)
            break;
        uint4 other = static_cast<const uint4 *>(call.second)[first + i * THREADS];
        held[i].x |= (other.x | other.y | other.z | other.w) & call.mask;
    }
#pragma unroll
    for (int i = 0; i < VECTORS; i++)
        if (first + i * THREADS < count)
            to[first + i * THREADS] = held[i];
    if (first < call.bytes % sizeof(uint4))
        reinterpret_cast<char *>(to + count)[first] =
            reinterpret_cast<const char *>(from + count)[first];
}

template <int VECTORS, int SOURCES>
innorm_status copy_by_kernel(const copy_call *call, innorm_message *why) {
    gpu_grid grid = {};
    grid.kernel = reinterpret_cast<const void *>(copy_kernel<VECTORS, SOURCES>);
    grid.blocks = innorm_ceil_div(call->bytes, sizeof(uint4) * THREADS * VECTORS);
    grid.threads = THREADS;
    copy_call parameters = *call;
    return gpu_launch(&grid, &parameters, call->stream, why);
}

innorm_status copy_by_runtime(const copy_call *call, innorm_message *why) {
    cudaError_t error = cudaMemcpyAsync(call->to, call->from, call->bytes, cudaMemcpyDeviceToDevice,
                                        static_cast<cudaStream_t>(call->stream));
    if (error == cudaSuccess)
        return INNORM_OK;
    return innorm_fail(why, INNORM_DEVICE_ERROR, "cudaMemcpyAsync: %s", cudaGetErrorString(error));
}

} // namespace

const copy_method copy_methods_cuda[] = {
    {"kernel, 1 vector a thread", copy_by_kernel<1, 1>, nullptr, 1},
    {"kernel, 4 vectors a thread", copy_by_kernel<4, 1>, nullptr, 1},
    {"cudaMemcpyAsync", copy_by_runtime, nullptr, 1},
    {"kernel, two sources, 1 vector a thread", copy_by_kernel<1, 2>, nullptr, 2},
    {"kernel, two sources, 2 vectors a thread", copy_by_kernel<2, 2>, nullptr, 2},
    {},
};
