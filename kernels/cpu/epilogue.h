/* From a normalized value to the one that is stored. NaN passes through every activation. */
#ifndef INNORM_CPU_EPILOGUE_H
#define INNORM_CPU_EPILOGUE_H

#include "moments.h"
#include "vector.h"

#include <math.h>

#define LOG2_E 1.44269504F

struct epilogue {
    innorm_activation activation;
    float slope, low, high;
    float residual_scale, to_output;
};

INLINE struct epilogue epilogue_of(const innorm_problem *p, innorm_activation activation) {
    bool clamps = activation == INNORM_CLAMP;
    float lowest = activation == INNORM_RELU ? 0 : -INFINITY;
    return (struct epilogue){
        .activation = activation,
        .slope = activation == INNORM_LEAKY_RELU ? p->alpha : 1,
        .low = clamps ? p->min : lowest,
        .high = clamps ? p->max : INFINITY,
        .residual_scale = (float)input_unit(p),
        .to_output = innorm_is_8bit(p->output_dtype) ? 1 / p->output_scale : 1,
    };
}

/* `terms` begins with the highest power. */
INLINE vfloat polynomial(vfloat x, const float *terms, int count) {
    vfloat sum = v_all(terms[0]);
#pragma GCC unroll 8
    for (int i = 1; i < count; i++)
        sum = v_fma(sum, x, v_all(terms[i]));
    return sum;
}

/* 2^x: 0 from -126.5 down, and infinity from 127.5 up. */
INLINE vfloat v_exp2(vfloat x) {
    /* A minimax fit over +-0.5, with a relative error of 0.27 * 2^-24. */
    static const float terms[] = {0.000153534245F,
                                  0.0013398896F,
                                  0.00961843692F,
                                  0.0555033237F,
                                  0.240226477F,
                                  0.693147182F,
                                  1};
    x = v_clamp(x, v_all(-127), v_all(128));
    vfloat whole = x + ROUNDER;
    vfloat power = (vfloat)(((vbits)whole + 127) << 23);
    return polynomial(x - (whole - ROUNDER), terms, 7) * power;
}

/* The normal distribution's, at y. */
INLINE vfloat v_distribution(vfloat y) {
    /* log2 of the normal distribution's tail, fitted over 0...6 so that the tail itself is within
     * 0.71 * 2^-24. Beyond 6 the tail is under 1e-9. */
    static const float terms[] = {
        8.85740246e-06F, -5.76877428e-05F, -0.000407012616F, 0.00736317877F,
        -0.0526666492F,  -0.459164321F,    -1.15110886F,     -1};
    vfloat distance = v_abs(y);
    vfloat tail = v_keep(distance < 6, v_exp2(polynomial(distance, terms, 8)));
    return v_if_negative(y, tail, 1 - tail);
}

INLINE vfloat activate(enum epilogue_class kind, const struct epilogue *e, vfloat y) {
    if (kind == PIECEWISE)
        return v_clamp(v_if_negative(y, y * e->slope, y), v_all(e->low), v_all(e->high));
    if (e->activation == INNORM_GELU)
        return y * v_distribution(y);
    float rate = e->activation == INNORM_WSILU ? -4 * LOG2_E : -LOG2_E;
    return (e->activation == INNORM_SIGMOID ? v_all(1) : y) / (1 + v_exp2(y * rate));
}

#endif
