#include "tuned/plan/candidates.h"

#include "tuned/plan/family.h"

#include <string.h>

/* Several rules may arrive at one shape, close together. */
enum { REMEMBERED = 256 }; /* as the words path may repeat a shape that much later */

struct offered {
    struct launch_shape latest[REMEMBERED];
    unsigned count;
};

struct search {
    struct offered *offered;
    const struct tuned_task *whole, *task; /* the latter is halved, in a search for such shapes */
    candidate_visitor *visit;
    void *context;
};

static bool builds(const struct search *search, struct launch_shape shape,
                   struct tuned_launch *launch) {
    return launch_build(search->whole, &shape, launch) == NULL;
}

static void offer(const struct search *search, struct launch_shape shape) {
    struct tuned_launch launch;
    struct offered *offered = search->offered;
    shape.halved = search->task != search->whole;
    for (unsigned i = 0; i < REMEMBERED && i < offered->count; i++)
        if (memcmp(&offered->latest[i], &shape, sizeof shape) == 0)
            return;
    offered->latest[offered->count++ % REMEMBERED] = shape;
    if (builds(search, shape, &launch))
        search->visit(&launch, search->context);
}

static void offer_batches(const struct search *search) {
    const struct tuned_task *task = search->task;
    int64_t capacity = (int64_t)TUNED_CHUNK * task->vector; /* values to a thread */
    for (int group = 1; group <= 32; group *= 2) {
        int64_t each = innorm_ceil_div(task->problem.spatial * task->bundle, group);
        if (each > 2 * capacity || (group > 1 && 4 * each < capacity))
            continue;
        for (int threads = 64; threads <= TUNED_MAX_THREADS; threads *= 2)
            offer(search, (struct launch_shape){
                              .path = PATH_BATCH, .threads = threads, .instance_lanes = group});
    }
}

/* The most channels, up to `most`, that are whole sheets or that share a pixel or a sample
 * evenly. Whole samples have the same weights at every turn. */
static int64_t tile_channels(const struct tuned_task *task, int64_t most, int turns) {
    int64_t width = task->block_channels, unit = task_is_aligned(task) ? 2 * task->vector : 1;
    int64_t sample = task->sheets / task->problem.n * width;
    if (turns > 1 && most >= sample)
        width = sample;
    if (tile_spans_samples(task, most, turns)) {
        unit = task_is_planar(task) ? 2 * task->vector : width;
        int64_t even = innorm_ceil_div(sample, innorm_ceil_div(sample, most) * unit) * unit;
        return innorm_min(even, most / width * width);
    }
    if (most >= width)
        return innorm_min(most / width * width, task->sheets * task->block_channels);
    return innorm_ceil_div(width, innorm_ceil_div(width, most) * unit) * unit;
}

/* Tiles whose threads each take `turns` quads. Bytes are bound by the busiest multiprocessor's
 * instructions, and get more sizes, of which some share the work evenly. */
static void offer_tiles_of(const struct search *search, int lanes, int turns) {
    const struct tuned_task *task = search->task;
    bool bytes = task_has_bytes(task);
    for (int threads = 32; threads <= TUNED_MAX_THREADS;
         threads += bytes ? (int)innorm_max(32, 1 << floor_log2(threads) >> 2) : threads) {
        int64_t channels = tile_channels(task, TUNED_QUAD * threads / lanes, turns);
        int64_t busy = innorm_ceil_div(channels, TUNED_QUAD) * lanes;
        if (channels < innorm_min(task->block_channels, 4 * task->vector) ||
            channels * turns * task->problem.spatial > 4096 * task->vector ||
            turns * innorm_ceil_div(channels, task->block_channels) > task->sheets)
            continue;
        offer(search, (struct launch_shape){.path = PATH_TILE,
                                            .threads = (int)innorm_ceil_div(busy, 32) * 32,
                                            .instance_lanes = lanes,
                                            .channels = (int)channels,
                                            .turns = turns > 1 ? turns : 0});
    }
}

