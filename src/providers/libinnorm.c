/* `tuned` and `cpu`: libinnorm, run through its public API, so what is measured is what ships. */
#include "providers/builtin.h"

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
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

static void tunings(const struct innorm_job *job, innorm_offer *offer, void *context) {
    struct innorm_setup setup = {.size = sizeof setup};
    if (prepare(job, &setup, NULL) != INNORM_OK)
        return;
    innorm_plan_tunings(setup.state, offer, context);
    release(setup.state);
}

static bool check_gpu_options(const char *options, innorm_message *why) {
    return innorm_tuning_check(INNORM_CUDA, options, why) == INNORM_OK;
}

static bool check_cpu_options(const char *options, innorm_message *why) {
    return innorm_tuning_check(INNORM_CPU, options, why) == INNORM_OK;
}

#define LIBINNORM                                                                                  \
    .size = sizeof(struct innorm_provider), .takes_options = true, .prepare = prepare, .run = run, \
    .describe = describe, .release = release, .tunings = tunings, .role = INNORM_ROLE_LEAD,        \
    .understands = INNORM_UNDERSTANDS_FAMILY | INNORM_UNDERSTANDS_BACKWARD

const struct innorm_provider provider_tuned = {
    .name = "tuned",
    .summary = "the fastest GPU kernels of this project",
    .unavailable = UNLESS_CUDA,
    .device = INNORM_CUDA,
    .check_options = check_gpu_options,
    LIBINNORM,
};

const struct innorm_provider provider_cpu = {
    .name = "cpu",
    .summary = "the vectorized, threaded CPU kernels of this project",
    .device = INNORM_CPU,
    .check_options = check_cpu_options,
    LIBINNORM,
};
