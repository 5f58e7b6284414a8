/* Chooses the launch shape for a task, by rules in the problem and the device's properties. */
#ifndef INNORM_TUNED_PLANNER_H
#define INNORM_TUNED_PLANNER_H

#include "tuned/launch.h"

/* False if no shape can run the task. */
bool planner_choose(const struct tuned_task *task, struct tuned_launch *launch);

#endif
