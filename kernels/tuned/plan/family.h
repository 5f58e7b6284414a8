/* What groups, given statistics and post-ops add to the making of a launch. Each function that
 * returns text returns NULL, or else why the shape cannot run the task. */
#ifndef INNORM_TUNED_PLAN_FAMILY_H
#define INNORM_TUNED_PLAN_FAMILY_H

#include "tuned/plan/launch.h"

/* The instances of a planar slab. */
int64_t family_bundle(const struct tuned_task *task);

/* Whether only the general class of kernels can run that shape. */
bool family_needs_general(const struct tuned_task *task, struct kernel_key key);

/* Once the slab's parameters are filled in. */
const char *family_fill(const struct tuned_task *task, struct tuned_launch *launch);

/* Lays out the shared memory of group_totals.cuh, and returns its bytes. */
int family_lay_out_groups(const struct tuned_task *task, struct tuned_launch *launch);

/* Puts the table of a slab's channels, if there is one, after `bytes` of shared memory, and returns
 * where it ends. */
int family_add_table(struct tuned_launch *launch, int bytes);

/* The channels of a slab on the loose path. */
static inline int64_t family_loose_bundle(const struct tuned_task *task) {
    return task_is_given(task) && !task_is_planar(task) ? task->problem.c
                                                        : innorm_pooled_channels(&task->problem);
}

const char *family_build_loose(const struct tuned_task *task, struct tuned_launch *launch);

#endif