/* Waves of blocks on a full chip, were each thread to take that many quads. */
static int64_t tile_waves(const struct tuned_task *task, int lanes, int turns) {
    const int64_t threads_at_once = INT64_C(960) * task->gpu.multiprocessors;
    return innorm_ceil_div(task->sheets * task->block_channels * lanes,
                           threads_at_once * TUNED_QUAD * turns);
}

/* A thread gets from one vector's worth of values to twelve. Turns are a power of two, or the
 * fewest that make one wave or two. */
static void offer_tiles(const struct search *search) {
    const struct tuned_task *task = search->task;
    for (int lanes = 1; lanes <= 32 && (lanes == 1 || 3 * lanes <= task->problem.spatial);
         lanes *= 2)
        for (int turns = 1; turns <= 12; turns++) {
            int64_t values = TUNED_QUAD * turns * innorm_ceil_div(task->problem.spatial, lanes);
            int64_t waves = tile_waves(task, lanes, turns);
            if (values >= task->vector && values <= 12 * innorm_max(task->vector, 8) &&
                (is_lane_group(turns) ||
                 (waves <= 2 && waves < tile_waves(task, lanes, turns - 1))))
                offer_tiles_of(search, lanes, turns);
        }
}

/* How the threads of a block lie over a slab. */
struct rows {
    int pixel_vectors;      /* as in a launch shape */
    int64_t slabs, vectors; /* the latter of one slab */
    int64_t unit;           /* a block's busy threads are a multiple of this */
    int64_t width;          /* channels of a slab */
    int row_pixels;         /* as in a launch shape */
};

/* The fewest whole warps that leave at least `needed` threads busy, or the most within `limit`. */
static int threads_for(const struct rows *rows, int64_t needed, int limit) {
    int64_t units = innorm_min(innorm_ceil_div(needed, rows->unit), limit / rows->unit);
    return (int)innorm_ceil_div(units * rows->unit, 32) * 32;
}

/* Planar instances in the lanes of one warp. */
static void offer_lanes(const struct search *search, struct launch_shape shape, int64_t vectors) {
    int fewest = shape.held == TUNED_CHUNK ? 1 : shape.held / 2 + 1;
    for (shape.instance_lanes = 1; shape.instance_lanes <= 32; shape.instance_lanes *= 2)
        for (shape.threads = 64; shape.threads <= 256; shape.threads *= 2)
            if (vectors > shape.instance_lanes * (fewest - 1) && 2 * vectors > shape.instance_lanes)
                offer(search, shape);
}

/* A relay costs a second wait, which only saving several trips to the board can repay. */
static void offer_cooperative(const struct search *search, const struct rows *rows,
                              struct launch_shape shape) {
    shape.cooperative = 1;
    offer(search, shape);
    shape.relay = 1;
    if (shape.parts * rows->width > 6 * shape.threads)
        offer(search, shape);
}

/* A kernel that holds more is offered only where the smaller one would be full. */
static void offer_team(const struct search *search, const struct rows *rows,
                       struct launch_shape shape, int64_t parts, int limit) {
    shape.threads = threads_for(rows, innorm_ceil_div(rows->vectors, parts * shape.held), limit);
    int64_t steps = innorm_ceil_div(rows->vectors, innorm_max(parts * shape.threads, 1));
    if ((limit > 32 && 2 * shape.threads <= limit) ||
        (shape.held > TUNED_CHUNK && 2 * steps <= shape.held) || parts > INT16_MAX)
        return;
    shape.parts = parts > 1 ? (int)parts : 0;
    offer(search, shape);
    if (parts > search->task->gpu.largest_cluster / 2)
        offer_cooperative(search, rows, shape);
}

/* Where all the slabs fit the chip at once, teams that give each multiprocessor as many blocks,
 * with `steps` vectors to a thread. */
