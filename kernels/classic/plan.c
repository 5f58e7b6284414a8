#include "classic/plan.h"

#include <math.h>

/* Loads in flight need room in L1, which is carved from the same memory. */
enum { MAX_KEPT_BYTES = 64 << 10 };

enum { MAX_GRID = 1 << 30 };

/* So few pixels of a gathered thread are still in cache when it reads them again. */
enum { CACHED_STEPS = 32 };

/* Estimated costs, in the time that a block takes to move one batch on an otherwise idle chip. */
#define REDUCTION_COST 2.0
#define EXCHANGE_COST 3.0
#define COST_PER_PART (1.0 / 64)
#define CROWDING 2.5 /* how much longer a batch takes with every block moving one */

/* A thread's work, in instructions, as fitted to an H100's times: for its part of a slab, and for
 * each value. Stores that go to many sheets at once wait for L2, which counts as so many more. */
enum { ADJACENT_PART = 600, BYTE_PART = 900, FOLDING = 250, GATHERED_PART = 500 };
enum { VECTOR_VALUE = 8, LOOSE_VALUE = 50, GATHERED_VALUE = 36, SCATTERING = 12 };

/* The most of an instance that one thread takes. */
enum { FEW_VALUES = 8, FEW_BYTES = 10 };

static int batch_bytes(const struct classic_variant *variant, const innorm_problem *problem) {
    return variant->batch_steps * CLASSIC_THREADS * CLASSIC_VECTOR *
           innorm_dtype_bytes(problem->dtype);
}

int classic_keepable_batches(const struct classic_variant *variant, const innorm_problem *problem,
                             const struct gpu_properties *gpu) {
    int room = gpu->shared_per_multiprocessor / CLASSIC_BLOCKS_PER_SM -
               gpu->shared_reserved_per_block -
               classic_shared_bytes(variant, problem, CLASSIC_THREADS, 0);
    return (int)innorm_min(innorm_max(room, 0), MAX_KEPT_BYTES) / batch_bytes(variant, problem);
}

