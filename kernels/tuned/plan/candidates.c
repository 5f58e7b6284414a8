#include "tuned/plan/candidates.h"

struct search {
    const struct tuned_task *task;
    candidate_visitor *visit;
    void *context;
};

static bool builds(const struct search *search, struct launch_shape shape,
                   struct tuned_launch *launch) {
    return launch_build(search->task, &shape, launch) == NULL;
}

static void offer(const struct search *search, struct launch_shape shape) {
    struct tuned_launch launch;
    if (builds(search, shape, &launch))
        search->visit(&launch, search->context);
}

static void offer_batches(const struct search *search) {
    const struct tuned_task *task = search->task;
    int64_t capacity = (int64_t)TUNED_CHUNK * task->vector; /* elements a thread */
    for (int group = 1; group <= 32; group *= 2) {
        int64_t each = innorm_ceil_div(task->sheet_elements, group);
        if (each > 2 * capacity || (group > 1 && 4 * each < capacity))
            continue;
        for (int threads = 64; threads <= TUNED_MAX_THREADS; threads *= 2)
            offer(search, (struct launch_shape){
                              .path = PATH_BATCH, .threads = threads, .instance_lanes = group});
    }
}

/* `vectors` is a slab's. A kernel that holds more is offered only where the smaller one is full. */
static void offer_resident(const struct search *search, int lanes, int64_t vectors) {
    for (int held = TUNED_CHUNK; held <= TUNED_MAX_HELD; held *= 2) {
        struct launch_shape shape = {.path = PATH_RESIDENT, .pixel_vectors = lanes, .held = held};
        int fewest = held == TUNED_CHUNK ? 1 : held / 2 + 1;
        for (shape.instance_lanes = 1; shape.instance_lanes <= 32 && task_is_planar(search->task);
             shape.instance_lanes *= 2)
            for (shape.threads = 64; shape.threads <= 256; shape.threads *= 2)
                if (vectors > shape.instance_lanes * (fewest - 1) &&
                    2 * vectors > shape.instance_lanes)
                    offer(search, shape);
        shape.instance_lanes = 0;
        int64_t tight = innorm_ceil_div(vectors, 32 * held) * 32;
        for (shape.threads = 32; shape.threads <= TUNED_MAX_THREADS; shape.threads += 32) {
            bool round = (shape.threads & (shape.threads - 1)) == 0;
            bool busy =
                vectors > (int64_t)shape.threads * (fewest - 1) && 2 * vectors > shape.threads;
            if (shape.threads == tight ? busy || held == TUNED_CHUNK : round && busy)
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
        if (!fits && parts != most &&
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

static void offer_rings(const struct search *search, int lanes, int64_t slabs, int64_t vectors) {
    int64_t period = lanes ? lanes : search->task->period;
    for (int held = TUNED_CHUNK; held <= TUNED_MAX_HELD; held *= 2)
        for (int threads = 64; threads <= TUNED_MAX_THREADS; threads *= 2) {
            /* No warp without a row. */
            int busy = (int)innorm_ceil_div(threads - threads % period, 32) * 32;
            struct launch_shape shape = {
                .path = PATH_RING, .threads = busy, .pixel_vectors = lanes, .held = held};
            struct tuned_launch launch;
            if (!builds(search, shape, &launch))
                continue;
            const struct slab_parameters *p = &launch.parameters.slab;
            if (p->chunks == p->slots && (p->chunks > 0 || held == TUNED_CHUNK))
                offer(search, shape);
            /* With little shared memory, 512 threads' scratch leaves no room for a ring. */
            int fewest = search->task->gpu.shared_per_multiprocessor < 128 << 10 ? 256 : 512;
            for (int total = fewest; total <= 1024 && threads > 64; total *= 2) {
                shape.per_sm = total / threads;
                if (shape.per_sm)
                    offer_teams(search, shape, slabs, vectors);
            }
        }
}

static void offer_slabs(const struct search *search, int lanes) {
    const struct tuned_task *task = search->task;
    int64_t slabs = task->sheets * (lanes ? innorm_ceil_div(task->period, lanes) : 1);
    int64_t vectors = lanes ? lanes * task->problem.spatial : task->sheet_elements / task->vector;
    offer_resident(search, lanes, vectors);
    offer_rings(search, lanes, slabs, vectors);
}

void candidates_visit(const struct tuned_task *task, candidate_visitor *visit, void *context) {
    struct search search = {task, visit, context};
    if (task_is_planar(task))
        offer_batches(&search);
    if (task_is_planar(task) || task->block_channels % task->vector) {
        offer_slabs(&search, 0);
        return;
    }
    /* Runs of 32 to 256 bytes; and the whole pixel, where that is no longer and is none of them. */
    int scale = task->vector == 1 ? 8 : 1;
    int64_t whole = task->period;
    for (int lanes = 2 * scale; lanes <= 16 * scale && lanes < whole; lanes *= 2)
        offer_slabs(&search, lanes);
    if (whole <= 16 * scale)
        offer_slabs(&search, (int)whole);
}