static void offer_even_teams(const struct search *search, const struct rows *rows,
                             struct launch_shape shape, int steps) {
    for (int per_sm = 1; per_sm <= 4; per_sm *= 2) {
        int64_t parts = (int64_t)per_sm * search->task->gpu.multiprocessors / rows->slabs;
        int64_t needed = innorm_ceil_div(rows->vectors, innorm_max(parts, 1) * steps);
        if (parts < 2 || needed < 96 || needed > TUNED_MAX_THREADS)
            continue;
        shape.threads = threads_for(rows, needed, TUNED_MAX_THREADS);
        shape.parts = (int)parts;
        offer(search, shape);
        offer_cooperative(search, rows, shape);
    }
}

/* For each size of block, the fewest parts that hold a slab, and the next power of two. */
static void offer_resident(const struct search *search, const struct rows *rows) {
    for (int held = TUNED_CHUNK; held <= TUNED_MAX_HELD; held *= 2) {
        struct launch_shape shape = {.path = PATH_RESIDENT,
                                     .pixel_vectors = rows->pixel_vectors,
                                     .row_pixels = rows->row_pixels,
                                     .held = held,
                                     .cooperative = task_entwines(search->task, rows->row_pixels)};
        if (task_is_planar(search->task))
            offer_lanes(search, shape, rows->vectors);
        offer_even_teams(search, rows, shape, held);
        if (held == TUNED_CHUNK && search->task->family)
            offer_even_teams(search, rows, shape, held / 2);
        for (int limit = 32; limit <= TUNED_MAX_THREADS; limit *= 2) {
            int64_t busy = limit - limit % rows->unit;
            int64_t parts = busy ? innorm_ceil_div(rows->vectors, busy * held) : 0;
            if (parts == 1 || (parts > 1 && limit >= 128))
                offer_team(search, rows, shape, parts, limit);
            if (parts > 2 && parts < TUNED_MAX_CLUSTER && (parts & (parts - 1)) && limit >= 128)
                offer_team(search, rows, shape, 2 << floor_log2(parts), limit);
            /* Few slabs go faster with fewer vectors to a thread. */
            shape.threads = limit;
            if (parts == 1 && held == TUNED_CHUNK && rows->vectors <= 2 * busy &&
                2 * rows->vectors > limit && limit > 32)
                offer(search, shape);
        }
    }
}

/* Teams of looping blocks, for the numbers of rounds near the fewest that keep a slab on chip. */
static void offer_teams(const struct search *search, struct launch_shape shape, int64_t slabs,
                        int64_t vectors) {
    int64_t blocks = (int64_t)shape.per_sm * search->task->gpu.multiprocessors;
    int64_t most = innorm_min(blocks, innorm_ceil_div(vectors, shape.threads));
    int offered = 0, fitting = 0;
    for (int64_t parts = 1; parts <= most && fitting < 3; parts++) {
        int64_t rounds = innorm_ceil_div(slabs, blocks / parts);
        /* The most parts that take no more rounds; and with one round, half as many too. */
        int64_t widest = innorm_min(most, blocks / innorm_ceil_div(slabs, rounds));
        bool halved = rounds == 1 && (parts == widest / 2 || parts == widest / 4);
        struct tuned_launch launch;
        shape.parts = (int)parts;
        if ((parts != widest && !halved) || !builds(search, shape, &launch))
            continue;
        const struct slab_parameters *p = &launch.parameters.slab;
        if (launch.blocks_per_sm < shape.per_sm)
            continue;
        bool fits = p->slots == p->chunks;
        /* Runs that share sectors must be written at the same time, and a flat slab's many columns
         * may make a round dearer than reading twice. */
        bool together = !task_is_planar(search->task) && parts == widest && rounds == 1 &&
                        (!task_is_aligned(search->task) || !shape.pixel_vectors);
        if (!fits && parts != most && !together &&
            (2 * p->chunks > 3 * p->slots + shape.held / 4 || offered > 2))
            continue;
        if (shape.held > TUNED_CHUNK && p->steps < shape.held / 2)
            break;
        if (rounds > 1 && fits)
            shape.prefetch = (p->steps + 1) / 3;
        offer(search, shape);
        /* A relay costs a second wait, which only a large team's reading can repay. */
        shape.relay = parts >= 24 && !task_is_planar(search->task);
        if (shape.relay)
            offer(search, shape);
        shape.prefetch = shape.relay = 0;
        offered += !fits;
        fitting += fits && !halved;
    }
}

