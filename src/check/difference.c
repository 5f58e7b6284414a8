#include "check/judge.h"

#include "tensor/vector.h"

#include <math.h>

struct pair {
    const struct reference *reference;
    struct source a, b;
};

VECTORIZED static double widest_gap(const double *a, const double *b, const double *judged,
                                    int count, double so_far) {
    int64_t widest = bits_of(so_far);
#pragma omp simd reduction(max : widest)
    for (int i = 0; i < count; i++) {
        /* Equal infinities, and two NaNs, have a NaN difference but no gap. */
        double gap = fabs(a[i] - b[i]);
        double of_a = isnan(a[i]) ? 1 : 0, of_b = isnan(b[i]) ? 1 : 0;
        gap = of_a != of_b ? INFINITY : gap > 0 ? gap : 0;
        widest = innorm_max(widest, bits_of(judged[i] > 0 ? gap : 0));
    }
    return double_of(widest);
}

static double compare_strip(const struct patch *strip, const void *context) {
    const struct pair *pair = context;
    const struct instance *first =
        &pair->reference->instances[strip->n * strip->layout->c + strip->c];
    double a[TILE], b[TILE], judged[TILE], widest = 0;
    for (int lane = 0; lane < strip->width; lane++)
        judged[lane] = lane < strip->live && first[lane].judged;
    repeat_over_tile(strip, judged);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        source_read(&pair->a, &tile, a);
        source_read(&pair->b, &tile, b);
        widest = widest_gap(a, b, judged, tile.count, widest);
    }
    return widest;
}

double largest_difference(const struct reference *reference, const void *y, const void *other) {
    const innorm_problem *problem = &reference->inputs->problem;
    struct pair pair = {reference, source_output(problem, y), source_output(problem, other)};
    return layout_walk(&reference->layout, compare_strip, &pair);
}
