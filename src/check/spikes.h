/* A few large values in an x, or a dy, that is otherwise zeros. Each carries a large share of its
 * instance's variance, whatever S is, and sums of them are exact in any order, so a kernel's
 * rounding is not mistaken for a miscount. */
#ifndef CHECK_SPIKES_H
#define CHECK_SPIKES_H

#include "op/inputs.h"

enum {
    NUDGED_ROUNDS = 3,
    EDGES_ROUNDS = 3,
    EDGES_ROUND_OF_FIRST = 2,
    EDGES_ROUND_OF_CHANNELS = EDGES_ROUNDS /* one more, for groups */
};

/* Round 1 is round 0 but for two values in one instance, whose sum stays the same. Round 2 adds one
 * to every instance. */
void spikes_nudged(struct inputs *inputs, int round);

/* The last values; the starts of the tails that loops leave; the first value. */
void spikes_at_edges(struct inputs *inputs, int round);

/* +-size, at one position in every `gap`. */
void spikes_evenly(struct inputs *inputs, int64_t gap, double size);

#endif
