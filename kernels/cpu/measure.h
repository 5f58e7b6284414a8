/* The first pass: each channel's moments over a range of pixels.
 *
 * Values are summed a short chunk at a time, as distances from the mean of all that came before.
 * That is one pass, yet the chunk's sum of squares is at most twice what it adds to M2, so nothing
 * cancels. The first chunk has no past and is read twice, the second time from L1. */
#ifndef INNORM_CPU_MEASURE_H
#define INNORM_CPU_MEASURE_H

#include "moments.h"
#include "vector.h"

/* Both bound how many additions an fp32 accumulator takes before float64 takes over. */
#define PLANAR_CHUNK (128 * LANES)
#define SEGMENT_ROWS (32 * CHUNK_ROWS)

/* Of x - centre, and of its square. */
struct sums {
    vfloat plain, squares;
};

INLINE struct sums add_distance(struct sums s, vfloat distance) {
    return (struct sums){s.plain + distance, v_fma(distance, distance, s.squares)};
}

INLINE struct sums add_sums(struct sums a, struct sums b) {
    return (struct sums){a.plain + b.plain, a.squares + b.squares};
}

/* Over `vectors` vectors of `count` lanes, `stride` elements apart. */
INLINE struct sums sum_vectors(innorm_dtype dtype, const void *x, int64_t at, int64_t stride,
                               int vectors, int count, vfloat centre) {
    struct sums s[4] = {0}; /* independent chains hide the addition's latency */
    int done = 0;
    for (; done + 4 <= vectors; done += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++, at += stride)
            s[i] = add_distance(s[i], v_load(dtype, x, at, count) - centre);
    }
    for (; done < vectors; done++, at += stride)
        s[0] = add_distance(s[0], v_load(dtype, x, at, count) - centre);
    return add_sums(add_sums(s[0], s[1]), add_sums(s[2], s[3]));
}

INLINE struct sums sum_run(innorm_dtype dtype, const void *x, int64_t at, int count, float centre) {
    struct sums s = sum_vectors(dtype, x, at, LANES, count / LANES, LANES, v_all(centre));
    int tail = count % LANES;
    if (tail == 0)
        return s;
    vfloat distance = v_load(dtype, x, at + count - tail, tail) - centre;
    return add_distance(s, v_keep(first_lanes(tail), distance));
}

INLINE struct moments measure_instance(innorm_dtype dtype, const void *x, int64_t at,
                                       int64_t pixels) {
    int count = (int)innorm_min(pixels, PLANAR_CHUNK);
    float centre = v_load(dtype, x, at, 1)[0];
    centre += v_sum(sum_run(dtype, x, at, count, centre).plain) / (float)count;

    struct moments total = {0};
    for (int64_t seen = 0; seen < pixels; seen += count) {
        count = (int)innorm_min(pixels - seen, PLANAR_CHUNK);
        struct sums s = sum_run(dtype, x, at + seen, count, centre);
        struct moments chunk = moments_about(centre, v_sum(s.plain), v_sum(s.squares), 1.0 / count);
        merge_moments(&total, seen, &chunk, count, 1);
        centre = (float)total.mean;
    }
    return total;
}

/* Each column's running sums about its own centre. */
struct columns {
    _Alignas(64) float centre[MAX_WIDTH];
    float plain[MAX_WIDTH], squares[MAX_WIDTH];
};

/* Adds `rows` rows to the `seen` that a vector of columns has, and moves its centre to the mean. */
INLINE void add_chunk(innorm_dtype dtype, const void *x, int64_t at, int64_t stride, int rows,
                      int seen, struct columns *columns, int column, int count) {
    float total = (float)(seen + rows);
    struct sums s = {0};
    vfloat centre;
    if (seen == 0) {
        centre = v_load(dtype, x, at + column, count);
        centre += sum_vectors(dtype, x, at + column, stride, rows, count, centre).plain / total;
    } else {
        centre = load_floats(columns->centre + column, LANES);
        s.plain = load_floats(columns->plain + column, LANES);
        s.squares = load_floats(columns->squares + column, LANES);
    }
    struct sums chunk = sum_vectors(dtype, x, at + column, stride, rows, count, centre);

    vfloat plain = s.plain + chunk.plain;
    vfloat moved = v_fma(plain, v_all(1 / total), centre);
    vfloat step = moved - centre;
    vfloat left = v_fma(step, v_all(-total), plain); /* what fp32 could not put in the centre */
    store_floats(columns->centre + column, LANES, moved);
    store_floats(columns->plain + column, LANES, left);
    store_floats(columns->squares + column, LANES,
                 s.squares + v_fma(-step, plain + left, chunk.squares));
}

INLINE void measure_rows(innorm_dtype dtype, const void *x, int64_t at, int64_t stride, int rows,
                         int width, struct moments *out) {
    struct columns columns;
    for (int seen = 0; seen < rows; seen += CHUNK_ROWS, at += CHUNK_ROWS * stride) {
        int chunk = (int)innorm_min(rows - seen, CHUNK_ROWS);
        int column = 0;
        for (; column + LANES <= width; column += LANES)
            add_chunk(dtype, x, at, stride, chunk, seen, &columns, column, LANES);
        if (column < width)
            add_chunk(dtype, x, at, stride, chunk, seen, &columns, column, width - column);
    }
    double per_row = 1.0 / rows;
#pragma omp simd
    for (int i = 0; i < width; i++)
        out[i] = moments_about(columns.centre[i], columns.plain[i], columns.squares[i], per_row);
}

INLINE void measure_columns(innorm_dtype dtype, const struct cpu_plan *plan, const void *x,
                            int64_t at, int width, int64_t pixels, struct moments *channels) {
    struct moments segment[MAX_WIDTH];
    for (int64_t seen = 0; seen < pixels;) {
        int fold = pixels - seen >= plan->fold ? plan->fold : 1;
        int rows = (int)innorm_min((pixels - seen) / fold, SEGMENT_ROWS);
        measure_rows(dtype, x, at + seen * plan->block, fold * plan->block, rows, fold * width,
                     segment);
        for (int i = 0; i < fold; i++, seen += rows)
            merge_moments(channels, seen, segment + i * width, rows, width);
    }
}

INLINE void measure_as(innorm_dtype dtype, const struct cpu_plan *plan, const void *x,
                       const struct slab *slab, struct pixel_range pixels,
                       struct moments *channels) {
    int64_t at = slab->offset + pixels.first * plan->block;
    if (plan->block > 1)
        measure_columns(dtype, plan, x, at, slab->width, pixels.count, channels);
    else
        for (int i = 0; i < slab->width; i++)
            channels[i] = measure_instance(dtype, x, at + i * plan->problem.spatial, pixels.count);
}

#endif
