/* The backward operation. docs/check.md states it, and its error units. */
#ifndef OP_BACKWARD_BACKWARD_H
#define OP_BACKWARD_BACKWARD_H

#include "op/reference.h"

#include <math.h>

extern const struct op op_backward;

/* What comes before the sums, for each element of a tile. */
struct gradient_terms {
    double x[TILE], x_unit[TILE]; /* x^, and the terms of its error */
    double z[TILE], z_unit[TILE]; /* what the activation is given */
    double h[TILE], h_unit[TILE]; /* dy * slope */
};

/* Needs only the statistics. backward_start() does this too. */
void gradient_terms_start(struct expectation *e, const struct patch *strip);
void gradient_terms_of(const struct expectation *e, const struct patch *tile,
                       struct gradient_terms *terms);

/* From `z` to the nearest point where the activation's slope jumps; infinite if it has none. */
double distance_to_kink(const innorm_problem *p, double z);

/* Error units of z within which a kernel may be on either side of a kink. */
#define KINK_UNITS 256

/* Half-steps of the size of all its terms, by which a gradient may be off if its provider stores
 * values between passes: z, dy * slope and the weights each round once. */
#define STORED_ROUNDINGS 4

/* What multiplies an error in x^. Where x is nearly constant, the mean is mostly its own error. */
static inline double size_of_mean(double mean_gx, double unit_gx) {
    return fabs(mean_gx) + 0x1p-24 * unit_gx;
}

bool backward_sum(struct reference *reference);
void backward_start(struct expectation *e, const struct patch *strip);
void backward_expect(struct expectation *e, const struct patch *tile);

#endif
