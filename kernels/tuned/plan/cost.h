/* A forward launch, as the cost model sees it. */
#ifndef INNORM_TUNED_PLAN_COST_H
#define INNORM_TUNED_PLAN_COST_H

#include "cost/model.h"
#include "tuned/plan/launch.h"

/* The result points into both. */
struct work launch_work(const struct tuned_task *task, const struct tuned_launch *launch);

/* In microseconds. */
static inline double launch_cost(const struct tuned_task *task, const struct tuned_launch *launch) {
    return cost_of(launch_work(task, launch));
}

#endif
