/* The winners of a search: in its results, and as a file for later runs. */
#ifndef RESULT_TUNINGS_H
#define RESULT_TUNINGS_H

#include "result/result.h"

#include <stdio.h>

/* The two rows of a searched case. Either may be NULL. */
struct tuned_pair {
    const struct row *planner, *best;
};

/* Of the last provider that was searched, so a plugin's before a built-in's. */
struct tuned_pair tuned_pair_of(const struct case_result *record);

/* The file, from a search's results. False if memory runs out. */
bool tunings_print(FILE *out, const struct result *result);

struct tunings {
    cJSON *json; /* owns all the text */
    const char *device, *provider, *kernels_hash;
    const cJSON **entries; /* sorted by case id */
    size_t count;
};

/* Free the tunings whether or not this succeeds. */
bool tunings_load(struct tunings *tunings, const char *path, struct error *err);
void tunings_free(struct tunings *tunings);

/* The shape saved for a case, or NULL. */
const char *tunings_find(const struct tunings *tunings, const char *id);

#endif
