#include "cuda/runtime.h"

#include <cuda_runtime.h>

static innorm_status status_of(cudaError_t error, const char *step, innorm_message *why) {
    if (error == cudaSuccess)
        return INNORM_OK;
    cudaGetLastError(); /* reported here, so not left for the caller's next CUDA call */
    return innorm_fail(why, INNORM_DEVICE_ERROR, "%s: %s", step, cudaGetErrorString(error));
}

innorm_status gpu_read_properties(gpu_properties *gpu, innorm_message *why) {
    const struct {
        cudaDeviceAttr attribute;
        int *value;
    } wanted[] = {
        {cudaDevAttrMultiProcessorCount, &gpu->multiprocessors},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, &gpu->shared_per_multiprocessor},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, &gpu->shared_per_block},
        {cudaDevAttrReservedSharedMemoryPerBlock, &gpu->shared_reserved_per_block},
        {cudaDevAttrL2CacheSize, &gpu->l2_bytes},
    };
    int device = 0;
    cudaError_t error = cudaGetDevice(&device);
    for (const auto &row : wanted)
        if (error == cudaSuccess)
            error = cudaDeviceGetAttribute(row.value, row.attribute, device);
    return status_of(error, "reading the GPU's properties", why);
}

innorm_status gpu_prepare_kernel(const void *kernel, const gpu_properties *gpu, int *registers,
                                 innorm_message *why) {
    cudaFuncAttributes attributes = {};
    cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (error == cudaSuccess)
        error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     gpu->shared_per_block);
    *registers = attributes.numRegs;
    return status_of(error, "loading a kernel", why);
}

int gpu_occupancy(const void *kernel, int threads, int shared_bytes) {
    int blocks = 0;
    cudaError_t error =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes);
    return status_of(error, "occupancy", nullptr) == INNORM_OK ? blocks : 0;
}

innorm_status gpu_launch(const struct gpu_grid *grid, void *parameters, void *stream,
                         innorm_message *why) {
    cudaLaunchAttribute cooperative = {};
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(grid->blocks);
    config.blockDim = dim3(grid->threads);
    config.dynamicSmemBytes = grid->shared_bytes;
    config.stream = static_cast<cudaStream_t>(stream);
    config.attrs = &cooperative;
    config.numAttrs = grid->cooperative ? 1 : 0;
    return status_of(cudaLaunchKernelExC(&config, grid->kernel, &parameters), "launch", why);
}
