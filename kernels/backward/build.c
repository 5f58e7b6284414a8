/* A shape's grid, parameters and shared memory. */
#include "backward/plan.h"

#define MAX_COUNT (1 << 30) /* of slabs, instances or a thread's steps */

enum { WARP = 32, TERMS_BYTES = 16, POOL_BYTES = 8, QUAD_BYTES = 16 };
enum { CLASSIC_VECTOR = 4, MOST_STAGGER_CYCLES = 4500 };

const void *backward_kernel(const struct backward_task *task, int held, enum backward_form form) {
    const innorm_problem *p = &task->problem;
    bool planar = backward_is_planar(task);
    struct backward_key key = {
        .planar = planar,
        .scalar = task->vector == 1,
        .form = form,
        .irregular = planar ? p->spatial % task->vector : p->c % innorm_block_channels(p),
        .kind = task->kind,
        .held = held,
    };
    return task->kernels.find(p->dtype, key);
}

/* A planar tensor's instances need not begin on vectors, as long as it ends on one. */
static int vector_of(const struct backward_task *task) {
    const innorm_problem *p = &task->problem;
    int vector = task->kernels.classic_lanes ? CLASSIC_VECTOR : 16 / innorm_dtype_bytes(p->dtype);
    int64_t run = backward_is_planar(task) ? innorm_stored_elements(p) : innorm_block_channels(p);
    return run % vector || (backward_is_planar(task) && p->spatial < vector) ? 1 : vector;
}

static enum backward_class class_of(const innorm_problem *p) {
    if (p->flags & INNORM_PRE_BIAS || p->activation == INNORM_SIGMOID ||
        p->activation == INNORM_GELU)
        return BACKWARD_GENERAL;
    return p->activation == INNORM_IDENTITY ? BACKWARD_BARE : BACKWARD_ACTIVE;
}

void backward_prepare(struct backward_task *task, bool plain, bool scalar) {
    task->vector = scalar ? 1 : vector_of(task);
    task->kind = class_of(&task->problem);
    if (!plain || task->vector == 1 ||
        (!backward_kernel(task, 4, BACKWARD_LOOPING) &&
         !backward_kernel(task, 8, BACKWARD_LOOPING)))
        task->kind = BACKWARD_GENERAL;
}

static int floor_log2(int64_t n) {
    return 63 - __builtin_clzll((unsigned long long)n);
}

/* Lanes of a warp for each column: as many as are wanted, if the block has them. */
static int members_shift(struct backward_shape shape, int64_t wanted) {
    int64_t most = innorm_min(innorm_min(WARP, 2 * wanted - 1), shape.threads / shape.channels);
    return floor_log2(innorm_max(most, 1));
}

static const char *place_threads(const struct backward_task *task, struct backward_shape shape,
                                 struct backward_parameters *p) {
    int classic = task->kernels.classic_lanes, across = classic ? classic : shape.threads, lanes;
    if (shape.channels > shape.threads)
        return "a block needs a thread for each of its channels";
    if (backward_is_planar(task)) {
        if (classic && classic % shape.channels)
            return "a block has too many channels";
        lanes = 1 << floor_log2(across / shape.channels);
        p->rows = (uint32_t)(classic ? shape.threads / shape.channels : lanes);
        p->entries = classic ? lanes : (int)innorm_ceil_div(lanes, WARP);
    } else {
        lanes = shape.channels / task->vector;
        if (shape.channels % task->vector || (classic && lanes != classic))
            return "a block's channels are whole vectors";
        p->rows = (uint32_t)(shape.threads / lanes);
        p->entries = classic ? 1 : (int)p->rows;
    }
    p->lanes = fastdiv_by((uint32_t)lanes);
    return NULL;
}

static const char *place_flat(const struct backward_task *task, struct backward_shape shape,
                              struct backward_parameters *p) {
    int64_t spatial = task->problem.spatial, v = task->vector;
    if (shape.parts > 1 || shape.channels > shape.threads ||
        spatial > shape.threads * v * shape.held / shape.channels || shape.channels * spatial % v ||
        task->problem.c * spatial % v)
        return "the slab is not flat";
    p->rows = (uint32_t)shape.threads;
    p->entries = (int)innorm_ceil_div(spatial + v - 1, v);
    p->pixels = fastdiv_by((uint32_t)spatial);
    return NULL;
}