static void offer_rings(const struct search *search, const struct rows *rows) {
    for (int held = TUNED_CHUNK; held <= 2 * TUNED_CHUNK; held *= 2)
        for (int threads = 64; threads <= TUNED_MAX_THREADS; threads *= 2) {
            struct launch_shape shape = {.path = PATH_RING,
                                         .threads = threads_for(rows, threads, threads),
                                         .pixel_vectors = rows->pixel_vectors,
                                         .held = held};
            struct tuned_launch launch;
            if (!rows->pixel_vectors)
                shape.threads = threads;
            bool alone = builds(search, shape, &launch);
            if (!alone && rows->pixel_vectors)
                continue;
            const struct slab_parameters *p = &launch.parameters.slab;
            if (alone && p->chunks == p->slots && (p->chunks > 0 || held == TUNED_CHUNK))
                offer(search, shape);
            /* With little shared memory, 512 threads' scratch leaves no room for a ring. */
            int fewest = search->task->gpu.shared_per_multiprocessor < 128 << 10 ? 256 : 512;
            for (int total = fewest; total <= 1024 && threads > 64; total *= 2) {
                shape.per_sm = total / threads;
                if (shape.per_sm)
                    offer_teams(search, shape, rows->slabs, rows->vectors);
            }
        }
}

static void offer_slabs(const struct search *search, struct rows rows) {
    if (rows.vectors > 0 && (search->task->family || rows.width <= TUNED_MAX_THREADS))
        offer_resident(search, &rows);
    if (search->task == search->whole)
        offer_rings(search, &rows);
}

/* Slabs that take `width` channels of each pixel, or a little fewer. */
static void offer_runs(const struct search *search, int64_t width) {
    const struct tuned_task *task = search->task;
    int64_t runs = innorm_ceil_div(task->block_channels, width);
    int64_t vectors = width / task->vector;
    if (!task_is_aligned(task)) {
        width = innorm_ceil_div(task->block_channels, runs);
        vectors = innorm_ceil_div(width + task->vector - 1, task->vector);
    }
    offer_slabs(search,
                (struct rows){(int)vectors, task->sheets * runs, vectors * task->problem.spatial,
                              vectors * task_skew_period(task), width, 0});
}

/* Rows of the fewest pixels that make whole vectors, and of more, up to whole slabs. */
static void offer_wrapped(const struct search *search) {
    const struct tuned_task *task = search->task;
    const int width = TUNED_WRAPPED_WIDTH, vectors = width / task->vector;
    for (int pixels = task_skew_period(task); pixels <= width; pixels *= 2) {
        int64_t row = pixels * task->block_channels;
        if (row >= width)
            offer_resident(search,
                           &(struct rows){0, task->sheets * innorm_ceil_div(row, width),
                                          vectors * innorm_ceil_div(task->sheet_elements, row),
                                          vectors, width, pixels});
        if (row % width == 0)
            break;
    }
}

static void offer_threads(const struct search *search) {
    for (int held = TUNED_CHUNK; held <= TUNED_THREAD_PIXELS; held += TUNED_CHUNK)
        for (int threads = 64; threads <= 256; threads *= 2)
            offer(search,
                  (struct launch_shape){.path = PATH_THREAD, .threads = threads, .held = held});
}

/* Enough threads to fill the chip, each with a few chunks. */
static void offer_loose(const struct search *search) {
    const struct tuned_task *task = search->task;
    int64_t bundle = family_loose_bundle(task), slabs = task->problem.n * task->problem.c / bundle;
    int64_t wanted = innorm_ceil_div(bundle * task->problem.spatial, 2 * TUNED_CHUNK);
    int threads = (int)innorm_min(innorm_ceil_div(wanted, 32) * 32, TUNED_MAX_THREADS / 2);
    int64_t at_once = task->occupancy(task, (struct kernel_key){.path = PATH_LOOSE, .family = true},
                                      threads, TUNED_PLANAR_SCRATCH);
    int64_t parts = innorm_min(wanted / threads, at_once * task->gpu.multiprocessors / slabs);
    offer(search, (struct launch_shape){
                      .path = PATH_LOOSE, .threads = threads, .parts = parts > 1 ? (int)parts : 0});
}

