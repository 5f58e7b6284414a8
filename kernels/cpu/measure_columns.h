/* The first pass where channels are interleaved: a pixel is a row, and a channel is a column. */
#ifndef INNORM_CPU_MEASURE_COLUMNS_H
#define INNORM_CPU_MEASURE_COLUMNS_H

#include "moments.h"
#include "sums.h"

/* This bounds how many additions an fp32 accumulator takes before float64 takes over. */
#define SEGMENT_ROWS (32 * CHUNK_ROWS)

/* Each column's running sums about its own centre. */
struct columns {
    _Alignas(64) float centre[MAX_WIDTH];
    float plain[MAX_WIDTH], squares[MAX_WIDTH];
    float chunk_plain[MAX_WIDTH], chunk_squares[MAX_WIDTH]; /* of the chunk at hand */
};

/* `rows` rows, `stride` elements apart. */
struct chunk {
    const void *x;
    int64_t at, stride;
    struct pacer *pacer;
    int rows, band_rows;
    bool contiguous;
};

INLINE void start_columns(innorm_dtype dtype, const struct chunk *c, struct columns *columns,
                          int column, int count) {
    int samples = (int)innorm_ceil_div(c->rows, SAMPLE_STEP);
    vfloat first = v_load(dtype, c->x, c->at + column, count);
    vfloat sum = sum_sample(dtype, c->x, c->at + column, c->stride, samples, count, first);
    store_floats(columns->centre + column, LANES, v_fma(sum, v_all(1 / (float)samples), first));
    store_floats(columns->plain + column, LANES, v_all(0));
    store_floats(columns->squares + column, LANES, v_all(0));
    store_floats(columns->chunk_plain + column, LANES, v_all(0));
    store_floats(columns->chunk_squares + column, LANES, v_all(0));
}

/* Adds a chunk's sums to a vector of columns, and moves its centre to the mean of `total` rows. */
INLINE void move_centre(struct columns *columns, int column, float total) {
    struct sums chunk = {load_floats(columns->chunk_plain + column, LANES),
                         load_floats(columns->chunk_squares + column, LANES)};
    store_floats(columns->chunk_plain + column, LANES, v_all(0));
    store_floats(columns->chunk_squares + column, LANES, v_all(0));
    vfloat centre = load_floats(columns->centre + column, LANES);
    vfloat plain = load_floats(columns->plain + column, LANES) + chunk.plain;
    vfloat squares = load_floats(columns->squares + column, LANES);
    vfloat moved = v_fma(plain, v_all(1 / total), centre);
    vfloat step = moved - centre;
    vfloat left = v_fma(step, v_all(-total), plain); /* what fp32 could not put in the centre */
    store_floats(columns->centre + column, LANES, moved);
    store_floats(columns->plain + column, LANES, left);
    store_floats(columns->squares + column, LANES,
                 squares + v_fma(-step, plain + left, chunk.squares));
}

/* Walks down `vectors` adjacent vectors of `count` lanes. A column's arithmetic is the same
 * whatever their number. The prefetches go through memory in order where they can. */
INLINE void add_tile(innorm_dtype dtype, const struct chunk *c, struct columns *columns, int column,
                     int vectors, int count) {
    keep_pace(c->pacer, c->at + column * c->rows);
    const struct lookahead ahead = c->pacer->ahead;
    struct sums s[GROUP] = {0};
    vfloat centre[GROUP];
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++) {
        centre[i] = load_floats(columns->centre + column + i * LANES, LANES);
        s[i].plain = load_floats(columns->chunk_plain + column + i * LANES, LANES);
        s[i].squares = load_floats(columns->chunk_squares + column + i * LANES, LANES);
    }

    int64_t at = c->at + column;
    int64_t wanted = wanted_at(ahead, c->at + (c->contiguous ? column * c->rows : column));
    int64_t step = c->contiguous ? vectors * count >> ahead.halved : c->stride;
    for (int row = 0; row < c->rows; row++, at += c->stride, wanted += step) {
        v_prefetch(dtype, c->x, wanted, vectors);
#pragma GCC unroll 4
        for (int i = 0; i < vectors; i++)
            s[i] = add_distance(s[i], v_load(dtype, c->x, at + i * LANES, count) - centre[i]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++) {
        store_floats(columns->chunk_plain + column + i * LANES, LANES, s[i].plain);
        store_floats(columns->chunk_squares + column + i * LANES, LANES, s[i].squares);
    }
}

