/* An NVIDIA GPU as a device: its memory and its one stream. cuda_timer.c has the rest. */
#include "base/version.h"
#include "device/cuda_state.h"
#include "device/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Pinning costs more than it saves on one download of a larger tensor. */
enum { MAX_PINNED_BYTES = 1 << 30 };
enum { OLDEST_ARCH = 75 }; /* as in mk/cuda.mk */

bool cuda_wait(struct device *device, struct error *err) {
    struct gpu *gpu = device->state;
    int current;
    if (cudaGetDevice(&current) == cudaSuccess && current != gpu->index)
        cudaSetDevice(gpu->index); /* a plugin chose another */
    keep(device, cudaDeviceSynchronize());
    cudaGetLastError(); /* or one provider's refused call would show in the next one's launch */
    cudaError_t failure = gpu->failure;
    gpu->failure = cudaSuccess;
    return failure == cudaSuccess || FAIL(err, "CUDA: %s", cudaGetErrorString(failure));
}

static void free_staging(struct gpu *gpu) {
    if (gpu->staging.bytes > MAX_PINNED_BYTES)
        free(gpu->staging.data);
    else
        cudaFreeHost(gpu->staging.data);
    gpu->staging = (struct device_span){0};
}

static void cuda_close(struct device *device) {
    struct gpu *gpu = device->state;
    nvml_close(gpu->nvml);
    free_staging(gpu);
    cudaFree(gpu->sums);
    if (gpu->start)
        cudaEventDestroy(gpu->start);
    if (gpu->stop)
        cudaEventDestroy(gpu->stop);
    if (device->stream)
        cudaStreamDestroy(device->stream);
    free(gpu);
    device->state = device->stream = NULL;
}

static void add_version(cJSON *environment, const char *key, int major, int minor) {
    char text[32];
    snprintf(text, sizeof text, "%d.%d", major, minor);
    cJSON_AddStringToObject(environment, key, text);
}

static void cuda_describe(const struct device *device, cJSON *environment) {
    static const struct {
        const char *key;
        enum cudaDeviceAttr attribute;
        double divisor;
    } numbers[] = {
        {"multiprocessors", cudaDevAttrMultiProcessorCount, 1},
        {"max_clock_mhz", cudaDevAttrClockRate, 1000},
        {"max_memory_clock_mhz", cudaDevAttrMemoryClockRate, 1000},
        {"memory_bus_bits", cudaDevAttrGlobalMemoryBusWidth, 1},
    };
    const struct gpu *gpu = device->state;
    char driver[64];
    int value;
    add_version(environment, "compute_capability", gpu->properties.major, gpu->properties.minor);
    cJSON_AddNumberToObject(environment, "memory_bytes", (double)gpu->properties.totalGlobalMem);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (cudaDeviceGetAttribute(&value, numbers[i].attribute, gpu->index) == cudaSuccess)
            cJSON_AddNumberToObject(environment, numbers[i].key, value / numbers[i].divisor);
    /* Memory moves the bus's width twice in each clock. */
    double peak = cJSON_GetNumberValue(cJSON_GetObjectItem(environment, "max_memory_clock_mhz")) *
                  cJSON_GetNumberValue(cJSON_GetObjectItem(environment, "memory_bus_bits")) / 4e3;
    if (peak > 0)
        cJSON_AddNumberToObject(environment, "peak_gb_per_s", round(peak));
    host_nvidia_driver(driver, sizeof driver);
    if (driver[0])
        cJSON_AddStringToObject(environment, "driver", driver);
    if (cudaDriverGetVersion(&value) == cudaSuccess)
        add_version(environment, "driver_cuda", value / 1000, value % 1000 / 10);
    add_version(environment, "cuda", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    cJSON_AddStringToObject(environment, "cuda_arch", version_cuda_arch);
    cJSON_AddStringToObject(environment, "timer", "CUDA events around a graph replay");
}

static cJSON *cuda_observe(const struct device *device) {
    return nvml_read(((const struct gpu *)device->state)->nvml);
}

static size_t cuda_free_bytes(struct device *device) {
    size_t available = 0;
    size_t total;
    keep(device, cudaMemGetInfo(&available, &total));
    return available;
}

static void *cuda_allocate(struct device *device, size_t bytes) {
    (void)device;
    void *data;
    if (cudaMalloc(&data, bytes) == cudaSuccess)
        return data;
    cudaGetLastError();
    return NULL;
}

static void cuda_release(struct device *device, void *data) {
    keep(device, cudaFree(data));
}

static void cuda_fill(struct device *device, struct device_span span, int byte) {
    if (span.bytes)
        keep(device, cudaMemsetAsync(span.data, byte, span.bytes, device->stream));
}

static void cuda_copy(struct device *device, struct device_span to, const void *from) {
    if (to.bytes)
        keep(device, cudaMemcpyAsync(to.data, from, to.bytes, cudaMemcpyDefault, device->stream));
}

static bool grow_staging(struct gpu *gpu, size_t bytes) {
    if (gpu->staging.data && bytes <= gpu->staging.bytes)
        return true;
    free_staging(gpu);
    size_t size = 1 << 20;
    while (size < bytes && size <= MAX_PINNED_BYTES)
        size *= 2;
    void *data = NULL;
    if (size > MAX_PINNED_BYTES)
        data = malloc(size = bytes);
    else if (cudaMallocHost(&data, size) != cudaSuccess)
        return false;
    gpu->staging = (struct device_span){data, size};
    return data != NULL;
}

static const void *cuda_view(struct device *device, struct device_span span, struct error *err) {
    struct gpu *gpu = device->state;
    if (!grow_staging(gpu, span.bytes)) {
        error_set(err, "no host memory for %zu bytes of output", span.bytes);
        return NULL;
    }
    cuda_copy(device, (struct device_span){gpu->staging.data, span.bytes}, span.data);
    return cuda_wait(device, err) ? gpu->staging.data : NULL;
}

static bool cuda_digest(struct device *device, const struct device_span *spans, int count,
                        uint64_t *digests, struct error *err) {
    struct gpu *gpu = device->state;
    size_t bytes = (size_t)count * sizeof *digests;
    cuda_fill(device, (struct device_span){gpu->sums, bytes}, 0);
    keep(device, (cudaError_t)device_digest_cuda(spans, count, gpu->sums, device->stream));
    cuda_copy(device, (struct device_span){digests, bytes}, gpu->sums);
    return cuda_wait(device, err);
}

/* Resetting all persisting lines slows every later launch of the process, so it waits for a sign
 * that there are some. A card without such lines refuses these calls, and has nothing to undo. */
static void cuda_unpin_cache(struct device *device, struct device_span data) {
    const struct gpu *gpu = device->state;
    cudaStreamAttrValue window = {0}, no_window = {0};
    size_t bytes = gpu->persisting_bytes;
    cudaStreamGetAttribute(device->stream, cudaStreamAttributeAccessPolicyWindow, &window);
    cudaDeviceGetLimit(&bytes, cudaLimitPersistingL2CacheSize);
    if (window.accessPolicyWindow.num_bytes || bytes != gpu->persisting_bytes) {
        cudaStreamSetAttribute(device->stream, cudaStreamAttributeAccessPolicyWindow, &no_window);
        cudaCtxResetPersistingL2Cache();
        cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, gpu->persisting_bytes);
    }
    cudaGetLastError();
    if (data.bytes)
        keep(device, (cudaError_t)device_demote_cuda(data, device->stream));
}

