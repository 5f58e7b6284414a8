#include "tuned/plan/cost.h"

#include <math.h>
#include <string.h>

#define PART_OF(part, name) PART_##part,
const enum cost_part PART_OF_TERM[TERMS] = {COST_TERMS(PART_OF)};

/* Memory bandwidth keeps roughly in step with the multiprocessors, from card to card. */
static const double MB_PER_US_PER_SM = 3.0 / 132;
/* Of L2, the share that still holds what is to be read again. */
static const double L2_SHARE = 0.25;

/* How a launch spreads its work. A turn is one block's share of one slab, or one batch. */
struct spread {
    double tensor_mb, turn_mb; /* of the input */
    double at_once;            /* blocks on the chip */
    double together;           /* blocks on the busiest multiprocessor at once */
    double turns;              /* of all its blocks */
    double in_a_row;           /* turns that follow one another */
    double steps, values;      /* vectors and values of a thread in a turn */
    double reread;             /* the share of the input that is read twice */
    double run_bytes;          /* that lie together, where a slab takes a part of each pixel */
    double scattered; /* 1 where each run has its own line of the cache, and 0 with no runs */
};

static bool has_slabs(const struct tuned_launch *launch) {
    return launch->shape.path == PATH_RESIDENT || launch->shape.path == PATH_RING;
}

static struct spread spread_of(const struct tuned_task *task, const struct tuned_launch *launch) {
    const struct slab_parameters *p = &launch->parameters.slab;
    double bytes = innorm_dtype_bytes(task->problem.dtype), blocks = launch->grid.blocks;
    double sms = (double)launch->capacity / launch->blocks_per_sm; /* clusters leave some idle */
    double rounds = launch->shape.path == PATH_RING ? ceil((double)p->slabs / p->teams) : 1;
    struct spread s = {
        .tensor_mb = (double)(task->sheets * task->sheet_elements) * bytes / 1e6,
        .at_once = fmin(blocks, launch->capacity),
        .together = fmin(ceil(blocks / sms), launch->blocks_per_sm),
        .turns = ceil(blocks / sms) * rounds,
        .run_bytes = INFINITY,
    };
    s.in_a_row = blocks / s.at_once * rounds;
    s.turn_mb = s.tensor_mb / blocks;
    if (launch->shape.path == PATH_BATCH) {
        s.steps = ceil(s.turn_mb * 1e6 / task_vector_bytes(task) / launch->shape.threads);
        s.values = (double)innorm_max(task->sheet_elements / launch->shape.instance_lanes,
                                      (int64_t)s.steps * task->vector);
        return s;
    }
    s.steps = p->steps + (p->long_rows > 0);
    s.values = s.steps * task->vector;
    if (!has_slabs(launch))
        return s;
    s.turn_mb = (double)(task->problem.spatial * task->bundle) * p->width.divisor * bytes *
                slabs_per_block(&launch->shape) / p->parts.divisor / 1e6;
    if (p->slabs_per_sheet.divisor > 1) {
        s.run_bytes = p->width.divisor * bytes;
        s.scattered = fmin((double)task->block_channels * bytes / 128, 1);
    }
    if (p->chunks > p->slots)
        s.reread = fmax(0, 1 - (launch->shape.held + TUNED_CHUNK * p->slots) / s.steps);
    return s;
}

