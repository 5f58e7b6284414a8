/* The cut into slabs, parts and waves. The sizes were measured on Zen 3 and Emerald Rapids,
 * and those of steps and leads on Zen 5. */
#include "moments.h"

#define SERIAL_BYTES (32 << 10)            /* of input: no more is worth waking threads for */
#define PLANAR_SLAB_BYTES (16 << 10)       /* short instances are batched while they fit in L1 */
#define INTERLEAVED_SLAB_BYTES (128 << 10) /* the same, where they leave L1 anyway */
#define MIN_ROUNDS 16 /* for a thread, whose first and last are interleaved with nothing */
#define CACHE_BYTES (512 << 10)      /* of input that a core is trusted to keep between passes */
#define SHARED_CACHE_BYTES (8 << 20) /* the same for all the cores together */
#define FETCHED_BYTES (1 << 20)      /* a larger next round would push this one out */
#define STREAMED_BYTES (128 << 10)   /* a thread's share of y, from which it goes past the caches */
#define STEP_BYTES 8192              /* repay a stop, and end before the prefetches run dry */
#define TILE_BYTES 2048              /* measured between two chances to stop */
#define LEAD_BYTES 4096              /* covers the latency of memory */
#define BAND_BYTES (16 << 10)        /* stay in L1, beside their columns' sums */
#define PART_BYTES (32 << 10)
#define MIN_PART_ROWS 256 /* so that merging a part's columns costs little beside reading them */
#define MAX_PARTS 256
#define MAX_WAVE 1024
#define MIN_ROW_VECTORS 4 /* whose chains of additions overlap */

/* For comparing schedules, in the time that a thread takes for a byte of input. */
#define BARRIER_COST (16 << 10)
#define REREAD_COST 0.3

static int64_t round_up(int64_t value, int64_t step) {
    return innorm_ceil_div(value, step) * step;
}

/* So that memory is read and written at once. Where arithmetic is the limit, stops only cost. */
static bool gains_from_interleaving(const innorm_problem *p) {
    return p->dtype == INNORM_FP32 && !(p->flags & (INNORM_BACKWARD | INNORM_GIVEN_STATISTICS)) &&
           !innorm_post_op_count(p) && p->activation < INNORM_SIGMOID;
}

static int choose_fold(int64_t block, int64_t spatial, int lanes) {
    int fold = 1;
    while (fold * block % lanes || fold * block < MIN_ROW_VECTORS * lanes)
        fold *= 2;
    while (fold > 1 && (fold * block > MAX_WIDTH || fold * CHUNK_ROWS > spatial))
        fold /= 2;
    return fold;
}

/* Each doubling also doubles the coefficients to fill in, so it needs enough rows to repay that. */
static int choose_write_fold(const struct cpu_plan *plan) {
    int fold = plan->fold;
    while (plan->block > 1 && plan->width == plan->block && plan->block * fold <= MAX_WIDTH / 2 &&
           fold <= plan->part_pixels / CHUNK_ROWS)
        fold *= 2;
    return fold;
}

/* A power of two, as most counts of threads are. */
static void choose_parts(struct cpu_plan *plan, int bytes) {
    int64_t spatial = plan->problem.spatial;
    int64_t most = innorm_min(innorm_min(plan->block, MAX_WIDTH) * spatial * bytes / PART_BYTES,
                              spatial / (MIN_PART_ROWS * plan->fold));
    int64_t parts = 1;
    while (2 * parts <= innorm_min(most, MAX_PARTS))
        parts *= 2;
    plan->part_pixels =
        round_up(innorm_ceil_div(spatial, parts), plan->block == 1 ? LINE_BYTES : plan->fold);
    plan->parts = innorm_ceil_div(spatial, plan->part_pixels);
}

/* At least `width`, if a slab may be so wide, and a multiple of `unit`, which it may be. */
static int whole_units(int64_t width, int64_t unit) {
    return (int)innorm_min(round_up(width, unit), MAX_WIDTH / unit * unit);
}

/* Batches end on a cache line where they can: a line that two batches share is not streamed. A
 * batch is whole groups, or an even share of one. */
static void choose_planar_slabs(struct cpu_plan *plan, int bytes) {
    const innorm_problem *p = &plan->problem;
    int64_t instances = p->n * p->c, instance_bytes = p->spatial * bytes;
    int64_t group = innorm_pooled_channels(p);
    int64_t round_bytes = instances * instance_bytes / plan->threads / MIN_ROUNDS;
    int64_t slab_bytes =
        gains_from_interleaving(p) ? innorm_min(round_bytes, INTERLEAVED_SLAB_BYTES) : 0;
    slab_bytes = innorm_max(slab_bytes, PLANAR_SLAB_BYTES);
    int64_t most = innorm_max(innorm_min(slab_bytes / instance_bytes, MAX_WIDTH), 1);
    if (group > most) {
        for (plan->width = (int)most; group % plan->width;)
            plan->width--;
    } else {
        int64_t batches = round_up(innorm_ceil_div(instances, most), plan->threads);
        int64_t step = innorm_lcm(LINE_BYTES / innorm_gcd(instance_bytes, LINE_BYTES), group);
        bool on_lines = step * instance_bytes <= PART_BYTES && step <= MAX_WIDTH;
        plan->width = whole_units(innorm_ceil_div(instances, batches), on_lines ? step : group);
    }
    plan->slabs = innorm_ceil_div(instances, plan->width);
    plan->bundle = innorm_ceil_div(group, plan->width);
}

