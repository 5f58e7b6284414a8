/* The check of a candidate: it runs on poisoned outputs, and then all that it may have touched is
 * examined. Each function does nothing to a candidate that has failed already. */
#ifndef RUN_TRIAL_H
#define RUN_TRIAL_H

#include "run/candidate.h"

/* One launch on set 0, with another poison than the trial before. */
bool trial_launch(struct candidate *candidate, struct error *err);

/* Two of those, since an output must repeat and must not depend on the poison; one to profile. */
bool trial_first(struct candidate *candidate, struct error *err);

/* A recording of one launch. */
bool trial_graph(struct candidate *candidate, struct error *err);

/* The launches that were timed, judged on the last set. */
bool trial_replay(struct candidate *candidate, struct error *err);

/* One round of a probe, on set 0. With `earlier`, an unjudged launch on those values comes first,
 * and y keeps its output. Set 0 is left with the probe's values. */
bool trial_probe(struct candidate *candidate, enum probe probe, const struct probe_values *values,
                 const struct reference *earlier, struct error *err);

/* Judges what a sample on the values of `reference` left in `set`, for the `timed` probe. */
bool trial_leftover(struct candidate *candidate, int set, const struct reference *reference,
                    const struct reference *earlier, struct error *err);

#endif
