/* What device.c chooses between. Each `open` finds `threads` set and fills in the rest but
 * `reason`. */
#ifndef DEVICE_BACKENDS_H
#define DEVICE_BACKENDS_H

#include "device/device.h"

#ifdef __cplusplus
extern "C" {
#endif

void device_open_cpu(struct device *device);

/* These three exist only with INNORM_WITH_CUDA. */
bool device_open_cuda(struct device *device, int index, struct error *err);
/* Enqueues adding each span's digest to `sums`, on the device. Returns a cudaError_t. */
int device_digest_cuda(const struct device_span *spans, int count, uint64_t *sums, void *stream);
/* Enqueues a kernel that does nothing. Returns a cudaError_t. */
int device_idle_cuda(void *stream);
/* Enqueues a kernel that makes the span's lines in L2 ordinary ones. Returns a cudaError_t. */
int device_demote_cuda(struct device_span span, void *stream);

void device_get_ready(const struct device_recording *recording);

/* Calls each of the recording's launches in order. */
bool device_launch_all(const struct device_recording *recording, struct error *err);

#ifdef __cplusplus
}
#endif

#endif
