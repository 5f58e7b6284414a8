#include "tuned/plan/family.h"
#include "tuned/plan/words.h"

#include <math.h>

/* Whether a plain kernel has the activation; see epilogue/activation.cuh. */
static bool task_folds(const struct tuned_task *task) {
    struct operation op = operation_of(&task->problem);
    /* GELU takes the scale's fifth power, and the sigmoid its product with a NaN's stand-in. */
    bool ordinary = fabsf(log2f(op.inverse_output_scale)) <= 20;
    if (op.activation == ACTIVATION_SIGMOID)
        return ordinary && innorm_is_8bit(task->problem.output_dtype);
    if (op.activation == ACTIVATION_GELU && !ordinary)
        return false;
    /* Too fine a scale takes their least value below the -127 of int8. */
    if (op.activation == ACTIVATION_SILU || op.activation == ACTIVATION_GELU)
        return !op.signed_output ||
               op.inverse_output_scale < 127 / (op.activation == ACTIVATION_GELU ? 0.17F : 0.28F);
    return op.activation <= ACTIVATION_LEAKY;
}

/* A residual of fp16 may hold a NaN, which must keep to itself. */
bool task_folds_steps(const struct tuned_task *task) {
    return task_folds(task) && innorm_is_8bit(task->problem.output_dtype) &&
           (!task->residual || innorm_is_8bit(task->problem.dtype));
}

struct step_curves step_curves_of(struct operation *op) {
    static const float gelu[] = GELU_CURVE;
    struct step_curves curves = {0};
    double power = 1;
    if (op->activation == ACTIVATION_SILU)
        curves.silu = op->inverse_output_scale / op->slope * SILU_FLOOR;
    if (op->activation == ACTIVATION_SIGMOID) {
        curves.silu = op->inverse_output_scale * SILU_FLOOR;
        curves.step = 1 / op->inverse_output_scale;
    }
    if (op->activation != ACTIVATION_GELU)
        return curves;
    op->prescale = op->inverse_output_scale;
    for (int k = 0; k < GELU_TERMS; k++) {
        power *= op->prescale;
        curves.gelu[k] = (float)(gelu[k] / power);
    }
    return curves;
}

void task_prepare(struct tuned_task *task, enum alignment alignment, bool residual) {
    const innorm_problem *problem = &task->problem;
    int64_t block = innorm_block_channels(problem);
    task->residual = residual;
    task->shifted = alignment == ALIGNMENT_SHIFTED;
    task->vector = alignment == ALIGNMENT_NONE ? 1 : vector_elements(problem);
    task->block_channels = block;
    task->family =
        innorm_group_channels(problem) > 1 || task_is_given(task) || innorm_post_op_count(problem);
    bool has_plain =
        problem->dtype == problem->output_dtype || (problem->dtype == INNORM_FP16 && !task->family);
    task->general = !task_folds(task) || residual || alignment == ALIGNMENT_NONE || !has_plain;
    task->bundle = family_bundle(task);
    task->sheets = problem->n * innorm_ceil_div(problem->c, block) / task->bundle;
    task->sheet_elements = problem->spatial * block * task->bundle;
    task->period = block / innorm_gcd(block, task->vector);
}

struct tuned_task task_halved(const struct tuned_task *whole) {
    struct tuned_task task = *whole;
    task.vector = (int)innorm_max(task.vector / 2, 1);
    task.period = task.block_channels / innorm_gcd(task.block_channels, task.vector);
    return task;
}

static const char *build_quads(const struct tuned_task *task, struct tuned_launch *launch) {
    if (task->shifted || task->sheets % TUNED_QUAD || task->sheets > INT32_MAX / 2)
        return "in a planar format, the thread path takes aligned instances by fours, up to 2^30";
    int64_t quads = task->sheets / TUNED_QUAD;
    launch->parameters.slab = (struct slab_parameters){
        .op = operation_of(&task->problem),
        .stride = (uint32_t)innorm_gcd(TUNED_QUAD * task->sheet_elements, task->vector),
        .slabs = (uint32_t)quads,
        .weights = fastdiv_by((uint32_t)innorm_weight_count(&task->problem)),
    };
    launch->grid.blocks =
        (uint32_t)innorm_ceil_div(quads, (int64_t)launch->shape.threads * launch->shape.held);
    return NULL;
}

