#include "tuned/cost.h"
#include <math.h>
double launch_cost(const struct tuned_task *task, const struct tuned_launch *l) {
    const struct slab_parameters *p = &l->parameters.slab;
    int batch = l->shape.path == PATH_BATCH, ring = l->shape.path == PATH_RING,
        planar = task_is_planar(task);
    double SM = task->gpu.multiprocessors, blocks = l->grid.blocks,
           e = innorm_dtype_bytes(task->problem.dtype), V = task->vector, T = l->shape.threads,
           H = l->shape.held;
    double MB = task->sheets * task->sheet_elements * e / 1e6,
           rounds = ring ? ceil((double)p->slabs / p->teams) : 1, P = batch ? 1 : p->parts.divisor,
           W = batch ? 1 : p->width.divisor;
    double steps = batch ? 4 : p->steps + (p->long_rows > 0), chunks = ring ? p->chunks : 0,
           rer = ring && p->chunks > p->slots ? fmax(0, 1 - (H + 4 * p->slots) / steps) : 0;
    double bb = planar && !ring ? MB * 1e6 / blocks : task->problem.spatial * W * e / P,
           run = W < task->block_channels ? W * e : 0, nar = run ? 64 / run : 0;
    double persm = ceil(blocks / SM), res = fmin(l->blocks_per_sm, persm), turns = persm * rounds,
           waves = turns / res, again = rer * MB,
           inflight = fmin(MB, fmin(blocks, l->blocks_per_sm * SM) * bb / 1e6) * rer;
    double dram = again * fmax(0, 1 - 28 / fmax(inflight, 1e-9));
    int mis = run && fmod(task->block_channels * e, fmin(run, 64)) != 0,
        apart = ring && p->teams < p->slabs_per_sheet.divisor;
    double mem = (2 * MB + dram + .2 * again) / 3 * (1 + nar * (.07 + .2 * apart * nar) + mis * .3),
           sm = turns * bb * (2 + rer) * (1 / 110. + nar * nar / 284) / 1e3, warps = T / 32;
    double serial = batch ? task->sheet_elements / 8. / l->shape.group : 0,
           each = batch    ? .003 + serial * .0012
                  : planar ? .003 + p->ragged * .012
                           : .021 * V / 8,
           issue = turns * (warps * each + .053);
    double exch = P > 1 ? fmin(1.25, .37 + .087 * P * W * blocks / 1e5) + .3 * P / 32 : 0,
           chain = 1.3 + ring * .22 + exch + chunks * .24 * (1 + rer);
    double busy =
        hypot(pow(pow(mem, 1.5) + pow(sm, 1.5) + pow(issue, 1.5), 1 / 1.5), 1.58 * waves * chain);
    return busy + (6.2 * warps * each * pow(res, .455) + exch) * (1 + .1 * (waves - 1) / res) +
           ring * .22 + fmin(steps, H) * .074 + .16 * serial;
}
