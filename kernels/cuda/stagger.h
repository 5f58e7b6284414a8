/* Blocks that all load at once get their data at about the same time, and memory then idles while
 * they all compute. So the teams of a grid's first wave start one after another, a little faster
 * than memory can serve them. This only moves work in time: no wait relies on it.
 *
 * A block also takes some hundreds of cycles to work out its addresses. So the first ones begin by
 * asking L2 for the head of x. More than memory brings in that time would hold up their loads. */
#ifndef INNORM_STAGGER_H
#define INNORM_STAGGER_H

#include <math.h>
#include <stdint.h>

enum { HEAD_BYTES_PER_SM = 12 << 10, HEAD_BLOCKS = 128, HEAD_UNIT = 2 << 10, MOST_HEAD_UNITS = 7 };

/* In one word, as it shares a line of the constant cache with all that the first loads need. */
struct stagger {
    unsigned teams : 13;
    unsigned head : 3;        /* units that each of the first HEAD_BLOCKS asks for */
    unsigned sixteenths : 16; /* of a cycle, from one team to the next */
};

/* For a tensor of `bytes`. */
static inline unsigned head_of(double bytes, int multiprocessors) {
    bytes = fmin(bytes, (double)HEAD_BYTES_PER_SM * multiprocessors);
    return (unsigned)fmin(bytes / HEAD_BLOCKS / HEAD_UNIT, MOST_HEAD_UNITS);
}

/* For a first wave of `teams` that reads `bytes` on each multiprocessor. More than `most_cycles`,
 * about the time for which a wave computes, would hide nothing. */
static inline struct stagger stagger_of(int64_t teams, double bytes, double most_cycles) {
    const double bytes_per_cycle = 16, least_cycles = 900;
    double cycles = fmin(bytes / bytes_per_cycle, most_cycles);
    struct stagger none = {0, 0, 0};
    struct stagger some = {(unsigned)fmin((double)teams, (1 << 13) - 1), 0,
                           (unsigned)fmin(16 * cycles / (double)teams, UINT16_MAX)};
    return cycles < least_cycles || teams < 2 ? none : some;
}

#endif