static const char *build_thread(const struct tuned_task *task, struct tuned_launch *launch) {
    if (task_is_planar(task))
        return build_quads(task, launch);
    int64_t per_sheet =
        innorm_ceil_div(task->block_channels, launch->key.scalar ? TUNED_QUAD : task->vector);
    if (task->problem.spatial > launch->shape.held)
        return "the thread path holds every pixel";
    if (task->sheets * per_sheet > INT32_MAX / 2 || task->block_channels > UINT32_MAX / 4)
        return "it needs more threads than 32 bits count";
    launch->parameters.slab = (struct slab_parameters){
        .op = operation_of(&task->problem),
        .channels = task->problem.c,
        .block_channels = (uint32_t)task->block_channels,
        .sheet_elements = task->sheet_elements,
        .stride = (uint32_t)task->block_channels,
        .steps = (int)task->problem.spatial,
        .slabs = (uint32_t)(task->sheets * per_sheet),
        .slabs_per_sheet = fastdiv_by((uint32_t)per_sheet),
        .sheets_per_sample = fastdiv_by((uint32_t)(task->sheets / task->problem.n)),
    };
    launch->grid.blocks =
        (uint32_t)innorm_ceil_div(task->sheets * per_sheet, launch->shape.threads);
    return NULL;
}

/* A key that had no effect would put a false label on the row. */
static const char *misplaced_key(const struct tuned_task *task, const struct launch_shape *s) {
    bool has_slabs = s->path == PATH_RESIDENT || s->path == PATH_RING;
    if (s->path == PATH_WORDS)
        return s->instance_lanes || s->pixel_vectors || s->row_pixels || s->turns || s->held ||
                       s->halved || s->prefetch || s->lead
                   ? "the words path takes only threads, channels, parts, cooperative, relay and "
                     "per_sm"
                   : NULL;
    if (s->threads > TUNED_MAX_THREADS)
        return "only the words path takes over 512 threads";
    if (s->path != PATH_RING && (s->per_sm || s->prefetch || s->lead))
        return "per_sm is for the ring and words paths, and prefetch and lead for the ring";
    if (!has_slabs && s->relay)
        return "relay is for the resident, ring and words paths";
    if (s->row_pixels && (s->path != PATH_RESIDENT || task_is_planar(task) || task->family ||
                          s->pixel_vectors || s->halved))
        return "row_pixels is for an interleaved instance norm on the resident path, and takes the "
               "place of pixel_vectors and halved";
    if (s->path == PATH_TILE)
        return s->held || s->pixel_vectors || s->parts || s->cooperative || s->halved
                   ? "the tile path takes only threads, instance_lanes, channels and turns"
                   : NULL;
    if (s->channels || s->turns)
        return "channels is for the tile and words paths, and turns for the tile";
    if (s->path == PATH_LOOSE)
        return s->held || s->pixel_vectors || s->instance_lanes || s->cooperative || s->halved
                   ? "the loose path takes only threads and parts"
                   : NULL;
    if (!has_slabs && (s->parts || s->pixel_vectors))
        return "parts and pixel_vectors are not for the batch and thread paths";
    if (s->cooperative &&
        (s->path != PATH_RESIDENT || (s->parts < 2 && !task_entwines(task, s->row_pixels))))
        return "cooperative is for several parts on the resident path";
    if (task_is_planar(task) && (s->pixel_vectors || s->relay || s->cooperative))
        return "pixel_vectors, relay and cooperative are not for a planar format";
    if (!task_is_planar(task) && s->instance_lanes)
        return "instance_lanes is for a planar format, or the tile path";
    if ((s->path == PATH_BATCH) != (s->held == 0))
        return "every path but batch needs held, such as 4";
    return NULL;
}

static bool is_irregular(const struct tuned_task *task, const struct launch_shape *shape) {
    if (shape->row_pixels || shape->path == PATH_TILE)
        return false;
    if (!task_is_aligned(task) || task_is_planar(task))
        return !task_is_aligned(task);
    if (shape->path == PATH_THREAD)
        return false;
    if (shape->pixel_vectors == 0 || shape->halved)
        return true;
    return shape->path == PATH_RING &&
           (!is_lane_group(shape->pixel_vectors) || (shape->threads & (shape->threads - 1)) ||
            shape->pixel_vectors * task->vector > shape->threads);
}