static const char *cut_slabs(const struct backward_task *task, struct backward_shape shape,
                             struct backward_parameters *p) {
    const innorm_problem *problem = &task->problem;
    bool planar = backward_is_planar(task);
    int64_t group = innorm_group_channels(problem), block = innorm_block_channels(problem);
    int64_t stored = innorm_ceil_div(problem->c, block) * block;
    int64_t slab_channels = innorm_min(innorm_lcm(shape.channels, group),
                                       innorm_ceil_div(stored, shape.channels) * shape.channels);
    int64_t per_sample = innorm_max(innorm_ceil_div(stored, slab_channels), 1);
    int64_t rows = planar ? innorm_ceil_div(problem->spatial, task->vector) : problem->spatial;
    int64_t team_rows = (int64_t)p->rows * shape.parts;
    bool ragged = planar && problem->spatial % task->vector > 1;
    if (problem->n * stored > MAX_COUNT || rows / team_rows > MAX_COUNT)
        return "the problem has too many instances, or too few blocks for each";
    int64_t stride =
        team_rows * (planar ? task->vector : block) * innorm_dtype_bytes(problem->dtype);
    if (stride > UINT32_MAX && rows > team_rows)
        return "a thread's vectors would lie further apart than 32 bits count";
    p->spatial = problem->spatial;
    p->block_channels = block;
    p->sample_elements = stored * problem->spatial;
    p->stride = (uint32_t)stride;
    p->steps = (int)(rows / team_rows);
    p->long_rows = (uint32_t)(rows % team_rows);
    p->batches = (int)innorm_ceil_div(innorm_ceil_div(rows + ragged, team_rows), shape.held);
    p->samples = (uint32_t)problem->n;
    p->channels = (uint32_t)problem->c;
    p->stored_channels = (uint32_t)stored;
    p->slabs = (uint32_t)(problem->n * per_sample);
    p->slab_channels = (uint32_t)slab_channels;
    p->slabs_per_sample = fastdiv_by((uint32_t)per_sample);
    p->group_channels = fastdiv_by((uint32_t)group);
    p->parts = fastdiv_by((uint32_t)shape.parts);
    p->width = fastdiv_by((uint32_t)shape.channels);
    p->blocked = problem->format == INNORM_CHW32;
    p->spans = (uint32_t)(slab_channels / shape.channels);
    p->op.inverse_count = (float)(1 / (double)(group * problem->spatial));
    return NULL;
}

/* A member takes a few terms at once, which is quicker than another round of shuffles. */
static void choose_members(const struct backward_task *task, struct backward_launch *launch) {
    const struct backward_shape shape = launch->shape;
    struct backward_parameters *p = &launch->parameters;
    bool planar = backward_is_planar(task);
    int64_t group = innorm_group_channels(&task->problem);
    int64_t wanted =
        innorm_max(innorm_ceil_div(p->entries, planar ? 4 : 8),
                   innorm_max(innorm_ceil_div(shape.parts, 3), innorm_ceil_div(group, 4)));
    if (shape.cooperative && shape.parts > 1)
        wanted = innorm_min(wanted, gpu_board_members(shape.channels));
    p->direct = planar && launch->form != BACKWARD_FLAT && !task->kernels.classic_lanes &&
                group == 1 && shape.parts == 1;
    p->members_shift = p->direct ? 0 : members_shift(shape, wanted);
    p->sample_members_shift =
        members_shift(shape, innorm_ceil_div(task->problem.n, BACKWARD_SHARES_AT_ONCE));
}

static int total_bytes(const struct backward_task *task) {
    return task->kind == BACKWARD_GENERAL ? 16 : 8;
}

static int take(int64_t *used, int64_t bytes) {
    int64_t offset = *used;
    *used += innorm_ceil_div(bytes, 16) * 16;
    return (int)innorm_min(offset, INT32_MAX);
}

/* Returns the bytes before the kept batches. */
static int lay_out_shared(const struct backward_task *task, struct backward_launch *launch,
                          int64_t team) {
    const struct backward_shape shape = launch->shape;
    struct backward_parameters *p = &launch->parameters;
    int64_t total = total_bytes(task), classic = task->kernels.classic_lanes,
            threads = shape.threads;
    int64_t used = (int64_t)(shape.channels + shape.channels / BACKWARD_TERMS_ROW) * TERMS_BYTES;
    p->gains_offset = take(&used, p->spans > 1 ? p->slab_channels * (int64_t)sizeof(float) : 0);
    p->pool_offset = take(&used, p->slab_channels * (int64_t)POOL_BYTES);
    p->entries_offset = take(
        &used, classic ? classic * task->vector * total + threads * QUAD_BYTES
               : launch->form == BACKWARD_FLAT ? (threads * shape.held + shape.channels) * total
               : backward_is_planar(task)      ? threads * total
                                               : (threads + 1) * total * task->vector);
    p->inbox_offset = take(&used, p->clustered ? 8 + team * shape.channels * total : 0);
    return p->kept_offset = take(&used, 0);
}

