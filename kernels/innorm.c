#include "backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct innorm_plan {
    const struct innorm_backend *backend; /* NULL for an empty tensor */
    innorm_problem problem;
    size_t workspace_size;
    max_align_t state[];
};

static const struct {
    const struct innorm_backend *forward, *backward; /* NULL if this build lacks it */
    innorm_status (*tuning_check)(const char *tuning, innorm_message *why);
} DEVICES[] = {
    [INNORM_CPU] = {&innorm_cpu_backend, &innorm_cpu_backend, innorm_cpu_tuning_check},
#ifdef INNORM_WITH_CUDA
    [INNORM_CUDA] = {&innorm_cuda_backend, &innorm_cuda_backward_backend, innorm_cuda_tuning_check},
#else
    [INNORM_CUDA] = {NULL, NULL, innorm_cuda_tuning_check},
#endif
};

/* A public struct's size in the first version, which ended at `last`, and in this one. */
struct layout {
    const char *name;
    size_t first_size, size;
};

#define LAYOUT(type, last)                                                                         \
    { #type, offsetof(type, last) + sizeof((type){0}.last), sizeof(type) }
static const struct layout PROBLEM = LAYOUT(innorm_problem, reserved);
static const struct layout OPTIONS = LAYOUT(innorm_options, tuning);
static const struct layout TENSORS = LAYOUT(innorm_tensors, workspace);

/* More than any version will have: such a size was never set, and its bytes must not be read. */
enum { MAX_STRUCT_BYTES = 1024 };

/* Copies a caller's struct of any version into this version's. Fields that it lacks become zero,
 * and those that only it has must be zero, or a request would be silently ignored. */
static innorm_status adopt(const struct layout *layout, const void *given, void *own,
                           innorm_message *why) {
    memset(own, 0, layout->size);
    if (!given)
        return innorm_fail(why, INNORM_INVALID, "the %s must not be NULL", layout->name);
    size_t size = *(const size_t *)given;
    if (size < layout->first_size || size > MAX_STRUCT_BYTES)
        return innorm_fail(why, INNORM_INVALID, "set %s.size to its sizeof, not %zu", layout->name,
                           size);
    for (size_t at = layout->size; at < size; at++)
        if (((const char *)given)[at])
            return innorm_fail(why, INNORM_UNSUPPORTED,
                               "the %s sets a field that needs a newer libinnorm", layout->name);
    memcpy(own, given, size < layout->size ? size : layout->size);
    return INNORM_OK;
}

int innorm_version(void) {
    return INNORM_VERSION_NUMBER;
}

innorm_status innorm_tuning_check(innorm_device device, const char *tuning, innorm_message *why) {
    if ((size_t)device >= sizeof DEVICES / sizeof *DEVICES)
        return innorm_fail(why, INNORM_INVALID, "unknown device");
    return tuning ? DEVICES[device].tuning_check(tuning, why) : INNORM_OK;
}

static innorm_status make_plan(const innorm_problem *problem, const innorm_options *options,
                               innorm_plan **plan, innorm_message *why) {
    const struct innorm_backend *backend = problem->flags & INNORM_BACKWARD
                                               ? DEVICES[options->device].backward
                                               : DEVICES[options->device].forward;
    if (!backend)
        return innorm_fail(why, INNORM_UNSUPPORTED, "libinnorm was built without that device");
    innorm_plan *made = calloc(1, sizeof *made + backend->state_size);
    if (!made)
        return innorm_fail(why, INNORM_NO_MEMORY, "no memory for a plan");
    made->problem = *problem;
    innorm_status status = INNORM_OK;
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

innorm_status innorm_plan_create(const innorm_problem *problem, const innorm_options *options,
                                 innorm_plan **plan, innorm_message *why) {
    if (!plan)
        return innorm_fail(why, INNORM_INVALID, "plan must not be NULL");
    *plan = NULL;
    innorm_problem own_problem;
    innorm_options own_options;
    innorm_status status = adopt(&PROBLEM, problem, &own_problem, why);
    if (status == INNORM_OK)
        status = adopt(&OPTIONS, options, &own_options, why);
    if (status == INNORM_OK)
        status = innorm_problem_check(&own_problem, why);
    if (status == INNORM_OK)
        status = innorm_tuning_check(own_options.device, own_options.tuning, why);
    return status == INNORM_OK ? make_plan(&own_problem, &own_options, plan, why) : status;
}

void innorm_plan_destroy(innorm_plan *plan) {
    free(plan);
}

size_t innorm_workspace_size(const innorm_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

static const char *family_fault(const innorm_problem *p, const innorm_tensors *t) {
    bool given = p->flags & INNORM_GIVEN_STATISTICS;
    if (!t->pre_bias != !(p->flags & INNORM_PRE_BIAS))
        return "pre_bias must be set if the problem has INNORM_PRE_BIAS, and only then";
    if (!t->given_mean == given || !t->given_variance == given)
        return "given_mean and given_variance must be set if the problem has "
               "INNORM_GIVEN_STATISTICS, and only then";
    if (((uintptr_t)t->pre_bias | (uintptr_t)t->given_mean | (uintptr_t)t->given_variance) %
        sizeof(float))
        return "pre_bias and the given statistics must be aligned to their elements";
    for (int i = 0; i < INNORM_MAX_POST_OPS; i++) {
        const innorm_post_op *reader = innorm_operand_reader(p, i);
        if (!reader != !t->operands[i])
            return "operands must hold one array for each post-op that reads one, with no gaps";
        bool like_x = reader && reader->operand == INNORM_OPERAND_TENSOR;
        if ((uintptr_t)t->operands[i] %
            (unsigned)innorm_dtype_bytes(like_x ? p->dtype : INNORM_FP32))
            return "an operand must be aligned to its elements";
        if (reader && t->operands[i] == t->y)
            return "y must not be an operand";
    }
    return NULL;
}

static const char *forward_fault(const innorm_problem *p, const innorm_tensors *t) {
    unsigned in_bytes = (unsigned)innorm_dtype_bytes(p->dtype);
    unsigned out_bytes = (unsigned)innorm_dtype_bytes(p->output_dtype);
    if (!t->x || !t->y)
        return "x and y must not be NULL";
    if (((uintptr_t)t->x | (uintptr_t)t->residual) % in_bytes || (uintptr_t)t->y % out_bytes)
        return "x, y and residual must be aligned to their elements";
    if (t->x == t->y && in_bytes != out_bytes)
        return "y can be x only where both dtypes have one width";
    if (t->residual == t->y)
        return "y must not be the residual";
    if (t->dy || t->dx || t->dscale || t->dbias || t->dresidual || t->dpre_bias)
        return "gradients need a problem with INNORM_BACKWARD";
    return NULL;
}

static const char *backward_fault(const innorm_problem *p, const innorm_tensors *t) {
    if (!t->x || !t->dy || !t->dx || !t->mean || !t->rstd)
        return "x, dy, dx, mean and rstd must not be NULL";
    if (t->y)
        return "the backward pass takes no y";
    if (((uintptr_t)t->x | (uintptr_t)t->residual | (uintptr_t)t->dy | (uintptr_t)t->dx |
         (uintptr_t)t->dresidual) %
            (unsigned)innorm_dtype_bytes(p->dtype) ||
        ((uintptr_t)t->dscale | (uintptr_t)t->dbias | (uintptr_t)t->dpre_bias) % sizeof(float))
        return "x, residual and the gradients must be aligned to their elements";
    if (t->dx == t->x || t->dx == t->residual || t->dx == t->dresidual)
        return "dx may be dy, and no other tensor";
    if ((t->dresidual && !t->residual) || (t->dpre_bias && !t->pre_bias))
        return "dresidual needs a residual, and dpre_bias a pre_bias";
    return NULL;
}

static const char *first_fault(const innorm_plan *plan, const innorm_tensors *t) {
    const char *fault =
        (plan->problem.flags & INNORM_BACKWARD ? backward_fault : forward_fault)(&plan->problem, t);
    if (fault)
        return fault;
    if (((uintptr_t)t->scale | (uintptr_t)t->bias | (uintptr_t)t->mean | (uintptr_t)t->rstd) %
        sizeof(float))
        return "scale, bias, mean and rstd must be aligned to their elements";
    if (plan->workspace_size && (!t->workspace || (uintptr_t)t->workspace % 16))
        return "this plan needs a workspace, aligned to 16 bytes";
    return family_fault(&plan->problem, t);
}

innorm_status innorm_run(const innorm_plan *plan, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    if (!plan)
        return innorm_fail(why, INNORM_INVALID, "plan must not be NULL");
    if (!plan->backend)
        return INNORM_OK;
    innorm_tensors own;
    innorm_status status = adopt(&TENSORS, tensors, &own, why);
    if (status != INNORM_OK)
        return status;
    const char *fault = first_fault(plan, &own);
    if (fault)
        return innorm_fail(why, INNORM_INVALID, "%s", fault);
    return plan->backend->run(plan->state, &own, stream, why);
}

void innorm_plan_describe(const innorm_plan *plan, const innorm_tensors *tensors, char *text,
                          size_t size) {
    innorm_tensors own;
    bool known = adopt(&TENSORS, tensors, &own, NULL) == INNORM_OK;
    if (plan && plan->backend)
        plan->backend->describe(plan->state, known ? &own : NULL, text, size);
    else
        snprintf(text, size, "%s", plan ? "empty tensor" : "no plan");
}

void innorm_plan_tunings(const innorm_plan *plan, innorm_tuning_visitor *visit, void *context) {
    if (plan && plan->backend)
        plan->backend->tunings(plan->state, visit, context);
}