/* Runs of columns are even in width, and whole cache lines, so that no two threads write one. They
 * are narrower where the threads would otherwise lack work, and whole groups where they can be. */
static void choose_column_slabs(struct cpu_plan *plan, int bytes) {
    const innorm_problem *p = &plan->problem;
    int64_t group = innorm_pooled_channels(p), blocks = innorm_ceil_div(p->c, plan->block);
    int64_t runs = innorm_ceil_div(plan->block, MAX_WIDTH);
    if (plan->fold == 1)
        runs = innorm_max(runs, plan->threads / (p->n * blocks * plan->parts));
    int64_t line = LINE_BYTES / bytes, step = innorm_lcm(line, group);
    int width = whole_units(innorm_ceil_div(plan->block, runs), step <= MAX_WIDTH ? step : line);
    plan->width = (int)(runs == 1 ? plan->block : innorm_min(width, plan->block));
    int64_t in_sample = blocks * innorm_ceil_div(plan->block, plan->width);
    plan->slabs = p->n * in_sample;
    plan->bundle = innorm_max(innorm_lcm(plan->width, group) / plan->width, 1);
    if (in_sample % plan->bundle)
        plan->bundle = in_sample;
}

/* Of `bytes` that a thread measures before it writes any. */
static double holding_cost(const struct cpu_plan *plan, int64_t bytes) {
    int64_t kept = innorm_max(CACHE_BYTES, SHARED_CACHE_BYTES / plan->threads);
    return (double)bytes + REREAD_COST * (double)innorm_max(bytes - kept, 0);
}

/* The bytes of the busiest thread. */
static int64_t held_in_wave(const struct cpu_plan *plan, int64_t slabs, int64_t slab_bytes) {
    return innorm_ceil_div(slabs * plan->parts, plan->threads) * (slab_bytes / plan->parts);
}

static double cost_of_waves(const struct cpu_plan *plan, int64_t wave, int64_t slab_bytes) {
    int64_t full = plan->slabs / wave, left = plan->slabs % wave;
    return (double)full *
               (holding_cost(plan, held_in_wave(plan, wave, slab_bytes)) + BARRIER_COST) +
           (left ? holding_cost(plan, held_in_wave(plan, left, slab_bytes)) + BARRIER_COST : 0);
}

/* Sharing slabs costs a barrier for each wave. It pays where whole slabs would leave threads idle,
 * or would fall out of one core's cache. */
static int64_t choose_wave(const struct cpu_plan *plan, int64_t slab_bytes) {
    if (plan->parts * plan->bundle == 1 || plan->problem.flags & INNORM_GIVEN_STATISTICS)
        return 0;
    int64_t best = 0;
    double least = (double)innorm_ceil_div(plan->slabs / plan->bundle, plan->threads) *
                   holding_cost(plan, plan->bundle * slab_bytes);
    int64_t most = innorm_min(plan->slabs, innorm_max(MAX_WAVE, plan->bundle));
    for (int64_t wave = plan->bundle; wave <= most; wave += plan->bundle) {
        double cost = cost_of_waves(plan, wave, slab_bytes);
        if (cost < least) {
            least = cost;
            best = wave;
        }
    }
    return best;
}

static enum pacing choose_pacing(const struct cpu_plan *plan, int64_t slab_bytes) {
    int64_t held =
        plan->wave ? held_in_wave(plan, plan->wave, slab_bytes) : plan->bundle * slab_bytes;
    if (held > innorm_max(FETCHED_BYTES, SHARED_CACHE_BYTES / 2 / plan->threads))
        return UNCACHED;
    return gains_from_interleaving(&plan->problem) ? INTERLEAVED : ALTERNATING;
}

static int64_t choose_step_pixels(const struct cpu_plan *plan, int bytes) {
    if (plan->block == 1)
        return STEP_BYTES / bytes;
    return round_up(innorm_ceil_div(STEP_BYTES / bytes, plan->width), plan->write_fold);
}

static int choose_band_rows(const struct cpu_plan *plan, int bytes) {
    int64_t row = plan->fold * plan->width, most = BAND_BYTES / bytes / row;
    if (plan->pacing == INTERLEAVED) {
        int64_t tile = innorm_min(row, GROUP * plan->isa->kernels->lanes);
        most = innorm_min(2 * TILE_BYTES / bytes / row, TILE_BYTES / bytes / tile);
    }
    int rows = CHUNK_ROWS;
    while (rows > innorm_max(most, MIN_BAND_ROWS))
        rows /= 2;
    return rows;
}

