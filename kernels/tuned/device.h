/* A task and its launches on the current GPU. */
#ifndef INNORM_TUNED_DEVICE_H
#define INNORM_TUNED_DEVICE_H

#include "tuned/plan/launch.h"

/* For well-aligned tensors and no residual. */
innorm_status task_open(struct tuned_task *task, const innorm_problem *problem,
                        innorm_message *why);

enum alignment alignment_of(const innorm_problem *problem, const innorm_tensors *tensors);

/* Loads the launch's kernel. */
innorm_status launch_load(const struct tuned_task *task, struct tuned_launch *launch,
                          int *registers, innorm_message *why);

/* `workspace` is the launch's own part of it. */
innorm_status launch_run(struct tuned_launch launch, const innorm_problem *problem,
                         const innorm_tensors *tensors, void *workspace, void *stream,
                         innorm_message *why);

#endif
