/* Trials of the tuned kernels, in a given launch shape. */
#ifndef EMULATOR_PINS_H
#define EMULATOR_PINS_H

#include "support/host_case.h"

/* A NULL tuning leaves it to the planner. */
innorm_plan *plan_for(const struct host_case *h, const char *tuning);

void try_plan(const struct host_case *h, const innorm_plan *plan);

/* This also closes the case. */
void try_pin(const char *pin, struct host_case *h);

/* Likewise, for an input that the test has changed. */
void try_pin_anew(const char *pin, struct host_case *h);

#endif
