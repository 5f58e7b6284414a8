/* What the planner and the tuned kernels agree on.
 *
 * A sheet is one block of channels of one sample: S x B contiguous elements. A slab is the part of
 * a sheet that is normalized together: a run of its channels at every pixel. A team of `parts`
 * blocks reads a slab once, in 16-byte vectors, keeps it on chip, and writes it out.
 *
 * Threads lie over a slab in rows of `row_vectors`. The team's rows take the slab's rows in turn,
 * so a thread meets the same channels at every step. A row is either one pixel's run of channels
 * or, in a flat slab, just the next aligned vector of the sheet; the few elements before and after
 * a flat slab's aligned vectors are its edges.
 *
 * Where pixels do not begin on vectors, the rows of a slab that is not flat are skewed: each is the
 * aligned vectors that cover the run, and the first and last of them hold some foreign elements.
 * Or the sheet is wrapped into rows that do begin on vectors; see addressing/wrapped.cuh. */
#ifndef INNORM_TUNED_PARAMETERS_H
#define INNORM_TUNED_PARAMETERS_H

#include "cuda/fastdiv.h"
#include "cuda/operation.h"
#include "cuda/stagger.h"

enum {
    TUNED_MAX_THREADS = 512,
    TUNED_CHUNK = 4,     /* vectors that a thread fetches, sums and writes together */
    TUNED_MAX_HELD = 16, /* vectors in a thread's registers */
    TUNED_MAX_CLUSTER = 16,
    TUNED_QUAD = 4,           /* instances; see paths/quads.cuh, spread.cuh and tile.cuh */
    TUNED_QUAD_PIXELS = 6,    /* the most that a planar one has */
    TUNED_THREAD_PIXELS = 20, /* the most that any instance on the thread path has */
    TUNED_TILE_BUNCH = 4,     /* pixels that a lane of the tile path takes at once */
    TUNED_TILE_FEW = 10,      /* the most of an instance that the tile path keeps in registers */
    TUNED_PIVOT_SAMPLES = 8,  /* see reduction/totals.cuh */
    TUNED_GROUP_ENTRIES = 8,  /* that a thread adds up at once; see reduction/group_totals.cuh */
    TUNED_MAX_BYTE_SUMS = 1 << 21, /* values of an 8-bit instance whose totals one word holds */
    TUNED_WORDS_THREADS = 1024,
    TUNED_WORDS_LEAD = 4,      /* chunks of bytes that are on their way to a thread's registers */
    TUNED_WORD_ENDS = 8,       /* see addressing/word_ends.cuh */
    TUNED_WORDS_WIDE = 4,      /* columns that a thread of a wide block concludes */
    TUNED_WORDS_BOARD = 8,     /* the most parts for which a board is quicker than a tally */
    TUNED_TALLY_BITS = 10,     /* that count the parts; see reduction/tally.cuh */
    TUNED_ONE_TALLY = 1 << 16, /* values of an 8-bit instance whose totals one tally holds */
    TUNED_WRAPPED_WIDTH = 32,
    TUNED_NARROW_RESULTS = 384, /* bytes of shared memory for a narrow slab's results */
    TUNED_NARROW_TABLES = 640,  /* and for its pivots and flags too */
    TUNED_PLANAR_SCRATCH = 512, /* bytes of shared memory */
    TUNED_PLANAR_RESULT = 8     /* the first of those, which hold the gain and offset */
};

/* A general kernel has fewer registers left. */
#define TUNED_MOST_FEW(general) (TUNED_TILE_FEW - 2 * (general))

/* Values from one row of a table to the next; see addressing/table.cuh. */
#define TUNED_TABLE_PITCH(vector, bytes, overlaps)                                                 \
    ((overlaps) ? 2 * (vector) + 1 : (vector) * (bytes) > 16 ? (vector) + 16 / (bytes) : (vector))

/* What the first loads need comes first, up to op.x: that fills one line of the constant cache. */
struct slab_parameters {
    int64_t sheet_elements;
    uint32_t pitch;  /* elements from one row to the next */
    uint32_t stride; /* elements from one of a thread's vectors to the next */
    int steps;       /* vectors that every thread has */
    union {
        uint32_t long_rows; /* the team's first rows, which have one more */
        uint32_t spare;     /* wrapped: the sheet's elements beyond those steps */
    };
    uint32_t slabs;
    struct stagger stagger;
    uint32_t sample_stride; /* resident: elements before and between a pivot's pixels */
    uint16_t rows;          /* of a block */
    uint8_t lanes_shift;    /* log2 of the threads that merge one channel; planar rounds it up */
    uint8_t edge_mask;      /* what a slab with edges is aligned to, less 1; otherwise 0 */
    struct operation op;
    int skew_mask; /* V - 1 unless it is flat */
    bool flat;
    bool padded;
    bool clustered; /* a team is a cluster */
    uint32_t block_channels;
    uint32_t team_rows; /* those that are busy; the last blocks of a flat ring may have fewer */
    struct fastdiv row_vectors;
    struct fastdiv width; /* channels of a slab */
    struct fastdiv parts, slabs_per_sheet;
    union {
        struct fastdiv sheets_per_sample; /* interleaved */
        struct fastdiv weights;           /* planar: the values in scale */
    };
    int64_t channels;
    uint32_t spatial; /* where it fits */
    int entries;      /* partial sums that a block has for each channel, if not a flat ring */
    int entry_pitch;  /* from one of those to the next */
    uint64_t *boards; /* see exchange.cuh */

