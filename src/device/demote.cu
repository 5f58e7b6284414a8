/* A kernel can ask L2 to keep lines by itself, which leaves no sign on the host. This takes that
 * back. */
#include "device/backends.h"

constexpr unsigned LINE_BYTES = 128, THREADS = 256;

static __global__ void demote_kernel(device_span span) {
#if __CUDA_ARCH__ >= 800
    size_t offset = (size_t{blockIdx.x} * THREADS + threadIdx.x) * LINE_BYTES;
    if (offset < span.bytes)
        asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(
            static_cast<char *>(span.data) + offset));
#endif
}

int device_demote_cuda(device_span span, void *stream) {
    void *arguments[] = {&span};
    return cudaLaunchKernel(reinterpret_cast<const void *>(demote_kernel),
                            dim3(span.bytes / LINE_BYTES / THREADS + 1), dim3(THREADS), arguments,
                            0, static_cast<cudaStream_t>(stream));
}
