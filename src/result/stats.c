#include "result/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double *stats_sorted(const double *values, size_t count) {
    double *sorted = count ? malloc(count * sizeof *sorted) : NULL;
    if (!sorted)
        return NULL;
    memcpy(sorted, values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    return sorted;
}

static double middle(const double *sorted, size_t count) {
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

double stats_median(const double *values, size_t count) {
    double *sorted = stats_sorted(values, count);
    double median = sorted ? middle(sorted, count) : NAN;
    free(sorted);
    return median;
}

double stats_median_spread(const double *values, size_t count) {
    /* How many values lie under the true median is binomial, with a deviation of sqrt(count) / 2.
     */
    double outside = floor(((double)count - 1 - 1.96 * sqrt((double)count)) / 2);
    double *sorted = outside >= 0 ? stats_sorted(values, count) : NULL;
    if (!sorted)
        return INFINITY;
    size_t low = (size_t)outside;
    double spread = (sorted[count - 1 - low] - sorted[low]) / middle(sorted, count);
    free(sorted);
    return spread;
}

void geomean_add(struct geomean *mean, double value) {
    if (!isfinite(value) || value <= 0)
        return;
    mean->log_sum += log(value);
    mean->count++;
}

double geomean_value(const struct geomean *mean) {
    return mean->count ? exp(mean->log_sum / (double)mean->count) : NAN;
}
