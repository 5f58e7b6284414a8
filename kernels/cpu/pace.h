/* What each pass prefetches, and when the second runs. A core keeps only so many lines in flight,
 * so it reaches the speed of a copy only if it asks for memory all the time, in both passes. */
#ifndef INNORM_CPU_PACE_H
#define INNORM_CPU_PACE_H

#include "plan.h"

struct job;

/* On reading element i, a pass prefetches element offset + (i >> halved). Two whole words travel in
 * registers: copying a struct just built in memory would wait for every streamed store. */
struct lookahead {
    int64_t offset, halved;
};

static inline int64_t wanted_at(struct lookahead ahead, int64_t index) {
    return ahead.offset + (index >> ahead.halved);
}

/* How the first pass goes on. */
struct pacer {
    struct job *job;
    struct lookahead ahead;
    int64_t next_stop; /* an element */
};

/* Writes as much as was measured since the last stop, and says how to go on from element `at`. */
struct lookahead innorm_cpu_stop_at(struct job *job, int64_t at, int64_t *next_stop);

static inline __attribute__((always_inline)) void keep_pace(struct pacer *pacer, int64_t at) {
    if (__builtin_expect(at < pacer->next_stop, 1))
        return;
    int64_t next_stop;
    pacer->ahead = innorm_cpu_stop_at(pacer->job, at, &next_stop);
    pacer->next_stop = next_stop;
}

#endif
