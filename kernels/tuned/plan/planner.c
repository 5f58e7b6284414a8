#include "tuned/plan/planner.h"

#include "tuned/plan/candidates.h"
#include "tuned/plan/cost.h"

struct choice {
    const struct tuned_task *task;
    struct tuned_launch *best;
    double cost;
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
    struct choice choice = {task, launch, 0};
    candidates_visit(task, consider, &choice);
    if (choice.cost == 0 && task->vector > 1) {
        task_prepare(task, ALIGNMENT_NONE, true);
        candidates_visit(task, consider, &choice);
    }
    return choice.cost > 0;
}
