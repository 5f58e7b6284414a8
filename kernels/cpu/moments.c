#include "moments.h"

#include <math.h>

static void repeat_for_fold(struct coefficients *k, int width, int fold) {
    for (int i = width; i < width * fold; i++) {
        k->centre[i] = k->centre[i - width];
        k->gain[i] = k->gain[i - width];
        k->shift[i] = k->shift[i - width];
        k->keep[i] = k->keep[i - width];
    }
}

void innorm_cpu_coefficients(const struct cpu_plan *plan, const innorm_tensors *tensors,
                             const struct slab *slab, const struct moments *channels, bool save,
                             struct coefficients *k) {
    const innorm_problem *p = &plan->problem;
    double unit = innorm_is_8bit(p->dtype) ? p->input_scale : 1;
    double to_variance = unit * unit / (double)p->spatial;
    int count = slab->channels;

    double rstd[MAX_WIDTH];
#pragma omp simd
    for (int i = 0; i < count; i++)
        rstd[i] = 1 / sqrt(fabs(channels[i].m2) * to_variance + p->epsilon);

    int64_t c = slab->instance % p->c; /* a planar slab may run on into the next sample */
    for (int i = 0; i < count; i++, c = c + 1 < p->c ? c + 1 : 0) {
        double gain = (tensors->scale ? tensors->scale[c] : 1) * rstd[i] * unit;
        double bias = tensors->bias ? tensors->bias[c] : 0;
        k->centre[i] = (float)channels[i].mean;
        k->gain[i] = (float)gain;
        k->shift[i] = (float)(bias - (channels[i].mean - k->centre[i]) * gain);
        k->keep[i] = -1;
        if (save && tensors->mean)
            tensors->mean[slab->instance + i] = (float)(channels[i].mean * unit);
        if (save && tensors->rstd)
            tensors->rstd[slab->instance + i] = (float)rstd[i];
    }
    for (int i = count; i < slab->width; i++) {
        k->centre[i] = k->gain[i] = k->shift[i] = 0;
        k->keep[i] = 0;
    }
    repeat_for_fold(k, slab->width, plan->fold);
}
