/* The tuned kernels behind libinnorm's API. A plan is made before the tensors are known, so it
 * holds a launch for each kind of call, each with its own part of the workspace. */
#include "backend.h"
#include "tuned/device.h"
#include "tuned/plan/candidates.h"
#include "tuned/plan/cost.h"
#include "tuned/plan/planner.h"

#include <stdio.h>
#include <string.h>

enum call { CALL_PLAIN, CALL_RESIDUAL, CALL_SHIFTED, CALL_SHIFTED_RESIDUAL, CALL_UNALIGNED, CALLS };

struct cuda_plan {
    struct tuned_task task; /* of a plain call */
    struct {
        struct tuned_launch launch;
        int registers;
        bool unpinned, replaced;
        size_t workspace_offset;
    } calls[CALLS];
};

static innorm_status choose_launch(struct tuned_task *task, const char *tuning,
                                   struct tuned_launch *launch, bool *replaced,
                                   innorm_message *why) {
    bool whole = tuning && strncmp(tuning, "path=", 5) == 0;
    if (!whole && !planner_choose(task, launch))
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "no launch shape fits this problem on this GPU");
    if (!tuning)
        return INNORM_OK;
    struct launch_shape shape = launch->shape;
    innorm_status status = shape_parse(tuning, &shape, why);
    if (status != INNORM_OK)
        return status;
    const char *fault = planner_follow(task, &shape, launch);
    *replaced = !fault && memcmp(&shape, &launch->shape, sizeof shape) != 0;
    if (fault && !whole && planner_choose_with(task, tuning, launch))
        return INNORM_OK;
    return fault ? innorm_fail(why, INNORM_UNSUPPORTED, "%s: %s", tuning, fault) : INNORM_OK;
}

static innorm_status plan_call(struct cuda_plan *plan, enum call call, const char *tuning,
                               innorm_message *why) {
    struct tuned_task task = plan->task;
    struct tuned_launch *launch = &plan->calls[call].launch;
    enum alignment alignment = call == CALL_UNALIGNED ? ALIGNMENT_NONE
                               : call >= CALL_SHIFTED ? ALIGNMENT_SHIFTED
                                                      : ALIGNMENT_WHOLE;
    task_prepare(&task, alignment, call != CALL_PLAIN && call != CALL_SHIFTED);
    innorm_status status = choose_launch(&task, tuning, launch, &plan->calls[call].replaced, why);
    /* A pinned shape must suit the plain call. Where it does not suit another, describe says so. */
    plan->calls[call].unpinned = status != INNORM_OK && call != CALL_PLAIN && tuning;
    if (plan->calls[call].unpinned)
        status = choose_launch(&task, NULL, launch, NULL, why);
    if (status != INNORM_OK)
        return status;
    return launch_load(&task, launch, &plan->calls[call].registers, why);
}

static innorm_status cuda_plan(void *state, const innorm_problem *problem,
                               const innorm_options *options, size_t *workspace_size,
                               innorm_message *why) {
    struct cuda_plan *plan = state;
    innorm_status status = task_open(&plan->task, problem, why);
    *workspace_size = 0;
    for (enum call call = CALL_PLAIN; call < CALLS && status == INNORM_OK; call++) {
        status = plan_call(plan, call, options->tuning, why);
        plan->calls[call].workspace_offset = *workspace_size;
        *workspace_size += plan->calls[call].launch.workspace_bytes;
    }
    return status;
}

static enum call call_of(const struct cuda_plan *plan, const innorm_tensors *tensors) {
    if (!tensors)
        return CALL_PLAIN;
    enum alignment alignment = alignment_of(&plan->task.problem, tensors);
    if (alignment == ALIGNMENT_NONE)
        return CALL_UNALIGNED;
    if (alignment == ALIGNMENT_SHIFTED)
        return tensors->residual ? CALL_SHIFTED_RESIDUAL : CALL_SHIFTED;
    return tensors->residual ? CALL_RESIDUAL : CALL_PLAIN;
}

static innorm_status cuda_run(const void *state, const innorm_tensors *tensors, void *stream,
                              innorm_message *why) {
    const struct cuda_plan *plan = state;
    enum call call = call_of(plan, tensors);
    size_t offset = plan->calls[call].workspace_offset;
    void *workspace = offset ? (char *)tensors->workspace + offset : tensors->workspace;
    return launch_run(plan->calls[call].launch, &plan->task.problem, tensors, workspace, stream,
                      why);
}

static void cuda_describe(const void *state, const innorm_tensors *tensors, char *text,
                          size_t size) {
    const struct cuda_plan *plan = state;
    enum call call = call_of(plan, tensors);
    const struct tuned_launch *launch = &plan->calls[call].launch;
    char shape[160];
    shape_format(&launch->shape, shape, sizeof shape);
    snprintf(text, size, "%s, %s%u blocks, %d registers, %d B shared%s", shape,
             launch->key.scalar ? "scalar, " : "", launch->grid.blocks, plan->calls[call].registers,
             launch->grid.shared_bytes,
             plan->calls[call].unpinned   ? "; " INNORM_TUNING_UNSUITED
             : plan->calls[call].replaced ? "; in place of the pinned shape, which has no kernel"
                                          : "");
}

struct listener {
    const struct tuned_task *task;
    double highest_cost;
    innorm_tuning_visitor *visit;
    void *context;
};

static void tell(const struct tuned_launch *launch, void *context) {
    const struct listener *listener = context;
    if (launch_cost(listener->task, launch) > listener->highest_cost)
        return;
    char tuning[160];
    shape_format(&launch->shape, tuning, sizeof tuning);
    listener->visit(tuning, listener->context);
}

static void cuda_tunings(const void *state, innorm_tuning_visitor *visit, void *context) {
    const struct cuda_plan *plan = state;
    double own = launch_cost(&plan->task, &plan->calls[CALL_PLAIN].launch);
    struct listener listener = {&plan->task, SHAPE_WORTH_TIMING * own, visit, context};
    candidates_visit(&plan->task, tell, &listener);
}

const struct innorm_backend innorm_cuda_backend = {
    .state_size = sizeof(struct cuda_plan),
    .plan = cuda_plan,
    .run = cuda_run,
    .describe = cuda_describe,
    .tunings = cuda_tunings,
};
