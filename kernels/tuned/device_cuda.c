#include "tuned/device.h"

static const void *kernel_of(const innorm_problem *problem, struct kernel_key key) {
    static const void *(*const same[])(struct kernel_key) = {
        [INNORM_FP32] = tuned_kernel_fp32,   [INNORM_FP16] = tuned_kernel_fp16,
        [INNORM_BF16] = tuned_kernel_bf16,   [INNORM_INT8] = tuned_kernel_bytes,
        [INNORM_UINT8] = tuned_kernel_bytes,
    };
    if (key.path == PATH_WORDS)
        return tuned_kernel_words(key, problem);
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

static int clusters(const struct tuned_task *task, const struct tuned_launch *launch) {
    struct gpu_grid grid = launch->grid;
    int registers;
    grid.kernel = kernel_of(&task->problem, launch->key);
    return gpu_prepare_kernel(grid.kernel, &task->gpu, &registers, NULL) == INNORM_OK
               ? gpu_clusters_at_once(&grid)
               : 0;
}

innorm_status task_open(struct tuned_task *task, const innorm_problem *problem,
                        innorm_message *why) {
    *task = (struct tuned_task){.problem = *problem, .occupancy = occupancy, .clusters = clusters};
    innorm_status status = gpu_read_properties(&task->gpu, why);
    if (status != INNORM_OK)
        return status;
    task_prepare(task, ALIGNMENT_WHOLE, false);
    /* This one takes the most registers. A build for another architecture fails here, with the
     * driver's own words. */
    const void *largest = kernel_of(problem, (struct kernel_key){.path = PATH_RESIDENT,
                                                                 .held = 2 * TUNED_CHUNK,
                                                                 .planar = true,
                                                                 .general = true});
    int registers;
    status = gpu_prepare_kernel(largest, &task->gpu, &registers, why);
    if (status == INNORM_OK)
        task->gpu.largest_cluster = (int)innorm_min(
            gpu_largest_cluster(largest, TUNED_MAX_THREADS, task->gpu.shared_per_block),
            TUNED_MAX_CLUSTER);
    return status;
}

static int phase_of(const innorm_problem *problem, const void *x) {
    return (int)((uintptr_t)x % 16) / innorm_dtype_bytes(problem->dtype);
}

enum alignment alignment_of(const innorm_problem *problem, const innorm_tensors *tensors) {
    int phase = phase_of(problem, tensors->x),
        out_bytes = innorm_dtype_bytes(problem->output_dtype);
    int64_t access = (int64_t)vector_elements(problem) * out_bytes;
    if (((uintptr_t)tensors->y - (uintptr_t)phase * out_bytes) % (uintptr_t)access)
        return ALIGNMENT_NONE;
    return phase ? ALIGNMENT_SHIFTED : ALIGNMENT_WHOLE;
}

innorm_status launch_load(const struct tuned_task *task, struct tuned_launch *launch,
                          int *registers, innorm_message *why) {
    launch_pace(task, launch);
    launch->grid.early = gpu_starts_early(&task->gpu);
    launch->grid.kernel = kernel_of(&task->problem, launch->key);
    return gpu_prepare_kernel(launch->grid.kernel, &task->gpu, registers, why);
}

innorm_status launch_run(struct tuned_launch launch, const innorm_problem *problem,
                         const innorm_tensors *tensors, void *workspace, void *stream,
                         innorm_message *why) {
    struct operation *op = MEMBER_OF(&launch, op);
    operation_bind(op, tensors);
    op->phase = phase_of(problem, tensors->x);
    if (launch.key.family)
        launch.parameters.family.post_ops = post_ops_of(problem, tensors);
    if (launch.shape.path == PATH_WORDS)
        launch.parameters.words.workspace = workspace;
    else if (launch.workspace_bytes)
        launch.parameters.slab.boards = workspace;
    return gpu_launch(&launch.grid, &launch.parameters, stream, why);
}
