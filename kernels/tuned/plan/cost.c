/* A launch takes as long as its busiest resource, plus the time between a slab's last load and its
 * first store that no other block fills. */
#include "tuned/plan/cost.h"

#include <math.h>

/* Fitted to the times of launch shapes on an H100, over model layers and random shapes of up to
 * 540 MB. Times are in microseconds. Other cards scale by their properties alone. */
static const struct {
    double l2_share;      /* of L2 that still holds what is to be read again */
    double reread;        /* the cost of a byte from L2, against one from memory */
    double narrow;        /* added to the traffic for runs of 64 bytes; it grows as they shrink */
    double sector;        /* and more for runs of 32 bytes */
    double small_mb;      /* the tensor size at which half of such a loss applies */
    double apart;         /* added where the other runs of a pixel are read at another time */
    double split;         /* added for lane groups of 8 whose accesses end within a sector */
    double sm_per_mb;     /* for one multiprocessor to move a MB */
    double sm_narrow;     /* added to that for runs of 32 bytes */
    double block;         /* to start or retire a block */
    double planar_warp;   /* for a warp's share of the reduction */
    double edge_warp;     /* added for edges */
    double column_warp;   /* for each channel of an interleaved thread */
    double uneven;        /* the factor for interleaved threads that are no power of two */
    double latency;       /* of a block's loads and reduction */
    double ring;          /* to set a ring up */
    double chunk;         /* for each chunk that passes through it */
    double held;          /* for each vector in registers, which is summed only once all are in */
    double exchange;      /* for a team's partials to arrive */
    double exchange_word; /* added for each word that some block reads */
    double relay;         /* instead of both */
    double straggler;     /* added for each part */
    double turns;         /* the weight of the latency of blocks that follow one another */
    double exposed;       /* the weight of the last reduction */
    double shared_gap;    /* the power of the blocks to a multiprocessor by which that grows */
    double earlier_gaps;  /* the weight of the reductions before it */
    double serial_value;  /* the latency of each value that a lane of a batch sums */
    double deep;          /* for each vector in registers past the first chunk, if interleaved */
    double crowd;         /* for each thread past 256 of an interleaved block, at its barriers */
    double wide;          /* for each channel of a slab */
    double columns;       /* for each channel of a slab that a thread must merge */
    double step;          /* for each of a thread's vectors, where too few warps hide its latency */
} FIT = {
    .l2_share = 0.24,
    .reread = 0.017,
    .narrow = 0.26,
    .sector = 0.025,
    .small_mb = 24,
    .apart = 0.21,
    .split = 0.25,
    .sm_per_mb = 12,
    .sm_narrow = 28,
    .block = 0.012,
    .planar_warp = 0.012,
    .edge_warp = 0.0035,
    .column_warp = 0.01,
    .uneven = 1.8,
    .latency = 1.8,
    .ring = 0.48,
    .chunk = 0.38,
    .held = 0.046,
    .exchange = 0.51,
    .exchange_word = 1.5e-06,
    .relay = 1.1,
    .straggler = 0.0061,
    .turns = 1.1,
    .exposed = 0.5,
    .shared_gap = 0.9,
    .earlier_gaps = 0.025,
    .serial_value = 0.031,
    .deep = 0.16,
    .crowd = 0.0025,
    .wide = 0.0069,
    .columns = 0.38,
    .step = 0.00085,
};

/* Memory bandwidth keeps roughly in step with the multiprocessors, from card to card. */
static const double MB_PER_US_PER_SM = 3.0 / 132;

/* How a launch spreads its work. */
struct spread {
    double tensor_mb, turn_mb; /* a turn is one block's share of one slab, or one batch */
    double together;           /* blocks on the busiest multiprocessor at once */
    double turns;              /* of all its blocks */
    double steps;              /* of a thread in a turn */
    double reread;             /* the share of the input that is read twice */
    double narrowness;         /* 64 bytes over a slab's run of a pixel; 0 if it takes the pixel */
};

static struct spread spread_of(const struct tuned_task *task, const struct tuned_launch *launch) {
    double bytes = innorm_dtype_bytes(task->problem.dtype);
    double blocks = ceil((double)launch->grid.blocks / task->gpu.multiprocessors);
    struct spread s = {
        .tensor_mb = (double)(task->sheets * task->sheet_elements) * bytes / 1e6,
        .together = fmin(blocks, launch->blocks_per_sm),
        .turns = blocks,
        .steps = TUNED_CHUNK,
    };
    s.turn_mb = s.tensor_mb / launch->grid.blocks;
    if (launch->shape.path == PATH_BATCH)
        return s;
    const struct slab_parameters *p = &launch->parameters.slab;
    double width = p->width.divisor;
    s.steps = p->steps + (p->long_rows > 0);
    s.turn_mb =
        (double)task->problem.spatial * width * bytes * p->slabs_per_block / p->parts.divisor / 1e6;
    s.narrowness = p->slabs_per_sheet.divisor > 1 ? 64 / (width * bytes) : 0;
    if (launch->shape.path == PATH_RING)
        s.turns *= ceil((double)p->slabs / p->teams);
    if (p->chunks > p->slots)
        s.reread = fmax(0, 1 - (launch->shape.held + TUNED_CHUNK * p->slots) / s.steps);
    return s;
}

