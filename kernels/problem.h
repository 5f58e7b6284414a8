/* Facts that follow from an innorm_problem, for every backend. */
#ifndef INNORM_PROBLEM_H
#define INNORM_PROBLEM_H

#include "innorm.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

static inline int64_t innorm_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t innorm_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t innorm_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t innorm_gcd(int64_t a, int64_t b) {
    return b ? innorm_gcd(b, a % b) : a;
}

/* Never 0, since it is divided by. */
static inline int64_t innorm_lcm(int64_t a, int64_t b) {
    return innorm_max(a / innorm_gcd(a, b) * b, 1);
}

static inline bool innorm_is_8bit(innorm_dtype dtype) {
    return dtype == INNORM_INT8 || dtype == INNORM_UINT8;
}

static inline int innorm_dtype_bytes(innorm_dtype dtype) {
    return dtype == INNORM_FP32 ? 4 : innorm_is_8bit(dtype) ? 1 : 2;
}

static inline int64_t innorm_groups(const innorm_problem *problem) {
    return problem->groups ? problem->groups : problem->c;
}

/* The channels of a group. */
static inline int64_t innorm_group_channels(const innorm_problem *problem) {
    return problem->groups ? problem->c / problem->groups : 1;
}

/* The channels whose values are summed together: 1 where the statistics are given. */
static inline int64_t innorm_pooled_channels(const innorm_problem *problem) {
    return problem->flags & INNORM_GIVEN_STATISTICS ? 1 : innorm_group_channels(problem);
}

/* The values in scale or bias. Instance n * C + c has the one at that number modulo this. */
static inline int64_t innorm_weight_count(const innorm_problem *problem) {
    return problem->c * (problem->flags & INNORM_SAMPLE_WEIGHTS ? problem->n : 1);
}

static inline int innorm_post_op_count(const innorm_problem *problem) {
    int count = 0;
    while (count < INNORM_MAX_POST_OPS && problem->post_ops[count].step != INNORM_STEP_NONE)
        count++;
    return count;
}

/* The post-op that reads a call's operands[index], or NULL. */
const innorm_post_op *innorm_operand_reader(const innorm_problem *problem, int index);

/* The array that a post-op reads, or NULL. */
const void *innorm_operand_of(const innorm_problem *problem, const innorm_tensors *tensors,
                              int step);

/* Whether it is the problem's own, or a post-op's. */
bool innorm_uses_activation(const innorm_problem *problem, innorm_activation activation);

/* B of the offset formula: the channels stored side by side, padding included. */
int64_t innorm_block_channels(const innorm_problem *problem);

/* The elements of x or y, padding included. */
int64_t innorm_stored_elements(const innorm_problem *problem);

innorm_status innorm_problem_check(const innorm_problem *problem, innorm_message *why);

/* Writes the message, unless `why` is NULL, and returns `status`. */
innorm_status innorm_fail(innorm_message *why, innorm_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
