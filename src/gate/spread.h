/* How far a timing's median can be trusted. */
#ifndef GATE_SPREAD_H
#define GATE_SPREAD_H

#include "result/result.h"

struct spread {
    double error;      /* of the median, as a fraction of it; infinite with too few samples */
    double fastest_us; /* NAN with too few samples */
    size_t count;
    bool erratic; /* several samples lie far from the median, as when something else runs */
};

struct spread spread_of(const struct timing *timing);

/* The deviations beyond which a normal variable falls with probability `tail`, on one side. */
double normal_quantile(double tail);

/* How far the logarithm of a ratio of two medians may be off, at `z` normal deviations. */
double spread_margin(const struct spread *a, const struct spread *b, double z);

#endif