static double memory_time(const struct tuned_task *task, const struct tuned_launch *launch,
                          const struct spread *s) {
    const struct slab_parameters *p = &launch->parameters.slab;
    double at_once = fmin(launch->grid.blocks, s->together * task->gpu.multiprocessors);
    double waiting_mb = s->reread * fmin(s->tensor_mb, at_once * s->turn_mb);
    double missed = fmax(0, 1 - FIT.l2_share * task->gpu.l2_bytes / 1e6 / fmax(waiting_mb, 1e-9));
    double traffic = s->tensor_mb * (2 + s->reread * (FIT.reread + missed));
    double large = s->tensor_mb / (s->tensor_mb + FIT.small_mb);
    int64_t sheet_bytes = task->sheet_elements * innorm_dtype_bytes(task->problem.dtype);
    if (launch->shape.path == PATH_RESIDENT && launch->shape.instance_lanes && sheet_bytes % 32)
        traffic *= 1 + large * FIT.split * 8 / launch->shape.instance_lanes;
    if (s->narrowness > 0) {
        bool apart = launch->shape.path == PATH_RING && p->teams < p->slabs_per_sheet.divisor;
        double loss = s->narrowness * FIT.narrow + fmax(s->narrowness - 1, 0) * FIT.sector;
        traffic *= 1 + loss * large + apart * FIT.apart * s->narrowness;
    }
    return traffic / (MB_PER_US_PER_SM * task->gpu.multiprocessors);
}

static double batch_values(const struct tuned_task *task, const struct tuned_launch *launch) {
    return launch->shape.path == PATH_BATCH
               ? (double)task->sheet_elements / launch->shape.instance_lanes
               : 0;
}

/* The instructions of one block's reduction. */
static double reduction_time(const struct tuned_task *task, const struct tuned_launch *launch) {
    int threads = launch->shape.threads;
    double each = FIT.planar_warp;
    if (!task_is_planar(task))
        each = FIT.column_warp * task->vector * (threads & (threads - 1) ? FIT.uneven : 1);
    else if (launch->shape.path != PATH_BATCH)
        each += FIT.edge_warp * launch->parameters.slab.ragged;
    return each * threads / 32;
}

static double exchange_time(const struct tuned_launch *launch) {
    const struct slab_parameters *p = &launch->parameters.slab;
    if (!launch->grid.cooperative)
        return 0;
    double words = (double)launch->grid.blocks * p->parts.divisor * p->width.divisor;
    return (p->relay ? FIT.relay : FIT.exchange + FIT.exchange_word * words) +
           FIT.straggler * p->parts.divisor;
}

/* A maximum with its corners rounded, since resources that are nearly as busy get in each other's
 * way. */
static double busiest(double a, double b, double c) {
    double sum = a * sqrt(a) + b * sqrt(b) + c * sqrt(c);
    return cbrt(sum * sum);
}

double launch_cost(const struct tuned_task *task, const struct tuned_launch *launch) {
    if (launch->shape.path == PATH_THREAD)
        return 1;
    struct spread s = spread_of(task, launch);
    bool batch = launch->shape.path == PATH_BATCH;
    double ring = launch->shape.path == PATH_RING ? FIT.ring : 0;
    double chunks = batch ? 0 : launch->parameters.slab.chunks;
    double width = batch ? 1 : launch->parameters.slab.width.divisor;
    double reduction = reduction_time(task, launch);
    double exchange = exchange_time(launch);
    double in_a_row = s.turns / s.together;

    double moving = s.turns * s.turn_mb * (2 + s.reread) *
                    (FIT.sm_per_mb + FIT.sm_narrow * fmax(s.narrowness - 1, 0));
    double busy = busiest(memory_time(task, launch, &s), moving, s.turns * (reduction + FIT.block));
    double turn = FIT.latency + ring + exchange + FIT.chunk * chunks * (1 + s.reread);
    busy = hypot(busy, FIT.turns * in_a_row * turn);

    double gap = FIT.exposed * reduction * pow(s.together, FIT.shared_gap) + exchange +
                 FIT.wide * width + FIT.columns * width / launch->shape.threads;
    gap *= 1 + FIT.earlier_gaps * (in_a_row - 1) / s.together;
    double held = fmin(s.steps, launch->shape.held);
    if (!task_is_planar(task))
        gap += FIT.deep * fmax(held - TUNED_CHUNK, 0) +
               FIT.crowd * fmax(launch->shape.threads - 256, 0);
    return busy + gap + ring + FIT.held * held +
           FIT.step * s.steps * fmax(0, 1 - s.together * launch->shape.threads / 512) +
           FIT.serial_value * batch_values(task, launch);
}
