#include "selftest/selftest.h"

#include "config/config.h"
#include "problem.h"
#include "selftest/faulty.h"

#include <stdlib.h>
#include <string.h>

enum scene { SCENE_ORDINARY, SCENE_PADDED, SCENE_FAR_MEAN, SCENE_QUIET, SCENE_TIMED, SCENE_COUNT };

const size_t selftest_scene_count = SCENE_COUNT;

/* Instances are small, since in a large one a single miscounted value is within the tolerance. */
static const char *const SCENES[SCENE_COUNT][8] = {
    [SCENE_ORDINARY] = {"dtype=fp32", "shape=2x6x9x11", "format=nhwc"},
    [SCENE_PADDED] = {"dtype=fp32", "shape=2x3x7x7", "format=hwc8", "save_stats=true"},
    [SCENE_FAR_MEAN] = {"dtype=fp32", "shape=2x4x1024", "data.kind=normal", "data.mean=100",
                        "data.std=0.01"},
    [SCENE_QUIET] = {"dtype=fp32", "shape=1x8x32x32", "data.kind=normal", "data.std=0.01",
                     "epsilon=1e-6"},
    [SCENE_TIMED] = {"dtype=fp32", "shape=2x4x8x8"},
};

// clang-format off
static const struct broken {
    const char *name;
    enum scene scene; /* the control is in them all */
    const char *fault;
} BROKEN[] = {
    [FAULT_NONE] = {SELFTEST_CONTROL, SCENE_COUNT, "the same computation with no fault"},
    [FAULT_DROPPED_TAIL] = {"dropped-tail", SCENE_ORDINARY,
        "leaves the values after the last whole vector out of its sums"},
    [FAULT_S_MINUS_1] = {"s-minus-1", SCENE_ORDINARY, "divides the variance by S - 1"},
    [FAULT_CONSTANT_STATISTICS] = {"constant-statistics", SCENE_ORDINARY,
        "takes every mean as 0 and every variance as 1"},
    [FAULT_NEIGHBOURS_STATISTICS] = {"neighbour-statistics", SCENE_ORDINARY,
        "uses the next instance's statistics"},
    [FAULT_SWAPPED_LAYOUT] = {"swapped-layout", SCENE_ORDINARY, "takes nhwc for nchw"},
    [FAULT_FP16_SUMS] = {"fp16-sums", SCENE_ORDINARY, "keeps its sums to fp16's precision"},
    [FAULT_MEAN_OF_SQUARES] = {"mean-of-squares", SCENE_FAR_MEAN,
        "takes the variance as E[x^2] - mean^2 in fp32"},
    [FAULT_RAISED_EPSILON] = {"raised-epsilon", SCENE_QUIET, "raises epsilon to 1e-5"},
    [FAULT_IGNORED_SCALE] = {"ignored-scale", SCENE_ORDINARY, "does not apply the scale"},
    [FAULT_SAVED_VARIANCE] = {"saved-variance", SCENE_PADDED,
        "saves the variance in place of 1 / deviation"},
    [FAULT_PADDING_IN_STATISTICS] = {"padding-in-statistics", SCENE_PADDED,
        "adds the padding into the last channel's sums"},
    [FAULT_UNWRITTEN_PADDING] = {"unwritten-padding", SCENE_PADDED,
        "does not zero the output's padding"},
    [FAULT_UNWRITTEN_ELEMENT] = {"unwritten-element", SCENE_ORDINARY,
        "does not write the last element"},
    [FAULT_ONE_NAN] = {"one-nan", SCENE_ORDINARY, "writes one NaN"},
    [FAULT_WRITE_PAST_END] = {"write-past-end", SCENE_ORDINARY,
        "writes one element past the end of y"},
    [FAULT_WORKSPACE_OVERRUN] = {"workspace-overrun", SCENE_ORDINARY,
        "writes one value past the end of its workspace"},
    [FAULT_CHANGED_INPUT] = {"changed-input", SCENE_ORDINARY, "overwrites one element of x"},
    [FAULT_FIRST_TIME_ONLY] = {"first-time-only", SCENE_ORDINARY,
        "never clears its sums, so only its first call is right"},
    [FAULT_WEARS_OUT] = {"wears-out", SCENE_TIMED,
        "stops clearing its sums after a few calls, while it is being timed"},
};
// clang-format on
enum { BROKEN_COUNT = sizeof BROKEN / sizeof *BROKEN };

static enum fault fault_named(const char *name) {
    for (int fault = 0; fault < BROKEN_COUNT; fault++)
        if (strcmp(BROKEN[fault].name, name) == 0)
            return fault;
    return FAULT_NONE;
}

const char *selftest_fault_of(const char *provider) {
    return BROKEN[fault_named(provider)].fault;
}

/* The job's options name the fault. */
static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    struct faulty_call *call = malloc(sizeof *call);
    if (!call)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    *call = (struct faulty_call){.fault = fault_named(job->options),
                                 .problem = *job->problem,
                                 .block = innorm_block_channels(job->problem)};
    setup->state = call;
    setup->workspace_size = sizeof(struct faulty_scratch) * job->problem->n * job->problem->c;
    return INNORM_OK;
}

static innorm_status run_on_cpu(void *state, const innorm_tensors *tensors, void *stream,
                                innorm_message *why) {
    (void)stream, (void)why;
    struct faulty_call *call = state;
    call->tensors = *tensors;
    for (int64_t instance = 0; instance < call->problem.n * call->problem.c; instance++)
        faulty_normalize(call, instance);
    return INNORM_OK;
}

#ifdef INNORM_WITH_CUDA
static innorm_status run_on_gpu(void *state, const innorm_tensors *tensors, void *stream,
                                innorm_message *why) {
    struct faulty_call *call = state;
    call->tensors = *tensors;
    return faulty_launch(call, stream, why);
}
#endif

#define PROVIDER_ON(its_device, its_run)                                                           \
    {                                                                                              \
        .size = sizeof(struct innorm_provider), .name = "selftest", .device = (its_device),        \
        .takes_options = true, .prepare = prepare, .run = (its_run), .release = free               \
    }

static const struct innorm_provider PROVIDERS[] = {
    PROVIDER_ON(INNORM_CPU, run_on_cpu),
#ifdef INNORM_WITH_CUDA
    PROVIDER_ON(INNORM_CUDA, run_on_gpu),
#endif
};
enum { DEVICE_COUNT = sizeof PROVIDERS / sizeof *PROVIDERS };

bool selftest_run(size_t scene, struct run_options options, struct result *result, int *stop_signal,
                  struct error *err) {
    struct provider_choice choices[DEVICE_COUNT * BROKEN_COUNT];
    struct provider_list providers = {choices, 0};
    for (const struct innorm_provider *on = PROVIDERS; on < PROVIDERS + DEVICE_COUNT; on++)
        for (const struct broken *row = BROKEN; row < BROKEN + BROKEN_COUNT; row++)
            if (row == &BROKEN[FAULT_NONE] || row->scene == scene)
                choices[providers.count++] = (struct provider_choice){
                    .provider = on, .name = (char *)row->name, .options = row->name};

    struct config_overrides keys = {SCENES[scene], 0};
    while (keys.items[keys.count])
        keys.count++;
    struct config config;
    *stop_signal = 0;
    if (!config_load(&config, NULL, &keys, err))
        return false;
    options.check_only = scene != SCENE_TIMED;
    options.hot = true;
    struct run_request request = {.options = options,
                                  .cases = config.cases,
                                  .case_count = config.case_count,
                                  .providers = &providers};
    bool ok = run_collect(&request, result, stop_signal, err);
    config_free(&config);
    return ok;
}