/* Each is a time at full bandwidth. */
static void memory_terms(const struct tuned_task *task, const struct tuned_launch *launch,
                         const struct spread *s, double *terms) {
    const struct slab_parameters *p = &launch->parameters.slab;
    double bytes = innorm_dtype_bytes(task->problem.dtype), l2_mb = task->gpu.l2_bytes / 1e6;
    double reading = s->tensor_mb / (MB_PER_US_PER_SM * task->gpu.multiprocessors);
    double traffic =
        reading * (1 + task->residual + innorm_dtype_bytes(task->problem.output_dtype) / bytes);
    double waiting_mb = s->reread * fmin(s->tensor_mb, s->at_once * s->turn_mb);
    /* L2 hides an awkward order of accesses while it can hold the tensor. */
    double unhidden = traffic * s->tensor_mb / (s->tensor_mb + l2_mb / 2);
    terms[TERM_traffic] = traffic;
    terms[TERM_reread] = reading * s->reread;
    if (waiting_mb > L2_SHARE * l2_mb)
        terms[TERM_reread_from_memory] = reading * s->reread * (1 - L2_SHARE * l2_mb / waiting_mb);
    terms[TERM_short_runs] = unhidden * 64 / s->run_bytes * s->scattered;
    terms[TERM_single_sectors] = unhidden * fmax(64 / s->run_bytes - 1, 0) * s->scattered;
    /* Accesses that end within a sector. */
    if (launch->shape.path == PATH_RESIDENT && launch->shape.instance_lanes)
        terms[TERM_split_sectors] = fmod((double)task->sheet_elements * bytes, 32)
                                        ? traffic / launch->shape.instance_lanes
                                        : 0;
    else if (task->shifted || fmod((double)task->block_channels * bytes, 32) ||
             (task->family && fmod(p->width.divisor * bytes, 32)))
        terms[TERM_split_sectors] = traffic * 32 / s->run_bytes;
    /* The other runs of a pixel are read at another time. */
    if (isfinite(s->run_bytes) &&
        s->at_once < (double)p->slabs_per_sheet.divisor * p->parts.divisor)
        terms[TERM_runs_apart] = traffic * 64 / s->run_bytes;
    /* Few blocks to a multiprocessor hide one another's reductions less. */
    terms[TERM_lone_blocks] = traffic / s->together * (1 - 1 / s->in_a_row);
    terms[TERM_idle_share] =
        traffic * fmax(1 - s->at_once / s->together / task->gpu.multiprocessors, 0);
    terms[TERM_uneven_waves] =
        s->in_a_row > 1 ? traffic * (ceil(s->in_a_row) / s->in_a_row - 1) : 0;
}

static void multiprocessor_terms(const struct tuned_task *task, const struct tuned_launch *launch,
                                 const struct spread *s, double *terms) {
    double warps = s->turns * launch->shape.threads / 32;
    terms[TERM_bytes] = s->turns * s->turn_mb * (2 + s->reread);
    terms[TERM_sector_bytes] = terms[TERM_bytes] * 32 / fmin(s->run_bytes, 128) * s->scattered;
    terms[launch->key.general ? TERM_general_values : TERM_values] = warps * s->values / 1e3;
    terms[TERM_warps] = warps / 1e2;
    terms[TERM_warp_columns] = warps * task->vector / 1e3;
    terms[TERM_irregular_warps] = launch->key.irregular * warps / 1e2;
    terms[TERM_blocks] = s->turns / 1e1;
}

static void latency_terms(const struct tuned_launch *launch, const struct spread *s,
                          double *terms) {
    terms[TERM_turns] = s->in_a_row;
    terms[TERM_whole_turns] = ceil(s->in_a_row);
    terms[TERM_team_turns] = (launch->shape.parts > 1) * s->in_a_row;
    terms[TERM_turn_values] = s->in_a_row * s->values / 1e2;
    if (launch->shape.path == PATH_RING)
        terms[TERM_turn_chunks] =
            s->in_a_row * launch->parameters.slab.chunks * (1 + s->reread) / 1e1;
}

