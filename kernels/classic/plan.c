#include "classic/plan.h"

#include <math.h>

/* Loads in flight need room in L1, which is carved from the same memory. */
enum { MAX_KEPT_BYTES = 64 << 10 };

enum { MAX_GRID = 1 << 30 };

enum { SLABS_ABREAST = 16 }; /* of a pixel in one round, past which more gain little */

/* Estimated costs, in the time that a block takes to move one batch on an otherwise idle chip. */
#define REDUCTION_COST 2.0
#define EXCHANGE_COST 3.0
#define COST_PER_PART (1.0 / 64)
#define CROWDING 2.5 /* how much longer a batch takes with every block moving one */

/* Those of laborious work, in the time that a block takes over one step. */
#define STEPS_PER_COST 1.5 /* in one of the units above */
#define SETUP_STEPS 5.0
#define REREAD_STEPS 0.3
#define LONE_BLOCK 1.3 /* how much longer it takes with no other to hide its waits */

static int batch_bytes(const struct classic_variant *variant, const innorm_problem *problem,
                       int threads) {
    return variant->batch_steps * threads * CLASSIC_VECTOR * innorm_dtype_bytes(problem->dtype);
}

int classic_keepable_batches(const struct classic_variant *variant, const innorm_problem *problem,
                             const struct gpu_properties *gpu) {
    int room = gpu->shared_per_multiprocessor / CLASSIC_BLOCKS_PER_SM -
               gpu->shared_reserved_per_block -
               classic_shared_bytes(variant, problem, CLASSIC_THREADS, 0);
    return (int)innorm_min(innorm_max(room, 0), MAX_KEPT_BYTES) /
           batch_bytes(variant, problem, CLASSIC_THREADS);
}

int classic_shared_bytes(const struct classic_variant *variant, const innorm_problem *problem,
                         int threads, int kept_batches) {
    return variant->scratch_bytes + threads * CLASSIC_VECTOR * (int)sizeof(float) +
           kept_batches * batch_bytes(variant, problem, threads);
}

bool classic_has_vectors(const struct classic_shape *shape) {
    return (shape->row_stride | shape->sample_stride) % CLASSIC_VECTOR == 0;
}

int64_t classic_steps(const struct classic_variant *variant, const struct classic_shape *shape) {
    return shape->part_rows * variant->lanes / shape->threads;
}

int classic_batch_steps(const struct classic_variant *variant, const struct classic_shape *shape) {
    return variant->batch_steps / (shape->kind == CLASSIC_GATHERED ? 2 : 1);
}

int classic_fewest_threads(const struct classic_variant *variant) {
    return (int)innorm_max(CLASSIC_VECTOR * variant->lanes, 32);
}

/* Whole pixels, and whole vectors if those fit, unless laborious work would leave a third of the
 * columns empty. It is the shortest with which one batch of the smallest block takes all the rows,
 * so that a slab has as many sheets as it can. */
static int folded_row(const struct classic_variant *variant, int64_t sheet_elements, int pixel,
                      bool laborious) {
    int width = CLASSIC_VECTOR * variant->lanes, unit = pixel;
    int64_t rows = (int64_t)variant->batch_steps * classic_fewest_threads(variant) / variant->lanes;
    while (unit % CLASSIC_VECTOR)
        unit += pixel;
    if (unit > width || (laborious && 3 * (width / unit * unit) < 2 * width))
        return width / pixel * pixel;
    int units = width / unit;
    while (units > 1 && sheet_elements / (units / 2 * unit) <= rows)
        units /= 2;
    return units * unit;
}

static struct classic_shape adjacent_slabs(const struct classic_variant *variant,
                                           const innorm_problem *problem, bool laborious) {
    int width = CLASSIC_VECTOR * variant->lanes;
    int64_t block = innorm_block_channels(problem);
    if (2 * block <= width && problem->format != INNORM_CHW32) {
        int64_t elements = problem->spatial * block,
                sheets = innorm_stored_elements(problem) / elements;
        laborious |= elements % CLASSIC_VECTOR != 0;
        int row = folded_row(variant, elements, (int)block, laborious);
        return (struct classic_shape){
            .laborious = laborious || row % CLASSIC_VECTOR,
            .slabs = innorm_ceil_div(sheets, width / row),
            .slabs_per_sample = 1,
            .sample_stride = elements,
            .row_stride = row,
            .rows = elements / row,
            .channels = problem->c,
            .pixel_columns = (int)block,
            .slab_sheets = width / row,
            .sheets = sheets,
            .tail = (int)(elements % row),
        };
    }
    int64_t stored = innorm_ceil_div(problem->c, block) * block;
    return (struct classic_shape){
        .laborious = laborious || block % CLASSIC_VECTOR,
        .slabs = problem->n * innorm_ceil_div(stored, width),
        .slabs_per_sample = innorm_ceil_div(stored, width),
        .sample_stride = stored * problem->spatial,
        .row_stride = block,
        .rows = problem->spatial,
        .channels = problem->c,
        .live_columns = problem->c,
        .stored_columns = stored,
        .blocked = stored > block,
    };
}

static struct classic_shape gathered_slabs(const innorm_problem *problem, int width) {
    int64_t count = innorm_stored_elements(problem) / problem->spatial;
    int64_t block = innorm_block_channels(problem);
    return (struct classic_shape){
        .kind = CLASSIC_GATHERED,
        .laborious = true,
        .instances = {.count = (uint32_t)count,
                      .block_channels = fastdiv_by((uint32_t)block),
                      .stored_channels = fastdiv_by((uint32_t)(count / problem->n)),
                      .block_gap = (uint32_t)(block * (problem->spatial - 1))},
        .slabs = innorm_ceil_div(count, width),
        .row_stride = block,
        .rows = problem->spatial,
        .channels = problem->c,
    };
}

