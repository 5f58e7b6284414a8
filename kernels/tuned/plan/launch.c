#include "tuned/plan/launch.h"

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static int floor_log2(int64_t n) {
    return 63 - __builtin_clzll((unsigned long long)n);
}

static bool is_lane_group(int n) {
    return n > 0 && n <= 32 && (n & (n - 1)) == 0;
}

void task_prepare(struct tuned_task *task, bool aligned, bool residual) {
    int64_t block = innorm_block_channels(&task->problem);
    int vector = 16 / innorm_dtype_bytes(task->problem.dtype);
    struct operation op = operation_of(&task->problem);
    bool plain_silu =
        op.activation == ACTIVATION_SILU && !innorm_is_8bit(task->problem.output_dtype);
    task->general = residual || (op.activation > ACTIVATION_LEAKY && !plain_silu) ||
                    task->problem.dtype != task->problem.output_dtype;
    task->block_channels = block;
    task->sheets = task->problem.n * innorm_ceil_div(task->problem.c, block);
    task->sheet_elements = task->problem.spatial * block;
    task->period = block / common_divisor(block, vector);
    bool fits_a_block = block % vector == 0 || task->period <= TUNED_MAX_THREADS;
    task->vector = aligned && task->sheet_elements >= vector && fits_a_block ? vector : 1;
    if (task->vector == 1)
        task->period = block;
}

static int vector_bytes(const struct tuned_task *task) {
    return task->vector * innorm_dtype_bytes(task->problem.dtype);
}

static const char *build_batch(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    if (!task_is_planar(task) || !is_lane_group(shape->instance_lanes))
        return "the batch path needs a planar format, and instance_lanes of 1, 2, 4, 8, 16 or 32";
    int64_t spatial = task->sheet_elements;
    int64_t room = (int64_t)TUNED_CHUNK * shape->threads * task->vector / spatial;
    int64_t aligned = 1; /* instances that end on a vector */
    while (aligned * spatial % task->vector)
        aligned *= 2;
    int64_t batch = innorm_min(shape->threads / shape->instance_lanes, room) / aligned * aligned;
    if (batch == 0)
        return "a block of that size cannot hold an aligned batch of these instances";
    if (innorm_ceil_div(task->sheets, batch) > INT32_MAX)
        return "it needs more blocks than a grid has";
    launch->parameters.batch = (struct batch_parameters){
        .op = operation_of(&task->problem),
        .instances = task->sheets,
        .channels = task->problem.c,
        .few_channels = fastdiv_by((uint32_t)innorm_min(task->problem.c, INT32_MAX)),
        .spatial = fastdiv_by((uint32_t)spatial),
        .batch = (int)batch,
        .lanes_shift = floor_log2(shape->instance_lanes),
    };
    launch->grid.blocks = (uint32_t)innorm_ceil_div(task->sheets, batch);
    launch->grid.shared_bytes = TUNED_CHUNK * shape->threads * vector_bytes(task) + 8 * (int)batch;
    return NULL;
}

/* How a block's threads lie over a slab. */
struct tiling {
    bool flat;
    int lanes, rows, width;
    int scratch_bytes;
};

static const char *tile_planar(const struct tuned_task *task, const struct launch_shape *shape,
                               struct tiling *tiling) {
    if (shape->instance_lanes &&
        (shape->path == PATH_RING || !is_lane_group(shape->instance_lanes)))
        return "instance_lanes is a power of two, and not for the ring path";
    int rows = shape->instance_lanes ? shape->instance_lanes : shape->threads;
    if (task->sheet_elements % task->vector && rows < task->vector)
        return "unaligned instances need a thread for each element of a vector";
    *tiling = (struct tiling){true, 1, rows, 1, TUNED_PLANAR_SCRATCH};
    return NULL;
}

