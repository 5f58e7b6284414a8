/* The classic reduction variants. A provider's name is its variant's. */
#include "classic/classic.h"
#include "providers/builtin.h"

#ifdef INNORM_WITH_CUDA
static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    classic_plan *plan;
    innorm_status status = classic_plan_create(job->provider->name, job->problem, &plan, why);
    if (status == INNORM_OK) {
        setup->state = plan;
        setup->workspace_size = classic_workspace_size(plan);
    }
    return status;
}

static innorm_status run(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    return classic_run(state, tensors, stream, why);
}

static void describe(const void *state, const innorm_tensors *tensors, char *text, size_t size) {
    classic_plan_describe(state, tensors, text, size);
}

static void release(void *state) {
    classic_plan_destroy(state);
}

#define FUNCTIONS .prepare = prepare, .run = run, .describe = describe, .release = release
#else
#define FUNCTIONS .unavailable = UNLESS_CUDA
#endif

#define DEFINE_PROVIDER(variant, reduction, is_default, what)                                      \
    const struct innorm_provider provider_##variant = {                                            \
        .size = sizeof(struct innorm_provider),                                                    \
        .name = #variant,                                                                          \
        .summary = "classic kernel: " what,                                                        \
        .device = INNORM_CUDA,                                                                     \
        .role = (is_default) ? INNORM_ROLE_RIVAL : INNORM_ROLE_VARIANT,                            \
        .understands =                                                                             \
            (INNORM_UNDERSTANDS_FAMILY | ((is_default) ? INNORM_UNDERSTANDS_BACKWARD : 0)) &       \
            ~(INNORM_UNDERSTANDS_GROUPS | INNORM_UNDERSTANDS_POST_OPS),                            \
        .opt_in = !(is_default),                                                                   \
        FUNCTIONS,                                                                                 \
    };

CLASSIC_VARIANTS(DEFINE_PROVIDER)
