#include "classic/plan.h"

#include <math.h>

/* Loads in flight need room in L1, which is carved from the same memory. */
enum { MAX_KEPT_BYTES = 64 << 10 };

enum { MAX_GRID = 1 << 30 };

/* Estimated costs, in the time that a block takes to move one batch on an otherwise idle chip. */
#define REDUCTION_COST 2.0
#define EXCHANGE_COST 3.0
#define COST_PER_PART (1.0 / 64)
#define CROWDING 2.5 /* how much longer a batch takes with every block moving one */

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

static int fewest_threads(const struct classic_variant *variant) {
    return (int)innorm_max(CLASSIC_VECTOR * variant->lanes, 32);
}

static int64_t batch_rows(const struct classic_variant *variant, int threads) {
    return (int64_t)variant->batch_steps * threads / variant->lanes;
}

/* Whole pixels, and whole vectors if those fit. It is the shortest with which one batch of the
 * smallest block takes all the rows, so that a slab has as many sheets as it can. */
static int folded_row(const struct classic_variant *variant, int64_t sheet_elements, int pixel) {
    int width = CLASSIC_VECTOR * variant->lanes, unit = pixel;
    int64_t rows = batch_rows(variant, fewest_threads(variant));
    bool ragged = sheet_elements % CLASSIC_VECTOR;
    if (pixel == 1 && sheet_elements <= (ragged ? 3 * rows / 4 : rows / 2))
        return 1;
    while (unit % CLASSIC_VECTOR)
        unit += pixel;
    if (unit > width)
        return width / pixel * pixel;
    int units = width / unit;
    while (units > 1 && sheet_elements / (units / 2 * unit) <= rows)
        units /= 2;
    return units * unit;
}

static struct classic_shape slabs_of(const struct classic_variant *variant,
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

/* More parts fill the chip and leave less to read twice, at the price of an exchange. */
static double cost_of(int64_t slabs, double slab_batches, int parts, int keepable, int resident) {
    double batches = slab_batches / parts;
    /* A short batch takes as long to arrive as a whole one. */
    double moves = ceil(batches) + batches + fmax(batches - 1 - keepable, 0);
    double waits = REDUCTION_COST + (parts > 1 ? EXCHANGE_COST + parts * COST_PER_PART : 0);
    double rounds = (double)innorm_ceil_div(slabs, resident / parts);
    double crowding = CROWDING * (double)slabs * parts / rounds / resident;
    return rounds * (waits + moves * hypot(1, crowding));
}

/* Smaller blocks are more at once, which pays where there are slabs for them all, or idle threads.
 */
static int threads_for(const struct classic_variant *variant, const struct classic_shape *shape,
                       int resident) {
    int threads = CLASSIC_THREADS;
    while (threads > fewest_threads(variant) && shape->rows <= batch_rows(variant, threads / 2) &&
           (shape->slabs > resident * (CLASSIC_THREADS / threads) ||
            shape->rows <= threads / 2 / variant->lanes))
        threads /= 2;
    return threads;
}

struct classic_shape classic_shape_of(const struct classic_variant *variant,
                                      const innorm_problem *problem, int keepable, int resident) {
    struct classic_shape shape = slabs_of(variant, problem);
    shape.threads = threads_for(variant, &shape, resident);
    int64_t step_rows = shape.threads / variant->lanes;
    int64_t steps = innorm_max(innorm_ceil_div(shape.rows, step_rows), 1);
    double batches = (double)steps / variant->batch_steps;

    int best = 1;
    for (int parts = 2; shape.threads == CLASSIC_THREADS && parts <= innorm_min(resident, steps);
         parts++)
        if (cost_of(shape.slabs, batches, parts, keepable, resident) <
            cost_of(shape.slabs, batches, best, keepable, resident))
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
