/* What the first pass adds up, in fp32.
 *
 * Values are summed a short chunk at a time, as distances from a centre: the mean of all that came
 * before or, in the first chunk, of a sample of it. That is one pass, yet a chunk's sum of squares
 * is at most about twice what it adds to M2, so little cancels. */
#ifndef INNORM_CPU_SUMS_H
#define INNORM_CPU_SUMS_H

#include "vector.h"

#define SAMPLE_STEP 2 /* the sample is every other vector; a sparser one costs accuracy */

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

/* The sum of `samples` vectors' distances from `first`. Distances, because a constant instance's
 * centre must come out as exactly that constant. */
INLINE vfloat sum_sample(innorm_dtype dtype, const void *x, int64_t at, int64_t stride, int samples,
                         int count, vfloat first) {
    vfloat sum = {0};
    for (int i = 0; i < samples; i++, at += SAMPLE_STEP * stride)
        sum += v_load(dtype, x, at, count) - first;
    return sum;
}

#endif
