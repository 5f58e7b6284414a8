/* From a provider's candidates to its row. */
#ifndef RUN_ENTRY_H
#define RUN_ENTRY_H

#include "run/contender.h"

/* Checks each candidate, and keeps as `best` the fastest correct one; in a run without timing, the
 * first. Where none is correct it keeps the most telling failure. */
bool entry_choose(struct entry *entry, struct error *err);

/* Writes what is known of `best` into the row. */
void entry_report(struct entry *entry);

#endif
