/* An estimate of a launch's time: its traffic or its instructions, and the waits that other blocks
 * do not hide. The constants are rough figures for an H100, and are not fitted. */
#include "backward/plan.h"

#include <math.h>

#define SM_SHARE_BYTES_PER_US 21e3 /* a multiprocessor's share of the memory's bandwidth */
#define SM_MOST_BYTES_PER_US 45e3  /* what it can move alone */
#define SM_INSTRUCTIONS_PER_US 170e3
#define BLOCK_INSTRUCTIONS 400 /* of each thread, for a slab */
#define LOAD_US 0.8
#define REDUCE_US 0.7
#define L2_TRIP_US 0.4
#define CLUSTER_US 0.5
#define BOARD_US 1.2
#define GATHER_US 0.15 /* for each word that a thread reads from a board */

/* Memory moves 32-byte sectors, and best two at a time. */
static double waste_of(const struct backward_task *task, const struct backward_launch *launch) {
    const innorm_problem *p = &task->problem;
    int64_t block = innorm_block_channels(p);
    if (backward_is_planar(task) || launch->shape.channels >= block)
        return 1;
    int64_t bytes = (int64_t)launch->shape.channels * innorm_dtype_bytes(p->dtype);
    double touched = (double)(bytes + 32 - innorm_gcd(bytes, 32));
    return touched / (double)bytes * (1 + 0.3 * pow(32 / touched, 2));
}

/* The last block of a span adds up the samples alone. */
static double tail_of(const struct backward_task *task, const struct backward_launch *launch) {
    int shift = launch->parameters.sample_members_shift;
    int64_t trips = innorm_ceil_div(task->problem.n, BACKWARD_SHARES_AT_ONCE << shift) *
                    innorm_ceil_div(launch->shape.channels, launch->shape.threads >> shift);
    return backward_adds_samples(&task->problem) ? L2_TRIP_US * (double)trips : 0;
}

double backward_cost(const struct backward_task *task, const struct backward_launch *launch) {
    static const double instructions[] = {
        [BACKWARD_BARE] = 12, [BACKWARD_ACTIVE] = 30, [BACKWARD_GENERAL] = 45};
    const struct backward_parameters *p = &launch->parameters;
    const struct gpu_grid *grid = &launch->grid;
    double sms = task->gpu.multiprocessors, blocks = (double)p->slabs * grid->height;
    double at_once = fmin(grid->blocks, (double)launch->capacity);
    double waves = grid->height > 1 ? ceil(blocks / at_once) : blocks / at_once;
    double busiest = grid->height > 1 ? waves * ceil(at_once / sms) : ceil(blocks / sms);

    double tensor =
        (double)innorm_stored_elements(&task->problem) * innorm_dtype_bytes(task->problem.dtype);
    double reread_batches = p->batches - 1 - p->kept;
    double reread = 2 * tensor * reread_batches / p->batches;
    double missed = fmax(0.3, 1 - 0.4 * task->gpu.l2_bytes / fmax(reread / waves, 1));
    double moved = (3 * tensor + reread * missed) * waste_of(task, launch);
    double traffic =
        fmax(moved / sms / SM_SHARE_BYTES_PER_US, moved / blocks * busiest / SM_MOST_BYTES_PER_US);

    double steps = p->steps + (p->long_rows > 0);
    double work = busiest * grid->threads *
                  (BLOCK_INSTRUCTIONS + steps * (20 + task->vector * instructions[task->kind])) /
                  SM_INSTRUCTIONS_PER_US;

    double words = (double)grid->height * launch->shape.channels / grid->threads;
    double exchange = grid->cooperative ? BOARD_US + GATHER_US * words
                      : grid->clustered ? CLUSTER_US + GATHER_US / 2 * words
                                        : 0;
    double waits = LOAD_US * (p->batches + reread_batches) / 2 + REDUCE_US + exchange;
    return hypot(traffic, work) + waits * (1 + (waves - 1) / ceil(at_once / sms)) +
           tail_of(task, launch);
}
