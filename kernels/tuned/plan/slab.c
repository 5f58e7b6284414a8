/* The resident and ring paths: how a block's threads lie over a slab, and its shared memory. */
#include "tuned/plan/family.h"

struct tiling {
    bool flat;
    int row_vectors, rows, width;
    int64_t team_rows; /* 0 where every block has all its rows */
};

static int round_up(int n, int multiple) {
    return (int)innorm_ceil_div(n, multiple) * multiple;
}

static const char *tile_planar(const struct tuned_task *task, const struct launch_shape *shape,
                               struct tiling *tiling) {
    if (shape->instance_lanes &&
        (shape->path == PATH_RING || shape->parts > 1 || !is_lane_group(shape->instance_lanes)))
        return "instance_lanes is a power of two, and not for the ring path or several parts";
    int rows = shape->instance_lanes ? shape->instance_lanes : shape->threads;
    if (!task_is_aligned(task) && rows < task->vector)
        return "unaligned instances need a thread for each element of a vector";
    *tiling = (struct tiling){true, 1, rows, 1, 0};
    return NULL;
}

/* Only the team's rows need be whole periods. If it costs few threads, they are whole lines of the
 * cache too, and so are a block's. */
static const char *tile_flat_ring(const struct tuned_task *task, const struct launch_shape *shape,
                                  struct tiling *tiling) {
    int64_t parts = innorm_max(shape->parts, 1), threads = parts * shape->threads, line = 8;
    int64_t fewest =
        innorm_max(threads - threads / 16, parts * task->block_channels / task->vector);
    while (line > 1 && threads - threads % innorm_lcm(task->period, line) < fewest)
        line /= 2;
    int64_t team_rows = threads - threads % innorm_lcm(task->period, line);
    int rows = round_up((int)innorm_ceil_div(team_rows, parts), 8);
    if (task->block_channels > (int64_t)rows * task->vector)
        return "a flat slab of these channels needs more threads";
    *tiling = (struct tiling){true, 1, rows, (int)task->block_channels, team_rows};
    return NULL;
}

static const char *tile_flat(const struct tuned_task *task, const struct launch_shape *shape,
                             struct tiling *tiling) {
    if (shape->path == PATH_RING)
        return tile_flat_ring(task, shape, tiling);
    if (task->period > shape->threads)
        return "a flat slab of these channels needs more threads";
    int rows = shape->threads - shape->threads % (int)task->period;
    *tiling = (struct tiling){true, 1, rows, (int)task->block_channels, 0};
    return NULL;
}

static const char *tile_rows(const struct tuned_task *task, const struct launch_shape *shape,
                             struct tiling *tiling) {
    int rows = shape->threads / shape->pixel_vectors;
    int64_t width = (int64_t)shape->pixel_vectors * task->vector;
    if (!task_is_aligned(task)) {
        rows -= rows % task_skew_period(task);
        /* The skew takes up to a vector less one element, and the slabs share the pixel evenly. */
        width = innorm_ceil_div(task->block_channels,
                                innorm_ceil_div(task->block_channels, width - task->vector + 1));
    }
    if (!task_is_aligned(task) && (task->block_channels - 1) % width + 1 < task->vector - 1)
        return "a skewed row would begin and end within one vector";
    if (rows == 0 || (width > task->block_channels && shape->path == PATH_RING))
        return "pixel_vectors needs a pixel of at least that many vectors, and enough threads";
    *tiling = (struct tiling){false, shape->pixel_vectors, rows, (int)width, 0};
    return NULL;
}

static const char *tile_wrapped(const struct tuned_task *task, const struct launch_shape *shape,
                                struct tiling *tiling) {
    int vectors = TUNED_WRAPPED_WIDTH / task->vector;
    if (shape->row_pixels * task->block_channels % task->vector ||
        task->problem.spatial < 2 * shape->row_pixels || shape->threads < 2 * TUNED_WRAPPED_WIDTH)
        return "row_pixels must make whole vectors, and needs two rows and two warps";
    if (task_entwines(task, shape->row_pixels) && !shape->cooperative)
        return "several pixels that make a row of several slabs need cooperative";
    *tiling = (struct tiling){false, vectors, shape->threads / vectors, TUNED_WRAPPED_WIDTH, 0};
    return NULL;
}

/* An odd number of pixels apart, which few patterns in an image follow. */
static void place_samples(const struct tuned_task *task, struct slab_parameters *p) {
    int64_t apart = (task->problem.spatial - 1) / TUNED_PIVOT_SAMPLES;
    apart -= apart > 0 && apart % 2 == 0;
    p->sample_stride = (uint32_t)(apart * task->block_channels);
}

