/* From a provider's candidates to its row. */
#ifndef RUN_ENTRY_H
#define RUN_ENTRY_H

#include "run/contender.h"

/* Adds to the row's candidates what `list`, a function of the provider's or NULL, offers. */
typedef void offer_list(const struct innorm_job *job, innorm_offer *offer, void *context);
bool entry_gather(struct entry *entry, offer_list *list, struct error *err);

/* Adds what the contender has shown to what the candidate says already. */
void entry_note_candidate(struct candidate_result *candidate, const struct contender *contender);

/* Checks each candidate, and keeps as `best` the fastest correct one; in a run without timing, the
 * first. Where none is correct it keeps the most telling failure. */
bool entry_choose(struct entry *entry, struct error *err);

/* Writes what is known of `best` into the row. */
void entry_report(struct entry *entry);

#endif
