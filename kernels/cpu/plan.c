#include "moments.h"

#define SERIAL_BYTES (32 << 10)      /* of input: no more is worth waking threads for */
#define PLANAR_SLAB_BYTES (16 << 10) /* short instances are batched while they fit in L1 */
#define CACHE_BYTES (512 << 10)      /* of input that a core is trusted to keep between passes */
#define PART_BYTES (32 << 10)
#define MIN_PART_ROWS 128 /* so that merging a part's columns costs little beside reading them */
#define MAX_PARTS 256
#define MIN_ROW_WIDTH 32 /* several vectors, whose chains of additions overlap */

static int64_t round_up(int64_t value, int64_t step) {
    return innorm_ceil_div(value, step) * step;
}

static int choose_fold(int64_t block, int64_t spatial, int lanes) {
    int fold = 1;
    while (fold * block % lanes || fold * block < MIN_ROW_WIDTH)
        fold *= 2;
    while (fold > 1 && (fold * block > MAX_WIDTH || fold * CHUNK_ROWS > spatial))
        fold /= 2;
    return fold;
}

static void choose_planar_slabs(struct cpu_plan *plan, int bytes) {
    const innorm_problem *p = &plan->problem;
    int64_t width = innorm_min(PLANAR_SLAB_BYTES / (p->spatial * bytes), MAX_WIDTH);
    plan->width = (int)innorm_max(width, 1);
    plan->fold = 1;
    plan->slabs = innorm_ceil_div(p->n * p->c, plan->width);
}

/* Runs of columns are even in width, and whole cache lines, so that no two threads write one. */
static void choose_column_slabs(struct cpu_plan *plan, int bytes) {
    const innorm_problem *p = &plan->problem;
    int64_t even = innorm_ceil_div(plan->block, innorm_ceil_div(plan->block, MAX_WIDTH));
    plan->width = (int)innorm_min(round_up(even, 64 / bytes), plan->block);
    plan->fold = choose_fold(plan->block, p->spatial, plan->isa->kernels->lanes);
    plan->slabs =
        p->n * innorm_ceil_div(p->c, plan->block) * innorm_ceil_div(plan->block, plan->width);
}

static void choose_parts(struct cpu_plan *plan, int64_t slab_bytes) {
    int64_t spatial = plan->problem.spatial;
    int64_t parts = innorm_min(slab_bytes / PART_BYTES, spatial / (MIN_PART_ROWS * plan->fold));
    parts = innorm_max(innorm_min(parts, MAX_PARTS), 1);
    plan->part_pixels =
        round_up(innorm_ceil_div(spatial, parts), plan->block == 1 ? 64 : CHUNK_ROWS * plan->fold);
    plan->parts = innorm_ceil_div(spatial, plan->part_pixels);
}

/* Sharing slabs costs a barrier for each wave. It pays where whole slabs would leave threads idle,
 * or would fall out of one core's cache. */
static int64_t choose_wave(const struct cpu_plan *plan, int64_t slab_bytes) {
    bool balanced = plan->slabs % plan->threads == 0 || plan->slabs >= 8 * (int64_t)plan->threads;
    if (plan->threads == 1 || plan->parts == 1 || (balanced && slab_bytes <= CACHE_BYTES))
        return 0;
    int64_t cached = plan->threads * (int64_t)CACHE_BYTES / slab_bytes;
    return innorm_min(innorm_max(cached, innorm_ceil_div(plan->threads, plan->parts)), plan->slabs);
}

void innorm_cpu_divide(struct cpu_plan *plan) {
    const innorm_problem *p = &plan->problem;
    int bytes = innorm_dtype_bytes(p->dtype);
    plan->block = innorm_block_channels(p);
    if (plan->block == 1)
        choose_planar_slabs(plan, bytes);
    else
        choose_column_slabs(plan, bytes);

    int64_t slab_bytes = plan->width * p->spatial * bytes;
    choose_parts(plan, slab_bytes);
    /* One thread or all: OpenMP ends and restarts threads when the size of its team changes. */
    if (innorm_stored_elements(p) * bytes <= SERIAL_BYTES || plan->slabs * plan->parts == 1)
        plan->threads = 1;
    plan->wave = choose_wave(plan, slab_bytes);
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
                         width, (int)innorm_min(width, p->c - c)};
}

struct pixel_range innorm_cpu_part(const struct cpu_plan *plan, int64_t part) {
    int64_t first = part * plan->part_pixels;
    return (struct pixel_range){first,
                                innorm_min(plan->part_pixels, plan->problem.spatial - first)};
}
