/* The backward pass behind libinnorm's API. Its launch shapes are those of path=backward. */
#include "backend.h"
#include "backward/calls.h"
#include "tuned/plan/shape.h"

#include <stdio.h>
#include <string.h>

static innorm_status pin(const char *tuning, struct backward_shape *shape, innorm_message *why) {
    struct launch_shape given = shape_of_backward(*shape);
    innorm_status status = shape_parse(tuning, &given, why);
    *shape = backward_of_shape(given);
    struct launch_shape taken = shape_of_backward(*shape);
    if (status == INNORM_OK && memcmp(&given, &taken, sizeof given) != 0)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "%s: the backward pass has path=backward, with threads, channels, held, "
                           "parts and cooperative",
                           tuning);
    return status;
}

static innorm_status plan(void *state, const innorm_problem *problem, const innorm_options *options,
                          size_t *workspace_size, innorm_message *why) {
    struct backward_calls *calls = state;
    innorm_status status =
        backward_plan(calls, problem, tuned_backward_kernels(), pin, options->tuning, why);
    *workspace_size = calls->workspace_bytes;
    return status;
}

static innorm_status run(const void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    return backward_run(state, tensors, stream, why);
}

static void describe(const void *state, const innorm_tensors *tensors, char *text, size_t size) {
    const struct backward_calls *calls = state;
    enum backward_call call = backward_call_of(calls, tensors);
    struct launch_shape shape = shape_of_backward(calls->of[call].launch.shape);
    char keys[160], grid[192];
    shape_format(&shape, keys, sizeof keys);
    backward_describe(calls, call, grid, sizeof grid);
    snprintf(text, size, "%s, %s", keys, grid);
}

struct listener {
    const struct backward_task *task;
    double highest_cost;
    innorm_tuning_visitor *visit;
    void *context;
};

static void tell(const struct backward_launch *launch, void *context) {
    const struct listener *listener = context;
    struct launch_shape shape = shape_of_backward(launch->shape);
    char tuning[160];
    shape_format(&shape, tuning, sizeof tuning);
    if (backward_cost(listener->task, launch) <= listener->highest_cost)
        listener->visit(tuning, listener->context);
}

static void tunings(const void *state, innorm_tuning_visitor *visit, void *context) {
    const struct backward_calls *calls = state;
    double own = backward_cost(&calls->task, &calls->of[BACKWARD_PLAIN].launch);
    struct listener listener = {&calls->task, SHAPE_WORTH_TIMING * own, visit, context};
    backward_candidates(&calls->task, tell, &listener);
}

const struct innorm_backend innorm_cuda_backward_backend = {
    .state_size = sizeof(struct backward_calls),
    .plan = plan,
    .run = run,
    .describe = describe,
    .tunings = tunings,
};
