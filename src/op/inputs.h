/* A case's input tensors in host memory, generated or read from the user's files. */
#ifndef OP_INPUTS_H
#define OP_INPUTS_H

#include "base/error.h"
#include "op/op.h"

struct inputs {
    const struct bench_case *of; /* must outlive the inputs */
    /* The case's problem with its 8-bit scales fitted: give this one to providers. output_scale
     * depends on the answer, so it is final only after reference_make(). */
    innorm_problem problem;
    TENSOR_POINTERS(void, float); /* as stored, with junk in the padding; NULL if not read */
};

/* On failure there is nothing to free. */
bool inputs_make(struct inputs *inputs, const struct bench_case *c, struct error *err);

/* Likewise, with the weights of `other`, a case of the same shape. */
bool inputs_make_beside(struct inputs *inputs, const struct bench_case *c,
                        const struct inputs *other, struct error *err);

/* Also takes inputs that are all zeros. */
void inputs_free(struct inputs *inputs);

/* What is added to a large input's generated values, to fit them to an unsigned dtype. */
double inputs_centre(const struct inputs *inputs, enum tensor tensor);

/* The host memory that inputs_make() takes. */
size_t inputs_bytes(const struct bench_case *c);

/* The bytes of x or the residual, and of y, padding included. */
size_t stored_input_bytes(const innorm_problem *problem);
size_t stored_output_bytes(const innorm_problem *problem);

#endif
