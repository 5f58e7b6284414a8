#include "cost/model.h"

#include <math.h>
#include <string.h>

#define PART_OF(part, name) PART_##part,
const enum cost_part PART_OF_TERM[TERMS] = {COST_TERMS(PART_OF)};

/* Memory bandwidth keeps roughly in step with the multiprocessors, from card to card. */
static const double MB_PER_US_PER_SM = 3.0 / 132;
/* Of L2, the share that still holds what is to be read again. */
static const double L2_SHARE = 0.25;
/* That a multiprocessor needs, to get its share of the bandwidth. */
static const double LEAST_MB_IN_FLIGHT = 0.02;
enum { SCHEDULERS = 4 }; /* of a multiprocessor; the busiest sets the pace */

/* How a launch spreads over the chip. */
struct spread {
    double at_once;   /* blocks on the chip */
    double together;  /* blocks on the busiest multiprocessor at once */
    double turns;     /* of all its blocks */
    double in_a_row;  /* turns that follow one another */
    double run_bytes; /* infinite with no runs */
    double scattered; /* 1 where each run has its own line of the cache, and 0 with no runs */
};

static struct spread spread_of(const struct work *w) {
    double blocks = w->grid->blocks, at_once = fmin(blocks, w->capacity);
    double sms = w->capacity / w->blocks_per_sm; /* clusters leave some idle */
    return (struct spread){
        .at_once = at_once,
        .together = fmin(ceil(blocks / sms), w->blocks_per_sm),
        .turns = ceil(blocks / sms) * w->rounds,
        .in_a_row = blocks / at_once * w->rounds,
        .run_bytes = w->pixel_bytes > 0 ? w->run_bytes : INFINITY,
        .scattered = fmin(w->pixel_bytes / 128, 1),
    };
}

/* Each is a time at full bandwidth. */
static void memory_terms(const struct work *w, const struct spread *s, double *terms) {
    double l2_mb = w->gpu->l2_bytes / 1e6;
    double reading = w->tensor_mb / (MB_PER_US_PER_SM * w->gpu->multiprocessors);
    double traffic = reading * w->moved;
    double waiting_mb = w->reread * fmin(w->tensor_mb, s->at_once * w->turn_mb);
    /* L2 hides an awkward order of accesses while it can hold the tensor. */
    double unhidden = traffic * w->tensor_mb / (w->tensor_mb + l2_mb / 2);
    terms[TERM_traffic] = traffic;
    terms[TERM_reread] = reading * w->reread;
    if (waiting_mb > L2_SHARE * l2_mb)
        terms[TERM_reread_from_memory] = reading * w->reread * (1 - L2_SHARE * l2_mb / waiting_mb);
    terms[TERM_short_runs] = unhidden * 64 / s->run_bytes * s->scattered;
    terms[TERM_single_sectors] = unhidden * fmax(64 / s->run_bytes - 1, 0) * s->scattered;
    terms[TERM_split_sectors] = traffic * w->split_sectors;
    if (w->pixel_bytes > 0 && fmod(w->run_bytes, 128) > 0)
        terms[TERM_split_lines] = traffic * 64 / w->run_bytes;
    /* The other runs of a pixel are read at another time. */
    if (s->at_once < w->pixel_blocks) {
        terms[TERM_runs_apart] = traffic * 64 / s->run_bytes;
        terms[TERM_sectors_apart] = unhidden * w->split_sectors;
    }
    /* Few blocks to a multiprocessor hide one another's reductions less. */
    terms[TERM_lone_blocks] = traffic / s->together * (1 - 1 / s->in_a_row);
    terms[TERM_few_blocks] = traffic / s->together;
    terms[TERM_few_bytes] = traffic / fmax(s->together * w->turn_mb / LEAST_MB_IN_FLIGHT, 1);
    terms[TERM_deep_threads] = traffic * w->held / 16;
    terms[TERM_uneven_warps] = traffic * (w->grid->threads % (32 * SCHEDULERS) != 0);
    /* The last clusters of a full chip wait for room. */
    terms[TERM_full_clusters] =
        traffic * w->grid->clustered * pow(s->at_once / w->capacity, 4) / s->in_a_row;
    terms[TERM_idle_share] =
        traffic * fmax(1 - s->at_once / s->together / w->gpu->multiprocessors, 0);
    terms[TERM_uneven_waves] =
        s->in_a_row > 1 ? traffic * (ceil(s->in_a_row) / s->in_a_row - 1) : 0;
}

static void multiprocessor_terms(const struct work *w, const struct spread *s, double *terms) {
    double warps = s->turns * w->grid->threads / 32;
    terms[TERM_bytes] = s->turns * w->turn_mb * (2 + w->reread);
    terms[TERM_sector_bytes] = terms[TERM_bytes] * 32 / fmin(s->run_bytes, 128) * s->scattered;
    terms[w->general ? TERM_general_values : TERM_values] = warps * w->values / 1e3;
    terms[TERM_smooth_values] = w->smooth * warps * w->values / 1e3;
    terms[TERM_byte_values] = w->bytes * warps * w->values / 1e3;
    terms[TERM_byte_warps] = w->bytes * warps / 1e2;
    terms[TERM_warps] = warps / 1e2;
    terms[TERM_warp_columns] = warps * w->vector / 1e3;
    terms[TERM_irregular_warps] = w->irregular * warps / 1e2;
    terms[TERM_accesses] = warps * w->values / w->vector / 1e3;
    terms[TERM_blocks] = s->turns / 1e1;
}

