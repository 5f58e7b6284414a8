/* The `timed` probe. Before each sample, every set gets the other of two inputs, the case's own and
 * that of `fresh`. After it, every y must hold the bits that were judged for that input. */
#ifndef RUN_WATCH_H
#define RUN_WATCH_H

#include "run/contender.h"

/* Starts as all zeros but for `stage`. */
struct sample_watch {
    struct stage *stage;
    char *kept;             /* a GPU's copy of the two inputs, or NULL */
    bool shows_fresh;       /* which input the sets hold */
    struct contender *last; /* whose sample is yet to be judged */
};

bool watch_covers(const struct contender *contender);

/* Ahead of each sample, the copy's too. It judges the one before. */
bool watch_next(struct sample_watch *watch, struct contender *next, struct error *err);

/* Judges the last sample, unless `ok` is false already, and gives the sets their own input back. */
bool watch_end(struct sample_watch *watch, bool ok, struct error *err);

#endif
