/* Where elements lie, and a walk over them in small contiguous pieces.
 *
 * A tensor is cut into strips, which threads share out, and a strip into tiles. The cuts depend on
 * the shape and format alone, so that no result depends on the number of threads. */
#ifndef TENSOR_LAYOUT_H
#define TENSOR_LAYOUT_H

#include "problem.h"

enum { TILE = 256 }; /* elements at most: a dozen arrays of as many doubles stay in the L1 cache */

struct layout {
    int64_t n, c, spatial;
    int64_t block, blocks; /* B of the offset formula, and the blocks to a sample */
    int64_t columns;       /* the strips side by side in a block */
    int64_t chunks;        /* the strips one after another in an instance */
    int64_t strips;
    int64_t strip_rows;
    int width, tile_rows;
};

/* `rows` positions from `s`, of `width` channels from `c`, in sample `n`: a strip or a tile. A tile
 * is contiguous, and its element i is of channel c + i % width at position s + i / width. */
struct patch {
    const struct layout *layout;
    int64_t n, c, s, rows;
    int64_t offset; /* of its first element in storage */
    int width;
    int live;  /* the channels that are not padding */
    int count; /* the elements of a tile; for a strip, of its first tile, which is the largest */
};

struct layout layout_of(const innorm_problem *problem);

/* As nchw, whatever the problem's format: a source reads its tiles too, in logical order. */
struct layout layout_logical(const innorm_problem *problem);

/* The tile of such a layout that starts at position `s` of an instance. */
struct patch layout_tile_at(const struct layout *logical, int64_t instance, int64_t s);

static inline int64_t layout_offset(const struct layout *l, int64_t n, int64_t c, int64_t s) {
    return ((n * l->blocks + c / l->block) * l->spatial + s) * l->block + c % l->block;
}

/* Strips are numbered in storage order. */
struct patch layout_strip(const struct layout *layout, int64_t index);

/* Whether a walk repays the cost of waking threads. */
bool layout_is_large(const struct layout *layout);

/* Visits every strip, in parallel, and returns the largest result, or 0. */
typedef double strip_visitor(const struct patch *strip, const void *context);
double layout_walk(const struct layout *layout, strip_visitor *visit, const void *context);

/* for (struct patch tile = {0}; next_tile(strip, &tile);) */
static inline bool next_tile(const struct patch *strip, struct patch *tile) {
    if (tile->layout) {
        tile->s += tile->rows;
        tile->offset += tile->rows * strip->layout->block;
    } else {
        *tile = *strip;
    }
    tile->rows = innorm_min(strip->s + strip->rows - tile->s, strip->layout->tile_rows);
    tile->count = (int)tile->rows * tile->width;
    return tile->rows > 0;
}

/* Repeats a value for each of the strip's channels, in values[0...width), over a whole tile. */
void repeat_over_tile(const struct patch *strip, double values[TILE]);

void fill_padding(const struct patch *tile, double values[TILE], double value);

#endif
