/* A backward problem's launches on the current GPU. A plan is made before the tensors are known, so
 * it has one for each kind of call. */
#ifndef INNORM_BACKWARD_CALLS_H
#define INNORM_BACKWARD_CALLS_H

#include "backward/plan.h"

enum backward_call { BACKWARD_PLAIN, BACKWARD_RESIDUAL, BACKWARD_UNALIGNED, BACKWARD_CALLS };

struct backward_calls {
    struct backward_task task; /* of a plain call */
    struct {
        struct backward_launch launch; /* with no blocks if no shape fits */
        int registers;
        bool scalar, unpinned;
        size_t board_offset;
    } of[BACKWARD_CALLS];
    size_t counters_offset, workspace_bytes; /* the shares of samples.cuh come first */
};

/* Given the planner's choice, it makes the shape that is to run. */
typedef innorm_status backward_pin(const char *tuning, struct backward_shape *shape,
                                   innorm_message *why);

/* `pin` is called only if there is a `tuning`. */
innorm_status backward_plan(struct backward_calls *calls, const innorm_problem *problem,
                            struct backward_kernels kernels, backward_pin *pin, const char *tuning,
                            innorm_message *why);

/* `tensors` may be NULL, for well-aligned ones. */
enum backward_call backward_call_of(const struct backward_calls *calls,
                                    const innorm_tensors *tensors);

innorm_status backward_run(const struct backward_calls *calls, const innorm_tensors *tensors,
                           void *stream, innorm_message *why);

/* Its grid, and what a thread keeps. */
void backward_describe(const struct backward_calls *calls, enum backward_call call, char *text,
                       size_t size);

#endif
