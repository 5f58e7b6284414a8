/* Linked around libinnorm with ld --wrap, this makes an innorm-bench whose kernels are really
 * slower, for scripts/gate-trial.sh. Every call first normalizes the first $INNORM_PLANT of its
 * tensor (0.1 for a tenth), which the real work then overwrites. It serves one plan at a time, and
 * no case that is in place. */
#include "innorm.h"

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(innorm_plan_create) __real_innorm_plan_create, __wrap_innorm_plan_create;
__typeof__(innorm_workspace_size) __real_innorm_workspace_size, __wrap_innorm_workspace_size;
__typeof__(innorm_run) __real_innorm_run, __wrap_innorm_run;

static innorm_plan *extra;

innorm_status __wrap_innorm_plan_create(const innorm_problem *problem,
                                        const innorm_options *options, innorm_plan **plan,
                                        innorm_message *why) {
    const char *setting = getenv("INNORM_PLANT");
    double share = setting ? strtod(setting, NULL) : 0;
    innorm_plan_destroy(extra);
    extra = NULL;
    if (share > 0) {
        innorm_problem part = *problem;
        if (share < 1)
            part.spatial = 1 + (int64_t)(share * (double)(problem->spatial - 1));
        innorm_status status = __real_innorm_plan_create(&part, options, &extra, why);
        if (status != INNORM_OK)
            return status;
    }
    return __real_innorm_plan_create(problem, options, plan, why);
}

/* The extra work has a workspace of its own, after the plan's. */
static size_t extra_offset(const innorm_plan *plan) {
    return (__real_innorm_workspace_size(plan) + 255) / 256 * 256;
}

size_t __wrap_innorm_workspace_size(const innorm_plan *plan) {
    return extra_offset(plan) + (extra ? __real_innorm_workspace_size(extra) : 0);
}

innorm_status __wrap_innorm_run(const innorm_plan *plan, const innorm_tensors *tensors,
                                void *stream, innorm_message *why) {
    if (extra) {
        innorm_tensors part = *tensors;
        if (part.workspace)
            part.workspace = (char *)part.workspace + extra_offset(plan);
        innorm_status status = __real_innorm_run(extra, &part, stream, why);
        if (status != INNORM_OK)
            return status;
    }
    return __real_innorm_run(plan, tensors, stream, why);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
