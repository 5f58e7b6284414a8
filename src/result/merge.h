/* Several runs as one: cases join on id, and rows on provider. */
#ifndef RESULT_MERGE_H
#define RESULT_MERGE_H

#include "result/result.h"

/* Fails, saying what differs, unless times from the two runs can stand side by side. */
bool results_comparable(const struct result *a, const struct result *b, struct error *err);

/* Moves all of `parts`, of which there is at least one, into `merged`, in order of first
 * appearance; a sweep's cases come in the order in which they were dealt out. Of two different
 * rows for one case and provider the later stands if `replace` is set, and otherwise it fails;
 * `names` are the parts' in that message. The caller frees `merged` and the parts in any event. */
bool results_merge(struct result *merged, struct result *parts, char *const *names, size_t count,
                   bool replace, struct error *err);

/* The environments of the runs that `result` was merged from, or NULL. */
const cJSON *merged_sources(const struct result *result);

/* How many different configs those ran. Appends their names to `*names`, unless that is NULL. */
size_t merged_configs(const struct result *result, char **names);

#endif
