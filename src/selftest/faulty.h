/* A plain fp32 instance norm, with one fault or none. It is compiled for the CPU and for the GPU,
 * where a thread takes an instance. No loop's length depends on the data. */
#ifndef SELFTEST_FAULTY_H
#define SELFTEST_FAULTY_H

#include "innorm.h"

#include <math.h>
#include <stdbool.h>

#ifdef __CUDACC__
#define ON_EITHER static inline __host__ __device__
#else
#define ON_EITHER static inline
#endif

enum fault {
    FAULT_NONE,
    FAULT_NONE_FOLDED,
    FAULT_DROPPED_TAIL,
    FAULT_S_MINUS_1,
    FAULT_CONSTANT_STATISTICS,
    FAULT_NEIGHBOURS_STATISTICS,
    FAULT_SWAPPED_LAYOUT,
    FAULT_FP16_SUMS,
    FAULT_MEAN_OF_SQUARES,
    FAULT_RAISED_EPSILON,
    FAULT_IGNORED_SCALE,
    FAULT_SAVED_VARIANCE,
    FAULT_PADDING_IN_STATISTICS,
    FAULT_UNWRITTEN_PADDING,
    FAULT_UNWRITTEN_ELEMENT,
    FAULT_ONE_NAN,
    FAULT_WRITE_PAST_END,
    FAULT_WORKSPACE_OVERRUN,
    FAULT_CHANGED_INPUT,
    FAULT_FIRST_TIME_ONLY,
    FAULT_WEARS_OUT,
    FAULT_STALE_STATISTICS,
    FAULT_FINGERPRINT,
    FAULT_FIXED_EPSILON,
    FAULT_DROPPED_LAST,
    FAULT_DROPPED_FIRST,
    FAULT_IDLES,
    FAULT_CANCELS,
    FAULT_SQUARES_OVERFLOW,
    FAULT_FIRST_AS_SHIFT,
    FAULT_GROUP_BOUNDARIES,
    FAULT_NO_SPREAD,
    FAULT_GROUPS_LAST_DROPPED,
    FAULT_CHANNELS_LAST_DROPPED,
    FAULT_GROUP_FIXED_EPSILON,
    FAULT_LONE_SCALE,
    FAULT_FIRST_SAMPLES_WEIGHTS,
    FAULT_PRE_BIAS_UNCOUNTED,
    FAULT_FP16_PRE_BIAS,
    FAULT_FOLDED_PRE_BIAS,
    FAULT_GIVEN_IGNORED,
    FAULT_GIVEN_DEVIATION,
    FAULT_POST_OP_ORDER,
    FAULT_ONE_OPERAND,
    FAULT_NO_MEAN_TERM,
    FAULT_NO_PROJECTION,
    FAULT_NO_SLOPE,
    FAULT_ONE_SAMPLES_DSCALE,
    FAULT_ACCUMULATES,
    FAULT_FP16_GRADIENT_SUMS,
    FAULT_CHANGING_ORDER,
    FAULT_STALE_SUMS,
    FAULT_LAST_DY_DROPPED
};

enum {
    FAULTY_VECTOR = 8,    /* the values that a vector loop would take at a step */
    FAULTY_FOLDED = 32,   /* the most weights of any case */
    FAULTY_GOOD_CALLS = 6 /* more than the first check makes, and fewer than any timing does */
};

struct faulty_moments {
    double mean, variance;
};

/* The workspace holds one for each instance. */
struct faulty_scratch {
    double sum;
    int64_t calls;
    double fingerprint;
    struct faulty_moments kept; /* or the backward pass's two sums */
};

struct faulty_call {
    enum fault fault;
    innorm_problem problem;         /* fp32 */
    int64_t block;                  /* B of the offset formula */
    innorm_tensors tensors;         /* with a scale */
    float folded[3][FAULTY_FOLDED]; /* scale, bias and pre_bias, as `prepare` found them */
};

/* The offset of an instance's first value; the others follow `block` apart. */
ON_EITHER int64_t faulty_start(const innorm_problem *p, int64_t block, int64_t instance) {
    int64_t n = instance / p->c, c = instance % p->c, blocks = (p->c + block - 1) / block;
    return (n * blocks + c / block) * p->spatial * block + c % block;
}

/* The lanes of padding that follow an instance's own: only the last channel has any. */
ON_EITHER int64_t faulty_padding(const innorm_problem *p, int64_t block, int64_t instance) {
    return instance % p->c == p->c - 1 ? (block - p->c % block) % block : 0;
}

ON_EITHER double faulty_add(enum fault fault, double sum, double term) {
    if (fault != FAULT_FP16_SUMS)
        return sum + term;
    int exponent;
    double digits = frexp(sum + term, &exponent);
    return ldexp(rint(ldexp(digits, 11)), exponent - 11);
}

/* The sum of (x - centre), or of its square. */
ON_EITHER double faulty_sum(const struct faulty_call *call, int64_t block, int64_t instance,
                            double centre, bool squared) {
    const innorm_problem *p = &call->problem;
    const float *x = (const float *)call->tensors.x + faulty_start(p, block, instance);
    int64_t rows = p->spatial, lanes = 1;
    if (call->fault == FAULT_DROPPED_TAIL)
        rows -= rows % FAULTY_VECTOR;
    rows -= call->fault == FAULT_DROPPED_LAST;
    if (call->fault == FAULT_PADDING_IN_STATISTICS)
        lanes += faulty_padding(p, block, instance);
    double sum = 0;
    for (int64_t s = call->fault == FAULT_DROPPED_FIRST; s < rows; s++) {
        for (int64_t lane = 0; lane < lanes; lane++) {
            double term = x[s * block + lane] - centre;
            term *= squared ? term : 1;
            if (call->fault == FAULT_SQUARES_OVERFLOW && squared && term > 65504)
                term = INFINITY;
            sum = faulty_add(call->fault, sum, term);
        }
    }
    return sum;
}

