#include "tuned/plan/planner.h"

#include "tuned/plan/candidates.h"
#include "tuned/plan/cost.h"

struct choice {
    const struct tuned_task *task;
    struct tuned_launch *best;
    double cost;
    const char *keys; /* that overrule each candidate's */
};

static void consider(const struct tuned_launch *launch, void *context) {
    struct choice *choice = context;
    double cost = launch_cost(choice->task, launch);
    if (choice->cost == 0 || cost < choice->cost) {
        *choice->best = *launch;
        choice->cost = cost;
    }
}

bool planner_choose(struct tuned_task *task, struct tuned_launch *launch) {
    struct choice choice = {task, launch, 0, NULL};
    candidates_visit(task, consider, &choice);
    if (choice.cost == 0 && task->vector > 1) {
        task_prepare(task, ALIGNMENT_NONE, true);
        candidates_visit(task, consider, &choice);
    }
    return choice.cost > 0;
}

const char *planner_follow(const struct tuned_task *task, const struct launch_shape *pinned,
                           struct tuned_launch *launch) {
    const char *fault = launch_build(task, pinned, launch);
    struct launch_shape heir = *pinned;
    if (pinned->path == PATH_BATCH && task_is_planar(task) &&
        task->sheet_elements <= task->vector && is_lane_group(pinned->instance_lanes))
        heir.instance_lanes = 1;
    else if (pinned->path == PATH_RESIDENT && !task_is_planar(task) && pinned->parts == 0)
        heir.path = PATH_RING;
    else if (pinned->path == PATH_WORDS)
        heir.cooperative = 1;
    else if (pinned->path == PATH_TILE && task->residual &&
             pinned->channels == pinned->threads * task->vector)
        heir.threads += 32; /* for one more vector of the run */
    bool inherits = fault && !launch_build(task, &heir, launch) &&
                    (heir.path != PATH_RING || launch->parameters.slab.chunks == 0);
    return inherits ? NULL : fault;
}

static void consider_overruled(const struct tuned_launch *launch, void *context) {
    struct choice *choice = context;
    struct launch_shape shape = launch->shape;
    struct tuned_launch overruled;
    if (shape_parse(choice->keys, &shape, NULL) == INNORM_OK &&
        !launch_build(choice->task, &shape, &overruled))
        consider(&overruled, choice);
}

bool planner_choose_with(const struct tuned_task *task, const char *keys,
                         struct tuned_launch *launch) {
    struct choice choice = {task, launch, 0, keys};
    candidates_visit(task, consider_overruled, &choice);
    return choice.cost > 0;
}
