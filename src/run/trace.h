/* What NVIDIA's profilers see of a run. Without a GPU these do nothing. */
#ifndef RUN_TRACE_H
#define RUN_TRACE_H

#include "run/runner.h"

/* An NVTX range for the case, which holds one for each step. */
void trace_begin_case(struct runner *runner, const char *id);
void trace_step(const struct runner *runner, struct step step, const char *tuning);
void trace_end_case(struct runner *runner);

/* Under --profile, starts and stops the profiler around a provider's launch. */
void trace_begin_launch(const struct runner *runner);
void trace_end_launch(const struct runner *runner);

#endif
