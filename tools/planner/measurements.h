/* What `measure` prints, read back as the terms of the cost model. It has three kinds of line:
 *
 *     gpu MULTIPROCESSORS SHARED_PER_SM SHARED_PER_BLOCK SHARED_RESERVED L2_BYTES LARGEST_CLUSTER
 *     case ID N C S DTYPE OUTPUT_DTYPE FORMAT ACTIVATION ALIGNMENT RESIDUAL COPY_US [GROUPS FLAGS]
 *     SHAPE BLOCKS_PER_SM CAPACITY US
 *
 * with enums as their numbers. Each shape belongs to the case above it. */
#ifndef TOOLS_PLANNER_MEASUREMENTS_H
#define TOOLS_PLANNER_MEASUREMENTS_H

#include "cost/model.h"

#include <stdio.h>

struct timed_shape {
    enum cost_family family;
    double terms[TERMS];
    double us;
};

struct timed_case {
    char id[128];
    double copy_us, best_us;
    struct timed_shape *shapes;
    size_t count;
};

struct measurements {
    struct timed_case *cases;
    size_t count;
};

/* Leaves out shapes that the kernels no longer take. Returns 0, or the number of a bad line. */
size_t measurements_read(struct measurements *all, FILE *in);
void measurements_free(struct measurements *all);

#endif
