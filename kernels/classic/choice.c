/* Which kind of slab a problem gets: the one that takes the fewest instructions. */
#include "classic/plan.h"

#include <math.h>

/* The most of an instance that one thread takes: any values, and bytes that stay bytes. */
enum { FEW_VALUES = 8, FEW_BYTES = 10 };

/* A thread's instructions, as fitted to an H100's times, for its part of a slab and for a value.
 * Waits count as instructions too: memory hides more of an adjacent part, the wider its values; L2
 * is slow to take a store to several sheets; and long gathered parts are read twice from memory. */
enum { BYTE_PART = 900, HALF_PART = 600, FLOAT_PART = 300, FOLDING = 250, GATHERED_PART = 500 };
enum { VECTOR_VALUE = 8, SMOOTH_VALUE = 36, LOOSE_VALUE = 50, GATHERED_VALUE = 36 };
enum { SCATTERING = 12, UNCACHED_VALUE = 60 };

/* Whether 31 bits count the instances in whole blocks, and reach across a warp's or a slab's. */
static bool can_gather(const innorm_problem *problem) {
    int64_t instances = innorm_stored_elements(problem) / problem->spatial;
    return instances <= INT32_MAX - CLASSIC_VECTOR * CLASSIC_FEW_THREADS &&
           innorm_block_channels(problem) + CLASSIC_VECTOR * 32L <= INT32_MAX / problem->spatial;
}

static bool has_bytes(const innorm_problem *problem) {
    return innorm_is_8bit(problem->dtype) || innorm_is_8bit(problem->output_dtype);
}

static bool has_few_values(const innorm_problem *problem) {
    bool bytes = innorm_is_8bit(problem->dtype) && innorm_is_8bit(problem->output_dtype);
    return problem->spatial <= (bytes ? FEW_BYTES : FEW_VALUES);
}

/* One batch of the smallest block takes all the rows, and a store touches few sectors. */
static bool is_short(const struct classic_variant *variant, const struct classic_shape *shape) {
    return shape->rows * variant->lanes <=
           (int64_t)classic_batch_steps(variant, shape) * classic_fewest_threads(variant);
}

static bool is_cached(const struct classic_variant *variant, const struct classic_shape *shape) {
    return classic_steps(variant, shape) <= CLASSIC_CACHED_STEPS;
}

static bool suits_runs(const struct classic_variant *variant, const struct classic_shape *shape) {
    return CLASSIC_VECTOR % shape->row_stride == 0 && shape->parts == 1 &&
           !is_short(variant, shape) && is_cached(variant, shape);
}

static double instructions(const struct classic_variant *variant, const struct classic_shape *shape,
                           int for_a_part, int for_a_value) {
    double values = (double)CLASSIC_VECTOR * (double)classic_steps(variant, shape);
    return (double)shape->slabs * shape->parts * shape->threads *
           (for_a_part + values * for_a_value);
}

static double adjacent_instructions(const struct classic_variant *variant,
                                    const struct classic_shape *shape,
                                    const innorm_problem *problem, bool aligned) {
    int value = !aligned || !classic_has_vectors(shape) ? LOOSE_VALUE
                : shape->laborious                      ? SMOOTH_VALUE
                                                        : VECTOR_VALUE;
    int part = has_bytes(problem)              ? BYTE_PART
               : problem->dtype == INNORM_FP32 ? FLOAT_PART
                                               : HALF_PART;
    return instructions(variant, shape, part + (shape->pixel_columns ? FOLDING : 0), value);
}

static double gathered_instructions(const struct classic_variant *variant,
                                    const struct classic_shape *shape) {
    int sheets = is_short(variant, shape) ? 0 : (int)(variant->lanes / shape->row_stride);
    if (shape->instances.sheet_elements.divisor)
        sheets = 1;
    double values = (double)shape->instances.count * (double)shape->rows;
    return fmax(instructions(variant, shape, GATHERED_PART, GATHERED_VALUE + sheets * SCATTERING),
                is_cached(variant, shape) ? 0 : values * UNCACHED_VALUE);
}

struct classic_shape classic_shape_of(const struct classic_variant *variant,
                                      const innorm_problem *problem, bool aligned, int keepable,
                                      int resident) {
    bool smooth = operation_of(problem).activation > ACTIVATION_LEAKY;
    bool laborious = !aligned || (has_bytes(problem) && smooth);
    struct classic_shape adjacent =
        classic_adjacent_shape(variant, problem, laborious, keepable, resident);
    if (!can_gather(problem))
        return adjacent;
    if (has_few_values(problem))
        return classic_few_shape(problem);
    struct classic_shape gathered = classic_gathered_shape(variant, problem, resident);
    /* With most multiprocessors idle, latency counts, not instructions. */
    if (2 * gathered.slabs * gathered.parts < resident / CLASSIC_BLOCKS_PER_SM)
        return adjacent;
    if (suits_runs(variant, &gathered))
        gathered.instances.sheet_elements =
            fastdiv_by((uint32_t)(gathered.row_stride * gathered.rows));
    return gathered_instructions(variant, &gathered) <
                   adjacent_instructions(variant, &adjacent, problem, aligned)
               ? gathered
               : adjacent;
}
