/* From a comparison's rows to whether it passes. */
#ifndef GATE_OUTCOME_H
#define GATE_OUTCOME_H

#include "gate/compare.h"

/* Needs only the environments and `complete`, so it can be asked before a run has any case. */
bool runs_can_be_compared(const struct result *base_run, const struct result *new_run,
                          const struct compare_options *options, struct error *why);

/* Sets `fails`, the counts, the outcome and the summary. `refusal` is why the runs cannot be
 * compared, or NULL. False if memory runs out. */
bool outcome_decide(struct comparison *comparison, const struct compare_options *options,
                    const char *refusal);

#endif