/* It covers what the first pass reads at once: a band of rows, or short instances' samples. */
static int64_t choose_lead(const struct cpu_plan *plan, int bytes) {
    bool stops = plan->pacing == INTERLEAVED;
    int64_t least = (LEAD_BYTES + (stops ? 2 * STEP_BYTES : 0)) / bytes;
    if (plan->block > 1)
        return plan->block * innorm_max(least / plan->width, (int64_t)plan->band_rows * plan->fold);
    int64_t spatial = plan->problem.spatial;
    int64_t sampled = stops && spatial <= SHORT_PIXELS ? plan->isa->kernels->lanes * spatial : 0;
    return innorm_max(least, sampled + LEAD_BYTES / bytes);
}

/* Where threads write side by side in the same rows, each one's prefetcher takes the others' lines
 * from them, unless the lines are never cached. */
static bool gains_from_streaming(const struct cpu_plan *plan) {
    const innorm_problem *p = &plan->problem;
    bool side_by_side = plan->threads > 1 && !innorm_cpu_contiguous(plan);
    return side_by_side || innorm_stored_elements(p) * innorm_dtype_bytes(p->output_dtype) >=
                               (int64_t)plan->threads * STREAMED_BYTES;
}

void innorm_cpu_divide(struct cpu_plan *plan) {
    const innorm_problem *p = &plan->problem;
    int bytes = innorm_dtype_bytes(p->dtype);
    /* One thread or all: OpenMP ends and restarts threads when the size of its team changes. */
    if (innorm_stored_elements(p) * bytes <= SERIAL_BYTES)
        plan->threads = 1;
    plan->block = innorm_block_channels(p);
    plan->fold =
        plan->block == 1 ? 1 : choose_fold(plan->block, p->spatial, plan->isa->kernels->lanes);
    choose_parts(plan, bytes);
    if (plan->block == 1)
        choose_planar_slabs(plan, bytes);
    else
        choose_column_slabs(plan, bytes);
    if (plan->slabs * plan->parts == 1)
        plan->threads = 1;

    int64_t slab_bytes = plan->width * p->spatial * bytes * (p->flags & INNORM_BACKWARD ? 2 : 1);
    plan->wave = choose_wave(plan, slab_bytes);
    plan->pacing = choose_pacing(plan, slab_bytes);
    plan->write_fold = choose_write_fold(plan);
    plan->band_rows = choose_band_rows(plan, bytes);
    plan->step_pixels = choose_step_pixels(plan, bytes);
    plan->lead = choose_lead(plan, bytes);
    plan->streams = gains_from_streaming(plan);
}

void innorm_cpu_alternate(struct cpu_plan *plan) {
    int bytes = innorm_dtype_bytes(plan->problem.dtype);
    plan->pacing = ALTERNATING;
    plan->band_rows = choose_band_rows(plan, bytes);
    plan->lead = choose_lead(plan, bytes);
}

struct slab innorm_cpu_slab(const struct cpu_plan *plan, int64_t index) {
    const innorm_problem *p = &plan->problem;
    if (plan->block == 1) {
        int64_t first = index * plan->width;
        int width = (int)innorm_min(plan->width, p->n * p->c - first);
        return (struct slab){first * p->spatial, first, width, width};
    }
    int64_t runs = innorm_ceil_div(plan->block, plan->width);
    int64_t blocks = innorm_ceil_div(p->c, plan->block);
    int64_t plane = index / runs, column = index % runs * plan->width;
    int64_t c = plane % blocks * plan->block + column;
    int width = (int)innorm_min(plan->width, plan->block - column);
    return (struct slab){plane * p->spatial * plan->block + column, plane / blocks * p->c + c,
                         width, (int)innorm_min(width, innorm_max(p->c - c, 0))};
}

struct pixel_range innorm_cpu_part(const struct cpu_plan *plan, int64_t part) {
    int64_t first = part * plan->part_pixels;
    return (struct pixel_range){first,
                                innorm_min(plan->part_pixels, plan->problem.spatial - first)};
}

/* In place, the lines of y are in the cache already. */
bool innorm_cpu_streams(const struct cpu_plan *plan, const innorm_tensors *tensors) {
    bool whole_vectors =
        plan->block == 1 || plan->write_fold * plan->block % plan->isa->kernels->lanes == 0;
    if (!tensors || !plan->streams || !whole_vectors)
        return plan->streams && whole_vectors;
    const void *to = tensors->dx ? tensors->dx : tensors->y;
    return to != (tensors->dx ? tensors->dy : tensors->x) && (uintptr_t)to % LINE_BYTES == 0;
}
