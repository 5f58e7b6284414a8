/* Chooses the launch shape for a task, as the candidate with the lowest estimated cost. */
#ifndef INNORM_TUNED_PLAN_PLANNER_H
#define INNORM_TUNED_PLAN_PLANNER_H

#include "tuned/plan/launch.h"

/* Turns the task scalar if no vector kernel fits the device. False if nothing can run it. */
bool planner_choose(struct tuned_task *task, struct tuned_launch *launch);

/* Builds a pinned shape. Where one that an earlier release took has no kernel now, it builds the
 * nearest that has, and launch->shape differs. Returns NULL, or else why it cannot. */
const char *planner_follow(const struct tuned_task *task, const struct launch_shape *pinned,
                           struct tuned_launch *launch);

/* The best of the candidates once `keys` are set in each. False if none takes them. */
bool planner_choose_with(const struct tuned_task *task, const char *keys,
                         struct tuned_launch *launch);

#endif
