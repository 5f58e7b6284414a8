/* Puts candidates that have passed the ordinary check through the probes. watch.h has `timed`. */
#ifndef RUN_PROBING_H
#define RUN_PROBING_H

#include "run/candidate.h"

/* Each round's values are made once, for them all. It passes over those that have failed, or have
 * been probed already. */
bool probe_candidates(struct candidate *const *candidates, size_t count, struct error *err);

/* Whether the run's options ask for any probe that the candidate did not get. */
bool probes_were_dropped(const struct candidate *candidate);

#endif