/* The last turn's reduction and writing, and the exchange of its team. */
static void exposed_terms(const struct tuned_launch *launch, const struct spread *s,
                          double *terms) {
    const struct slab_parameters *p = &launch->parameters.slab;
    double warps = launch->shape.threads / 32.0, parts = launch->shape.parts;
    terms[TERM_start] = 1;
    terms[TERM_crowded] = s->together * warps / 1e1 * (launch->shape.parts > 1);
    terms[TERM_general] = launch->key.general;
    terms[TERM_irregular] = launch->key.irregular;
    terms[TERM_own_values] = s->values / 1e2;
    terms[TERM_held] = launch->shape.held / 1e1;
    terms[TERM_last_values] = s->together * warps * s->values / 1e3;
    terms[TERM_last_sectors] =
        s->together * s->turn_mb * 32 / fmin(s->run_bytes, 128) * s->scattered;
    terms[TERM_block_warps] = launch->shape.instance_lanes ? 0 : warps / 1e1;
    /* A second wave that leaves most of the chip idle. */
    terms[TERM_second_wave] = s->in_a_row > 1 ? (ceil(s->in_a_row) - s->in_a_row) / s->in_a_row : 0;
    if (!has_slabs(launch))
        return;
    terms[TERM_merged] =
        launch->key.planar ? log2(p->rows) / 1e1 : (double)p->width.divisor / launch->shape.threads;
    terms[TERM_large_cluster] = launch->grid.clustered && parts > 8;
    terms[TERM_cluster] = launch->grid.clustered;
    terms[TERM_cluster_parts] = launch->grid.clustered * parts / 1e1;
    if (!launch->grid.cooperative)
        return;
    terms[p->relay ? TERM_relay : TERM_board] = 1;
    terms[p->relay ? TERM_later_relays : TERM_later_boards] = (s->in_a_row - 1) / s->together;
    terms[TERM_unprefetched] = !p->prefetch * (s->in_a_row - 1) / s->together;
    terms[TERM_board_parts] = parts / 1e2;
    /* What a thread reads of the board, and what all of them do. */
    terms[TERM_polled] = !p->relay * parts * launch_totals(launch) / launch->shape.threads / 1e1;
    terms[TERM_board_words] = !p->relay * parts * launch_totals(launch) * launch->grid.blocks / 1e6;
}

enum cost_family launch_terms(const struct tuned_task *task, const struct tuned_launch *launch,
                              double terms[TERMS]) {
    struct spread s = spread_of(task, launch);
    memset(terms, 0, TERMS * sizeof *terms);
    memory_terms(task, launch, &s, terms);
    multiprocessor_terms(task, launch, &s, terms);
    latency_terms(launch, &s, terms);
    exposed_terms(launch, &s, terms);
    bool planar = launch->key.planar;
    if (task_is_given(task))
        return planar ? FAMILY_GIVEN_PLANAR : FAMILY_GIVEN_COLUMNS;
    if (task->family && launch->shape.path == PATH_RESIDENT)
        return planar ? FAMILY_RESIDENT_BUNDLES : FAMILY_RESIDENT_GROUPS;
    if (task->family)
        return planar ? FAMILY_RING_BUNDLES : FAMILY_RING_GROUPS;
    switch (launch->shape.path) {
    case PATH_BATCH:
        return FAMILY_BATCH;
    case PATH_THREAD:
        return FAMILY_THREAD;
    case PATH_RING:
        return planar ? FAMILY_RING_PLANAR : FAMILY_RING_COLUMNS;
    default:
        return planar              ? FAMILY_RESIDENT_PLANAR
               : launch->key.width ? FAMILY_RESIDENT_NARROW
                                   : FAMILY_RESIDENT_COLUMNS;
    }
}

/* A maximum with its corners rounded, since resources that are nearly as busy get in each other's
 * way. */
double cost_of_parts(const double parts[PARTS]) {
    double cubes = 0;
    for (int part = 0; part < PART_EXPOSED; part++)
        cubes += parts[part] * parts[part] * parts[part];
    return cbrt(cubes) + parts[PART_EXPOSED];
}

double launch_cost(const struct tuned_task *task, const struct tuned_launch *launch) {
    double terms[TERMS], parts[PARTS] = {0};
    enum cost_family family = launch_terms(task, launch, terms);
    for (int term = 0; term < TERMS; term++)
        parts[PART_OF_TERM[term]] += COST_WEIGHTS[term][family] * terms[term];
    return cost_of_parts(parts);
}