static const char *tile_interleaved(const struct tuned_task *task, const struct launch_shape *shape,
                                    struct tiling *tiling) {
    int vector = task->vector;
    if (shape->pixel_vectors == 0) {
        if (task->period > shape->threads)
            return "a flat slab of these channels needs more threads";
        int rows = shape->threads - shape->threads % (int)task->period;
        *tiling = (struct tiling){true, 1, rows, (int)task->block_channels, 0};
    } else {
        if (task->block_channels % vector ||
            shape->pixel_vectors > innorm_min(task->period, shape->threads))
            return "pixel_vectors needs a pixel of at least that many whole vectors, and as many "
                   "threads";
        *tiling =
            (struct tiling){false, shape->pixel_vectors, shape->threads / shape->pixel_vectors,
                            shape->pixel_vectors * vector, 0};
    }
    int bytes = 8 * (vector * (shape->threads + 1) + tiling->width) + 4 * 2 * vector;
    tiling->scratch_bytes = (int)innorm_ceil_div(bytes, 128) * 128;
    return NULL;
}

static const char *fill_slab(const struct tuned_task *task, const struct launch_shape *shape,
                             const struct tiling *tiling, struct slab_parameters *p) {
    int parts = shape->path == PATH_RING && shape->parts ? shape->parts : 1;
    int64_t slabs_per_sheet = innorm_ceil_div(task->block_channels, tiling->width);
    bool ragged = tiling->flat && task->sheet_elements % task->vector;
    /* A ragged sheet has this many aligned vectors, or one more, by where it begins. */
    int64_t slab_rows =
        tiling->flat ? task->sheet_elements / task->vector - ragged : task->problem.spatial;
    int64_t team_rows = (int64_t)parts * tiling->rows;
    if (task->sheets * slabs_per_sheet > INT32_MAX / 2 || slab_rows / team_rows > INT32_MAX / 2)
        return "it needs more slabs, or more steps, than 32 bits count";
    int entries = tiling->rows * tiling->lanes * task->vector / tiling->width;
    int64_t group = task_is_planar(task) ? 2 * tiling->rows - 1
                                         : innorm_min(shape->threads / tiling->width, 32);
    int64_t pitch = tiling->flat ? task->vector : task->block_channels;
    if (pitch > UINT32_MAX / 4 / (slab_rows > team_rows ? team_rows : 1))
        return "a thread's vectors would lie further apart than 32 bits count";
    *p = (struct slab_parameters){
        .op = operation_of(&task->problem),
        .channels = task->problem.c,
        .block_channels = (uint32_t)task->block_channels,
        .sheet_elements = task->sheet_elements,
        .pitch = (uint32_t)pitch,
        .stride = (uint32_t)(team_rows * pitch),
        .slabs = (uint32_t)(task->sheets * slabs_per_sheet),
        .sheets_per_sample = fastdiv_by((uint32_t)(task->sheets / task->problem.n)),
        .slabs_per_sheet = fastdiv_by((uint32_t)slabs_per_sheet),
        .parts = fastdiv_by((uint32_t)parts),
        .rows = (uint32_t)tiling->rows,
        .slabs_per_block = task_is_planar(task) ? (uint32_t)(shape->threads / tiling->rows) : 1,
        .row_vectors = fastdiv_by((uint32_t)tiling->lanes),
        .width = fastdiv_by((uint32_t)tiling->width),
        .entries = entries,
        .lanes_shift = floor_log2(innorm_max(group, 1)),
        .steps = (int)(slab_rows / team_rows),
        .long_rows = (uint32_t)(slab_rows % team_rows),
        .flat = tiling->flat,
        .ragged = ragged,
    };
    int most_steps = p->steps + (p->long_rows > 0 || ragged);
    p->chunks = (int)innorm_ceil_div(innorm_max(most_steps - shape->held, 0), TUNED_CHUNK);
    return NULL;
}

