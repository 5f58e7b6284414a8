/* Blocks that all load at once get their data at about the same time, and memory then idles while
 * they all compute. So the teams of a grid's first wave start one after another, a little faster
 * than memory can serve them. This only moves work in time: no wait relies on it. */
#ifndef INNORM_STAGGER_H
#define INNORM_STAGGER_H

#include <math.h>
#include <stdint.h>

struct stagger {
    uint16_t teams;
    uint16_t sixteenths; /* of a cycle, from one to the next */
};

/* For a first wave of `teams` that reads `bytes` on each multiprocessor. More than `most_cycles`,
 * about the time for which a wave computes, would hide nothing. */
static inline struct stagger stagger_of(int64_t teams, double bytes, double most_cycles) {
    const double bytes_per_cycle = 16, least_cycles = 900;
    double cycles = fmin(bytes / bytes_per_cycle, most_cycles);
    struct stagger none = {0, 0};
    struct stagger some = {(uint16_t)teams,
                           (uint16_t)fmin(16 * cycles / (double)teams, UINT16_MAX)};
    return cycles < least_cycles || teams < 2 ? none : some;
}

#endif
