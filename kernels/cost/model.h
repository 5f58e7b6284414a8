/* An estimate of a launch's time, good enough to rank the shapes for one task.
 *
 * A launch takes as long as its busiest resource, plus the time that nothing else fills. Each of
 * those parts is a weighted sum of terms, and each family of kernels has its own weights. */
#ifndef INNORM_COST_MODEL_H
#define INNORM_COST_MODEL_H

#include "cuda/runtime.h"

enum cost_family {
    /* These have twins, for when x or y is 8-bit. */
    FAMILY_RESIDENT_PLANAR,
    FAMILY_RESIDENT_NARROW,
    FAMILY_RESIDENT_COLUMNS,
    FAMILY_RESIDENT_IRREGULAR,
    FAMILY_RESIDENT_WRAPPED,
    FAMILY_RING_PLANAR,
    FAMILY_RING_COLUMNS,
    FAMILY_RING_FLAT,
    FAMILY_TWINS,
    FAMILY_BATCH = 2 * FAMILY_TWINS,
    FAMILY_THREAD,
    FAMILY_QUADS,
    FAMILY_SPREAD,
    FAMILY_TILE,
    FAMILY_FEW_TILE,
    FAMILY_BYTE_TILE,
    FAMILY_QUANTIZED_TILE,
    FAMILY_WORD_RUNS,
    FAMILY_FLAT_WORDS,
    FAMILY_WIDE_WORDS,
    FAMILY_MERGED_RUNS,
    FAMILY_MERGED_FLAT,
    FAMILY_RESIDENT_BUNDLES,
    FAMILY_RESIDENT_GROUPS,
    FAMILY_RING_BUNDLES,
    FAMILY_RING_GROUPS,
    FAMILY_GIVEN_PLANAR,
    FAMILY_GIVEN_COLUMNS,
    FAMILY_BACKWARD_RESIDENT_PLANAR,
    FAMILY_BACKWARD_RESIDENT_COLUMNS,
    FAMILY_BACKWARD_LOOPING_PLANAR,
    FAMILY_BACKWARD_LOOPING_COLUMNS,
    FAMILY_BACKWARD_FLAT,
    FAMILIES
};

enum cost_part {
    PART_MEMORY,
    PART_MULTIPROCESSOR, /* the busiest one's accesses and instructions */
    PART_LATENCY,        /* of the turns that follow one another there */
    PART_EXPOSED,
    PARTS
};

/* model.c says what each one is. */
// clang-format off
#define COST_TERMS(X) \
    X(MEMORY, traffic) X(MEMORY, reread) X(MEMORY, reread_from_memory) X(MEMORY, short_runs) \
    X(MEMORY, single_sectors) X(MEMORY, split_sectors) X(MEMORY, split_lines) \
    X(MEMORY, runs_apart) X(MEMORY, lone_blocks) \
    X(MEMORY, idle_share) X(MEMORY, uneven_waves) X(MEMORY, few_blocks) X(MEMORY, few_bytes) \
    X(MEMORY, deep_threads) X(MEMORY, uneven_warps) X(MEMORY, full_clusters) \
    X(MULTIPROCESSOR, bytes) X(MULTIPROCESSOR, sector_bytes) X(MULTIPROCESSOR, values) \
    X(MULTIPROCESSOR, general_values) X(MULTIPROCESSOR, warps) X(MULTIPROCESSOR, warp_columns) \
    X(MULTIPROCESSOR, irregular_warps) X(MULTIPROCESSOR, blocks) X(MULTIPROCESSOR, accesses) \
    X(LATENCY, turns) X(LATENCY, whole_turns) X(LATENCY, team_turns) X(LATENCY, turn_values) \
    X(LATENCY, turn_chunks) \
    X(EXPOSED, start) X(EXPOSED, general) X(EXPOSED, irregular) X(EXPOSED, own_values) \
    X(EXPOSED, held) X(EXPOSED, last_values) X(EXPOSED, block_warps) \
    X(EXPOSED, merged) X(EXPOSED, cluster) X(EXPOSED, cluster_parts) X(EXPOSED, board) \
    X(EXPOSED, board_parts) X(EXPOSED, board_words) X(EXPOSED, polled) X(EXPOSED, relay) \
    X(EXPOSED, second_wave) \
    X(EXPOSED, crowded) X(EXPOSED, later_teams) X(EXPOSED, later_team_parts) X(EXPOSED, unprefetched) \
    X(EXPOSED, last_sectors) X(EXPOSED, large_cluster) X(EXPOSED, sample_trips) \
    X(EXPOSED, last_turn) X(EXPOSED, later_polled) X(EXPOSED, unused_held) X(EXPOSED, lone_sectors) \
    X(MULTIPROCESSOR, smooth_values) X(EXPOSED, last_smooth_values) X(EXPOSED, column_passes) \
    X(MULTIPROCESSOR, byte_values) X(MULTIPROCESSOR, byte_warps) X(EXPOSED, own_byte_values) \
    X(EXPOSED, last_byte_values) X(EXPOSED, byte_turns) X(LATENCY, heavy_values) \
    X(MEMORY, sectors_apart) X(EXPOSED, team_words) X(EXPOSED, columns) X(MULTIPROCESSOR, turn_columns)
// clang-format on

#define TERM_NAME(part, name) TERM_##name,
enum cost_term { COST_TERMS(TERM_NAME) TERMS };
#undef TERM_NAME

/* In microseconds for a term of 1. `make fit` writes them. */
extern const float COST_WEIGHTS[TERMS][FAMILIES];
extern const enum cost_part PART_OF_TERM[TERMS];

/* What the model is told of a launch. A turn is one block's share of one slab, or one batch. */
struct work {
    enum cost_family family;
    const struct gpu_properties *gpu;
    const struct gpu_grid *grid;
    double blocks_per_sm, capacity; /* blocks that a multiprocessor, and the device, hold at once */
    double rounds;                  /* turns of a block */
    double parts;                   /* blocks of a team */

    double tensor_mb, turn_mb; /* of the input */
    double moved;              /* the least traffic, in inputs */
    double reread;             /* the share of the input that is read twice */
    double run_bytes;          /* that lie together, where a slab takes a part of each pixel */
    double pixel_bytes;        /* from one such run to the next; 0 where there are none */
    double pixel_blocks;       /* that take the runs of one pixel, with their teams */
    double split_sectors;      /* the share of the accesses that end within a sector */

    double vector, held;   /* elements of an access, and vectors in a thread's registers */
    double values, chunks; /* of a thread in a turn; chunks only where it loops over them */
    double merging;        /* a measure of the block's own reduction */
    double totals;         /* words that a block passes on to its team */
    double sample_trips;   /* to L2, by the block that adds up dscale and dbias */
    double column_passes;  /* that a block makes over its columns in a turn, beyond the first */
    bool general, irregular;
    bool bytes;        /* the input is 8-bit */
    bool smooth;       /* the activation is a sigmoid, SiLU or GELU */
    bool within_warps; /* no sum leaves its warp */
    bool relay, prefetch;
};

void cost_terms(const struct work *work, double terms[TERMS]);

/* The time that the parts add up to. */
double cost_of_parts(const double parts[PARTS]);

/* In microseconds. */
double cost_of(struct work work);

#endif
