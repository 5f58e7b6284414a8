#include "cuda/runtime.h"

#include <cuda_runtime.h>

constexpr int FIRST_WITH_CLUSTERS = 90;
constexpr int FIRST_TO_CAPTURE_EARLY = 12030; /* the version of CUDA whose graphs can hold that */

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
    if (error == cudaSuccess && attributes.ptxVersion >= FIRST_WITH_CLUSTERS)
        error = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    *registers = attributes.numRegs;
    return status_of(error, "loading a kernel", why);
}

int gpu_occupancy(const void *kernel, int threads, int shared_bytes) {
    int blocks = 0;
    cudaError_t error =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes);
    return status_of(error, "occupancy", nullptr) == INNORM_OK ? blocks : 0;
}

int gpu_largest_cluster(const void *kernel, int threads, int shared_bytes) {
    cudaFuncAttributes attributes = {};
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(1);
    config.blockDim = dim3(threads);
    config.dynamicSmemBytes = shared_bytes;
    int blocks = 1;
    cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (error == cudaSuccess && attributes.ptxVersion >= FIRST_WITH_CLUSTERS)
        error = cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config);
    return status_of(error, "clusters", nullptr) == INNORM_OK ? blocks : 1;
}

bool gpu_starts_early(const gpu_properties *gpu) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    return gpu->largest_cluster > 1 && innorm_min(driver, CUDART_VERSION) >= FIRST_TO_CAPTURE_EARLY;
}

/* The result points to `together`. */
static cudaLaunchConfig_t config_of(const gpu_grid *grid, cudaLaunchAttribute &together) {
    together.id =
        grid->clustered ? cudaLaunchAttributeClusterDimension : cudaLaunchAttributeCooperative;
    if (grid->clustered)
        together.val.clusterDim = {1, grid->height, 1};
    else
        together.val.cooperative = 1;
    cudaLaunchConfig_t config = {};
    uint32_t height = grid->height ? grid->height : 1, depth = grid->depth ? grid->depth : 1;
    config.gridDim = dim3(grid->blocks / height / depth, height, depth);
    config.blockDim = dim3(grid->threads);
    config.dynamicSmemBytes = grid->shared_bytes;
    config.attrs = &together;
    config.numAttrs = grid->cooperative || grid->clustered;
    return config;
}

int gpu_clusters_at_once(const gpu_grid *grid) {
    cudaLaunchAttribute together = {};
    cudaLaunchConfig_t config = config_of(grid, together);
    int clusters = 0;
    cudaError_t error = cudaOccupancyMaxActiveClusters(&clusters, grid->kernel, &config);
    return status_of(error, "clusters", nullptr) == INNORM_OK ? clusters : 0;
}

innorm_status gpu_launch(const struct gpu_grid *grid, void *parameters, void *stream,
                         innorm_message *why) {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = config_of(grid, attributes[0]);
    if (grid->early) {
        attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    config.stream = static_cast<cudaStream_t>(stream);
    return status_of(cudaLaunchKernelExC(&config, grid->kernel, &parameters), "launch", why);
}
