#include "gate/spread.h"

#include "result/stats.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_SAMPLES = 3 };

/* An undisturbed H100's samples stay within 4% of their median. */
static const double far_from_median = 0.10;

static double quantile(const double *sorted, size_t count, double share) {
    double place = fmin(fmax(share, 0), 1) * (double)(count - 1);
    size_t below = (size_t)place;
    size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (sorted[above] - sorted[below]) * (place - (double)below);
}

struct spread spread_of(const struct timing *timing) {
    size_t count = timing->sample_count;
    struct spread spread = {.error = INFINITY, .fastest_us = NAN, .count = count};
    double *sorted = count >= LEAST_SAMPLES ? stats_sorted(timing->samples_us, count) : NULL;
    if (sorted && sorted[0] > 0 && isfinite(sorted[count - 1])) {
        /* Whatever the distribution, the share of samples under the true median has the deviation
         * 1 / (2 sqrt(count)). These two quantiles are two such deviations to each side. */
        double reach = 1 / sqrt((double)count);
        spread.error =
            log(quantile(sorted, count, 0.5 + reach) / quantile(sorted, count, 0.5 - reach)) / 4;
        spread.fastest_us = sorted[0];
        double median = quantile(sorted, count, 0.5);
        size_t far = 0;
        for (size_t i = 0; i < count; i++)
            far += fabs(sorted[i] / median - 1) > far_from_median;
        spread.erratic = 10 * far > count;
    }
    free(sorted);
    return spread;
}

double normal_quantile(double tail) {
    double low = 0, high = 10;
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 > tail ? &low : &high) = middle;
    }
    return low;
}

/* Student's t to first order, since the error is itself estimated from few samples. */
static double margin_of(const struct spread *spread, double z) {
    return spread->error * z * (1 + (z * z + 1) / (4 * fmax((double)spread->count - 1, 1)));
}

double spread_margin(const struct spread *a, const struct spread *b, double z) {
    return hypot(margin_of(a, z), margin_of(b, z));
}
