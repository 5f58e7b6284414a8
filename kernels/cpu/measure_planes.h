/* The first pass where each instance is contiguous. */
#ifndef INNORM_CPU_MEASURE_PLANES_H
#define INNORM_CPU_MEASURE_PLANES_H

#include "moments.h"
#include "sums.h"

/* This bounds how many additions an fp32 accumulator takes before float64 takes over. */
#define PLANAR_CHUNK (32 * GROUP * LANES)

INLINE struct sums sum_run(innorm_dtype dtype, const void *x, int64_t at, int count, float centre,
                           struct pacer *pacer) {
    struct sums s[GROUP] = {0};
    int64_t end = at + count;
    keep_pace(pacer, at);
    if (count < LANES)
        return add_distance(s[0], v_keep(first_lanes(count), v_load(dtype, x, at, count) - centre));
    for (; at + GROUP * LANES <= end; at += GROUP * LANES) {
        keep_pace(pacer, at);
        v_prefetch(dtype, x, wanted_at(pacer->ahead, at), GROUP);
#pragma GCC unroll 4
        for (int i = 0; i < GROUP; i++)
            s[i] = add_distance(s[i], v_load(dtype, x, at + i * LANES, LANES) - centre);
    }
    for (; at + LANES <= end; at += LANES) {
        v_prefetch(dtype, x, wanted_at(pacer->ahead, at), 1);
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

/* Of distances from the first value, as in sum_sample. Only a last part is under a vector long. */
INLINE float sampled_mean(innorm_dtype dtype, const void *x, int64_t at, int count) {
    const int step = SAMPLE_STEP * LANES;
    if (count < LANES)
        return v_load(dtype, x, at, 1)[0];
    float first = v_load(dtype, x, at, LANES)[0];
    vfloat sum[GROUP] = {0};
    int64_t end = at + count;
    for (; at + (GROUP - 1) * step + LANES <= end; at += GROUP * step)
        EACH_VECTOR (i, GROUP)
            sum[i] += v_load(dtype, x, at + i * step, LANES) - first;
    for (; at + LANES <= end; at += step)
        sum[0] += v_load(dtype, x, at, LANES) - first;
    return first + v_sum(sum[0] + sum[1] + (sum[2] + sum[3])) / (float)sampled_values(count);
}

/* GROUP instances side by side, so that they share a loop and their chains of additions overlap. */
struct abreast {
    int64_t at[GROUP];
};

/* Those beyond the last are the last again. */
INLINE struct abreast abreast_from(int64_t at, int count, int first, int instances) {
    struct abreast a;
    EACH_VECTOR (i, GROUP)
        a.at[i] = at + innorm_min(first + i, instances - 1) * count;
    return a;
}

/* Sums distances from each instance's first value, which it puts in `firsts` from `lane` on. A
 * vector load of separately stored values would wait for every streamed store. */
INLINE void sample_abreast(innorm_dtype dtype, const void *x, struct abreast a, int count,
                           vfloat *firsts, int lane, vfloat *sums) {
    vfloat first[GROUP], sum[GROUP];
    int lanes = (int)innorm_min(count, LANES);
    EACH_VECTOR (i, GROUP) {
        vfloat v = v_load(dtype, x, a.at[i], lanes);
        first[i] = v_all(v[0]);
        *firsts = v_choose(first_lanes(lane + i), *firsts, first[i]);
        sum[i] = lanes < LANES ? v_keep(first_lanes(lanes), v - first[i]) : v - first[i];
    }
    for (int64_t at = SAMPLE_STEP * LANES; at + LANES <= count; at += SAMPLE_STEP * LANES)
        EACH_VECTOR (i, GROUP)
            sum[i] += v_load(dtype, x, a.at[i] + at, LANES) - first[i];
    EACH_VECTOR (i, GROUP)
        sums[i] = sum[i];
}

INLINE void sum_abreast(innorm_dtype dtype, const void *x, struct abreast a, int count,
                        const float *centres, struct pacer *pacer, vfloat *plain, vfloat *squares) {
    keep_pace(pacer, a.at[0]); /* a call within the loop would cost the sums their registers */
    const struct lookahead ahead = pacer->ahead;
    struct sums s[GROUP] = {0};
    vfloat centre[GROUP];
    EACH_VECTOR (i, GROUP)
        centre[i] = v_all(centres[i]);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        v_prefetch(dtype, x, wanted_at(ahead, a.at[0] + GROUP * at), GROUP);
        EACH_VECTOR (i, GROUP)
            s[i] = add_distance(s[i], v_load(dtype, x, a.at[i] + at, LANES) - centre[i]);
    }
    if (at < count) { /* a whole vector that ends with the instance is cheaper than a partial one */
        int lanes = (int)innorm_min(count, LANES);
        vint unseen = first_lanes(lanes) & ~first_lanes(lanes - count % LANES);
        v_prefetch(dtype, x, wanted_at(ahead, a.at[0] + GROUP * at), GROUP);
        EACH_VECTOR (i, GROUP)
            s[i] = add_distance(
                s[i], v_keep(unseen, v_load(dtype, x, a.at[i] + count - lanes, lanes) - centre[i]));
    }
    EACH_VECTOR (i, GROUP) {
        plain[i] = s[i].plain;
        squares[i] = s[i].squares;
    }
}

/* Up to LANES instances. They are summed across their lanes together, which one at a time would
 * cost more than reading them. */
INLINE void measure_short(innorm_dtype dtype, const void *x, int64_t at, int count, int instances,
                          struct pacer *pacer, struct moments *out) {
    vfloat plain[LANES], squares[LANES], firsts = {0};
    float centre[LANES], sum[LANES], sum_of_squares[LANES];
    for (int i = (instances + GROUP - 1) & -GROUP; i < LANES; i++)
        plain[i] = squares[i] = v_all(0);
    for (int i = 0; i < instances; i += GROUP)
        sample_abreast(dtype, x, abreast_from(at, count, i, instances), count, &firsts, i,
                       plain + i);
    store_floats(centre, LANES, firsts + v_sums(plain) / (float)sampled_values(count));

    for (int i = 0; i < instances; i += GROUP)
        sum_abreast(dtype, x, abreast_from(at, count, i, instances), count, centre + i, pacer,
                    plain + i, squares + i);
    store_floats(sum, LANES, v_sums(plain));
    store_floats(sum_of_squares, LANES, v_sums(squares));
    double per_value = 1.0 / count;
#pragma omp simd
    for (int i = 0; i < instances; i++)
        out[i] = moments_about(centre[i], sum[i], sum_of_squares[i], per_value);
}

INLINE struct moments measure_long(innorm_dtype dtype, const void *x, int64_t at, int64_t pixels,
                                   struct pacer *pacer) {
    int count = (int)innorm_min(pixels, PLANAR_CHUNK);
    float centre = sampled_mean(dtype, x, at, count);

    struct moments total = {0};
    for (int64_t seen = 0; seen < pixels; seen += count) {
        count = (int)innorm_min(pixels - seen, PLANAR_CHUNK);
        struct sums s = sum_run(dtype, x, at + seen, count, centre, pacer);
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
    struct pacer pacer = {task->job, task->ahead, task->first_stop};
    if (spatial < LANES)
        for (int i = 0; i < width; i += LANES)
            measure_short(dtype, x, at + i * spatial, (int)spatial & (LANES - 1),
                          (int)innorm_min(width - i, LANES), &pacer, channels + i);
    else if (spatial <= innorm_min(SHORT_PIXELS, PLANAR_CHUNK / GROUP))
        for (int i = 0; i < width; i += LANES)
            measure_short(dtype, x, at + i * spatial, (int)spatial,
                          (int)innorm_min(width - i, LANES), &pacer, channels + i);
    else
        for (int i = 0; i < width; i++)
            channels[i] = measure_long(dtype, x, at + i * spatial, task->pixels.count, &pacer);
}

#endif