int classic_shared_bytes(const struct classic_variant *variant, const innorm_problem *problem,
                         int threads, int kept_batches) {
    return variant->scratch_bytes + threads * CLASSIC_VECTOR * (int)sizeof(float) +
           kept_batches * batch_bytes(variant, problem);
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

static int fewest_threads(const struct classic_variant *variant) {
    return (int)innorm_max(CLASSIC_VECTOR * variant->lanes, 32);
}

/* Whole pixels, and whole vectors if those fit. It is the shortest with which one batch of the
 * smallest block takes all the rows, so that a slab has as many sheets as it can. */
static int folded_row(const struct classic_variant *variant, int64_t sheet_elements, int pixel) {
    int width = CLASSIC_VECTOR * variant->lanes, unit = pixel;
    int64_t rows = (int64_t)variant->batch_steps * fewest_threads(variant) / variant->lanes;
    while (unit % CLASSIC_VECTOR)
        unit += pixel;
    if (unit > width)
        return width / pixel * pixel;
    int units = width / unit;
    while (units > 1 && sheet_elements / (units / 2 * unit) <= rows)
        units /= 2;
    return units * unit;
}

static struct classic_shape adjacent_slabs(const struct classic_variant *variant,
                                           const innorm_problem *problem) {
    int width = CLASSIC_VECTOR * variant->lanes;
    int64_t block = innorm_block_channels(problem);
    if (2 * block <= width && problem->format != INNORM_CHW32) {
        int64_t elements = problem->spatial * block,
                sheets = innorm_stored_elements(problem) / elements;
        int row = folded_row(variant, elements, (int)block);
        return (struct classic_shape){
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

/* Whether 31 bits count the instances in whole blocks, and reach across a warp's or a slab's. */
static bool can_gather(const innorm_problem *problem) {
    int64_t instances = innorm_stored_elements(problem) / problem->spatial;
    return instances <= INT32_MAX - CLASSIC_VECTOR * CLASSIC_FEW_THREADS &&
           innorm_block_channels(problem) + CLASSIC_VECTOR * 32L <= INT32_MAX / problem->spatial;
}

static struct classic_shape gathered_slabs(const innorm_problem *problem, int width) {
    int64_t count = innorm_stored_elements(problem) / problem->spatial;
    int64_t block = innorm_block_channels(problem);
    return (struct classic_shape){
        .kind = CLASSIC_GATHERED,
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

static struct classic_shape slabs_of_few(const innorm_problem *problem) {
    struct classic_shape shape = gathered_slabs(problem, CLASSIC_VECTOR * CLASSIC_FEW_THREADS);
    shape.kind = CLASSIC_FEW;
    shape.threads = CLASSIC_FEW_THREADS;
    shape.parts = fastdiv_by(1);
    shape.teams = (uint32_t)shape.slabs;
    return shape;
}

/* More parts fill the chip and leave less to read twice, at the price of an exchange. */
static double cost_of(const struct classic_shape *shape, double slab_batches, int parts,
                      int keepable, int resident) {
    double batches = slab_batches / parts;
    /* A short batch takes as long to arrive as a whole one. */
    double moves = ceil(batches) + batches + fmax(batches - 1 - keepable, 0);
    double waits = REDUCTION_COST + (parts > 1 ? EXCHANGE_COST + parts * COST_PER_PART : 0);
    double rounds = (double)innorm_ceil_div(shape->slabs, resident / parts);
    double busy = (double)shape->slabs * parts / rounds / resident;
    if (shape->kind == CLASSIC_GATHERED) /* its instructions wait for the fullest multiprocessor */
        busy = ceil(busy * CLASSIC_BLOCKS_PER_SM) / CLASSIC_BLOCKS_PER_SM;
    return rounds * (waits + moves * hypot(1, CROWDING * busy));
}

/* Smaller blocks are more at once, which pays where there are slabs for them all, or idle threads.
 */
static int threads_for(const struct classic_variant *variant, const struct classic_shape *shape,
                       int resident) {
    int threads = CLASSIC_THREADS;
    int most_steps = shape->kind == CLASSIC_GATHERED ? CACHED_STEPS : variant->batch_steps;
    while (threads > fewest_threads(variant) &&
           shape->rows <= most_steps * threads / 2 / variant->lanes &&
           (shape->slabs > resident * (CLASSIC_THREADS / threads) ||
            shape->rows <= threads / 2 / variant->lanes))
        threads /= 2;
    return threads;
}

static struct classic_shape shared_out(const struct classic_variant *variant,
                                       struct classic_shape shape, int keepable, int resident) {
    shape.threads = threads_for(variant, &shape, resident);
    int64_t step_rows = shape.threads / variant->lanes;
    int64_t steps = innorm_max(innorm_ceil_div(shape.rows, step_rows), 1);
    double batches = (double)steps / classic_batch_steps(variant, &shape);

    int best = 1;
    for (int parts = 2; shape.threads == CLASSIC_THREADS && parts <= innorm_min(resident, steps);
         parts++)
        if (cost_of(&shape, batches, parts, keepable, resident) <
            cost_of(&shape, batches, best, keepable, resident))
            best = parts;

    int64_t part_steps = innorm_ceil_div(steps, best);
    int64_t parts = innorm_ceil_div(steps, part_steps);
    int64_t rounds = innorm_ceil_div(shape.slabs, parts > 1 ? resident / parts : MAX_GRID);
    shape.part_rows = part_steps * step_rows;
    shape.parts = fastdiv_by((uint32_t)parts);
    shape.teams = (uint32_t)innorm_ceil_div(shape.slabs, rounds);
    shape.kept_batches =
        (int)innorm_min(innorm_ceil_div(part_steps, variant->batch_steps) - 1, keepable);
    return shape;
}

/* One batch of the smallest block takes all the rows, and a store touches few sectors. */
static bool is_short(const struct classic_variant *variant, const struct classic_shape *shape) {
    return shape->rows * variant->lanes <=
           (int64_t)classic_batch_steps(variant, shape) * fewest_threads(variant);
}

static bool suits_runs(const struct classic_variant *variant, const struct classic_shape *shape) {
    return CLASSIC_VECTOR % shape->row_stride == 0 && shape->parts.divisor == 1 &&
           !is_short(variant, shape) && classic_steps(variant, shape) <= CACHED_STEPS;
}

static double instructions(const struct classic_variant *variant, const struct classic_shape *shape,
                           int for_a_part, int for_a_value) {
    double values = (double)CLASSIC_VECTOR * (double)classic_steps(variant, shape);
    return (double)shape->slabs * shape->parts.divisor * shape->threads *
           (for_a_part + values * for_a_value);
}

static double adjacent_instructions(const struct classic_variant *variant,
                                    const struct classic_shape *shape,
                                    const innorm_problem *problem, bool aligned) {
    struct operation op = operation_of(problem);
    bool bytes = innorm_is_8bit(problem->dtype) || innorm_is_8bit(problem->output_dtype);
    bool lean = aligned && classic_has_vectors(shape) && !(bytes && operation_is_general(&op));
    return instructions(variant, shape,
                        (bytes ? BYTE_PART : ADJACENT_PART) + (shape->pixel_columns ? FOLDING : 0),
                        lean ? VECTOR_VALUE : LOOSE_VALUE);
}

static double gathered_instructions(const struct classic_variant *variant,
                                    const struct classic_shape *shape) {
    int sheets_touched = is_short(variant, shape) ? 0 : (int)(variant->lanes / shape->row_stride);
    if (shape->instances.sheet_elements.divisor)
        sheets_touched = 1;
    return instructions(variant, shape, GATHERED_PART,
                        GATHERED_VALUE + sheets_touched * SCATTERING);
}

struct classic_shape classic_shape_of(const struct classic_variant *variant,
                                      const innorm_problem *problem, bool aligned, int keepable,
                                      int resident) {
    struct classic_shape adjacent =
        shared_out(variant, adjacent_slabs(variant, problem), keepable, resident);
    if (!can_gather(problem))
        return adjacent;
    if (problem->spatial <= (innorm_is_8bit(problem->dtype) ? FEW_BYTES : FEW_VALUES))
        return slabs_of_few(problem);
    struct classic_shape gathered =
        shared_out(variant, gathered_slabs(problem, CLASSIC_VECTOR * variant->lanes), 0, resident);
    if (suits_runs(variant, &gathered))
        gathered.instances.sheet_elements =
            fastdiv_by((uint32_t)(gathered.row_stride * gathered.rows));
    return gathered_instructions(variant, &gathered) <
                   adjacent_instructions(variant, &adjacent, problem, aligned)
               ? gathered
               : adjacent;
}
