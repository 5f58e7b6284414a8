/* `tuned` and `cpu`: libinnorm through its public API alone, so what is measured is what ships. */
#include "providers/builtin.h"

static innorm_status prepare(const struct provider_job *job, struct provider_setup *setup,
                             innorm_message *why) {
    innorm_options options = {
        .size = sizeof options,
        .device = job->provider->device,
        .threads = job->threads,
        .tuning = job->options,
    };
    innorm_plan *plan;
    innorm_status status = innorm_plan_create(job->problem, &options, &plan, why);
    if (status == INNORM_OK) {
        setup->state = plan;
        setup->workspace_size = innorm_workspace_size(plan);
    }
    return status;
}

static innorm_status run(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    return innorm_run(state, tensors, stream, why);
}

static void describe(const void *state, const innorm_tensors *tensors, char *text, size_t size) {
    innorm_plan_describe(state, tensors, text, size);
}

static void release(void *state) {
    innorm_plan_destroy(state);
}

#define LIBINNORM                                                                                  \
    .size = sizeof(struct provider), .by_default = true, .takes_options = true,                    \
    .prepare = prepare, .run = run, .describe = describe, .release = release

const struct provider provider_tuned = {
    .name = "tuned",
    .summary = "the fastest GPU kernels of this project",
    .unavailable = UNLESS_CUDA,
    .device = INNORM_CUDA,
    LIBINNORM,
};

const struct provider provider_cpu = {
    .name = "cpu",
    .summary = "the vectorized, threaded CPU kernels of this project",
    .device = INNORM_CPU,
    LIBINNORM,
};
