/* Probes: other values for a case's inputs, each made to show one kind of fault. docs/check.md
 * lists them. Scale, bias and the 8-bit steps stay the case's own, since a provider may have folded
 * them.
 */
#ifndef CHECK_PROBE_H
#define CHECK_PROBE_H

#include "op/reference.h"

enum probe {
    PROBE_FRESH,
    PROBE_NUDGED,
    PROBE_EPSILON,
    PROBE_EDGES,
    PROBE_TIMED, /* it has no values of its own, but alternates the case's and those of `fresh` */
    PROBE_LARGE_MEAN,
    PROBE_LARGE_VALUES,
    PROBE_OUTLIER
};
enum { PROBE_COUNT = PROBE_OUTLIER + 1 };

/* One round of a probe. It points into itself, so it must stay where it is. */
struct probe_values {
    struct bench_case of; /* its id names a folder within the case's own, for --dump */
    struct inputs inputs;
    struct reference reference;
    /* The first value is an outlier, which also undoes a kernel that is merely fragile. A failure
     * counts only if the output shows that value miscounted. */
    bool first_stands_out;
};

const char *probe_name(enum probe probe);

/* Whether a failure makes a provider fragile, and not wrong. */
static inline bool probe_is_hard(enum probe probe) {
    return probe >= PROBE_LARGE_MEAN;
}

/* Whether a round is to find y holding the provider's output for the round before, which for
 * `fresh` is the case itself. */
static inline bool probe_follows(enum probe probe) {
    return probe == PROBE_FRESH || probe == PROBE_NUDGED;
}

/* The error units allowed to a provider that the case allows `tolerance`. */
double probe_tolerance(enum probe probe, double tolerance);

/* 0 if the probe cannot be made for the case. */
int probe_rounds(enum probe probe, const struct inputs *own);

/* On failure there is nothing to free. */
bool probe_values_make(struct probe_values *values, const struct inputs *own, enum probe probe,
                       int round, struct error *err);

/* Also takes values that are all zeros. */
void probe_values_free(struct probe_values *values);

/* The names of a set of probes, 1 << probe each, joined with ", ". The caller frees it. */
char *probe_names(unsigned probes);

#endif
