/* The tuned kernels behind libinnorm's API. A plan is made before the tensors are known, so it
 * holds a launch for each kind of call, each with its own part of the workspace. */
#include "backend.h"
#include "tuned/plan/candidates.h"
#include "tuned/plan/cost.h"
#include "tuned/plan/planner.h"

#include <stdio.h>
#include <string.h>

enum call { CALL_PLAIN, CALL_RESIDUAL, CALL_UNALIGNED, CALLS };

struct cuda_plan {
    struct tuned_task task; /* of a plain call */
    struct {
        struct tuned_launch launch;
        int registers;
        bool unpinned;
        size_t workspace_offset;
    } calls[CALLS];
};

static const void *kernel_of(const innorm_problem *problem, struct kernel_key key) {
    static const void *(*const same[])(struct kernel_key) = {
        [INNORM_FP32] = tuned_kernel_fp32,   [INNORM_FP16] = tuned_kernel_fp16,
        [INNORM_BF16] = tuned_kernel_bf16,   [INNORM_INT8] = tuned_kernel_bytes,
        [INNORM_UINT8] = tuned_kernel_bytes,
    };
    if (problem->dtype == problem->output_dtype)
        return same[problem->dtype](key);
    return problem->dtype == INNORM_FP16 ? tuned_kernel_quantize(key)
                                         : tuned_kernel_dequantize(key);
}

static int occupancy(const struct tuned_task *task, struct kernel_key key, int threads,
                     int shared) {
    const void *kernel = kernel_of(&task->problem, key);
    if (!kernel)
        return 0;
    /* Without opting in, a kernel gets only the first 48 KiB. */
    int registers;
    if (shared > 48 << 10 && gpu_prepare_kernel(kernel, &task->gpu, &registers, NULL) != INNORM_OK)
        return 0;
    return gpu_occupancy(kernel, threads, shared);
}

static innorm_status choose_launch(struct tuned_task *task, const char *tuning,
                                   struct tuned_launch *launch, innorm_message *why) {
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
    const char *fault = launch_build(task, &shape, launch);
    return fault ? innorm_fail(why, INNORM_UNSUPPORTED, "%s: %s", tuning, fault) : INNORM_OK;
}

static innorm_status plan_call(struct cuda_plan *plan, enum call call, const char *tuning,
                               innorm_message *why) {
    struct tuned_task task = plan->task;
    struct tuned_launch *launch = &plan->calls[call].launch;
    task_prepare(&task, call != CALL_UNALIGNED, call != CALL_PLAIN);
    innorm_status status = choose_launch(&task, tuning, launch, why);
    /* A pinned shape must suit the plain call. Where it does not suit another, describe says so. */
    plan->calls[call].unpinned = status != INNORM_OK && call != CALL_PLAIN && tuning;
    if (plan->calls[call].unpinned)
        status = choose_launch(&task, NULL, launch, why);
    if (status != INNORM_OK)
        return status;
    launch->grid.kernel = kernel_of(&task.problem, launch->key);
    return gpu_prepare_kernel(launch->grid.kernel, &task.gpu, &plan->calls[call].registers, why);
}

static innorm_status cuda_plan(void *state, const innorm_problem *problem,
                               const innorm_options *options, size_t *workspace_size,
                               innorm_message *why) {
    struct cuda_plan *plan = state;
    plan->task = (struct tuned_task){.problem = *problem, .occupancy = occupancy};
    task_prepare(&plan->task, true, false);
    innorm_status status = gpu_read_properties(&plan->task.gpu, why);
    /* A build for another architecture fails here, with the driver's own words. */
    struct kernel_key any = {.path = PATH_BATCH, .scalar = true};
    int registers;
    if (status == INNORM_OK)
        status = gpu_prepare_kernel(kernel_of(problem, any), &plan->task.gpu, &registers, why);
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
    int out_bytes = plan->task.vector * innorm_dtype_bytes(plan->task.problem.output_dtype);
    if (((uintptr_t)tensors->x | (uintptr_t)tensors->residual) % 16 ||
        (uintptr_t)tensors->y % (uintptr_t)innorm_min(out_bytes, 16))
        return CALL_UNALIGNED;
    return tensors->residual ? CALL_RESIDUAL : CALL_PLAIN;
}

static innorm_status cuda_run(const void *state, const innorm_tensors *tensors, void *stream,
                              innorm_message *why) {
    const struct cuda_plan *plan = state;
    enum call call = call_of(plan, tensors);
    struct tuned_launch launch = plan->calls[call].launch;
    bool batch = launch.shape.path == PATH_BATCH;
    operation_bind(batch ? &launch.parameters.batch.op : &launch.parameters.slab.op, tensors);
    if (launch.workspace_bytes)
        launch.parameters.slab.boards =
            (uint64_t *)((char *)tensors->workspace + plan->calls[call].workspace_offset);
    return gpu_launch(&launch.grid, &launch.parameters, stream, why);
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
             plan->calls[call].unpinned ? "; " INNORM_TUNING_UNSUITED : "");
}

/* Winners of searches have been rated at up to 1.4 times the planner's choice. */
static const double WORTH_TIMING = 1.6;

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
    struct listener listener = {&plan->task, WORTH_TIMING * own, visit, context};
    candidates_visit(&plan->task, tell, &listener);
}

const struct innorm_backend innorm_cuda_backend = {
    .state_size = sizeof(struct cuda_plan),
    .plan = cuda_plan,
    .run = cuda_run,
    .describe = cuda_describe,
    .tunings = cuda_tunings,
};
