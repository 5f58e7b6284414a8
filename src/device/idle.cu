#include "device/backends.h"

static __global__ void idle_kernel() {}

int device_idle_cuda(void *stream) {
    return cudaLaunchKernel(reinterpret_cast<const void *>(idle_kernel), dim3(1), dim3(32), nullptr,
                            0, static_cast<cudaStream_t>(stream));
}
