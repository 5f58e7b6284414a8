/* Deliberately broken providers, and the cases on which the check has to catch them. */
#ifndef SELFTEST_SELFTEST_H
#define SELFTEST_SELFTEST_H

#include "worker/run.h"

extern const size_t selftest_scene_count;

/* Runs the sound providers and one scene's broken providers on the scene's case, as run_collect()
 * does. Whether the run is timed is the scene's choice. */
bool selftest_run(size_t scene, struct run_options options, struct result *result, int *stop_signal,
                  struct error *err);

/* What is wrong with the provider of this name, in a few words. */
const char *selftest_fault_of(const char *provider);

bool selftest_is_sound(const char *provider);

/* Whether the row has the verdict that it should, from the probe that should give it. */
bool selftest_foresaw(const struct row *row);

#endif