static const struct device_ops cuda_ops = {
    .close = cuda_close,
    .describe = cuda_describe,
    .observe = cuda_observe,
    .free_bytes = cuda_free_bytes,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .fill = cuda_fill,
    .copy = cuda_copy,
    .view = cuda_view,
    .digest = cuda_digest,
    .wait = cuda_wait,
    .launch_us = cuda_launch_us,
    .unpin_cache = cuda_unpin_cache,
    .record = cuda_record,
    .forget = cuda_forget,
    .overhang = cuda_overhang,
    .replay = cuda_replay,
    .time = cuda_time,
};

static bool explain(cudaError_t status, const struct gpu *gpu, struct error *err) {
    const char *cause = cudaGetErrorString(status);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (status == cudaErrorInsufficientDriver || status == cudaErrorUnsupportedPtxVersion)
        return FAIL(err,
                    "the NVIDIA driver is missing or too old for CUDA %d.%d: install a newer one "
                    "(a container needs --gpus all), or build with an older toolkit",
                    CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    bool no_code =
        status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
    int arch = gpu->properties.major * 10 + gpu->properties.minor;
    if (no_code && arch < OLDEST_ARCH)
        return FAIL(err, "the %s is sm_%d, and the kernels need sm_%d (Turing) or later",
                    gpu->properties.name, arch, OLDEST_ARCH);
    if (no_code)
        return FAIL(err, "this build is for %s, not for the %s: run make CUDA_ARCH=%d",
                    version_cuda_arch, gpu->properties.name, arch);
    if (visible && (status == cudaErrorNoDevice || status == cudaErrorInvalidDevice))
        return FAIL(err, "%s: check CUDA_VISIBLE_DEVICES, which is \"%s\"", cause, visible);
    return FAIL(err, "%s: see what nvidia-smi says of the driver and of other processes", cause);
}

/* Ends with a launch, which shows whether this build has code for the card. */
static bool start(struct device *device, struct error *err) {
    struct gpu *gpu = device->state;
    int count = 0;
    if (keep(device, cudaGetDeviceCount(&count)) && gpu->index >= count)
        return FAIL(err, "there is no cuda:%d, as CUDA sees %d GPU%s, numbered from 0", gpu->index,
                    count, count == 1 ? "" : "s");
    cudaStream_t stream = NULL;
    const struct device_span nothing = {0};
    bool ok = gpu->failure == cudaSuccess && keep(device, cudaSetDevice(gpu->index)) &&
              keep(device, cudaGetDeviceProperties(&gpu->properties, gpu->index)) &&
              keep(device, cudaStreamCreate(&stream)) &&
              keep(device, cudaEventCreate(&gpu->start)) &&
              keep(device, cudaEventCreate(&gpu->stop)) &&
              keep(device, cudaMalloc((void **)&gpu->sums, DEVICE_MAX_SPANS * sizeof *gpu->sums)) &&
              keep(device, (cudaError_t)device_digest_cuda(&nothing, 1, gpu->sums, stream)) &&
              keep(device, cudaDeviceSynchronize());
    device->stream = stream;
    return ok || explain(gpu->failure, gpu, err);
}

bool device_open_cuda(struct device *device, int index, struct error *err) {
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return FAIL(err, "out of memory");
    gpu->index = index;
    device->state = gpu;
    if (!start(device, err)) {
        cuda_close(device);
        return false;
    }
    char bus_id[32];
    if (cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, index) == cudaSuccess)
        gpu->nvml = nvml_open(NVML_LIBRARY, bus_id);
    cudaDeviceGetLimit(&gpu->persisting_bytes, cudaLimitPersistingL2CacheSize);
    cudaGetLastError();
    device->ops = &cuda_ops;
    device->kind = INNORM_CUDA;
    device->cache_bytes = (size_t)gpu->properties.l2CacheSize;
    snprintf(device->flag, sizeof device->flag, index ? "cuda:%d" : "cuda", index);
    snprintf(device->name, sizeof device->name, "%s", gpu->properties.name);
    return true;
}
