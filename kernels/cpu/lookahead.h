/* What each pass prefetches. A core keeps only so many lines in flight, so it reaches the speed of
 * a copy only if it asks for memory all the time, in both passes. */
#ifndef INNORM_CPU_LOOKAHEAD_H
#define INNORM_CPU_LOOKAHEAD_H

#include "plan.h"

/* On reading element i, a pass prefetches element offset + (i >> halved). */
struct lookahead {
    int64_t offset;
    int halved;
    bool own; /* pixels of the slab that is being read, and not of the next */
};

static inline int64_t wanted_at(struct lookahead ahead, int64_t index) {
    return ahead.offset + (index >> ahead.halved);
}

/* Pixels of a slab that one thread measures and then writes. */
struct turn {
    struct slab slab;
    struct pixel_range pixels;
    bool first;      /* so nothing has fetched it */
    int64_t to_next; /* elements to the same pixels of the thread's next slab; 0 if there is none */
};

enum pass { MEASURING, WRITING };

/* Each pass fetches half of the next turn's pixels. The second fetches them all where the first has
 * its own to fetch, or where they are not contiguous. */
static inline struct lookahead look_ahead(const struct cpu_plan *plan, const struct turn *turn,
                                          enum pass pass) {
    struct lookahead own = {.offset = plan->lead, .own = true};
    if (!plan->fetches_next || (turn->first && pass == MEASURING))
        return own;
    if (!turn->to_next)
        return (struct lookahead){0}; /* all that is left is in the cache */
    if (turn->first || plan->width < plan->block)
        return pass == WRITING ? (struct lookahead){.offset = turn->to_next} : own;
    int64_t start = turn->slab.offset + turn->pixels.first * plan->block;
    int64_t fetched = pass == WRITING ? turn->pixels.count * turn->slab.width / 2 : 0;
    return (struct lookahead){.offset = start + turn->to_next + fetched - start / 2, .halved = 1};
}

#endif
