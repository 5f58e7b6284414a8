#include "backward/calls.h"

#include <stdio.h>

#define NO_SHAPE                                                                                   \
    "no launch shape fits: the backward pass takes up to 2^30 instances, and a group's sums must " \
    "fit a block's shared memory"

enum { MAX_CLUSTER = 16 };

/* Chooses the task's kernels, and loads them. */
static innorm_status open_task(struct backward_task *task, enum backward_call call, bool scalar,
                               innorm_message *why) {
    backward_prepare(task, call == BACKWARD_PLAIN, scalar);
    task->gpu.largest_cluster = MAX_CLUSTER;
    for (int form = 0; form < 2 * BACKWARD_FORMS; form++) {
        const void *kernel = backward_kernel(task, form % 2 ? 8 : 4, form / 2);
        int registers;
        if (!kernel)
            continue;
        innorm_status status = gpu_prepare_kernel(kernel, &task->gpu, &registers, why);
        if (status != INNORM_OK)
            return status;
        task->gpu.largest_cluster = (int)innorm_min(
            task->gpu.largest_cluster,
            gpu_largest_cluster(kernel, BACKWARD_MAX_THREADS, task->gpu.shared_per_block));
    }
    task->starts_early = !task->kernels.classic_lanes && gpu_starts_early(&task->gpu);
    return INNORM_OK;
}

struct choice {
    const struct backward_task *task;
    struct backward_launch *best;
    double cost;
};

static void consider(const struct backward_launch *launch, void *context) {
    struct choice *choice = context;
    double cost = backward_cost(choice->task, launch);
    if (choice->cost == 0 || cost < choice->cost) {
        *choice->best = *launch;
        choice->cost = cost;
    }
}

static innorm_status follow(const struct backward_task *task, backward_pin *pin, const char *tuning,
                            struct backward_launch *launch, innorm_message *why) {
    struct backward_shape shape = launch->shape;
    struct backward_launch pinned;
    innorm_status status = pin(tuning, &shape, why);
    if (status != INNORM_OK)
        return status;
    const char *fault = backward_build(task, shape, &pinned);
    if (fault)
        return innorm_fail(why, INNORM_UNSUPPORTED, "%s: %s", tuning, fault);
    *launch = pinned;
    return INNORM_OK;
}

static innorm_status plan_call(struct backward_calls *calls, enum backward_call call,
                               backward_pin *pin, const char *tuning, innorm_message *why) {
    struct backward_task task = calls->task;
    struct backward_launch *launch = &calls->of[call].launch;
    struct choice choice = {&task, launch, 0};
    innorm_status status = INNORM_OK;
    /* A slab of whole vectors and whole groups may be too wide, where one of elements is not. */
    for (int scalar = call == BACKWARD_UNALIGNED; scalar < 2 && choice.cost == 0; scalar++) {
        status = open_task(&task, call, scalar, why);
        if (status != INNORM_OK)
            return status;
        backward_candidates(&task, consider, &choice);
    }
    if (choice.cost == 0)
        return call == BACKWARD_PLAIN ? innorm_fail(why, INNORM_UNSUPPORTED, NO_SHAPE) : INNORM_OK;
    status = tuning ? follow(&task, pin, tuning, launch, why) : INNORM_OK;
    /* A pinned shape must suit the plain call. Where it does not suit another, describe says so. */
    if (call == BACKWARD_PLAIN && status != INNORM_OK)
        return status;
    if (call == BACKWARD_PLAIN)
        calls->task = task;
    calls->of[call].scalar = task.vector == 1;
    calls->of[call].unpinned = status != INNORM_OK;
    calls->of[call].board_offset = calls->workspace_bytes;
    calls->workspace_bytes += launch->board_bytes;
    return gpu_prepare_kernel(launch->grid.kernel, &task.gpu, &calls->of[call].registers, why);
}

innorm_status backward_plan(struct backward_calls *calls, const innorm_problem *problem,
                            struct backward_kernels kernels, backward_pin *pin, const char *tuning,
                            innorm_message *why) {
    *calls = (struct backward_calls){.task = {.problem = *problem,
                                              .kernels = kernels,
                                              .occupancy = gpu_occupancy,
                                              .clusters_at_once = gpu_clusters_at_once}};
    if (backward_adds_samples(problem)) {
        calls->counters_offset = (size_t)(problem->n * problem->c) * sizeof(uint64_t);
        calls->workspace_bytes =
            calls->counters_offset + (size_t)innorm_ceil_div(problem->c, 2) * sizeof(uint64_t);
    }
    innorm_status status = gpu_read_properties(&calls->task.gpu, why);
    for (enum backward_call call = 0; call < BACKWARD_CALLS && status == INNORM_OK; call++)
        status = plan_call(calls, call, pin, tuning, why);
    return status;
}

enum backward_call backward_call_of(const struct backward_calls *calls,
                                    const innorm_tensors *tensors) {
    if (!tensors)
        return BACKWARD_PLAIN;
    uintptr_t addresses = (uintptr_t)tensors->x | (uintptr_t)tensors->dy | (uintptr_t)tensors->dx |
                          (uintptr_t)tensors->residual | (uintptr_t)tensors->dresidual;
    if (addresses % (unsigned)(calls->task.vector * innorm_dtype_bytes(calls->task.problem.dtype)))
        return BACKWARD_UNALIGNED;
    return tensors->residual ? BACKWARD_RESIDUAL : BACKWARD_PLAIN;
}

innorm_status backward_run(const struct backward_calls *calls, const innorm_tensors *tensors,
                           void *stream, innorm_message *why) {
    enum backward_call call = backward_call_of(calls, tensors);
    const struct backward_launch *launch = &calls->of[call].launch;
    if (!launch->grid.blocks)
        return innorm_fail(why, INNORM_UNSUPPORTED, NO_SHAPE);
    struct backward_parameters p = launch->parameters;
    char *workspace = tensors->workspace;
    operation_bind(&p.op, tensors);
    p.op.y = tensors->dx;
    p.dy = tensors->dy;
    p.dresidual = tensors->dresidual;
    p.dscale = tensors->dscale;
    p.dbias = tensors->dbias;
    p.dpre_bias = tensors->dpre_bias;
    if (launch->board_bytes)
        p.boards = (uint64_t *)(workspace + calls->of[call].board_offset);
    if (calls->counters_offset && (p.dscale || p.dbias)) {
        p.shares = tensors->workspace;
        p.counters = (uint32_t *)(workspace + calls->counters_offset);
    }
    return gpu_launch(&launch->grid, &p, stream, why);
}

void backward_describe(const struct backward_calls *calls, enum backward_call call, char *text,
                       size_t size) {
    const struct backward_launch *launch = &calls->of[call].launch;
    const struct backward_parameters *p = &launch->parameters;
    snprintf(text, size,
             "%s%u blocks, %u to a slab, %d registers, %d B shared, %d of %d batches read twice%s",
             calls->of[call].scalar ? "scalar, " : "", launch->grid.blocks, launch->grid.height,
             calls->of[call].registers, launch->grid.shared_bytes, p->batches - 1 - p->kept,
             p->batches, calls->of[call].unpinned ? "; " INNORM_TUNING_UNSUITED : "");
}
