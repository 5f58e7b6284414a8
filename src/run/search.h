/* A participant whose launch shape is not its planner's: one that a search finds, or a saved one.
 */
#ifndef RUN_SEARCH_H
#define RUN_SEARCH_H

#include "run/candidate.h"

/* Checks and times every shape that the provider lists, as the row's candidates, and keeps as
 * `best` the fastest correct one. */
bool search_shapes(struct participant *participant, struct error *err);

/* Like participant_choose(), with the shape that the run's tunings file holds for the case, if any.
 */
bool search_use_saved(struct participant *participant, struct error *err);

#endif