static void latency_terms(const struct work *w, const struct spread *s, double *terms) {
    terms[TERM_turns] = s->in_a_row;
    terms[TERM_whole_turns] = ceil(s->in_a_row);
    terms[TERM_team_turns] = (w->parts > 1) * s->in_a_row;
    terms[TERM_turn_values] = s->in_a_row * w->values / 1e2;
    terms[TERM_heavy_values] = (w->general + w->smooth) * terms[TERM_turn_values];
    terms[TERM_turn_chunks] = s->in_a_row * w->chunks * (1 + w->reread) / 1e1;
}

/* The last turn's reduction and writing. */
static void exposed_terms(const struct work *w, const struct spread *s, double *terms) {
    double warps = w->grid->threads / 32.0;
    terms[TERM_start] = 1;
    terms[TERM_crowded] = s->together * warps / 1e1 * (w->parts > 1);
    terms[TERM_general] = w->general;
    terms[TERM_irregular] = w->irregular;
    terms[TERM_own_values] = w->values / 1e2;
    terms[TERM_held] = w->held / 1e1;
    terms[TERM_last_values] = ceil(s->together * warps / SCHEDULERS) * SCHEDULERS * w->values / 1e3;
    terms[TERM_last_smooth_values] = w->smooth * terms[TERM_last_values];
    terms[TERM_column_passes] = w->column_passes * s->in_a_row / s->together;
    terms[TERM_own_byte_values] = w->bytes * terms[TERM_own_values];
    terms[TERM_last_byte_values] = w->bytes * terms[TERM_last_values];
    terms[TERM_byte_turns] = w->bytes * s->in_a_row / s->together;
    terms[TERM_last_sectors] =
        s->together * w->turn_mb * 32 / fmin(s->run_bytes, 128) * s->scattered;
    terms[TERM_last_turn] = w->turn_mb * 1e1;
    terms[TERM_unused_held] = fmax(1 - w->values / w->vector / fmax(w->held, 1), 0);
    terms[TERM_lone_sectors] =
        fmax(64 / s->run_bytes - 1, 0) * s->scattered * fmin(w->tensor_mb / 1e1, 1);
    terms[TERM_block_warps] = w->within_warps ? 0 : warps / 1e1;
    /* A second wave that leaves most of the chip idle. */
    terms[TERM_second_wave] = s->in_a_row > 1 ? (ceil(s->in_a_row) - s->in_a_row) / s->in_a_row : 0;
    terms[TERM_merged] = w->merging;
    terms[TERM_sample_trips] = w->sample_trips;
}

static void exchange_terms(const struct work *w, const struct spread *s, double *terms) {
    terms[TERM_large_cluster] = w->grid->clustered && w->parts > 8;
    terms[TERM_cluster] = w->grid->clustered;
    terms[TERM_cluster_parts] = w->grid->clustered * w->parts / 1e1;
    terms[TERM_columns] = w->totals * s->together * (w->parts > 1) / 1e3;
    terms[TERM_turn_columns] = w->totals * s->turns / 1e3;
    if (!w->grid->cooperative)
        return;
    terms[w->relay ? TERM_relay : TERM_board] = 1;
    terms[TERM_later_teams] = (s->in_a_row - 1) / s->together;
    terms[TERM_unprefetched] = !w->prefetch * (s->in_a_row - 1) / s->together;
    terms[TERM_board_parts] = w->parts / 1e2;
    /* What a thread reads of the board, and what all of them do. */
    terms[TERM_polled] = !w->relay * w->parts * w->totals / w->grid->threads / 1e1;
    terms[TERM_later_polled] = terms[TERM_polled] * (s->in_a_row - 1) / s->together;
    terms[TERM_team_words] = w->totals * w->grid->blocks / 1e5;
    terms[TERM_later_team_parts] = terms[TERM_later_teams] * w->parts / 1e2;
    terms[TERM_board_words] = !w->relay * w->parts * w->totals * w->grid->blocks / 1e6;
}

void cost_terms(const struct work *work, double terms[TERMS]) {
    struct spread s = spread_of(work);
    memset(terms, 0, TERMS * sizeof *terms);
    memory_terms(work, &s, terms);
    multiprocessor_terms(work, &s, terms);
    latency_terms(work, &s, terms);
    exposed_terms(work, &s, terms);
    exchange_terms(work, &s, terms);
}

/* A maximum with its corners rounded, since resources that are nearly as busy get in each other's
 * way. */
double cost_of_parts(const double parts[PARTS]) {
    double cubes = 0;
    for (int part = 0; part < PART_EXPOSED; part++)
        cubes += parts[part] * parts[part] * parts[part];
    return cbrt(cubes) + parts[PART_EXPOSED];
}

double cost_of(struct work work) {
    double terms[TERMS], parts[PARTS] = {0};
    cost_terms(&work, terms);
    for (int term = 0; term < TERMS; term++)
        parts[PART_OF_TERM[term]] += COST_WEIGHTS[term][work.family] * terms[term];
    return cost_of_parts(parts);
}
