/* From a provider's candidates to its row. */
#ifndef RUN_PARTICIPANT_H
#define RUN_PARTICIPANT_H

#include "run/candidate.h"

/* Adds to the row's candidates what `list`, a function of the provider's or NULL, offers. */
typedef void offer_list(const struct innorm_job *job, innorm_offer *offer, void *context);
bool participant_gather(struct participant *participant, offer_list *list, struct error *err);

/* Adds what the candidate has shown to what `offer` says already. */
void participant_note_candidate(struct candidate_result *offer, const struct candidate *candidate);

/* Checks each candidate, and keeps as `best` the fastest correct one; in a run without timing, the
 * first. Where none is correct it keeps the most telling failure. */
bool participant_choose(struct participant *participant, struct error *err);

/* Writes what is known of `best` into the row. */
void participant_report(struct participant *participant);

#endif