/* As many batches as cost no block its place on a multiprocessor. */
static void keep_batches(const struct backward_task *task, struct backward_launch *launch) {
    const struct gpu_properties *gpu = &task->gpu;
    struct gpu_grid *grid = &launch->grid;
    int bytes = innorm_dtype_bytes(task->problem.dtype);
    int batch_bytes = launch->shape.held * grid->threads * task->vector *
                      (bytes + (task->kind == BACKWARD_BARE ? bytes : (int)sizeof(float)));
    int64_t room =
        innorm_min(gpu->shared_per_block, gpu->shared_per_multiprocessor / launch->blocks_per_sm -
                                              gpu->shared_reserved_per_block);
    int kept =
        (int)innorm_min(launch->parameters.batches - 1, (room - grid->shared_bytes) / batch_bytes);
    while (kept > 0 &&
           task->occupancy(grid->kernel, grid->threads, grid->shared_bytes + kept * batch_bytes) <
               launch->blocks_per_sm)
        kept--;
    launch->parameters.kept = (int)innorm_max(kept, 0);
    grid->shared_bytes += launch->parameters.kept * batch_bytes;
}

static const char *build(const struct backward_task *task, struct backward_shape shape,
                         enum backward_form form, struct backward_launch *launch) {
    bool resident = form != BACKWARD_LOOPING;
    *launch = (struct backward_launch){
        .shape = shape, .form = form, .parameters.op = operation_of(&task->problem)};
    struct backward_parameters *p = &launch->parameters;
    struct gpu_grid *grid = &launch->grid;
    if (shape.threads <= 0 || shape.threads > BACKWARD_MAX_THREADS || shape.threads % WARP ||
        shape.channels <= 0 || shape.parts <= 0)
        return "threads is a multiple of 32 up to 512, and channels and parts are 1 or more";
    grid->kernel = backward_kernel(task, shape.held, form);
    const char *fault = (form == BACKWARD_FLAT ? place_flat : place_threads)(task, shape, p);
    if (!fault && !grid->kernel)
        return "no kernel holds that many vectors of such a slab; held is 4 or 8";
    fault = fault ? fault : cut_slabs(task, shape, p);
    if (fault)
        return fault;
    if (resident && (p->batches > 1 || p->spans > 1))
        return "the slab is not resident";
    choose_members(task, launch);

    int64_t team = (int64_t)p->spans * shape.parts;
    grid->cooperative = team > 1 && shape.cooperative;
    grid->clustered = p->clustered = team > 1 && !shape.cooperative;
    if (grid->clustered && team > task->gpu.largest_cluster)
        return "a cluster cannot have that many blocks";
    grid->threads = shape.threads;
    grid->shared_bytes = lay_out_shared(task, launch, team);
    if (grid->shared_bytes <= task->gpu.shared_per_block)
        launch->blocks_per_sm = task->occupancy(grid->kernel, grid->threads, grid->shared_bytes);
    int64_t capacity = (int64_t)launch->blocks_per_sm * task->gpu.multiprocessors;
    if (team * (resident && grid->cooperative ? p->slabs : 1) > capacity)
        return "a slab's blocks do not fit the GPU at once";
    keep_batches(task, launch);

    int64_t rounds =
        innorm_ceil_div(p->slabs, grid->cooperative ? innorm_max(capacity / team, 1) : p->slabs);
    int64_t blocks = innorm_ceil_div(p->slabs, rounds) * team;
    if (blocks > INT32_MAX)
        return "the grid is too large";
    grid->height = (uint32_t)team;
    grid->blocks = (uint32_t)blocks;
    launch->capacity = grid->clustered ? task->clusters_at_once(grid) * team : capacity;
    if (launch->capacity == 0)
        return "the GPU cannot hold such a cluster";
    launch->board_bytes =
        grid->cooperative ? (size_t)(2 * blocks * shape.channels * total_bytes(task)) : 0;
    int64_t bytes =
        innorm_stored_elements(&task->problem) * innorm_dtype_bytes(task->problem.dtype);
    int64_t first_wave = innorm_min(blocks, launch->capacity) / team;
    p->op.keeps_output = bytes <= task->gpu.l2_bytes / 3;
    /* A block that stages several batches hides its own slopes. */
    bool overlaps = task->kind != BACKWARD_BARE && p->kept > 1 && first_wave == p->slabs &&
                    task->vector * innorm_dtype_bytes(task->problem.dtype) == 16;
    p->stagger = stagger_of(
        first_wave, 2 * (double)bytes * (double)first_wave / p->slabs / task->gpu.multiprocessors,
        overlaps ? 0 : MOST_STAGGER_CYCLES);
    p->prefetch = rounds > 1 ? (p->steps + 2) / 3 : 0;
    grid->early = task->starts_early;
    return NULL;
}

const char *backward_build(const struct backward_task *task, struct backward_shape shape,
                           struct backward_launch *launch) {
    const char *fault = "";
    for (enum backward_form form = 0; fault && form < BACKWARD_FORMS; form++)
        fault = build(task, shape, form, launch);
    return fault;
}