    int table_places;                  /* that a table's columns fill; see table.cuh */
    int pivots_offset, entries_offset; /* bytes into shared memory */

    /* Only for a wrapped sheet. */
    struct fastdiv pixel; /* block_channels */
    int last_row;         /* the sheet's elements modulo the pitch */
    uint32_t row_pixels, board_rows;

    /* Only for a cluster; see inbox.cuh. */
    int inbox_offset; /* bytes into shared memory */
    int inbox_words;  /* of a round */

    /* Only for a relay; see relay.cuh. */
    int relayed;     /* columns that a block merges for its team; 0 with no relay */
    int relay_shift; /* log2 of the lanes that merge one */

    /* Only for the ring kernel. Its chunks are those beyond what stays in registers. */
    uint32_t teams; /* team t takes slabs t, t + teams, ... */
    int chunks;
    int slots;       /* held in shared memory; the chunks before the last `slots` are read twice */
    int lead;        /* fetched ahead of the sums */
    int cached;      /* of those read twice, how many L2 is asked to keep */
    int prefetch;    /* vectors of the next slab to bring into L2 before waiting for the team */
    int ring_offset; /* bytes of shared memory before the slots */
};

/* For the kernels that take groups, given statistics and post-ops. There a slab is whole groups. A
 * planar one is a bundle: several instances in a row, taken as one sheet. */
struct family_parameters {
    struct slab_parameters slab;
    struct fastdiv group_channels;
    struct fastdiv pixels, channels; /* S, where it fits, and C */
    int bundle;       /* the channels of a planar slab, or of one on the loose path */
    int slab_groups;  /* interleaved */
    int group_shift;  /* log2 of the threads that pool one group's columns */
    int table_offset; /* bytes into shared memory, of what is kept for each channel */
    int64_t spatial;
    struct post_ops post_ops;
};

/* Short planar instances, `batch` of them to a block. */
struct batch_parameters {
    struct fastdiv weights, spatial;
    int batch, last_batch;
    int results_offset; /* bytes of shared memory that the copy takes */
    struct stagger stagger;
    struct operation op;
    int lanes_shift; /* log2 of the lanes that sum one instance */
    int64_t instances;
    bool tiny; /* a thread takes whole instances, and several */
};

/* The constants of the smooth activations, for an output in 8 bits; see epilogue/steps.cuh. */
#define SILU_FLOOR 0x1p-28F
struct step_curves {
    float gelu[GELU_TERMS];
    float silu; /* or the same factor of the sigmoid */
    float step; /* the output's scale */
};

/* See addressing/tile.cuh. A column is an instance, or a channel of padding. */
struct tile_parameters {
    struct fastdiv runs; /* tiles across a band */
    uint32_t width;      /* of a band, in channels */
    uint32_t columns;    /* of a turn */
    uint32_t bands;      /* of a full tile */
    uint32_t all_bands, band_elements;
    uint16_t band_rows, column_span; /* of a run: S and 1, or if the band is a sample, 1 and S */
    struct stagger stagger;
    struct operation op;
    int row_pitch;    /* places from one row of a run to the next, */
    uint32_t row_gap; /* and the elements by which that is further in the tensor; they wrap */
    struct fastdiv row_vectors;
    int rows_at_once;                   /* that a block's threads copy, */
    int copy_pitch;                     /* and their row_pitch */
    uint32_t copy_gap;                  /* and row_gap together */
    int residual_offset, output_offset; /* bytes into shared memory; y replaces x if it fits */
    bool ragged;                        /* some rows begin or end within a vector */

    /* See addressing/tile_quad.cuh. */
    bool adjacent; /* a quad's columns are; otherwise they lie `quads` apart */
    bool reloads;  /* the weights differ from turn to turn */
    int quads, turn_bands, turn_places;
    int pixels;
    int pitch, height;     /* places to the next pixel, and past a sheet's last */
    int lanes_shift;       /* log2 of a quad's members */
    int turning;           /* 31 where a warp's quads begin at different pixels, or else 0 */
    uint32_t column_pitch; /* places to the next column */
    uint32_t over_width;   /* 2^32 over a sheet's, rounded up; 0 within one, or if planar */
    uint32_t sheet_gap;    /* what the next sheet's first column adds to the pitch */

