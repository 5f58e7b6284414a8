#include "result/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double stats_median(const double *values, size_t count) {
    double *sorted = count ? malloc(count * sizeof *sorted) : NULL;
    if (!sorted)
        return NAN;
    memcpy(sorted, values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    double median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    free(sorted);
    return median;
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
