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

static inline bool innorm_is_8bit(innorm_dtype dtype) {
    return dtype == INNORM_INT8 || dtype == INNORM_UINT8;
}

static inline int innorm_dtype_bytes(innorm_dtype dtype) {
    return dtype == INNORM_FP32 ? 4 : innorm_is_8bit(dtype) ? 1 : 2;
}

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