    uint32_t channels;
    struct fastdiv stored_channels; /* of a sample */
    uint32_t weights, over_weights; /* the values in scale, and 2^32 over them, rounded down */

    int bunches, bunched; /* the whole ones that every member has, and the places that they span */
    bool folds;           /* see task_folds_steps() */
    struct step_curves curves;
    struct {
        float count, root, epsilon; /* S, its square root, and S^3 times step_epsilon */
    } few;
    /* Bytes from a member's pixel to each of its next ones. An access adds a constant for nothing,
     * but ptxas 13.0 would work out and keep an address that a load and a store shared. */
    int load_steps[TUNED_TILE_FEW], store_steps[TUNED_TILE_FEW];
};

/* See addressing/words.cuh. Sizes in a tensor are in elements, and in shared memory in bytes. */
struct words_parameters {
    uint32_t sheet_elements, width; /* the latter of a sheet */
    uint32_t last_pixel;            /* where that begins */
    union {
        uint32_t rows;      /* pixels that a block takes at a step */
        uint32_t skew_mask; /* flat: what the first thread's words are aligned to, less 1 */
    };
    uint32_t busy;                      /* threads of a block; or if flat, of a team */
    struct fastdiv row_words;           /* unless flat */
    struct fastdiv stride;              /* from one of a thread's words to the next */
    struct fastdiv run;                 /* channels of a block */
    uint16_t head_blocks, head_vectors; /* the first blocks, and what each asks L2 for */
    struct stagger stagger;             /* with no head of its own */
    int table_offset, table_pitch;      /* into shared memory; see WordTable */
    struct operation op;
    int slots;  /* chunks that a thread has in shared memory */
    bool folds; /* see task_folds_steps() */
    struct step_curves curves;
    uint32_t bytes[4];     /* a 1 in each byte of a word, which ptxas would set up at each use */
    int words;             /* the most that a thread has */
    int segment, segments; /* chunks that are written together; the slots hold one or two such */
    uint32_t pixels, channels;
    struct fastdiv stored_channels; /* of a sample */

    int lane_period; /* from a lane to the next that has its columns */
    uint64_t *workspace;
    /* From a team's tallies to their answers, and on to the next team's. With 0, it has boards. */
    uint32_t tally_pitch;
    int inbox_offset, inbox_words; /* the latter is 0 unless the team is a cluster */
    struct fastdiv share;          /* the columns that each of its blocks adds up */

    /* Only for fp16; see reduction/word_moments.cuh. */
    int entries_offset, members_shift;
    uint32_t team_rows; /* pixels that the team takes at a step */
    bool relays;
};

enum tuned_path {
    PATH_BATCH,    /* short planar instances, many to a block */
    PATH_RESIDENT, /* a slab in the registers of a few lanes, a block or a team */
    PATH_RING,   /* a slab of any size, in registers and shared memory, over any number of blocks */
    PATH_THREAD, /* instances of a few pixels, each within one thread */
    PATH_LOOSE,  /* groups of any size and place, an element at a time */
    PATH_TILE,   /* short instances of any layout and alignment, in shared memory */
    PATH_WORDS,  /* interleaved, from 8 bits or to them: four elements to a thread */
    PATH_COUNT,
    PATH_BACKWARD = PATH_COUNT /* only a name here; see kernels/backward/ */
};

/* A wide block is a flat one with more columns than threads. */
enum words_layout { WORDS_RUNS, WORDS_FLAT, WORDS_WIDE, WORDS_LAYOUTS };

#define ANY_ACTIVATION ((enum activation)(ACTIVATION_GELU + 1))

/* Names one compiled kernel of a pair of dtypes. */
struct kernel_key {
    enum tuned_path path;
    int held;  /* vectors that a thread keeps in registers */
    int width; /* of a narrow slab; an instance's pixels in registers, or its lanes; or 0 */
    enum activation activation; /* on the words path, if it folds; or else ANY_ACTIVATION */
    bool planar;
    bool family; /* it takes family_parameters */
    bool scalar; /* one element to a vector: for any alignment */
    bool halved; /* half as many elements to a vector */
    bool wrapped;
    uint8_t layout; /* on the words path: an enum words_layout */
    bool general;   /* see epilogue.cuh */
    bool irregular; /* ragged if planar; otherwise flat, skewed, halved, or an uneven ring */
};

#ifdef __cplusplus
extern "C" {
#endif

/* NULL where there is no such kernel. */
const void *tuned_kernel_fp32(struct kernel_key key);
const void *tuned_kernel_fp16(struct kernel_key key);
const void *tuned_kernel_bf16(struct kernel_key key);
const void *tuned_kernel_bytes(struct kernel_key key);
const void *tuned_kernel_words(struct kernel_key key, const innorm_problem *problem);
const void *tuned_kernel_quantize(struct kernel_key key);
const void *tuned_kernel_dequantize(struct kernel_key key);

#ifdef __cplusplus
}
#endif

#endif
