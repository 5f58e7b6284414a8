/* A candidate's launches, made ready to be replayed and timed. */
#ifndef RUN_CAPTURE_H
#define RUN_CAPTURE_H

#include "run/candidate.h"

/* Sets its `recording`. A built-in is trusted to keep to its stream. A plugin keeps a graph only if
 * that is shown to hold all of its work; otherwise the whole device is timed. */
bool capture_launches(struct candidate *candidate, struct error *err);

/* What its row should say of how it was timed, or NULL. */
const char *capture_note(const struct candidate *candidate);

#endif
