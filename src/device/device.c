#include "device/backends.h"
#include "device/host.h"
#include "processors.h"

#include <ctype.h>
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

bool device_request_parse(struct device_request *request, const char *text, struct error *err) {
    static const char *const names[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda"};
    for (enum device_wanted wanted = DEVICE_AUTO; wanted <= DEVICE_CUDA; wanted++) {
        if (strcasecmp(text, names[wanted]) == 0) {
            *request = (struct device_request){.wanted = wanted};
            return true;
        }
    }
    if (strncasecmp(text, "cuda:", 5) == 0 && isdigit((unsigned char)text[5])) {
        char *end;
        long index = strtol(text + 5, &end, 10);
        if (!*end && index <= INT_MAX) {
            *request = (struct device_request){.wanted = DEVICE_CUDA, .index = (int)index};
            return true;
        }
    }
    return FAIL(err, "unknown device \"%s\"; expected auto, cpu, cuda or cuda:N", text);
}

void device_get_ready(const struct device_recording *recording) {
    if (recording->ready)
        recording->ready(recording->context);
}

bool device_launch_all(const struct device_recording *recording, struct error *err) {
    for (int i = 0; i < recording->launches; i++)
        if (!recording->launch(recording->context, i, err))
            return false;
    return true;
}

static bool open_gpu(struct device *device, int index, struct error *err) {
#ifdef INNORM_WITH_CUDA
    return device_open_cuda(device, index, err);
#else
    (void)device;
    (void)index;
    return FAIL(err, "this build has no CUDA: install the CUDA toolkit, or set CUDA_HOME, and run "
                     "make again");
#endif
}

static bool taken(struct device *device, const char *reason) {
    snprintf(device->reason, sizeof device->reason, "%s", reason);
    return true;
}

bool device_open(struct device *device, struct device_request request, int threads,
                 struct error *err) {
    *device = (struct device){.threads = threads > 0 ? threads : innorm_default_threads()};
    omp_set_num_threads(device->threads);
    bool automatic = request.wanted == DEVICE_AUTO;
    const char *reason = "asked for with --device";
    if (request.wanted != DEVICE_CPU) {
        struct error cause;
        if (!host_hides_gpus() && open_gpu(device, request.index, &cause))
            return taken(device, automatic ? "the first NVIDIA GPU" : reason);
        if (!host_hides_gpus() && host_has_nvidia_gpu())
            return FAIL(err, "cannot use the NVIDIA GPU: %s; or pass --device cpu", cause.text);
        reason = host_hides_gpus() ? "CUDA_VISIBLE_DEVICES hides every GPU"
                                   : "this machine has no NVIDIA GPU";
        if (!automatic)
            return FAIL(err, "%s", reason);
    }
    device_open_cpu(device);
    return taken(device, reason);
}
