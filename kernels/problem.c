#include "problem.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* Far above any memory, and low enough that padded byte counts cannot overflow. */
#define MAX_ELEMENTS 0x1p48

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
    if (p->activation == INNORM_LEAKY_RELU && !(fabsf(p->alpha) <= 1))
        return "alpha must be within -1 and 1";
    if (p->activation == INNORM_CLAMP && !(p->min <= p->max))
        return "min must not exceed max";
    if (innorm_is_8bit(p->dtype) && !is_scale(p->input_scale))
        return "input_scale must be positive and finite";
    if (innorm_is_8bit(p->output_dtype) && !is_scale(p->output_scale))
        return "output_scale must be positive and finite";
    if (p->reserved)
        return "reserved must be 0";
    return NULL;
}

innorm_status innorm_problem_check(const innorm_problem *problem, innorm_message *why) {
    const char *fault = first_fault(problem);
    return fault ? innorm_fail(why, INNORM_INVALID, "%s", fault) : INNORM_OK;
}
