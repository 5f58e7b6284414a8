/* Deliberately broken providers, and the cases on which the check has to catch them. */
#ifndef SELFTEST_SELFTEST_H
#define SELFTEST_SELFTEST_H

#include "run/run.h"

/* The row of the same computation with no fault, which has to pass. */
#define SELFTEST_CONTROL "control"

extern const size_t selftest_scene_count;

/* Runs the control and one scene's broken providers on the scene's case, as run_collect() does.
 * Whether the run is timed is the scene's choice. */
bool selftest_run(size_t scene, struct run_options options, struct result *result, int *stop_signal,
                  struct error *err);

/* What is wrong with the provider of this name, in a few words. */
const char *selftest_fault_of(const char *provider);

#endif
