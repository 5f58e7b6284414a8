/* The backward pass of an instance norm and a leaky ReLU in fp32 nchw, with one fault or none. A
 * thread takes an instance, and those of sample 0 also add up their channel's weight gradients. */
#ifndef SELFTEST_FAULTY_BACKWARD_H
#define SELFTEST_FAULTY_BACKWARD_H

#include "selftest/faulty.h"

struct backward_terms {
    double h, x; /* dy * slope, and x^ */
};

ON_EITHER struct backward_terms backward_terms_at(const struct faulty_call *call, int64_t instance,
                                                  int64_t s) {
    const innorm_tensors *t = &call->tensors;
    int64_t at = instance * call->problem.spatial + s, c = instance % call->problem.c;
    struct backward_terms terms = {((const float *)t->dy)[at],
                                   ((double)((const float *)t->x)[at] - t->mean[instance]) *
                                       t->rstd[instance]};
    if (call->problem.activation == INNORM_LEAKY_RELU && call->fault != FAULT_NO_SLOPE &&
        t->scale[c] * terms.x + t->bias[c] <= 0)
        terms.h *= call->problem.alpha;
    return terms;
}

/* Of h, and of h * x^. */
ON_EITHER struct backward_terms backward_sums(const struct faulty_call *call, int64_t instance) {
    enum fault rounding = call->fault == FAULT_FP16_GRADIENT_SUMS ? FAULT_FP16_SUMS : FAULT_NONE;
    struct backward_terms sums = {0, 0};
    for (int64_t s = 0; s < call->problem.spatial - (call->fault == FAULT_LAST_DY_DROPPED); s++) {
        struct backward_terms terms = backward_terms_at(call, instance, s);
        sums.h = faulty_add(rounding, sums.h, terms.h);
        sums.x = faulty_add(rounding, sums.x, terms.h * terms.x);
    }
    return sums;
}

ON_EITHER void backward_weights(const struct faulty_call *call, int64_t c, int64_t calls) {
    const innorm_problem *p = &call->problem;
    float dscale = call->fault == FAULT_ACCUMULATES ? call->tensors.dscale[c] : 0, dbias = 0;
    for (int64_t i = 0; i < p->n; i++) {
        int64_t n = call->fault == FAULT_CHANGING_ORDER ? (i + calls) % p->n : i;
        struct backward_terms sums = backward_sums(call, n * p->c + c);
        dscale += call->fault == FAULT_ONE_SAMPLES_DSCALE && n > 0 ? 0 : (float)sums.x;
        dbias += (float)sums.h;
    }
    call->tensors.dscale[c] = dscale;
    call->tensors.dbias[c] = dbias;
}

ON_EITHER void backward_differentiate(const struct faulty_call *call, int64_t instance) {
    const innorm_problem *p = &call->problem;
    const innorm_tensors *t = &call->tensors;
    struct faulty_scratch *scratch = (struct faulty_scratch *)t->workspace + instance;
    if (call->fault != FAULT_STALE_SUMS || scratch->calls == 0) {
        struct backward_terms sums = backward_sums(call, instance);
        scratch->kept.mean = call->fault == FAULT_NO_MEAN_TERM ? 0 : sums.h;
        scratch->kept.variance = call->fault == FAULT_NO_PROJECTION ? 0 : sums.x;
    }
    double gain = (double)t->scale[instance % p->c] * t->rstd[instance];
    for (int64_t s = 0; s < p->spatial; s++) {
        struct backward_terms terms = backward_terms_at(call, instance, s);
        double means = (scratch->kept.mean + terms.x * scratch->kept.variance) / (double)p->spatial;
        ((float *)t->dx)[instance * p->spatial + s] = (float)(gain * (terms.h - means));
    }
    if (instance < p->c)
        backward_weights(call, instance, scratch->calls);
    scratch->calls++;
}

#endif
