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
               gpu->shared_reserved_per_block - variant->scratch_bytes;
    return (int)innorm_min(innorm_max(room, 0), MAX_KEPT_BYTES) / batch_bytes(variant, problem);
}

int classic_shared_bytes(const struct classic_variant *variant, const innorm_problem *problem,
                         int kept_batches) {
    return variant->scratch_bytes + kept_batches * batch_bytes(variant, problem);
}

static struct classic_shape slabs_of(const innorm_problem *problem, int width) {
    int64_t block = innorm_block_channels(problem);
    if (block == 1)
        return (struct classic_shape){
            .slabs = problem->n * problem->c,
            .slabs_per_sample = 1,
            .sample_stride = problem->spatial,
            .row_stride = width,
            .rows = problem->spatial / width,
            .channels = problem->c,
            .live_columns = width,
            .stored_columns = width,
            .tail = (int)(problem->spatial % width),
            .folded = true,
        };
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

struct classic_shape classic_shape_of(const struct classic_variant *variant,
                                      const innorm_problem *problem, int keepable, int resident) {
    struct classic_shape shape = slabs_of(problem, CLASSIC_VECTOR * variant->lanes);
    int64_t step_rows = CLASSIC_THREADS / variant->lanes;
    int64_t steps = innorm_max(innorm_ceil_div(shape.rows, step_rows), 1);
    double batches = (double)steps / variant->batch_steps;

    int best = 1;
    for (int parts = 2; parts <= innorm_min(resident, steps); parts++)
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
