#include "tensor/fit.h"

#include "tensor/vector.h"

#include <float.h>
#include <math.h>

VECTORIZED static double largest_size(const double *values, int count, double sign, double so_far) {
    int64_t largest = bits_of(so_far); /* positive doubles are ordered as their bits are */
#pragma omp simd reduction(max : largest)
    for (int i = 0; i < count; i++) {
        double size = at_least(values[i], sign * values[i]);
        int64_t bits = bits_of(size < INFINITY ? size : 0);
        largest = bits > largest ? bits : largest;
    }
    return double_of(largest);
}

double fit_reach(innorm_dtype dtype, const struct patch *tile, double values[TILE], double so_far) {
    fill_padding(tile, values, 0);
    return largest_size(values, tile->count, dtype == INNORM_INT8 ? -1 : 1, so_far);
}

float fit_scale(innorm_dtype dtype, double reach) {
    if (reach == 0)
        return 1;
    return (float)fmin(fmax(reach / (dtype == INNORM_INT8 ? 127 : 255), FLT_MIN), FLT_MAX);
}
