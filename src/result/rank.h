/* What the rows of a case say about one another. Only a correct row with a plausible time has a
 * rank. */
#ifndef RESULT_RANK_H
#define RESULT_RANK_H

#include "result/result.h"

/* Wrong, crashed or timed out: the provider's fault, unlike a refusal or a lack of memory. */
bool row_is_faulty(const struct row *row);
bool candidate_is_faulty(const struct candidate_result *candidate);

/* Correct, but it gave out on a probe's hard data. */
bool row_is_fragile(const struct row *row);

/* The median of a correct row. NAN for any other, and for NULL. */
double row_time(const struct row *row);

/* The same, but NAN for an implausible row too: the time by which rows are ranked and summed up. */
double row_ranked_time(const struct row *row);

/* The fastest correct row, or NULL. */
const struct row *case_winner(const struct case_result *record);

/* The fastest correct peer, or NULL. */
const struct row *case_best_peer(const struct case_result *record);

/* The fastest correct row that is no plugin's, or NULL. */
const struct row *case_best_built_in(const struct case_result *record);

/* The time of the fastest correct vendor's row over that of `row`, or NAN. */
double case_speedup(const struct case_result *record, const struct row *row);

#endif
