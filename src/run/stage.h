/* One case made ready for providers: its inputs, its reference and its buffers on the device. */
#ifndef RUN_STAGE_H
#define RUN_STAGE_H

#include "check/probe.h"
#include "run/buffers.h"
#include "run/worker.h"

struct stage {
    struct worker *worker;
    struct device *device;
    const struct run_options *options;
    const struct bench_case *of;
    struct inputs inputs;
    struct reference reference;
    struct buffers buffers;
    innorm_problem copy_problem;
    int launches; /* in one timed replay: whole rotations over a stretch */
    /* Replays take turns over equal stretches of the sets. There is one stretch, unless a CPU has
     * so large a cache that a rotation would take long. */
    int stretch_sets, next_set;
    struct probe_values fresh; /* made at first need, and kept for the `timed` probe */
    const void *baseline;      /* the output of PROVIDER_BASELINE, once it has passed */
};

/* Takes the case's device memory. It fails, giving the sizes, if the case does not fit. */
bool stage_reserve(struct stage *stage, struct worker *worker, const struct bench_case *c,
                   struct error *why);

/* Whether the host has room for the values of probes. */
bool stage_can_probe(const struct stage *stage);

/* Makes the inputs and the reference, dumps them if asked, and loads the buffers. */
bool stage_fill(struct stage *stage, struct error *err);

/* Takes the output that set 0 holds as the baseline. */
bool stage_keep_baseline(struct stage *stage, struct error *err);

/* After stage_reserve(), whatever its outcome. */
void stage_free(struct stage *stage);

#endif
