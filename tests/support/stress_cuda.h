/* Kernels for the stress test. Each function only enqueues. */
#ifndef SUPPORT_STRESS_CUDA_H
#define SUPPORT_STRESS_CUDA_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets `*differs` unless y equals `expected`, and then poisons y. `bytes` is a multiple of 16. */
cudaError_t stress_compare(void *y, const void *expected, size_t bytes, int *differs,
                           cudaStream_t stream);

/* Holds `blocks` blocks of 1,024 threads on the GPU for unequal times of up to `cycles`. */
cudaError_t stress_occupy(int blocks, int cycles, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
