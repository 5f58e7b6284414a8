/* A launch shape: the choices that the planner makes, and that a user can pin. */
#ifndef INNORM_TUNED_PLAN_SHAPE_H
#define INNORM_TUNED_PLAN_SHAPE_H

#include "backward/plan.h"
#include "tuned/parameters.h"

/* Every field is an int, so that one table reads and writes them. Those that a path does not use
 * are 0. */
struct launch_shape {
    int path; /* an enum tuned_path */
    int threads;
    int instance_lanes; /* threads to an instance, where a block holds several */
    int pixel_vectors;  /* interleaved: vectors taken from each pixel; 0 for a flat slab */
    int row_pixels;     /* resident: pixels to a row of a wrapped sheet; 0 if it is not wrapped */
    int held;           /* vectors that a thread keeps in registers */
    int parts;          /* blocks to a slab */
    int cooperative;    /* resident, words: the parts are no cluster, and the whole grid is on the
                           device at once */
    int halved;         /* vectors of 8 bytes */
    int per_sm;         /* ring, words: blocks that share a multiprocessor; see docs/kernels.md */
    int prefetch;       /* ring: this and the next are as in slab_parameters */
    int lead;
    int relay;    /* see reduction/relay.cuh */
    int channels; /* that a block takes at once */
    int turns;    /* tile: at that many channels, each in the next samples */
};

/* Winners of searches have been rated at up to 1.4 times the planner's choice. */
#define SHAPE_WORTH_TIMING 1.6

/* "path=ring:threads=256:..." */
void shape_format(const struct launch_shape *shape, char *text, size_t size);

/* Overwrites the fields that `text` names. Naming the path first resets all the others. */
innorm_status shape_parse(const char *text, struct launch_shape *shape, innorm_message *why);

struct launch_shape shape_of_backward(struct backward_shape shape);
struct backward_shape backward_of_shape(struct launch_shape shape);

#endif
