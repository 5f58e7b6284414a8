/* Fitting an 8-bit scale to values, so that the largest takes the type's last step. */
#ifndef TENSOR_FIT_H
#define TENSOR_FIT_H

#include "tensor/layout.h"

/* The largest finite magnitude that `dtype` would have to hold, or `so_far`. It sets the padding to
 * 0. */
double fit_reach(innorm_dtype dtype, const struct patch *tile, double values[TILE], double so_far);

/* 1 for a reach of 0. */
float fit_scale(innorm_dtype dtype, double reach);

#endif
