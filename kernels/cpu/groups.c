#include "groups.h"

void innorm_cpu_pool(const innorm_problem *p, const innorm_tensors *tensors, int64_t first_instance,
                     int64_t count, struct moments *channels) {
    int64_t size = innorm_group_channels(p);
    double per_unit = 1 / input_unit(p), per_channel = 1 / (double)size;
    for (int64_t first = 0; size > 1 && first < count; first += size) {
        struct moments *group = channels + first;
        double sum = 0, within = 0, between = 0;
        for (int64_t i = 0; i < size; i++) {
            group[i].mean += pre_bias_of(tensors, first_instance + first + i) * per_unit;
            sum += group[i].mean - group[0].mean; /* so a constant stays one */
        }
        double mean = group[0].mean + sum * per_channel;
        for (int64_t i = 0; i < size; i++) {
            within += group[i].m2;
            between += (group[i].mean - mean) * (group[i].mean - mean);
        }
        double m2 = (within + between * (double)p->spatial) * per_channel;
        for (int64_t i = 0; i < size; i++)
            group[i] = (struct moments){
                mean - pre_bias_of(tensors, first_instance + first + i) * per_unit, m2};
    }
}

void innorm_cpu_take_given(const innorm_problem *p, const innorm_tensors *tensors,
                           const struct slab *slab, struct moments *channels) {
    int64_t size = innorm_group_channels(p), group = slab->instance / size;
    int64_t left = size - slab->instance % size;
    double per_unit = 1 / input_unit(p), to_m2 = per_unit * per_unit * (double)p->spatial;
    for (int i = 0; i < slab->channels; i++) {
        double mean = tensors->given_mean[group] - pre_bias_of(tensors, slab->instance + i);
        channels[i] = (struct moments){mean * per_unit, tensors->given_variance[group] * to_m2};
        if (--left == 0) {
            group++;
            left = size;
        }
    }
}