/* More parts fill the chip and leave less to read twice, at the price of an exchange. */
static double memory_cost(int64_t slabs, double batches, int parts, int keepable, int resident) {
    /* A short batch takes as long to arrive as a whole one. */
    double moves = ceil(batches) + batches + fmax(batches - 1 - keepable, 0);
    double waits = REDUCTION_COST + (parts > 1 ? EXCHANGE_COST + parts * COST_PER_PART : 0);
    double rounds = (double)innorm_ceil_div(slabs, resident / parts);
    double crowding = CROWDING * (double)slabs * parts / rounds / resident;
    return rounds * (waits + moves * hypot(1, crowding));
}

/* Laborious work takes as long as that of the fullest multiprocessor. */
static double labour_cost(int64_t slabs, int lanes, double steps, int parts, double kept_steps,
                          int resident) {
    int64_t rounds = parts > 1 ? innorm_ceil_div(slabs, resident / parts) : 1;
    int64_t blocks = innorm_ceil_div(slabs, rounds) * parts;
    double fullest = ceil((double)blocks * CLASSIC_BLOCKS_PER_SM / resident);
    double work = SETUP_STEPS + steps + REREAD_STEPS * fmax(steps - kept_steps, 0);
    double gathering = fullest * parts * COST_PER_PART * lanes / 16;
    double waits = parts > 1 ? STEPS_PER_COST * (EXCHANGE_COST + gathering) : 0;
    return (double)rounds * (waits + work * fmax(fullest, LONE_BLOCK));
}

static double cost_of(const struct classic_variant *variant, const struct classic_shape *shape,
                      int64_t steps, int parts, int keepable, int resident) {
    if (!shape->laborious)
        return memory_cost(shape->slabs, (double)steps / variant->batch_steps / parts, parts,
                           keepable, resident);
    int kept_steps = shape->kind == CLASSIC_GATHERED ? CLASSIC_CACHED_STEPS
                                                     : (keepable + 1) * variant->batch_steps;
    return labour_cost(shape->slabs, variant->lanes, (double)innorm_ceil_div(steps, parts), parts,
                       kept_steps, resident);
}

/* Smaller blocks are more at once, which pays where there are slabs for them all, or idle threads.
 */
static int threads_for(const struct classic_variant *variant, const struct classic_shape *shape,
                       int resident) {
    int threads = CLASSIC_THREADS;
    int most_steps = shape->kind == CLASSIC_GATHERED
                         ? CLASSIC_CACHED_STEPS
                         : variant->batch_steps * (shape->laborious ? 2 : 1);
    while (threads > classic_fewest_threads(variant) &&
           shape->rows <= most_steps * threads / 2 / variant->lanes &&
           (shape->slabs > resident * (CLASSIC_THREADS / threads) ||
            shape->rows <= threads / 2 / variant->lanes))
        threads /= 2;
    return threads;
}

/* The slabs of an unaligned pixel share sectors, which L2 moves once if they go in one round. */
static int64_t most_parts(const struct classic_variant *variant, const struct classic_shape *shape,
                          int resident) {
    if (shape->threads < CLASSIC_THREADS)
        return 1;
    int64_t width = (int64_t)CLASSIC_VECTOR * variant->lanes;
    return resident / (shape->laborious
                           ? innorm_min(innorm_ceil_div(shape->row_stride, width), SLABS_ABREAST)
                           : 1);
}

static struct classic_shape shared_out(const struct classic_variant *variant,
                                       struct classic_shape shape, int keepable, int resident) {
    shape.threads = threads_for(variant, &shape, resident);
    int64_t step_rows = shape.threads / variant->lanes;
    int64_t steps = innorm_max(innorm_ceil_div(shape.rows, step_rows), 1);

    int best = 1;
    for (int parts = 2; parts <= innorm_min(most_parts(variant, &shape, resident), steps); parts++)
        if (cost_of(variant, &shape, steps, parts, keepable, resident) <
            cost_of(variant, &shape, steps, best, keepable, resident))
            best = parts;

    int64_t part_steps = innorm_ceil_div(steps, best);
    int64_t parts = innorm_ceil_div(steps, part_steps);
    int64_t rounds = innorm_ceil_div(shape.slabs, parts > 1 ? resident / parts : MAX_GRID);
    shape.part_rows = part_steps * step_rows;
    shape.parts = (uint32_t)parts;
    shape.teams = (uint32_t)innorm_ceil_div(shape.slabs, rounds);
    shape.adjacent_blocks = fastdiv_by(shape.pixel_columns ? shape.parts : shape.teams);
    shape.kept_batches =
        (int)innorm_min(innorm_ceil_div(part_steps, variant->batch_steps) - 1, keepable);
    return shape;
}

struct classic_shape classic_adjacent_shape(const struct classic_variant *variant,
                                            const innorm_problem *problem, bool laborious,
                                            int keepable, int resident) {
    return shared_out(variant, adjacent_slabs(variant, problem, laborious), keepable, resident);
}

struct classic_shape classic_gathered_shape(const struct classic_variant *variant,
                                            const innorm_problem *problem, int resident) {
    return shared_out(variant, gathered_slabs(problem, CLASSIC_VECTOR * variant->lanes), 0,
                      resident);
}

struct classic_shape classic_few_shape(const innorm_problem *problem) {
    struct classic_shape shape = gathered_slabs(problem, CLASSIC_VECTOR * CLASSIC_FEW_THREADS);
    shape.kind = CLASSIC_FEW;
    shape.threads = CLASSIC_FEW_THREADS;
    shape.parts = 1;
    shape.teams = (uint32_t)shape.slabs;
    return shape;
}
