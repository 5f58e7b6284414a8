#ifndef RESULT_STATS_H
#define RESULT_STATS_H

#include <stddef.h>

/* A sorted copy to free, or NULL for no values or no memory. */
double *stats_sorted(const double *values, size_t count);

/* NAN for no values, or no memory to sort them in. `values` keep their order. */
double stats_median(const double *values, size_t count);

/* The width of the median's 95% confidence interval, as a fraction of the median. It assumes
 * nothing of the distribution. Infinite for too few values, or no memory. */
double stats_median_spread(const double *values, size_t count);

/* Starts as all zeros. */
struct geomean {
    double log_sum;
    size_t count;
};

/* Leaves out anything that is not a positive, finite number. */
void geomean_add(struct geomean *mean, double value);
double geomean_value(const struct geomean *mean); /* NAN for no values */

#endif
