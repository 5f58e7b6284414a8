/* A GPU's clocks, throttling and processes, from the driver's NVML where that can be loaded. */
#ifndef DEVICE_NVML_H
#define DEVICE_NVML_H

#include <cjson/cJSON.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

struct nvml;

/* NULL if the library or the card is not there. NVML numbers cards in its own way, and ignores
 * CUDA_VISIBLE_DEVICES, so the card is named by its PCI address. */
struct nvml *nvml_open(const char *library, const char *pci_bus_id);
void nvml_close(struct nvml *nvml); /* also takes NULL */

/* What the card says now, in the keys of result/conditions.h, less those that it does not answer.
 * This process must hold a context on it. NULL for no `nvml` or no memory. */
cJSON *nvml_read(const struct nvml *nvml);

#endif
