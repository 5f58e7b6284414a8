/* An estimate of a launch's time, good enough to rank the launch shapes of one task. */
#ifndef INNORM_TUNED_PLAN_COST_H
#define INNORM_TUNED_PLAN_COST_H

#include "tuned/plan/launch.h"

/* In microseconds, roughly. */
double launch_cost(const struct tuned_task *task, const struct tuned_launch *launch);

#endif
