/* Facts about this machine that Linux gives, with no need for CUDA. */
#ifndef DEVICE_HOST_H
#define DEVICE_HOST_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

/* Microseconds on a clock that never goes back. */
double host_now_us(void);

void host_cpu_name(char *text, size_t size);

/* Those that the process's threads may run on. */
cpu_set_t host_processors(void);

/* The last-level caches of those processors, added up. */
size_t host_cache_bytes(void);

/* The bytes left under the tightest memory limit of this process's cgroup or an ancestor; INFINITY
 * if there is none. `root` comes before every path that is read. */
double host_cgroup_room(const char *root);

/* What can be allocated without swapping, within that limit. */
size_t host_free_bytes(void);

/* Whether an NVIDIA GPU shows as a device file or on the PCI bus, whatever its driver's state. */
bool host_has_nvidia_gpu(void);

/* Whether CUDA_VISIBLE_DEVICES is empty or -1, the usual ways to say "use no GPU". */
bool host_hides_gpus(void);

/* Such as "580.65.06"; "" if no NVIDIA kernel module is loaded. */
void host_nvidia_driver(char *text, size_t size);

#endif