/* A plain kernel leaves padding to a gain and offset of zero; see PADDED in catalog.cuh. The
 * sigmoid would make that a half. */
static bool needs_clearing(const struct tuned_task *task) {
    const innorm_problem *problem = &task->problem;
    return problem->c % task->block_channels &&
           (!innorm_is_8bit(problem->output_dtype) || problem->activation == INNORM_SIGMOID);
}

static struct kernel_key key_of(const struct tuned_task *task, const struct launch_shape *shape) {
    struct kernel_key key = {
        .path = shape->path,
        .held = shape->held,
        .planar = task_is_planar(task),
        .family = task->family,
        .scalar = task->vector == 1 ||
                  (shape->path == PATH_THREAD && !task_is_planar(task) && !task_is_aligned(task)),
        .halved = shape->halved,
        .wrapped = shape->row_pixels,
        .irregular = is_irregular(task, shape),
        .general = task->general || needs_clearing(task),
    };
    if (task->family) {
        key.general |= family_needs_general(task, key);
        return key;
    }
    if (shape->path == PATH_WORDS)
        return words_key(task, shape);
    if (shape->path == PATH_TILE) {
        int64_t pixels = task->problem.spatial;
        key.general = innorm_is_8bit(task->problem.output_dtype)
                          ? task->residual || !task_folds_steps(task)
                          : task->general;
        if (task_has_bytes(task) && shape->instance_lanes == 1 && pixels > 1 &&
            pixels <= TUNED_MOST_FEW(key.general))
            key.width = (int)(pixels + pixels % 2);
    }
    if (shape->path == PATH_BATCH)
        key.general |= task->shifted || task->sheet_elements <= task->vector;
    if (shape->path == PATH_THREAD && key.planar && task->sheet_elements <= TUNED_QUAD_PIXELS)
        key.width = (int)task->sheet_elements;
    if (shape->path == PATH_RESIDENT && !key.general && !key.irregular)
        key.width = shape->instance_lanes;
    int width = key.wrapped ? TUNED_WRAPPED_WIDTH : shape->pixel_vectors * task->vector;
    if (shape->path == PATH_RESIDENT && !key.irregular &&
        (width == 32 || (width == 16 && !key.general && task->vector < 16)))
        key.width = width;
    return key;
}

const char *launch_build(const struct tuned_task *given, const struct launch_shape *shape,
                         struct tuned_launch *launch) {
    static const char *(*const builders[])(const struct tuned_task *, struct tuned_launch *) = {
        [PATH_BATCH] = batch_build, [PATH_RESIDENT] = slab_build,
        [PATH_RING] = slab_build,   [PATH_THREAD] = build_thread,
        [PATH_TILE] = tile_build,   [PATH_LOOSE] = family_build_loose,
        [PATH_WORDS] = words_build};
    if (shape->path == PATH_BACKWARD)
        return "that is a shape of the backward pass";
    if (shape->threads == 0 || shape->threads % 32)
        return "threads is a multiple of 32";
    const char *fault = misplaced_key(given, shape);
    if (fault)
        return fault;
    struct tuned_task task = shape->halved ? task_halved(given) : *given;
    *launch = (struct tuned_launch){
        .shape = *shape,
        .key = key_of(&task, shape),
        .grid.threads = shape->threads,
    };
    if (task.occupancy(&task, launch->key, 32, 0) == 0)
        return "no kernel of that path holds that many such vectors";
    fault = builders[shape->path](&task, launch);
    if (fault)
        return fault;
    if (launch->grid.shared_bytes <= task.gpu.shared_per_block)
        launch->blocks_per_sm =
            task.occupancy(&task, launch->key, shape->threads, launch->grid.shared_bytes);
    launch->capacity = launch->blocks_per_sm * task.gpu.multiprocessors;
    if (launch->capacity == 0)
        return "a multiprocessor cannot hold such a block";
    if (launch->grid.clustered)
        launch->capacity = task.clusters(&task, launch) * shape->parts;
    if (launch->capacity == 0 ||
        (launch->grid.cooperative && launch->grid.blocks > (uint32_t)launch->capacity))
        return "the device cannot hold that many parts at once";
    return NULL;
}