ON_EITHER struct faulty_moments faulty_statistics(const struct faulty_call *call, int64_t block,
                                                  int64_t instance) {
    enum fault fault = call->fault;
    const innorm_problem *p = &call->problem;
    struct faulty_scratch *scratch = (struct faulty_scratch *)call->tensors.workspace + instance;
    struct faulty_moments m = {0, 1};
    if (fault == FAULT_CONSTANT_STATISTICS)
        return m;
    if (fault == FAULT_NEIGHBOURS_STATISTICS)
        instance = (instance + 1) % (p->n * p->c);

    const float *x = (const float *)call->tensors.x + faulty_start(p, block, instance);
    double fingerprint = fault == FAULT_FINGERPRINT ? x[0] + 3.0 * x[(p->spatial - 1) * block] : 0;
    if ((fault == FAULT_STALE_STATISTICS || fault == FAULT_FINGERPRINT) && scratch->calls &&
        fingerprint == scratch->fingerprint)
        return scratch->kept;

    double count =
        (double)p->spatial - (fault == FAULT_DROPPED_LAST || fault == FAULT_DROPPED_FIRST);
    scratch->sum += faulty_sum(call, block, instance, 0, false);
    m.mean = scratch->sum / count;
    scratch->calls++;
    if (fault != FAULT_FIRST_TIME_ONLY &&
        (fault != FAULT_WEARS_OUT || scratch->calls < FAULTY_GOOD_CALLS))
        scratch->sum = 0;

    if (fault == FAULT_MEAN_OF_SQUARES || fault == FAULT_CANCELS || fault == FAULT_FIRST_AS_SHIFT) {
        double shift = fault == FAULT_FIRST_AS_SHIFT ? x[0] : 0;
        float square = (float)(faulty_sum(call, block, instance, shift, true) / count);
        m.variance = fmaxf(square - (float)(m.mean - shift) * (float)(m.mean - shift), 0);
    } else {
        double divisor = fault == FAULT_S_MINUS_1 ? count - 1 : count;
        m.variance = faulty_sum(call, block, instance, m.mean, true) / divisor;
    }
    scratch->fingerprint = fingerprint;
    return scratch->kept = m;
}

/* The stray writes. `last` is the offset of the last value, and `end` is just past its padding. */
ON_EITHER void faulty_trespass(const struct faulty_call *call, int64_t last, int64_t end) {
    const innorm_tensors *t = &call->tensors;
    float *y = (float *)t->y;
    if (call->fault == FAULT_ONE_NAN)
        y[last] = NAN;
    if (call->fault == FAULT_WRITE_PAST_END)
        y[end] = y[last];
    if (call->fault == FAULT_WORKSPACE_OVERRUN)
        ((struct faulty_scratch *)t->workspace)[call->problem.n * call->problem.c].sum = 0;
    if (call->fault == FAULT_CHANGED_INPUT)
        ((float *)t->x)[last] = y[last];
}

ON_EITHER void faulty_normalize(const struct faulty_call *call, int64_t instance) {
    enum fault fault = call->fault;
    const innorm_problem *p = &call->problem;
    const innorm_tensors *t = &call->tensors;
    int64_t block = fault == FAULT_SWAPPED_LAYOUT ? 1 : call->block;
    const float *x = (const float *)t->x;
    float *y = (float *)t->y;
    int64_t at = faulty_start(p, block, instance);
    if (fault == FAULT_IDLES && !isnan(y[at]) && y[at] < 1e30F &&
        ((struct faulty_scratch *)t->workspace)[instance].calls >= FAULTY_GOOD_CALLS)
        return;

    struct faulty_moments m = faulty_statistics(call, block, instance);
    double epsilon = fault == FAULT_RAISED_EPSILON  ? fmax(p->epsilon, 1e-5)
                     : fault == FAULT_FIXED_EPSILON ? 1e-6
                                                    : p->epsilon;
    double rstd = 1 / sqrt(m.variance + epsilon);
    int64_t c = instance % p->c;
    bool folded = fault == FAULT_NONE_FOLDED;
    double scale = fault == FAULT_IGNORED_SCALE ? 1 : folded ? call->folded[0][c] : t->scale[c];
    double bias = folded ? call->folded[1][c] : t->bias[c];

    bool is_last = instance == p->n * p->c - 1;
    int64_t padding = fault == FAULT_UNWRITTEN_PADDING ? 0 : faulty_padding(p, block, instance);
    int64_t rows = fault == FAULT_UNWRITTEN_ELEMENT && is_last ? p->spatial - 1 : p->spatial;
    for (int64_t s = 0; s < rows; s++, at += block) {
        y[at] = (float)(scale * (x[at] - m.mean) * rstd + bias);
        for (int64_t lane = 1; lane <= padding; lane++)
            y[at + lane] = 0;
    }
    if (t->mean)
        t->mean[instance] = (float)m.mean;
    if (t->rstd)
        t->rstd[instance] = (float)(fault == FAULT_SAVED_VARIANCE ? m.variance : rstd);
    if (is_last)
        faulty_trespass(call, at - block, at - block + padding + 1);
}

#ifdef __cplusplus
extern "C" {
#endif
innorm_status faulty_launch(const struct faulty_call *call, void *stream, innorm_message *why);
void faulty_fetch(void *to, const void *from_gpu, size_t bytes);
#ifdef __cplusplus
}
#endif

#endif