/* The same for two vectors of the shallowest band. Each load instruction walks along a row: one
 * that walks down wide rows teaches the core's own prefetcher to fetch out of order. */
INLINE void add_shallow_tile(innorm_dtype dtype, const struct chunk *c, struct columns *columns,
                             int64_t column) {
    keep_pace(c->pacer, c->at + column * MIN_BAND_ROWS);
    const struct lookahead ahead = c->pacer->ahead;
    int64_t wanted = wanted_at(ahead, c->at + (c->contiguous ? column * MIN_BAND_ROWS : column));
    int64_t step = c->contiguous ? 2 * LANES >> ahead.halved : c->stride;
    EACH_VECTOR (row, MIN_BAND_ROWS)
        v_prefetch(dtype, c->x, wanted + row * step, 2);
    EACH_VECTOR (i, 2) {
        int64_t at = column + i * LANES;
        vfloat centre = load_floats(columns->centre + at, LANES);
        struct sums s = {load_floats(columns->chunk_plain + at, LANES),
                         load_floats(columns->chunk_squares + at, LANES)};
        EACH_VECTOR (row, MIN_BAND_ROWS)
            s = add_distance(s, v_load(dtype, c->x, c->at + row * c->stride + at, LANES) - centre);
        store_floats(columns->chunk_plain + at, LANES, s.plain);
        store_floats(columns->chunk_squares + at, LANES, s.squares);
    }
}

INLINE void add_band(innorm_dtype dtype, const struct chunk *c, struct columns *columns,
                     int width) {
    int column = 0;
    if (dtype == INNORM_FP32 && c->rows == MIN_BAND_ROWS)
        for (; column + 2 * LANES <= width; column += 2 * LANES)
            add_shallow_tile(dtype, c, columns, column);
    for (; column + GROUP * LANES <= width; column += GROUP * LANES)
        add_tile(dtype, c, columns, column, GROUP, LANES);
    for (; column + 2 * LANES <= width; column += 2 * LANES)
        add_tile(dtype, c, columns, column, 2, LANES);
    for (; column + LANES <= width; column += LANES)
        add_tile(dtype, c, columns, column, 1, LANES);
    if (column < width)
        add_tile(dtype, c, columns, column, 1, width & (LANES - 1));
}

INLINE void measure_rows(innorm_dtype dtype, struct chunk c, int rows, int width,
                         struct moments *out) {
    struct columns columns;
    c.rows = (int)innorm_min(rows, CHUNK_ROWS);
    for (int column = 0; column + LANES <= width; column += LANES)
        start_columns(dtype, &c, &columns, column, LANES);
    if (width % LANES)
        start_columns(dtype, &c, &columns, width & -LANES, width & (LANES - 1));

    const int band_rows = c.band_rows;
    for (int seen = 0; seen < rows;) {
        c.rows = (int)innorm_min(rows - seen, band_rows);
        add_band(dtype, &c, &columns, width);
        c.at += band_rows * c.stride;
        seen += c.rows;
        for (int column = 0; (seen % CHUNK_ROWS == 0 || seen == rows) && column < width;
             column += LANES)
            move_centre(&columns, column, (float)seen);
    }
    double per_row = 1.0 / rows;
#pragma omp simd
    for (int i = 0; i < width; i++)
        out[i] = moments_about(columns.centre[i], columns.plain[i], columns.squares[i], per_row);
}

INLINE void measure_columns(innorm_dtype dtype, const struct cpu_plan *plan, const void *x,
                            const struct task *task, struct moments *channels) {
    struct moments segment[MAX_WIDTH];
    struct pacer pacer = {task->job, task->ahead, task->first_stop};
    int width = task->slab.width;
    int64_t pixels = task->pixels.count;
    for (int64_t seen = 0; seen < pixels;) {
        int fold = pixels - seen >= plan->fold ? plan->fold : 1;
        int rows = (int)innorm_min((pixels - seen) / fold, SEGMENT_ROWS);
        struct chunk first = {
            .x = x,
            .at = task->slab.offset + (task->pixels.first + seen) * plan->block,
            .stride = fold * plan->block,
            .pacer = &pacer,
            .band_rows = plan->band_rows,
            .contiguous = innorm_cpu_contiguous(plan),
        };
        measure_rows(dtype, first, rows, fold * width, segment);
        for (int i = 0; i < fold; i++, seen += rows)
            merge_moments(channels, seen, segment + i * width, rows, width);
    }
}

#endif
