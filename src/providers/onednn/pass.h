/* One oneDNN primitive with its arguments, made once and then pointed at each call's tensors. */
#ifndef PROVIDERS_ONEDNN_PASS_H
#define PROVIDERS_ONEDNN_PASS_H

#include "providers/onednn/library.h"

enum operand {
    OPERAND_X,
    OPERAND_Y,
    OPERAND_RESIDUAL,
    OPERAND_SCALE,
    OPERAND_BIAS,
    OPERAND_MEAN,
    OPERAND_VARIANCE,
    OPERAND_PRE_BIAS,
    OPERAND_SUM, /* x + pre_bias, in fp32 */
    OPERAND_DY,
    OPERAND_H, /* dy * slope */
    OPERAND_DX,
    OPERAND_DSCALE,
    OPERAND_DBIAS,
    OPERAND_DPRE_BIAS,
    OPERAND_POST_OP, /* and one for each later step */
    OPERAND_OUTPUT_SCALE = OPERAND_POST_OP + INNORM_MAX_POST_OPS,
    OPERAND_SCRATCHPAD,
    OPERANDS
};

struct pass {
    dnnl_primitive_desc_t descriptor;
    dnnl_primitive_t primitive;
    const char *name; /* of the implementation */
    size_t scratchpad_bytes;
    int count;
    dnnl_exec_arg_t arguments[OPERANDS];
    enum operand operands[OPERANDS];
};

/* A pass starts as zeros, and needs pass_release even if making it fails. Of `t` it matters
 * only which tensors there are. */

/* x + pre_bias, in the units of x. */
dnnl_status_t pass_add_pre_bias(struct pass *pass, const innorm_problem *p);

/* All the rest: group normalization, with what follows it as post-ops. */
dnnl_status_t pass_normalize(struct pass *pass, const innorm_problem *p, const innorm_tensors *t);

/* What follows it alone, in place on a floating-point y. */
dnnl_status_t pass_epilogue(struct pass *pass, const innorm_problem *p, const innorm_tensors *t);

/* dy * slope, where y holds what the activation was given. */
dnnl_status_t pass_slope(struct pass *pass, const innorm_problem *p);

/* dx, dscale and dbias from that. With `as_batch`, the problem is one sample's instances. */
dnnl_status_t pass_gradients(struct pass *pass, const innorm_problem *p, const innorm_tensors *t,
                             bool as_batch);

/* The sum of dx over each instance of one sample. */
dnnl_status_t pass_sum_dx(struct pass *pass, const innorm_problem *p);

dnnl_status_t pass_run(const struct pass *pass, const void *const data[OPERANDS]);

/* Leaves it as zeros. */
void pass_release(struct pass *pass);

/* What an 8-bit x is multiplied by; otherwise 1. oneDNN normalizes the stored values. */
static inline double input_unit(const innorm_problem *p) {
    return innorm_is_8bit(p->dtype) ? p->input_scale : 1;
}

#endif