/* Gives the ring what shared memory it can use, and the grid as many teams as stay equally busy. */
static const char *size_ring(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    const struct gpu_properties *gpu = &task->gpu;
    struct slab_parameters *p = &launch->parameters.slab;
    int64_t parts = p->parts.divisor;
    int share = gpu->shared_per_multiprocessor / (shape->per_sm ? shape->per_sm : 1);
    int64_t room = innorm_min(gpu->shared_per_block, share - gpu->shared_reserved_per_block);
    int slot_bytes = TUNED_CHUNK * shape->threads * vector_bytes(task);
    p->ring_offset = launch->grid.shared_bytes;
    p->slots = (int)innorm_min(p->chunks, innorm_max(room - p->ring_offset, 0) / slot_bytes);
    if (room < p->ring_offset || (p->chunks > 0 && p->slots == 0))
        return "there is no shared memory left for the ring";
    p->lead = (int)innorm_min(shape->lead ? shape->lead : 2, p->slots);
    p->relay = shape->relay && parts > 1 && !task_is_planar(task);
    p->prefetch = shape->prefetch;
    launch->grid.shared_bytes += p->slots * slot_bytes;

    p->teams = p->slabs;
    if (shape->per_sm == 0 && parts > 1)
        return "several parts need per_sm";
    int fit = task->occupancy(task, launch->key, shape->threads, launch->grid.shared_bytes);
    if (shape->per_sm) {
        int64_t teams = innorm_min(fit, shape->per_sm) * gpu->multiprocessors / parts;
        if (teams == 0)
            return "the device cannot hold that many parts at once";
        p->teams = (uint32_t)innorm_ceil_div(p->slabs, innorm_ceil_div(p->slabs, teams));
    }
    launch->grid.blocks = p->teams * (uint32_t)parts;
    /* Asking L2 to keep more than about this much only evicts what it could have kept. */
    int64_t resident = innorm_min(launch->grid.blocks, (int64_t)fit * gpu->multiprocessors);
    p->cached = (int)innorm_ceil_div(gpu->l2_bytes / 2, innorm_max(resident, 1) * slot_bytes);
    launch->grid.cooperative = parts > 1;
    if (parts > 1)
        launch->workspace_bytes =
            2 * sizeof *p->boards * p->teams * (size_t)(parts + p->relay) * p->width.divisor;
    return NULL;
}

static const char *build_slab(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    struct slab_parameters *p = &launch->parameters.slab;
    struct tiling tiling;
    const char *fault =
        (task_is_planar(task) ? tile_planar : tile_interleaved)(task, shape, &tiling);
    if (!fault)
        fault = fill_slab(task, shape, &tiling, p);
    if (fault)
        return fault;
    launch->grid.shared_bytes = tiling.scratch_bytes;
    if (shape->path == PATH_RING)
        return size_ring(task, launch);
    if (p->chunks > 0)
        return "a slab does not fit the registers of those threads";
    launch->grid.blocks = (uint32_t)innorm_ceil_div(p->slabs, p->slabs_per_block);
    return NULL;
}

/* A key that had no effect would put a false label on the row. */
static const char *misplaced_key(const struct tuned_task *task, const struct launch_shape *s) {
    if (s->path != PATH_RING && (s->parts || s->per_sm || s->prefetch || s->lead || s->relay))
        return "parts, per_sm, prefetch, lead and relay are for the ring path";
    if (task_is_planar(task) && (s->pixel_vectors || s->relay))
        return "pixel_vectors and relay are not for a planar format";
    if (!task_is_planar(task) && s->instance_lanes)
        return "instance_lanes is for a planar format";
    if ((s->path == PATH_BATCH) != (s->held == 0))
        return "held is 4 or 8, and not for the batch path";
    return NULL;
}

const char *launch_build(const struct tuned_task *task, const struct launch_shape *shape,
                         struct tuned_launch *launch) {
    if (shape->threads == 0 || shape->threads % 32)
        return "threads is a multiple of 32";
    const char *fault = misplaced_key(task, shape);
    if (fault)
        return fault;
    bool irregular = !is_lane_group(shape->pixel_vectors) ||
                     (shape->threads & (shape->threads - 1)) ||
                     shape->pixel_vectors * task->vector > shape->threads ||
                     task->problem.c % task->block_channels;
    bool general = task->general || task->vector == 1 || (!task_is_planar(task) && irregular);
    *launch = (struct tuned_launch){
        .shape = *shape,
        .key = {shape->path, shape->held, task_is_planar(task), task->vector == 1, general},
        .grid.threads = shape->threads,
    };
    if (task->occupancy(task, launch->key, 32, 0) == 0)
        return "no kernel of that path holds that many vectors";
    fault = (shape->path == PATH_BATCH ? build_batch : build_slab)(task, launch);
    if (fault)
        return fault;
    if (launch->grid.shared_bytes <= task->gpu.shared_per_block)
        launch->blocks_per_sm =
            task->occupancy(task, launch->key, shape->threads, launch->grid.shared_bytes);
    return launch->blocks_per_sm ? NULL : "a multiprocessor cannot hold such a block";
}
