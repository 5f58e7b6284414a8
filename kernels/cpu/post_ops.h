/* The post-ops. One copy of this code serves every loop of the second pass. */
#ifndef INNORM_CPU_POST_OPS_H
#define INNORM_CPU_POST_OPS_H

#include "epilogue.h"

struct chain {
    innorm_dtype dtype;
    int count;
    struct epilogue first; /* the problem's own activation */
    struct {
        innorm_step step;
        struct epilogue activation;
        const void *tensor; /* the operand, if it is like x */
    } links[INNORM_MAX_POST_OPS];
};

static void chain_open(struct chain *chain, const innorm_problem *p,
                       const innorm_tensors *tensors) {
    chain->dtype = p->dtype;
    chain->count = innorm_post_op_count(p);
    chain->first = epilogue_of(p, p->activation);
    for (int i = 0; i < chain->count; i++) {
        const innorm_post_op *op = &p->post_ops[i];
        chain->links[i].step = op->step;
        chain->links[i].activation = epilogue_of(p, op->activation);
        chain->links[i].tensor =
            op->operand == INNORM_OPERAND_TENSOR ? innorm_operand_of(p, tensors, i) : NULL;
    }
}

INLINE vfloat activate_any(const struct epilogue *e, vfloat y) {
    return e->activation >= INNORM_SIGMOID ? activate(SMOOTH, e, y) : activate(PIECEWISE, e, y);
}

INLINE vfloat combine(innorm_step step, vfloat y, vfloat operand) {
    switch (step) {
    case INNORM_STEP_ADD:
        return y + operand;
    case INNORM_STEP_SUB:
        return y - operand;
    case INNORM_STEP_MUL:
        return y * operand;
    case INNORM_STEP_DIV:
        return y / operand;
    default:
        return v_choose(v_is_number(operand),
                        step == INNORM_STEP_MIN ? v_min(operand, y) : v_max(operand, y), operand);
    }
}

/* For `count` elements from `at`, whose other operands are in `operands`. */
__attribute__((noinline)) static vfloat chain_apply(const struct chain *chain, vfloat y, int64_t at,
                                                    int count, const vfloat *operands) {
    y = activate_any(&chain->first, y);
    for (int i = 0; i < chain->count; i++) {
        const void *tensor = chain->links[i].tensor;
        if (chain->links[i].step == INNORM_STEP_ACTIVATION) {
            y = activate_any(&chain->links[i].activation, y);
            continue;
        }
        vfloat operand = operands[i];
        if (tensor)
            operand = chain->first.residual_scale *
                      (count == LANES ? v_load(chain->dtype, tensor, at, LANES)
                                      : v_load(chain->dtype, tensor, at, count & (LANES - 1)));
        y = combine(chain->links[i].step, y, operand);
    }
    return y;
}

#endif
