/* The rest of the family in fp32 nchw, with one fault or none. A thread takes an instance, and
 * works out its group's statistics for itself. */
#ifndef SELFTEST_FAULTY_FAMILY_H
#define SELFTEST_FAULTY_FAMILY_H

#include "selftest/faulty_backward.h"

ON_EITHER double family_pre_bias(const struct faulty_call *call, int64_t instance) {
    if (call->fault == FAULT_FOLDED_PRE_BIAS)
        return call->folded[2][instance];
    return call->tensors.pre_bias ? call->tensors.pre_bias[instance] : 0;
}

/* x + pre_bias, as the statistics see it. */
ON_EITHER double family_summed(const struct faulty_call *call, int64_t instance, int64_t s) {
    double x = ((const float *)call->tensors.x)[instance * call->problem.spatial + s];
    if (call->fault == FAULT_PRE_BIAS_UNCOUNTED)
        return x;
    return faulty_add(call->fault == FAULT_FP16_PRE_BIAS ? FAULT_FP16_SUMS : FAULT_NONE, x,
                      family_pre_bias(call, instance));
}

ON_EITHER struct faulty_moments family_moments(const struct faulty_call *call, int64_t first,
                                               int64_t channels) {
    const int64_t spatial = call->problem.spatial, last = first + channels - 1;
    const bool drops = call->fault == FAULT_GROUPS_LAST_DROPPED;
    const double count = (double)(channels * spatial - drops);
    struct faulty_moments m = {0, 0};
    for (int64_t i = first; i <= last; i++)
        for (int64_t s = 0; s < spatial - (drops && i == last); s++)
            m.mean += family_summed(call, i, s);
    m.mean /= count;
    for (int64_t i = first; i <= last; i++) {
        bool is_short =
            (drops && i == last) || (call->fault == FAULT_CHANNELS_LAST_DROPPED && i == first);
        for (int64_t s = 0; s < spatial - is_short; s++) {
            double distance = family_summed(call, i, s) - m.mean;
            m.variance += distance * distance;
        }
    }
    m.variance /= count;
    return m;
}

ON_EITHER struct faulty_moments family_statistics(const struct faulty_call *call,
                                                  int64_t instance) {
    const innorm_problem *p = &call->problem;
    const innorm_tensors *t = &call->tensors;
    int64_t channels = p->groups ? p->c / p->groups : 1, group = instance / channels;
    if (t->given_mean && call->fault != FAULT_GIVEN_IGNORED) {
        double spread = t->given_variance[group];
        struct faulty_moments given = {
            t->given_mean[group], call->fault == FAULT_GIVEN_DEVIATION ? spread * spread : spread};
        return given;
    }
    if (call->fault == FAULT_GROUP_BOUNDARIES)
        group = instance / FAULTY_VECTOR * FAULTY_VECTOR / channels;
    struct faulty_moments m = family_moments(call, group * channels, channels);
    if (call->fault == FAULT_NO_SPREAD) {
        m.variance = 0;
        for (int64_t i = 0; i < channels; i++)
            m.variance += family_moments(call, group * channels + i, 1).variance / (double)channels;
    }
    return m;
}

/* The only post-ops that it knows: "mul:channel relu add:tensor". */
ON_EITHER double family_post_ops(const struct faulty_call *call, double y, int64_t c, int64_t at) {
    if (call->problem.post_ops[0].step == INNORM_STEP_NONE)
        return y;
    double factor =
        ((const float *)call->tensors.operands[0])[call->fault == FAULT_ONE_OPERAND ? 0 : c];
    double term = ((const float *)call->tensors.operands[1])[at];
    return call->fault == FAULT_POST_OP_ORDER ? fmax(y * factor + term, 0.0)
                                              : fmax(y * factor, 0.0) + term;
}

ON_EITHER void family_normalize(const struct faulty_call *call, int64_t instance) {
    const innorm_problem *p = &call->problem;
    const innorm_tensors *t = &call->tensors;
    struct faulty_moments m = family_statistics(call, instance);
    int64_t c = instance % p->c;
    bool own = p->flags & INNORM_SAMPLE_WEIGHTS && call->fault != FAULT_FIRST_SAMPLES_WEIGHTS;
    bool scales = t->bias || call->fault != FAULT_LONE_SCALE;
    double epsilon = call->fault == FAULT_GROUP_FIXED_EPSILON ? 1e-6 : p->epsilon;
    double gain = (scales ? t->scale[own ? instance : c] : 1) / sqrt(m.variance + epsilon);
    double bias = t->bias ? t->bias[own ? instance : c] : 0;
    for (int64_t at = instance * p->spatial; at < (instance + 1) * p->spatial; at++) {
        double u = ((const float *)t->x)[at] + family_pre_bias(call, instance);
        ((float *)t->y)[at] = (float)family_post_ops(call, (u - m.mean) * gain + bias, c, at);
    }
}

/* Any kind of case. */
ON_EITHER void faulty_run(const struct faulty_call *call, int64_t instance) {
    const innorm_problem *p = &call->problem;
    if (p->flags & INNORM_BACKWARD)
        backward_differentiate(call, instance);
    else if (p->groups || p->flags || !call->tensors.bias)
        family_normalize(call, instance);
    else
        faulty_normalize(call, instance);
}

#endif