/* Returns the most vectors that a thread has. */
static int wrap(const struct tuned_task *task, const struct launch_shape *shape,
                struct slab_parameters *p) {
    int64_t size = task->sheet_elements, aligned = innorm_gcd(p->pitch, TUNED_WRAPPED_WIDTH);
    bool folds = task->block_channels < TUNED_WRAPPED_WIDTH;
    p->edge_mask = (uint8_t)(aligned - 1);
    p->steps = (int)((size - p->edge_mask) / p->stride);
    p->spare = (uint32_t)(size - (int64_t)p->steps * p->stride);
    p->pixel = fastdiv_by(p->block_channels);
    p->last_row = (int)(size % p->pitch);
    p->row_pixels = (uint32_t)shape->row_pixels;
    p->board_rows = p->parts.divisor * (folds ? p->slabs_per_sheet.divisor : p->row_pixels);
    return (int)innorm_ceil_div(size - size % task->vector, p->stride);
}

static const char *fill_slab(const struct tuned_task *task, const struct launch_shape *shape,
                             const struct tiling *tiling, struct slab_parameters *p) {
    int parts = shape->parts ? shape->parts : 1;
    int64_t row = task->block_channels * innorm_max(shape->row_pixels, 1);
    int64_t slabs_per_sheet = innorm_ceil_div(row, tiling->width);
    bool ragged = tiling->flat && (task->shifted || task->sheet_elements % task->vector);
    if (tiling->flat && task->sheet_elements < task->vector)
        return "a flat slab has at least a vector";
    /* A ragged sheet has this many aligned vectors, or one more, by where it begins. */
    int64_t slab_rows =
        tiling->flat ? task->sheet_elements / task->vector - ragged : task->sheet_elements / row;
    int64_t team_rows =
        tiling->team_rows ? tiling->team_rows : innorm_max((int64_t)parts * tiling->rows, 1);
    if (task->sheets * slabs_per_sheet > INT32_MAX / 2 || slab_rows / team_rows > INT32_MAX / 2)
        return "it needs more slabs, or more steps, than 32 bits count";
    int64_t members = task_is_planar(task) ? 2 * tiling->rows - 1
                                           : innorm_min(shape->threads / tiling->width, 32);
    int64_t pitch = tiling->flat ? task->vector : row;
    if (pitch > UINT32_MAX / 4 / (slab_rows > team_rows || shape->row_pixels ? team_rows : 1))
        return "a thread's vectors would lie further apart than 32 bits count";
    *p = (struct slab_parameters){
        .op = operation_of(&task->problem),
        .channels = task->problem.c,
        .spatial = (uint32_t)task->problem.spatial,
        .block_channels = (uint32_t)task->block_channels,
        .sheet_elements = task->sheet_elements,
        .pitch = (uint32_t)pitch,
        .stride = (uint32_t)(team_rows * pitch),
        .slabs = (uint32_t)(task->sheets * slabs_per_sheet),
        /* Where that is planar, it is `weights`. */
        .sheets_per_sample =
            fastdiv_by((uint32_t)(task_is_planar(task) ? innorm_weight_count(&task->problem)
                                                       : task->sheets / task->problem.n)),
        .slabs_per_sheet = fastdiv_by((uint32_t)slabs_per_sheet),
        .parts = fastdiv_by((uint32_t)parts),
        .team_rows = (uint32_t)team_rows,
        .rows = (uint16_t)tiling->rows,
        .row_vectors = fastdiv_by((uint32_t)tiling->row_vectors),
        .width = fastdiv_by((uint32_t)tiling->width),
        .entries = tiling->flat ? tiling->rows * task->vector / tiling->width : tiling->rows,
        .entry_pitch = tiling->flat ? tiling->width : tiling->row_vectors * task->vector,
        .lanes_shift = floor_log2(innorm_max(members, 1)),
        .steps = (int)(slab_rows / team_rows),
        .long_rows = (uint32_t)(slab_rows % team_rows),
        .flat = tiling->flat,
        .padded = task->problem.c % task->block_channels,
        .edge_mask = ragged ? task->vector - 1 : 0,
        .skew_mask = tiling->flat ? 0 : task->vector - 1,
        .table_places = tiling->width + (tiling->flat ? task->vector - 1 : 0),
    };
    int most_steps = p->steps + (p->long_rows > 0 || ragged);
    if (shape->row_pixels)
        most_steps = wrap(task, shape, p);
    p->chunks = (int)innorm_ceil_div(innorm_max(most_steps - shape->held, 0), TUNED_CHUNK);
    return NULL;
}

/* Shared memory of an interleaved slab: the tables of results and of pivots, the edges, and the
 * entries. Returns its bytes. */
static int lay_out_columns(const struct tuned_task *task, struct tuned_launch *launch) {
    struct slab_parameters *p = &launch->parameters.slab;
    int v = task->vector, entries = v * launch->shape.threads;
    bool overlaps = v > 1 && (launch->key.general || launch->key.irregular);
    int rows =
        overlaps + (int)innorm_max(innorm_ceil_div(p->table_places, v), p->row_vectors.divisor);
    int pivots = launch->shape.path == PATH_RESIDENT ? rows * TUNED_TABLE_PITCH(v, 4, overlaps) : 0;
    p->pivots_offset = round_up(8 * rows * TUNED_TABLE_PITCH(v, 8, overlaps), 16);
    p->entries_offset = round_up(p->pivots_offset + 4 * pivots, 16) + 8 * 2 * v;
    return p->entries_offset + 8 * (entries + entries / 16);
}

