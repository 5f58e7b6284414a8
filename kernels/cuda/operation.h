/* The operation as a kernel receives it: the tensors, and the constants of the epilogue. */
#ifndef INNORM_OPERATION_H
#define INNORM_OPERATION_H

#include "problem.h"

#ifdef __cplusplus
extern "C" {
#endif

enum activation {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_LEAKY,   /* max(y, slope * y) */
    ACTIVATION_CLAMP,   /* min(max(y, low), high) */
    ACTIVATION_SIGMOID, /* 1 / (1 + 2^(slope * y)) */
    ACTIVATION_SILU,    /* y times that */
    ACTIVATION_GELU
};

/* A minimax fit of (1 + log2 Phi(-a)) / a, lowest power first, which has Phi within 4.9 * 2^-24. */
enum { GELU_TERMS = 5 };
#define GELU_CURVE                                                                                 \
    { -1.151083152F, -4.592766750e-01F, -5.253801944e-02F, 7.387201728e-03F, -5.188587397e-04F }

struct operation {
    const void *x;
    void *y;
    const void *residual;
    const float *scale, *bias;
    float *mean, *rstd;
    float epsilon;
    float inverse_count;        /* 1 over the values that a kernel sums together */
    float input_scale;          /* 1 unless the input is 8-bit */
    float inverse_output_scale; /* 1 unless the output is 8-bit */
    float prescale;             /* see tuned/epilogue/activation.cuh */
    float slope, low, high;
    enum activation activation;
    bool signed_input, signed_output;
    bool sample_weights;
    bool saves;          /* mean, rstd or both */
    bool loose_residual; /* it lies otherwise than x does against 16-byte boundaries */
    bool keeps_output;   /* y is small enough to be left in L2 for whatever comes next */
    int phase;           /* elements by which x lies past such a boundary */
    const float *pre_bias;
    const float *given_mean, *given_variance;
    float step_epsilon; /* epsilon over the square of input_scale */
    float bend;         /* to 8 bits, leaky ReLU of a prescaled y is y + bend * |y| */
};

struct post_op {
    innorm_step step;
    enum activation activation;
    float slope, low, high; /* as in an operation */
    innorm_operand operand;
    float number;
    bool loose; /* as a residual may be */
    const void *array;
};

struct post_ops {
    struct post_op steps[INNORM_MAX_POST_OPS];
    int count;
};

struct post_ops post_ops_of(const innorm_problem *problem, const innorm_tensors *tensors);

/* Everything but the tensors, which operation_bind adds for each call. */
struct operation operation_of(const innorm_problem *problem);
void operation_bind(struct operation *op, const innorm_tensors *tensors);

/* Whether the epilogue is more than activate<false> can do. */
bool operation_is_general(const struct operation *op);

#ifdef __cplusplus
}
#endif

#endif
