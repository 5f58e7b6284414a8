/* The forward operation. docs/check.md states it, and its error units. */
#ifndef OP_FORWARD_FORWARD_H
#define OP_FORWARD_FORWARD_H

#include "op/reference.h"

extern const struct op op_forward;

void forward_start(struct expectation *e, const struct patch *strip);
void forward_expect(struct expectation *e, const struct patch *tile);

#endif
