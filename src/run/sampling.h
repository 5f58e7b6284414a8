/* Timing: contenders take turns, sample by sample, until each has enough. */
#ifndef RUN_SAMPLING_H
#define RUN_SAMPLING_H

#include "run/contender.h"

enum sampling_purpose { SAMPLE_TO_SCREEN, SAMPLE_TO_CHOOSE, SAMPLE_TO_REPORT };

/* Replaces each contender's `timing`. It passes over those that are NULL or have failed. */
bool sample_in_turns(struct contender *const *contenders, size_t count,
                     enum sampling_purpose purpose, struct error *err);

#endif
