/* The `timed` probe. After each sample, its sets get the other of two inputs, the case's own and
 * that of `fresh`, and every y must hold the bits that were judged for the input that it had. */
#ifndef RUN_WATCH_H
#define RUN_WATCH_H

#include "run/candidate.h"

/* Starts as all zeros but for `workload`. */
struct sample_watch {
    struct workload *workload;
    bool on;
    char *kept;                      /* a GPU's copy of the two inputs, or NULL */
    void *inputs[2][TENSOR_COUNT];   /* the case's own, and those of `fresh` */
    bool shows_fresh[MAX_COLD_SETS]; /* which input the stretch that starts at this set holds */
    unsigned changes;                /* since the last sample that was not covered */
};

bool watch_covers(const struct candidate *candidate);

/* Ahead of the first sample. Without it, the other two do nothing. */
void watch_begin(struct sample_watch *watch);

/* After each sample, the copy's too. */
bool watch_sample(struct sample_watch *watch, struct candidate *sampled, struct error *err);

/* Gives the first stretch its own input back, unless the device may be lost. */
void watch_end(struct sample_watch *watch, bool ok);

#endif
