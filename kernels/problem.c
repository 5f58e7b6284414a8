#include "problem.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* Far above any memory, and low enough that padded byte counts cannot overflow. */
#define MAX_ELEMENTS 0x1p48
#define KNOWN_FLAGS                                                                                \
    (INNORM_SAMPLE_WEIGHTS | INNORM_PRE_BIAS | INNORM_GIVEN_STATISTICS | INNORM_BACKWARD)

int64_t innorm_block_channels(const innorm_problem *problem) {
    switch (problem->format) {
    case INNORM_NHWC:
        return innorm_max(problem->c, 1);
    case INNORM_HWC8:
        return innorm_ceil_div(innorm_max(problem->c, 1), 8) * 8;
    case INNORM_CHW32:
        return 32;
    default:
        return 1;
    }
}

int64_t innorm_stored_elements(const innorm_problem *problem) {
    int64_t block = innorm_block_channels(problem);
    return problem->n * innorm_ceil_div(problem->c, block) * block * problem->spatial;
}

const innorm_post_op *innorm_operand_reader(const innorm_problem *problem, int index) {
    for (int i = 0; i < innorm_post_op_count(problem); i++) {
        const innorm_post_op *op = &problem->post_ops[i];
        if (op->step != INNORM_STEP_ACTIVATION && op->operand != INNORM_OPERAND_NUMBER &&
            index-- == 0)
            return op;
    }
    return NULL;
}

const void *innorm_operand_of(const innorm_problem *problem, const innorm_tensors *tensors,
                              int step) {
    for (int index = 0; index <= step; index++)
        if (innorm_operand_reader(problem, index) == &problem->post_ops[step])
            return tensors->operands[index];
    return NULL;
}

bool innorm_uses_activation(const innorm_problem *problem, innorm_activation activation) {
    for (int i = 0; i < innorm_post_op_count(problem); i++)
        if (problem->post_ops[i].step == INNORM_STEP_ACTIVATION &&
            problem->post_ops[i].activation == activation)
            return true;
    return problem->activation == activation;
}

innorm_status innorm_fail(innorm_message *why, innorm_status status, const char *format, ...) {
    if (why) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(why->text, sizeof why->text, format, arguments);
        va_end(arguments);
    }
    return status;
}

static bool converts(innorm_dtype from, innorm_dtype to) {
    return from == to || (from == INNORM_FP16 && innorm_is_8bit(to)) ||
           (innorm_is_8bit(from) && to == INNORM_FP16);
}

static bool is_scale(float scale) {
    return isfinite(scale) && scale > 0;
}

static const char *post_op_fault(const innorm_problem *p) {
    for (int i = 0; i < INNORM_MAX_POST_OPS; i++) {
        const innorm_post_op *op = &p->post_ops[i];
        if ((unsigned)op->step > INNORM_STEP_MAX || (unsigned)op->activation > INNORM_GELU ||
            (unsigned)op->operand > INNORM_OPERAND_TENSOR)
            return "a post-op has an unknown step, activation or operand";
        if (op->step != INNORM_STEP_NONE && i > innorm_post_op_count(p))
            return "the post-ops in use must come first";
        if (!isfinite(op->number))
            return "a post-op's number must be finite";
    }
    return NULL;
}

static const char *first_fault(const innorm_problem *p) {
    if (p->n < 0 || p->c < 0 || p->spatial < 0)
        return "n, c and spatial must not be negative";
    if (fmax((double)p->n, 1) * fmax((double)p->c, 1) * fmax((double)p->spatial, 1) > MAX_ELEMENTS)
        return "the tensor has more than 2^48 elements";
    if ((unsigned)p->dtype > INNORM_UINT8 || (unsigned)p->output_dtype > INNORM_UINT8)
        return "unknown dtype";
    if (!converts(p->dtype, p->output_dtype))
        return "output_dtype must be dtype, 8-bit from fp16, or fp16 from 8-bit";
    if ((unsigned)p->format > INNORM_CHW32)
        return "unknown format";
    if ((unsigned)p->activation > INNORM_GELU)
        return "unknown activation";
    if (!isfinite(p->epsilon) || p->epsilon < 0)
        return "epsilon must be finite and not negative";
    if (innorm_uses_activation(p, INNORM_LEAKY_RELU) && !(fabsf(p->alpha) <= 1))
        return "alpha must be within -1 and 1";
    if (innorm_uses_activation(p, INNORM_CLAMP) && !(p->min <= p->max))
        return "min must not exceed max";
    if (innorm_is_8bit(p->dtype) && !is_scale(p->input_scale))
        return "input_scale must be positive and finite";
    if (innorm_is_8bit(p->output_dtype) && !is_scale(p->output_scale))
        return "output_scale must be positive and finite";
    if (p->reserved)
        return "reserved must be 0";
    if (p->groups < 0 || (p->groups > 0 && p->c % p->groups))
        return "groups must divide c";
    if (p->flags & INNORM_BACKWARD && (innorm_is_8bit(p->dtype) || innorm_is_8bit(p->output_dtype)))
        return "8-bit tensors have no backward pass";
    if (p->flags & INNORM_BACKWARD && p->flags & INNORM_GIVEN_STATISTICS)
        return "given statistics have no backward pass";
    if (p->flags & INNORM_BACKWARD && innorm_post_op_count(p))
        return "post_ops have no backward pass";
    return post_op_fault(p);
}

innorm_status innorm_problem_check(const innorm_problem *problem, innorm_message *why) {
    if (problem->flags & ~(uint64_t)KNOWN_FLAGS)
        return innorm_fail(why, INNORM_UNSUPPORTED, "a flag is set that needs a newer libinnorm");
    const char *fault = first_fault(problem);
    return fault ? innorm_fail(why, INNORM_INVALID, "%s", fault) : INNORM_OK;
}
