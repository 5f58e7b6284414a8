/* The reference's value for each element of a tile. */
#ifndef OP_FORWARD_EXPECT_H
#define OP_FORWARD_EXPECT_H

#include "op/forward/reference.h"

/* Set up for one strip; the arrays are indexed like its tiles. */
struct expectation {
    const struct reference *reference;
    double mean[TILE], gain[TILE], bias[TILE]; /* gain is scale * rstd */
    double size[TILE];                         /* |scale| * (1 + |mean| * rstd) + |bias| */
    double per_scale[TILE]; /* 1 / |scale|; 0 for a scale of 0; negative where nothing is judged */

    /* Of the latest tile. */
    double affine[TILE]; /* scale * x^ + bias */
    double value[TILE];  /* y, before any rounding or saturation */
    double terms[TILE];  /* the error unit's sum of magnitudes, less |reference| */
};

void expectation_start(struct expectation *e, const struct reference *reference,
                       const struct patch *strip);

void expect_tile(struct expectation *e, const struct patch *tile);

#endif
