/* The launch shapes that are worth considering for a task. */
#ifndef INNORM_TUNED_PLAN_CANDIDATES_H
#define INNORM_TUNED_PLAN_CANDIDATES_H

#include "tuned/plan/launch.h"

typedef void candidate_visitor(const struct tuned_launch *launch, void *context);

/* Visits each once, already built. */
void candidates_visit(const struct tuned_task *task, candidate_visitor *visit, void *context);

#endif
