/* The side of a run that owns the device and calls providers. It normally has its own process. */
#ifndef RUN_RUNNER_H
#define RUN_RUNNER_H

#include "run/arena.h"
#include "run/request.h"

/* A slot is an index into the provider list; the copy limit's is the list's length. */
enum { NO_SLOT = -1 };

/* The first two are the tool's own work, which has no time limit. The last two are for plugins. */
enum phase {
    PHASE_SETUP,
    PHASE_JUDGE,
    PHASE_PREPARE,
    PHASE_CHECK,
    PHASE_TIME,
    PHASE_RELEASE,
    PHASE_LOAD,
    PHASE_CAPTURE
};

/* What the worker is doing. It synchronizes with the device before it moves on, so that a fault
 * lands on the step that caused it. */
struct step {
    int slot;
    enum phase phase;
};

/* Why a slot is left out of a case that an earlier worker did not survive. */
struct crash {
    enum row_status status; /* ROW_OK for none */
    struct error reason;
    bool dies_in_capture; /* it is not left out, but runs without a graph */
};

struct runner {
    const struct run_request *request;
    void (*on_step)(void *context, struct step step, const char *tuning);
    void *context;

    struct device device;
    struct arena arena;
    struct device_span baseline; /* host memory for the baseline's output */
    bool device_lost;            /* the step's provider left the device unusable */
    double first_launch_us;      /* of an empty launch, before any provider ran */
    bool launches_slowed; /* they now cost more, as they will for as long as this process lives */
    bool traced;          /* a case's NVTX ranges are open */
};

/* The first three fields are the caller's. On failure there is nothing to close. */
bool runner_open(struct runner *runner, struct error *err);
void runner_close(struct runner *runner);

/* NULL if memory runs out. */
cJSON *runner_environment(const struct runner *runner);

/* Fills in `record`, which the caller frees in any event. `crashes` is NULL, or has one for each
 * slot. After a failure the worker cannot go on: with `device_lost` another one can. */
bool runner_run_case(struct runner *runner, const struct bench_case *c, const struct crash *crashes,
                     struct case_result *record, struct error *err);

/* `tuning` is the probe, or the launch shape if a search or a tunings file chose it; or "". */
void runner_announce(const struct runner *runner, struct step step, const char *tuning);

static inline void runner_step(const struct runner *runner, int slot, enum phase phase) {
    runner_announce(runner, (struct step){slot, phase}, "");
}

#endif
