#include "backend.h"

#include <stdio.h>
#include <stdlib.h>

struct innorm_plan {
    const struct innorm_backend *backend; /* NULL for an empty tensor */
    innorm_problem problem;
    size_t workspace_size;
    max_align_t state[];
};

static const struct innorm_backend *backend_of(innorm_device device) {
#ifdef INNORM_WITH_CUDA
    if (device == INNORM_CUDA)
        return &innorm_cuda_backend;
#endif
    return device == INNORM_CPU ? &innorm_cpu_backend : NULL;
}

innorm_status innorm_plan_create(const innorm_problem *problem, const innorm_options *options,
                                 innorm_plan **plan, innorm_message *why) {
    if (!problem || !options || !plan)
        return innorm_fail(why, INNORM_INVALID, "problem, options and plan must not be NULL");
    *plan = NULL;
    if (problem->size < sizeof *problem || options->size < sizeof *options)
        return innorm_fail(why, INNORM_INVALID, "set each struct's size field to its sizeof");
    innorm_status status = innorm_problem_check(problem, why);
    if (status != INNORM_OK)
        return status;
    const struct innorm_backend *backend = backend_of(options->device);
    if (!backend)
        return innorm_fail(why, INNORM_UNSUPPORTED, "libinnorm was built without that device");

    innorm_plan *made = calloc(1, sizeof *made + backend->state_size);
    if (!made)
        return innorm_fail(why, INNORM_NO_MEMORY, "no memory for a plan");
    made->problem = *problem;
    if (innorm_stored_elements(problem) > 0) {
        made->backend = backend;
        status = backend->plan(made->state, problem, options, &made->workspace_size, why);
    }
    if (status == INNORM_OK)
        *plan = made;
    else
        free(made);
    return status;
}

void innorm_plan_destroy(innorm_plan *plan) {
    free(plan);
}

size_t innorm_workspace_size(const innorm_plan *plan) {
    return plan->workspace_size;
}

static const char *first_fault(const innorm_plan *plan, const innorm_tensors *t) {
    unsigned in_bytes = (unsigned)innorm_dtype_bytes(plan->problem.dtype);
    unsigned out_bytes = (unsigned)innorm_dtype_bytes(plan->problem.output_dtype);
    if (!t || t->size < sizeof *t)
        return "set the tensors' size field to its sizeof";
    if (!t->x || !t->y)
        return "x and y must not be NULL";
    if (((uintptr_t)t->x | (uintptr_t)t->residual) % in_bytes || (uintptr_t)t->y % out_bytes)
        return "x, y and residual must be aligned to their elements";
    if (t->x == t->y && in_bytes != out_bytes)
        return "y can be x only where both dtypes have one width";
    if (plan->workspace_size && (!t->workspace || (uintptr_t)t->workspace % 16))
        return "this plan needs a workspace, aligned to 16 bytes";
    return NULL;
}

innorm_status innorm_run(const innorm_plan *plan, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    if (!plan)
        return innorm_fail(why, INNORM_INVALID, "plan must not be NULL");
    if (!plan->backend)
        return INNORM_OK;
    const char *fault = first_fault(plan, tensors);
    if (fault)
        return innorm_fail(why, INNORM_INVALID, "%s", fault);
    return plan->backend->run(plan->state, tensors, stream, why);
}

void innorm_plan_describe(const innorm_plan *plan, const innorm_tensors *tensors, char *text,
                          size_t size) {
    if (plan->backend)
        plan->backend->describe(plan->state, tensors, text, size);
    else
        snprintf(text, size, "empty tensor");
}

void innorm_plan_tunings(const innorm_plan *plan, innorm_tuning_visitor *visit, void *context) {
    if (plan->backend)
        plan->backend->tunings(plan->state, visit, context);
}
