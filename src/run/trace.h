/* What NVIDIA's profilers see of a run. Without a GPU these do nothing. */
#ifndef RUN_TRACE_H
#define RUN_TRACE_H

#include "run/worker.h"

/* An NVTX range for the case, which holds one for each step. */
void trace_begin_case(struct worker *worker, const char *id);
void trace_step(const struct worker *worker, struct step step, const char *tuning);
void trace_end_case(struct worker *worker);

/* Under --profile, starts and stops the profiler around a provider's launch. */
void trace_begin_launch(const struct worker *worker);
void trace_end_launch(const struct worker *worker);

#endif
