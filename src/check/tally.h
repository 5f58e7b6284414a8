/* The error rule, applied to every element of a tensor. judge.c puts the findings into words. */
#ifndef CHECK_TALLY_H
#define CHECK_TALLY_H

#include "check/judge.h"
#include "op/reference.h"

double half_step(const struct rounding *rounding, double value);

struct rule {
    enum tensor tensor; /* an output like x */
    struct source y;
    struct rounding output;
    struct rounding intermediate; /* all zeros if there is none */
    double tolerance;
    double forgiven;  /* an absolute error, on top of all else */
    double saturated; /* the lowest value at which y may saturate: output.low, or a step below */
    bool zero_padding;
};

struct range {
    int64_t first, last;
};

struct tally {
    double units, abs_error;
    struct element worst; /* of several as bad, the first in logical order */
    double weakness;      /* the largest unit, over its channel's |scale| */
    int64_t wrong, wrong_nans;
    struct range n, c, s; /* around the wrong elements */
    int64_t dirty_padding;
};

struct tally tally_output(const struct reference *reference, const struct rule *rule);

/* The error units of one tile of y, against the expectation's latest. */
double tally_tile_units(const struct rule *rule, const struct expectation *e,
                        const struct patch *tile, const double *y);

#endif
