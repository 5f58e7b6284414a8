#include "tuned/planner.h"

#include "tuned/candidates.h"

struct choice {
    const struct tuned_task *task;
    struct tuned_launch *best;
    double cost;
};

/* Prefers shapes that read once, fill the device, and wait for no other block. */
static double cost_of(const struct tuned_task *task, const struct tuned_launch *launch) {
    double idle = (double)task->gpu.multiprocessors / launch->grid.blocks;
    double cost = (idle > 1 ? idle : 1) * (launch->grid.cooperative ? 1.2 : 1);
    if (launch->shape.path == PATH_RING) {
        const struct slab_parameters *p = &launch->parameters.slab;
        cost *= 1.05 + 0.5 * (p->chunks - p->slots) / (p->chunks + 1);
    }
    return cost;
}

static void consider(const struct tuned_launch *launch, void *context) {
    struct choice *choice = context;
    double cost = cost_of(choice->task, launch);
    if (choice->cost == 0 || cost < choice->cost) {
        *choice->best = *launch;
        choice->cost = cost;
    }
}

bool planner_choose(struct tuned_task *task, struct tuned_launch *launch) {
    struct choice choice = {task, launch, 0};
    candidates_visit(task, consider, &choice);
    if (choice.cost == 0 && task->vector > 1) {
        task_prepare(task, false);
        candidates_visit(task, consider, &choice);
    }
    return choice.cost > 0;
}
