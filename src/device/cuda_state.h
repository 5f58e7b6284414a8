/* What cuda.c and cuda_timer.c share. */
#ifndef DEVICE_CUDA_STATE_H
#define DEVICE_CUDA_STATE_H

#include "device/backends.h"
#include "device/nvml.h"

#include <cuda_runtime_api.h>

struct gpu {
    int index;
    struct cudaDeviceProp properties;
    cudaEvent_t start, stop;
    uint64_t *sums;          /* DEVICE_MAX_SPANS digests, on the device */
    size_t persisting_bytes; /* the share of L2 that lines could persist in, before any provider */
    struct device_span staging;
    struct nvml *nvml;   /* NULL where there is none */
    cudaError_t failure; /* the first since the last wait */
};

static inline bool keep(struct device *device, cudaError_t status) {
    struct gpu *gpu = device->state;
    if (gpu->failure == cudaSuccess)
        gpu->failure = status;
    return status == cudaSuccess;
}

/* These are members of struct device_ops. */
bool cuda_wait(struct device *device, struct error *err);
void cuda_record(struct device *device, struct device_recording *recording);
void cuda_forget(struct device *device, struct device_recording *recording);
bool cuda_overhang(struct device *device, const struct device_recording *recording, double *us,
                   struct error *err);
bool cuda_replay(struct device *device, const struct device_recording *recording,
                 struct error *err);
double cuda_launch_us(struct device *device);
bool cuda_time(struct device *device, struct device_recording *recording, struct error *err);

#endif