/* The boards of `teams`, with a row of `words` for each of their `parts`. */
static void place_boards(struct tuned_launch *launch, int64_t teams, int64_t parts, int words) {
    struct slab_parameters *p = &launch->parameters.slab;
    if (launch->shape.relay) {
        p->relayed = (int)innorm_ceil_div(words, parts);
        int64_t lanes = innorm_min(launch->shape.threads / p->relayed, 2 * parts - 1);
        p->relay_shift = floor_log2(innorm_max(innorm_min(lanes, 32), 1));
    }
    launch->grid.cooperative = true;
    launch->workspace_bytes = (p->relayed ? 1 : 2) * sizeof *p->boards * teams * parts * words;
}

static const char *size_resident(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    struct slab_parameters *p = &launch->parameters.slab;
    int64_t parts = p->parts.divisor, teams = innorm_ceil_div(p->slabs, slabs_per_block(shape));
    bool sums = !task_is_given(task), by_columns = !key_sums_groups(launch->key);
    if (p->chunks > 0 || task->sheet_elements > INT32_MAX)
        return "a slab does not fit the registers of those threads";
    if (!task_is_planar(task) &&
        (task->sheets > UINT16_MAX ||
         ((by_columns || !sums) && (int)p->width.divisor > shape->threads)))
        return "the resident path needs a thread for each channel of a slab, and at most 65,535 "
               "sheets";
    if (sums && !task_is_planar(task) && innorm_is_8bit(task->problem.dtype) &&
        task->problem.spatial > TUNED_MAX_BYTE_SUMS >> shape->relay)
        return "the sums of such 8-bit instances need the ring path";
    if (shape->relay && (!shape->cooperative || !by_columns || launch->key.width))
        return "on the resident path, a relay needs cooperative, and a slab that is not narrow";
    p->clustered = sums && parts > 1 && !shape->cooperative;
    if ((p->clustered && parts > task->gpu.largest_cluster) || teams * parts > INT32_MAX ||
        parts > UINT16_MAX)
        return "the device has no cluster or grid that large";
    place_samples(task, p);
    /* The results, pivots and totals of narrow_totals.cuh. */
    int narrow = TUNED_NARROW_TABLES + 8 * shape->threads * (1 + shape->cooperative);
    p->inbox_offset = task_is_planar(task) ? TUNED_PLANAR_SCRATCH
                      : launch->key.width  ? narrow
                      : by_columns         ? lay_out_columns(task, launch)
                                           : family_lay_out_groups(task, launch);
    p->inbox_words = (int)(parts * launch_totals(launch));
    launch->grid.shared_bytes =
        family_add_table(launch, p->inbox_offset + p->clustered * 2 * 8 * (1 + p->inbox_words));
    launch->grid.blocks = (uint32_t)(teams * parts);
    launch->grid.height = (uint32_t)parts;
    launch->grid.depth = task_is_planar(task) ? 1 : (uint32_t)task->sheets;
    launch->grid.clustered = p->clustered;
    if (shape->cooperative && shape->row_pixels)
        place_boards(launch, task->sheets, p->board_rows, (int)task->block_channels);
    else if (shape->cooperative)
        place_boards(launch, teams, parts, launch_totals(launch));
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
    int slot_bytes = TUNED_CHUNK * shape->threads * task_vector_bytes(task);
    int scratch = task_is_planar(task) ? TUNED_PLANAR_SCRATCH : lay_out_columns(task, launch);
    launch->grid.shared_bytes = p->ring_offset = round_up(family_add_table(launch, scratch), 128);
    p->slots = (int)innorm_min(p->chunks, innorm_max(room - p->ring_offset, 0) / slot_bytes);
    if (room < p->ring_offset || (p->chunks > 0 && p->slots == 0))
        return "there is no shared memory left for the ring";
    p->lead = (int)innorm_min(shape->lead ? shape->lead : 2, p->slots);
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
    if (parts > 1)
        place_boards(launch, p->teams, parts, (int)p->width.divisor);
    return NULL;
}

const char *slab_build(const struct tuned_task *task, struct tuned_launch *launch) {
    const struct launch_shape *shape = &launch->shape;
    struct tiling tiling;
    const char *fault = (task_is_planar(task)   ? tile_planar
                         : shape->row_pixels    ? tile_wrapped
                         : shape->pixel_vectors ? tile_rows
                                                : tile_flat)(task, shape, &tiling);
    if (!fault)
        fault = fill_slab(task, shape, &tiling, &launch->parameters.slab);
    if (!fault && task->family)
        fault = family_fill(task, launch);
    return fault ? fault : (shape->path == PATH_RING ? size_ring : size_resident)(task, launch);
}
