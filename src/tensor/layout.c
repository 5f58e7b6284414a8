#include "tensor/layout.h"

#include <math.h>
#include <string.h>

enum {
    STRIP_TILES = 128, /* enough to repay setting a strip up */
    MAX_CHUNKS = 256,  /* bounds the partial sums of an instance, and still feeds many threads */
    LARGE = 1 << 16
};

struct layout layout_of(const innorm_problem *problem) {
    struct layout l = {.n = problem->n, .c = problem->c, .spatial = problem->spatial};
    l.block = innorm_block_channels(problem);
    l.blocks = innorm_ceil_div(l.c, l.block);
    l.width = (int)innorm_min(l.block, TILE);
    l.columns = innorm_ceil_div(l.block, l.width);
    l.tile_rows = TILE / l.width;
    int64_t tiles = innorm_ceil_div(l.spatial, l.tile_rows);
    l.strip_rows = innorm_max(STRIP_TILES, innorm_ceil_div(tiles, MAX_CHUNKS)) * l.tile_rows;
    l.chunks = innorm_ceil_div(l.spatial, l.strip_rows);
    l.strips = l.n * l.blocks * l.chunks * l.columns;
    return l;
}

struct layout layout_logical(const innorm_problem *problem) {
    innorm_problem logical = *problem;
    logical.format = INNORM_NCHW;
    return layout_of(&logical);
}

struct patch layout_tile_at(const struct layout *logical, int64_t instance, int64_t s) {
    int64_t rows = innorm_min(logical->spatial - s, TILE);
    return (struct patch){.layout = logical,
                          .n = instance / logical->c,
                          .c = instance % logical->c,
                          .s = s,
                          .rows = rows,
                          .offset = instance * logical->spatial + s,
                          .width = 1,
                          .live = 1,
                          .count = (int)rows};
}

struct patch layout_strip(const struct layout *layout, int64_t index) {
    int64_t lane = index % layout->columns * layout->width;
    int64_t chunk = index / layout->columns;
    int64_t block = chunk / layout->chunks;
    struct patch strip = {.layout = layout,
                          .n = block / layout->blocks,
                          .c = block % layout->blocks * layout->block + lane,
                          .s = chunk % layout->chunks * layout->strip_rows,
                          .width = (int)innorm_min(layout->block - lane, layout->width)};
    strip.rows = innorm_min(layout->spatial - strip.s, layout->strip_rows);
    strip.live = (int)innorm_min(layout->c - strip.c, strip.width);
    strip.count = (int)innorm_min(strip.rows, layout->tile_rows) * strip.width;
    strip.offset = (block * layout->spatial + strip.s) * layout->block + lane;
    return strip;
}

bool layout_is_large(const struct layout *layout) {
    return layout->strips > 1 &&
           layout->n * layout->blocks * layout->block * layout->spatial >= LARGE;
}

double layout_walk(const struct layout *layout, strip_visitor *visit, const void *context) {
    double largest = 0;
#pragma omp parallel for schedule(guided) reduction(max : largest) if (layout_is_large(layout))
    for (int64_t i = 0; i < layout->strips; i++) {
        struct patch strip = layout_strip(layout, i);
        largest = fmax(largest, visit(&strip, context));
    }
    return largest;
}

void repeat_over_tile(const struct patch *strip, double values[TILE]) {
    int done = strip->width;
    if (done == 1) {
        double value = values[0];
#pragma omp simd
        for (int i = 0; i < strip->count; i++)
            values[i] = value;
        return;
    }
    for (; done < strip->count; done *= 2)
        memcpy(values + done, values, sizeof *values * innorm_min(done, strip->count - done));
}

void fill_padding(const struct patch *tile, double values[TILE], double value) {
    for (int row = 0; tile->live < tile->width && row < tile->count; row += tile->width)
        for (int lane = tile->live; lane < tile->width; lane++)
            values[row + lane] = value;
}
