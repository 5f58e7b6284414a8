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

enum { HEAD_BLOCKS = 128, HEAD_PIECE = 12 << 10, HEAD_BYTES = HEAD_BLOCKS * HEAD_PIECE };

/* In one word, as it shares a line of the constant cache with all that the first loads need. */
struct stagger {
    uint16_t teams; /* with any, each of the first HEAD_BLOCKS asks for HEAD_PIECE bytes */
    union {
        uint16_t sixteenths;   /* of a cycle, from one team to the next */
        uint16_t head_vectors; /* with none, what each asks for */
    };
};

/* For a first wave of `teams` that start over so many cycles. */
static inline struct stagger stagger_over(int64_t teams, double cycles) {
    const double least_cycles = 900;
    struct stagger none = {0, {0}};
    struct stagger some = {(uint16_t)teams,
                           {(uint16_t)fmin(16 * cycles / (double)teams, UINT16_MAX)}};
    return cycles < least_cycles || teams < 2 ? none : some;
}

/* For one that reads `bytes` on each multiprocessor. More than `most_cycles`, about the time for
 * which a wave computes, would hide nothing. */
static inline struct stagger stagger_of(int64_t teams, double bytes, double most_cycles) {
    const double bytes_per_cycle = 16;
    return stagger_over(teams, fmin(bytes / bytes_per_cycle, most_cycles));
}

/* For an x of `bytes`. */
static inline struct stagger with_head(struct stagger stagger, double bytes, double blocks) {
    double piece = fmin(bytes, HEAD_BYTES) / fmin(blocks, HEAD_BLOCKS);
    struct stagger none = {0, {(uint16_t)fmin(piece / 16, UINT16_MAX)}};
    return stagger.teams && bytes >= HEAD_BYTES ? stagger : none;
}

#endif
