/* The forward operation. docs/check.md states it, and its error units. */
#ifndef OP_FORWARD_FORWARD_H
#define OP_FORWARD_FORWARD_H

#include "op/reference.h"

extern const struct op op_forward;

void forward_expect(struct expectation *e, const struct patch *tile);

/* The rest is also the backward pass's. */

enum extent forward_extent(const struct bench_case *c, enum tensor tensor);
uint32_t forward_additions(const struct bench_case *c);
float forward_factor(const struct inputs *inputs, enum tensor tensor, int64_t index);
float forward_term(const struct inputs *inputs, enum tensor tensor, int64_t index);
float forward_pre_bias(const struct inputs *inputs, enum tensor tensor, int64_t index);

// clang-format off
#define FORWARD_INPUTS \
    [TENSOR_X] = {"its input x", .shifted = true, .stream = STREAM_X}, \
    [TENSOR_SCALE] = {"scale", .stream = STREAM_SCALE, .generate = forward_factor, .neutral = 1}, \
    [TENSOR_BIAS] = {"bias", .stream = STREAM_BIAS, .generate = forward_term}, \
    [TENSOR_RESIDUAL] = {"the residual", .stream = STREAM_RESIDUAL}, \
    [TENSOR_PRE_BIAS] = {"pre_bias", .per_call = true, .stream = STREAM_PRE_BIAS, \
                         .generate = forward_pre_bias}
// clang-format on

void forward_start(struct expectation *e, const struct patch *strip);

#endif
