/* One case made ready for providers: its inputs, its reference and its buffers on the device. */
#ifndef RUN_WORKLOAD_H
#define RUN_WORKLOAD_H

#include "check/probe.h"
#include "run/buffers.h"
#include "run/runner.h"

struct workload {
    struct runner *runner;
    struct device *device;
    const struct run_options *options;
    const struct bench_case *of;
    char *keys; /* for a job */
    struct inputs inputs;
    struct reference reference;
    struct buffers buffers;
    innorm_problem copy_problem;
    int launches; /* in one timed replay: whole rotations over a stretch */
    /* Replays take turns over equal stretches of the sets. There is one stretch, unless a CPU has
     * so large a cache that a rotation would take long. */
    int stretch_sets, next_set;
    struct probe_values fresh; /* made at first need, and kept for the `timed` probe */
    const void *baseline;      /* the baseline's output, once it has passed */
};

/* Takes the case's device memory. It fails, giving the sizes, if the case does not fit. */
bool workload_reserve(struct workload *workload, struct runner *runner, const struct bench_case *c,
                      struct error *why);

/* Whether the host has room for the values of probes. */
bool workload_can_probe(const struct workload *workload);

/* Makes the inputs and the reference, dumps them if asked, and loads the buffers. */
bool workload_fill(struct workload *workload, struct error *err);

/* Takes the output that set 0 holds as the baseline. */
bool workload_keep_baseline(struct workload *workload, struct error *err);

/* After workload_reserve(), whatever its outcome. */
void workload_free(struct workload *workload);

#endif