/* Runs that are whole groups and whole vectors, from a sector up to a few lines. */
static void offer_groups(const struct search *search) {
    const struct tuned_task *task = search->task;
    int64_t least = innorm_lcm(innorm_pooled_channels(&task->problem), task->vector);
    for (int64_t width = least; width < task->block_channels; width *= 2)
        if (width >= 2 * task->vector && (width == least || width <= 32 * task->vector))
            offer_runs(search, width);
    if (task->block_channels <= innorm_max(least, 48 * task->vector))
        offer_runs(search, task->block_channels);
}

static void offer_columns(const struct search *search) {
    const struct tuned_task *task = search->task;
    bool aligned = task_is_aligned(task);
    /* A narrow slab may be wider than the pixel. */
    for (int width = 16; aligned && width <= 32; width *= 2) {
        int vectors = width / task->vector;
        if (task->block_channels < width && width < 2 * task->block_channels)
            offer_resident(search,
                           &(struct rows){vectors, task->sheets, vectors * task->problem.spatial,
                                          vectors, width, 0});
    }
    /* Runs of 2 to 16 vectors, or twice that if skewed; and the whole pixel, if not much longer. */
    int64_t least = task->vector == 1 ? 16 : (aligned ? 2 : 4) * task->vector;
    int64_t skew = aligned ? 0 : task->vector - 1;
    for (int64_t width = least; width <= 8 * least && width - skew < task->block_channels;
         width *= 2) {
        offer_runs(search, width - skew);
        /* Runs of whole sectors that share the pixel more evenly. */
        int64_t even = innorm_ceil_div(task->block_channels,
                                       least * innorm_ceil_div(task->block_channels, width)) *
                       least;
        if (aligned && even < width && (even & (even - 1)))
            offer_runs(search, even);
    }
    if (task->block_channels <= 12 * least && (aligned || task->block_channels >= 2 * task->vector))
        offer_runs(search, task->block_channels);
}

static void offer_all(const struct search *search) {
    const struct tuned_task *task = search->task;
    bool planar = task_is_planar(task), aligned = task_is_aligned(task);
    if (task->family && task->vector == 1) {
        offer_loose(search);
        return;
    }
    if (task->family && !planar && aligned) {
        offer_groups(search);
        return;
    }
    if (!task->family && task == search->whole) {
        /* Tiles are much faster than what else takes bytes, or short pixels, an element at a time.
         */
        bool bytes = innorm_is_8bit(task->problem.dtype) && task->vector > 1;
        if (planar && !(bytes && task->sheet_elements <= task->vector))
            offer_batches(search);
        offer_tiles(search);
        if (aligned || planar || task->vector == 1 ||
            (!bytes && task->block_channels >= 6 * task->vector))
            offer_threads(search);
    }
    struct rows flat = {
        0, task->sheets, task->sheet_elements / task->vector, task->period, task->block_channels,
        0};
    if (planar || !aligned)
        offer_slabs(search, flat);
    else if (task->block_channels % (8 * task->vector) && task->period > 8)
        offer_rings(search, &flat); /* runs would share lines of the cache */
    if (!planar)
        offer_columns(search);
    if (!planar && !task->family && task->vector > 1 && task == search->whole &&
        (!aligned || task->block_channels < TUNED_WRAPPED_WIDTH))
        offer_wrapped(search);
}

static void offer_words(const void *search, struct launch_shape shape) {
    offer(search, shape);
}

void candidates_visit(const struct tuned_task *task, candidate_visitor *visit, void *context) {
    struct search search = {&(struct offered){.count = 0}, task, task, visit, context};
    offer_all(&search);
    words_shapes(task, offer_words, &search);
    if (task->family || task->vector < 8 || task_is_aligned(task))
        return;
    struct tuned_task halved = task_halved(task);
    search.task = &halved;
    offer_all(&search);
}
