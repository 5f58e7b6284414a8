/* Timing: candidates take turns, sample by sample, until each has enough. */
#ifndef RUN_SAMPLING_H
#define RUN_SAMPLING_H

#include "run/candidate.h"

/* The last two are under the `timed` probe; the last is for it alone, in a run without timing. */
enum sampling_purpose { SAMPLE_TO_SCREEN, SAMPLE_TO_CHOOSE, SAMPLE_TO_REPORT, SAMPLE_TO_PROBE };

/* Replaces each candidate's `timing`. It passes over those that have failed. */
bool sample_in_turns(struct candidate *const *candidates, size_t count,
                     enum sampling_purpose purpose, struct error *err);

#endif
