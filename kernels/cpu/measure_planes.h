/* The first pass where each instance is contiguous. */
#ifndef INNORM_CPU_MEASURE_PLANES_H
#define INNORM_CPU_MEASURE_PLANES_H

#include "moments.h"
#include "sums.h"

/* This bounds how many additions an fp32 accumulator takes before float64 takes over. */
#define PLANAR_CHUNK (32 * GROUP * LANES)

INLINE struct sums sum_run(innorm_dtype dtype, const void *x, int64_t at, int count, float centre,
                           struct lookahead ahead) {
    struct sums s[GROUP] = {0};
    int64_t end = at + count;
    if (count < LANES)
        return add_distance(s[0], v_keep(first_lanes(count), v_load(dtype, x, at, count) - centre));
    for (; at + GROUP * LANES <= end; at += GROUP * LANES) {
        v_prefetch(dtype, x, wanted_at(ahead, at), GROUP);
#pragma GCC unroll 4
        for (int i = 0; i < GROUP; i++)
            s[i] = add_distance(s[i], v_load(dtype, x, at + i * LANES, LANES) - centre);
    }
    for (; at + LANES <= end; at += LANES) {
        v_prefetch(dtype, x, wanted_at(ahead, at), 1);
        s[0] = add_distance(s[0], v_load(dtype, x, at, LANES) - centre);
    }
    if (at < end) { /* a whole vector that ends with the run is cheaper than a partial one */
        vfloat distance = v_load(dtype, x, end - LANES, LANES) - centre;
        s[1] = add_distance(s[1], v_keep(~first_lanes(LANES - count % LANES), distance));
    }
    return add_sums(add_sums(s[0], s[1]), add_sums(s[2], s[3]));
}

INLINE int sampled_values(int count) {
    return count < LANES ? count : (int)innorm_ceil_div(count / LANES, SAMPLE_STEP) * LANES;
}

INLINE vfloat sample_run(innorm_dtype dtype, const void *x, int64_t at, int count, float *first) {
    if (count < LANES) {
        *first = v_load(dtype, x, at, 1)[0];
        return v_keep(first_lanes(count), v_load(dtype, x, at, count) - *first);
    }
    *first = v_load(dtype, x, at, LANES)[0];
    return sum_sample(dtype, x, at, LANES, sampled_values(count) / LANES, LANES, v_all(*first));
}

/* Up to LANES instances of one chunk each. They are summed across their lanes together, which one
 * at a time would cost more than reading them. */
INLINE void measure_short(innorm_dtype dtype, const void *x, int64_t at, int count, int instances,
                          struct lookahead ahead, struct moments *out) {
    vfloat plain[LANES], squares[LANES];
    float centre[LANES], sum[LANES], sum_of_squares[LANES];
    for (int i = instances; i < LANES; i++) {
        plain[i] = squares[i] = v_all(0);
        centre[i] = 0;
    }
    for (int i = 0; i < instances; i++)
        plain[i] = sample_run(dtype, x, at + i * count, count, &centre[i]);
    store_floats(centre, LANES,
                 load_floats(centre, LANES) + v_sums(plain) / (float)sampled_values(count));

    for (int i = 0; i < instances; i++) {
        struct sums s = sum_run(dtype, x, at + i * count, count, centre[i], ahead);
        plain[i] = s.plain;
        squares[i] = s.squares;
    }
    store_floats(sum, LANES, v_sums(plain));
    store_floats(sum_of_squares, LANES, v_sums(squares));
    double per_value = 1.0 / count;
#pragma omp simd
    for (int i = 0; i < instances; i++)
        out[i] = moments_about(centre[i], sum[i], sum_of_squares[i], per_value);
}

INLINE struct moments measure_long(innorm_dtype dtype, const void *x, int64_t at, int64_t pixels,
                                   struct lookahead ahead) {
    int count = (int)innorm_min(pixels, PLANAR_CHUNK);
    float centre;
    float offset = v_sum(sample_run(dtype, x, at, count, &centre)) / (float)sampled_values(count);
    centre += offset;

    struct moments total = {0};
    for (int64_t seen = 0; seen < pixels; seen += count) {
        count = (int)innorm_min(pixels - seen, PLANAR_CHUNK);
        struct sums s = sum_run(dtype, x, at + seen, count, centre, ahead);
        struct moments chunk = moments_about(centre, v_sum(s.plain), v_sum(s.squares), 1.0 / count);
        merge_moments(&total, seen, &chunk, count, 1);
        centre = (float)total.mean;
    }
    return total;
}

INLINE void measure_planes(innorm_dtype dtype, const struct cpu_plan *plan, const void *x,
                           const struct task *task, struct moments *channels) {
    int64_t at = task->slab.offset + task->pixels.first, spatial = plan->problem.spatial;
    int width = task->slab.width;
    if (spatial <= PLANAR_CHUNK)
        for (int i = 0; i < width; i += LANES)
            measure_short(dtype, x, at + i * spatial, (int)spatial,
                          (int)innorm_min(width - i, LANES), task->ahead, channels + i);
    else
        for (int i = 0; i < width; i++)
            channels[i] = measure_long(dtype, x, at + i * spatial, task->pixels.count, task->ahead);
}

#endif
