#include "run/straggler.h"

#include <string.h>
#include <unistd.h>

/* A thread that has not yet reached the end of y is given the longer time to show itself. */
enum { TAIL_BYTES = 64, BRIEF_US = 500, PATIENT_US = 30000 };

/* A thread can finish ahead of a digest of y, but hardly ahead of a glance at y's end. */
static bool launch_on_cpu(struct candidate *candidate, int set, struct error *err) {
    struct workload *workload = candidate->participant->workload;
    struct device *device = workload->device;
    struct device_span y = buffers_output(&workload->buffers, set);
    size_t bytes = y.bytes < TAIL_BYTES ? y.bytes : TAIL_BYTES;
    const char *tail = (const char *)y.data + y.bytes - bytes;
    char before[TAIL_BYTES], at_return[TAIL_BYTES];
    uint64_t early, late;
    memcpy(before, tail, bytes);
    if (!candidate_launch_alone(candidate, set, err))
        return false;
    memcpy(at_return, tail, bytes);
    if (!device->ops->digest(device, &y, 1, &early, err))
        return false;
    usleep(memcmp(before, at_return, bytes) == 0 ? PATIENT_US : BRIEF_US);
    if (!device->ops->digest(device, &y, 1, &late, err))
        return false;
    if (early == late && memcmp(at_return, tail, bytes) == 0)
        return true;
    workload->runner->device_lost = true;
    return FAIL(err, "`run` returned while a thread of its own was still writing the output");
}

bool straggler_free_launch(struct candidate *candidate, int set, struct error *err) {
    struct device *device = candidate->participant->workload->device;
    return device->kind == INNORM_CPU && candidate->participant->plugin
               ? launch_on_cpu(candidate, set, err)
               : candidate_launch_alone(candidate, set, err);
}
