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

#define MEMBER_OF(launch, name)                                                                    \
    ((launch)->shape.path == PATH_BATCH  ? &(launch)->parameters.batch.name                        \
     : (launch)->shape.path == PATH_TILE ? &(launch)->parameters.tile.name                         \
                                         : &(launch)->parameters.slab.name)

static int64_t stored_bytes(const innorm_problem *problem) {
    return innorm_stored_elements(problem) * innorm_dtype_bytes(problem->dtype);
}

/* A ring of one round gains nothing: its teams do not share multiprocessors. */
static struct stagger stagger_in(const struct tuned_task *task, const struct tuned_launch *launch) {
    const innorm_problem *problem = &task->problem;
    bool ring = launch->shape.path == PATH_RING;
    int64_t parts = innorm_max(launch->shape.parts, 1), teams = launch->grid.blocks / parts;
    int64_t turns = ring ? launch->parameters.slab.slabs : teams;
    int64_t first_wave = innorm_min(teams, launch->capacity / parts);
    double bytes = (double)stored_bytes(problem);
    bool heavy = task->general || operation_of(problem).activation >= ACTIVATION_SIGMOID;
    double most_cycles = task_is_given(task) || launch->shape.path == PATH_LOOSE ? 0
                         : ring                             ? (turns > first_wave ? INFINITY : 0)
                         : heavy                            ? 5000
                         : launch->key.planar && parts == 1 ? 1400
                                                            : 2800;
    struct stagger stagger = stagger_of(
        first_wave, bytes * (double)first_wave / (double)turns / task->gpu.multiprocessors,
        most_cycles);
    return with_head(stagger, bytes, launch->grid.blocks);
}

static void share_head(const struct tuned_task *task, struct tuned_launch *launch) {
    int64_t first_wave = innorm_min(launch->grid.blocks, launch->capacity);
    int64_t bytes =
        innorm_min(HEAD_BYTES / first_wave, stored_bytes(&task->problem) / launch->grid.blocks);
    launch->parameters.words.head_blocks = (uint16_t)(bytes >= 16 ? first_wave : 0);
    launch->parameters.words.head_vectors = (uint16_t)innorm_min(bytes / 16, UINT16_MAX);
}

innorm_status launch_load(const struct tuned_task *task, struct tuned_launch *launch,
                          int *registers, innorm_message *why) {
    const innorm_problem *problem = &task->problem;
    if (launch->shape.path == PATH_WORDS) {
        share_head(task, launch);
    } else { /* words gain from neither */
        MEMBER_OF(launch, op)->keeps_output =
            launch->shape.path != PATH_RING &&
            innorm_stored_elements(problem) * innorm_dtype_bytes(problem->output_dtype) <=
                task->gpu.l2_bytes / 3;
        *MEMBER_OF(launch, stagger) = stagger_in(task, launch);
    }
    launch->grid.early = gpu_starts_early(&task->gpu);
    launch->grid.kernel = kernel_of(&task->problem, launch->key);
    return gpu_prepare_kernel(launch->grid.kernel, &task->gpu, registers, why);
}

innorm_status launch_run(struct tuned_launch launch, const innorm_problem *problem,
                         const innorm_tensors *tensors, void *workspace, void *stream,
                         innorm_message *why) {
    bool words = launch.shape.path == PATH_WORDS;
    struct operation *op = words ? &launch.parameters.words.op : MEMBER_OF(&launch, op);
    operation_bind(op, tensors);
    op->phase = phase_of(problem, tensors->x);
    if (launch.key.family)
        launch.parameters.family.post_ops = post_ops_of(problem, tensors);
    if (words)
        launch.parameters.words.workspace = workspace;
    else if (launch.workspace_bytes)
        launch.parameters.slab.boards = workspace;
    return gpu_launch(&launch.grid, &launch.parameters, stream, why);
}
