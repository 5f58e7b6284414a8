/* The check of a contender: it runs on poisoned outputs, and then all that it may have touched is
 * examined. Each function does nothing to a contender that has failed already. */
#ifndef RUN_TRIAL_H
#define RUN_TRIAL_H

#include "run/contender.h"

/* One launch on set 0, with another poison than the trial before. */
bool trial_launch(struct contender *contender, struct error *err);

/* Two of those, since an output must repeat and must not depend on the poison; one to profile. */
bool trial_first(struct contender *contender, struct error *err);

/* A recording of one launch. */
bool trial_graph(struct contender *contender, struct error *err);

/* The launches that were timed, judged on the last set. */
bool trial_replay(struct contender *contender, struct error *err);

#endif
