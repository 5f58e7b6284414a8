/* The shapes that are worth an estimate. */
#include "backward/plan.h"

enum { LEAST_THREADS = 64 };

struct search {
    const struct backward_task *task;
    backward_visitor *visit;
    void *context;
};

static bool is_power_of_two(int64_t n) {
    return (n & (n - 1)) == 0;
}

/* Powers of two; whole groups, or equal pieces of one; or all that there are. */
static bool suits_groups(const struct backward_task *task, int channels) {
    const innorm_problem *p = &task->problem;
    bool planar = backward_is_planar(task);
    int64_t unit = planar ? 1 : task->vector, whole = innorm_lcm(innorm_group_channels(p), unit);
    int64_t all = planar ? p->c : innorm_stored_elements(p) / (p->n * p->spatial);
    if (task->kernels.classic_lanes)
        return is_power_of_two(channels);
    return channels % unit == 0 && channels <= all &&
           (channels == all || is_power_of_two(channels) || whole % channels == 0 ||
            (channels % whole == 0 && is_power_of_two(channels / whole)));
}

static void offer(const struct search *search, struct backward_shape shape, int64_t parts) {
    struct backward_launch launch;
    shape.parts = (int)parts;
    for (int cooperative = 0; cooperative < 2; cooperative++) {
        shape.cooperative = cooperative;
        if (!backward_build(search->task, shape, &launch) && launch.grid.cooperative == cooperative)
            search->visit(&launch, search->context);
    }
}

/* For each number of teams at once, the most parts; and for each of batches, the fewest. `whole`
 * has one part, and is cooperative. */
static void offer_parts(const struct search *search, const struct backward_launch *whole,
                        int held) {
    const struct backward_parameters *p = &whole->parameters;
    struct backward_shape shape = whole->shape;
    shape.held = held;
    int64_t steps = p->steps + (p->long_rows > 0), batches = innorm_ceil_div(steps, held);
    int64_t capacity = (int64_t)whole->blocks_per_sm * search->task->gpu.multiprocessors / p->spans;
    int64_t most = innorm_min(innorm_min(capacity, p->steps + 1), 4 * batches);
    for (int64_t parts = 1; parts <= most; parts++) {
        int64_t teams = capacity / parts, each = innorm_ceil_div(batches, parts);
        bool fewest = parts == 1 || (each <= 4 && each < innorm_ceil_div(batches, parts - 1));
        bool fills = capacity / (parts + 1) < teams && teams <= p->slabs &&
                     (teams <= 8 || teams == p->slabs || is_power_of_two(teams));
        bool rounded = each == 1 && parts < 2 * batches && is_power_of_two(parts);
        if (fewest || fills || rounded || parts == 2 * batches)
            offer(search, shape, parts);
    }
}

static void offer_blocks(const struct search *search, int threads, int channels) {
    struct backward_shape shape = {threads, channels, 8, 1, true};
    struct backward_launch whole;
    if (!backward_kernel(search->task, shape.held, BACKWARD_LOOPING))
        shape.held = 4;
    if (backward_build(search->task, shape, &whole))
        return;
    for (int held = 4; held <= shape.held; held *= 2)
        offer_parts(search, &whole, held);
}

/* A planar block of `tuned` has just the threads that its instances' lanes need. */
static int threads_within(const struct backward_task *task, int channels, int most) {
    if (!backward_is_planar(task) || task->kernels.classic_lanes || channels > most)
        return most;
    int threads = channels;
    while (2 * threads <= most)
        threads *= 2;
    return (int)innorm_ceil_div(threads, 32) * 32;
}

/* The smallest block that holds them, where that is no power of two. */
static void offer_flat(const struct search *search, int channels) {
    const struct backward_task *task = search->task;
    struct backward_shape shape = {.channels = channels, .held = 4, .parts = 1};
    int64_t threads = 32 * innorm_ceil_div(channels * task->problem.spatial,
                                           (int64_t)32 * shape.held * task->vector);
    struct backward_launch launch;
    shape.threads = (int)innorm_min(threads, BACKWARD_MAX_THREADS);
    if (!is_power_of_two(shape.threads) && !backward_build(task, shape, &launch) &&
        launch.form == BACKWARD_FLAT)
        search->visit(&launch, search->context);
}

/* With a warp less than a power of two, shared memory has room for a second batch of x and h. That
 * pays only where the room is used, and the chip is full. */
static void visit_if_roomy(const struct backward_launch *launch, void *context) {
    const struct search *search = context;
    const struct backward_parameters *p = &launch->parameters;
    if (p->kept >= 2 && p->kept == p->batches - 1 && launch->grid.blocks > launch->capacity * 7 / 8)
        search->visit(launch, search->context);
}

void backward_candidates(const struct backward_task *task, backward_visitor *visit, void *context) {
    struct search search = {task, visit, context};
    const struct search roomy = {task, visit_if_roomy, &search};
    bool keeps_wide_batches =
        task->kind != BACKWARD_BARE && !backward_is_planar(task) && !task->kernels.classic_lanes;
    for (int channels = 1; channels <= BACKWARD_MAX_THREADS; channels++) {
        if (!suits_groups(task, channels))
            continue;
        for (int most = LEAST_THREADS; most <= BACKWARD_MAX_THREADS; most *= 2)
            offer_blocks(&search, threads_within(task, channels, most), channels);
        for (int most = 256; most <= BACKWARD_MAX_THREADS && keeps_wide_batches; most *= 2)
            offer_blocks(&roomy, most - 32, channels);
        offer_flat(&search, channels);
    }
}
