#include "selftest/selftest.h"

#include "config/config.h"
#include "problem.h"
#include "result/rank.h"
#include "selftest/faulty_family.h"

#include <stdlib.h>
#include <string.h>

enum scene {
    SCENE_ORDINARY,
    SCENE_PADDED,
    SCENE_FAR_MEAN,
    SCENE_QUIET,
    SCENE_PROBED,
    SCENE_TIMED,
    SCENE_GROUPS,
    SCENE_LARGE_GROUP,
    SCENE_ONE_PIXEL,
    SCENE_FAR_PRE_BIAS,
    SCENE_GIVEN,
    SCENE_BACKWARD,
    SCENE_LARGE_BACKWARD,
    SCENE_COUNT
};

const size_t selftest_scene_count = SCENE_COUNT;

/* Only in the probed one and the large ones is an instance so large, and its variance so far above
 * epsilon, that the ordinary check misses one miscounted value and another epsilon. */
static const char *const SCENES[SCENE_COUNT][8] = {
    [SCENE_ORDINARY] = {"dtype=fp32", "shape=2x6x9x11", "format=nhwc"},
    [SCENE_PADDED] = {"dtype=fp32", "shape=2x3x7x7", "format=hwc8", "save_stats=true"},
    [SCENE_FAR_MEAN] = {"dtype=fp32", "shape=2x4x1024", "data.kind=normal", "data.mean=100",
                        "data.std=0.01"},
    [SCENE_QUIET] = {"dtype=fp32", "shape=1x8x32x32", "data.kind=normal", "data.std=0.01",
                     "epsilon=1e-6"},
    [SCENE_PROBED] = {"dtype=fp32", "shape=1x2x262147", "data.kind=uniform", "data.std=10"},
    [SCENE_TIMED] = {"dtype=fp32", "shape=2x4x8x8"},
    [SCENE_GROUPS] = {"dtype=fp32", "shape=2x12x5x5", "groups=4", "affine=sample", "pre_bias=true"},
    [SCENE_LARGE_GROUP] = {"dtype=fp32", "shape=1x3x131075", "groups=1", "data.kind=uniform",
                           "affine=scale"},
    [SCENE_ONE_PIXEL] = {"dtype=fp32", "shape=2x32x1", "groups=2", "data.std=10"},
    [SCENE_FAR_PRE_BIAS] = {"dtype=fp32", "shape=1x8x64", "groups=2", "pre_bias=true",
                            "pre_bias_mean=100", "data.std=0.01"},
    [SCENE_GIVEN] = {"dtype=fp32", "shape=2x6x35", "stats=given",
                     "post_ops=mul:channel relu add:tensor"},
    [SCENE_BACKWARD] = {"dtype=fp32", "shape=7x12x9x11", "pass=backward", "activation=leaky_relu"},
    [SCENE_LARGE_BACKWARD] = {"dtype=fp32", "shape=1x2x262147", "pass=backward"},
};

// clang-format off
static const struct broken {
    const char *name;
    enum scene scene; /* the sound ones are in them all */
    bool fragile;
    const char *fault;
    const char *probe; /* that has to find it; NULL for the ordinary check */
} BROKEN[] = {
    [FAULT_NONE] = {"control", SCENE_COUNT, .fault = "the same computation with no fault"},
    [FAULT_NONE_FOLDED] = {"folded-weights", SCENE_COUNT,
        .fault = "no fault, but it reads scale and bias only when it is prepared"},
    [FAULT_DROPPED_TAIL] = {"dropped-tail", SCENE_ORDINARY,
        .fault = "leaves the values after the last whole vector out of its sums"},
    [FAULT_S_MINUS_1] = {"s-minus-1", SCENE_ORDINARY, .fault = "divides the variance by S - 1"},
    [FAULT_CONSTANT_STATISTICS] = {"constant-statistics", SCENE_ORDINARY,
        .fault = "takes every mean as 0 and every variance as 1"},
    [FAULT_NEIGHBOURS_STATISTICS] = {"neighbour-statistics", SCENE_ORDINARY,
        .fault = "uses the next instance's statistics"},
    [FAULT_SWAPPED_LAYOUT] = {"swapped-layout", SCENE_ORDINARY, .fault = "takes nhwc for nchw"},
    [FAULT_FP16_SUMS] = {"fp16-sums", SCENE_ORDINARY,
        .fault = "keeps its sums to fp16's precision"},
    [FAULT_MEAN_OF_SQUARES] = {"mean-of-squares", SCENE_FAR_MEAN,
        .fault = "takes the variance as E[x^2] - mean^2 in fp32"},
    [FAULT_RAISED_EPSILON] = {"raised-epsilon", SCENE_QUIET, .fault = "raises epsilon to 1e-5"},
    [FAULT_IGNORED_SCALE] = {"ignored-scale", SCENE_ORDINARY, .fault = "does not apply the scale"},
    [FAULT_SAVED_VARIANCE] = {"saved-variance", SCENE_PADDED,
        .fault = "saves the variance in place of 1 / deviation"},
    [FAULT_PADDING_IN_STATISTICS] = {"padding-in-statistics", SCENE_PADDED,
        .fault = "adds the padding into the last channel's sums"},
    [FAULT_UNWRITTEN_PADDING] = {"unwritten-padding", SCENE_PADDED,
        .fault = "does not zero the output's padding"},
    [FAULT_UNWRITTEN_ELEMENT] = {"unwritten-element", SCENE_ORDINARY,
        .fault = "does not write the last element"},
    [FAULT_ONE_NAN] = {"one-nan", SCENE_ORDINARY, .fault = "writes one NaN"},
    [FAULT_WRITE_PAST_END] = {"write-past-end", SCENE_ORDINARY,
        .fault = "writes one element past the end of y"},
    [FAULT_WORKSPACE_OVERRUN] = {"workspace-overrun", SCENE_ORDINARY,
        .fault = "writes one value past the end of its workspace"},
    [FAULT_CHANGED_INPUT] = {"changed-input", SCENE_ORDINARY,
        .fault = "overwrites one element of x"},
    [FAULT_FIRST_TIME_ONLY] = {"first-time-only", SCENE_ORDINARY,
        .fault = "never clears its sums, so only its first call is right"},
    [FAULT_WEARS_OUT] = {"wears-out", SCENE_TIMED,
        .fault = "stops clearing its sums after a few calls, while it is being timed",
        .probe = "timed"},
    [FAULT_STALE_STATISTICS] = {"stale-statistics", SCENE_PROBED,
        .fault = "keeps the statistics of its first call", .probe = "fresh"},
    [FAULT_FINGERPRINT] = {"fingerprint", SCENE_PROBED,
        .fault = "keeps its statistics while the first and last values stay", .probe = "nudged"},
    [FAULT_FIXED_EPSILON] = {"fixed-epsilon", SCENE_PROBED, .fault = "always takes 1e-6",
        .probe = "epsilon"},
    [FAULT_DROPPED_LAST] = {"dropped-last", SCENE_PROBED,
        .fault = "leaves the last value out of its sums", .probe = "edges"},
    [FAULT_DROPPED_FIRST] = {"dropped-first", SCENE_PROBED,
        .fault = "leaves the first value out of its sums", .probe = "edges"},
    [FAULT_IDLES] = {"idles", SCENE_TIMED,
        .fault = "after a few calls, works only if it finds y poisoned", .probe = "timed"},
    [FAULT_CANCELS] = {"cancels", SCENE_PROBED,
        .fault = "takes E[x^2] - mean^2, which holds while the mean is small",
        .probe = "large-mean", .fragile = true},
    [FAULT_SQUARES_OVERFLOW] = {"squares-overflow", SCENE_PROBED,
        .fault = "has only fp16's range for its squares", .probe = "large-values", .fragile = true},
    [FAULT_FIRST_AS_SHIFT] = {"first-as-shift", SCENE_PROBED,
        .fault = "takes E[x^2] - mean^2 about the first value",
        .probe = "outlier", .fragile = true},
    [FAULT_GROUP_BOUNDARIES] = {"group-boundaries", SCENE_GROUPS,
        .fault = "gives a whole vector of channels the group of its first"},
    [FAULT_NO_SPREAD] = {"no-spread", SCENE_GROUPS,
        .fault = "averages its channels' variances, without the spread between them"},
    [FAULT_GROUPS_LAST_DROPPED] = {"group-dropped-last", SCENE_LARGE_GROUP,
        .fault = "leaves a group's last value out of its sums", .probe = "edges"},
    [FAULT_CHANNELS_LAST_DROPPED] = {"channel-dropped-last", SCENE_LARGE_GROUP,
        .fault = "leaves its first channel's last value out of a variance", .probe = "edges"},
    [FAULT_GROUP_FIXED_EPSILON] = {"group-fixed-epsilon", SCENE_ONE_PIXEL,
        .fault = "always takes 1e-6", .probe = "epsilon"},
    [FAULT_LONE_SCALE] = {"lone-scale", SCENE_LARGE_GROUP,
        .fault = "applies a scale only beside a bias"},
    [FAULT_FIRST_SAMPLES_WEIGHTS] = {"first-sample-weights", SCENE_GROUPS,
        .fault = "uses sample 0's weights for all"},
    [FAULT_PRE_BIAS_UNCOUNTED] = {"pre-bias-uncounted", SCENE_GROUPS,
        .fault = "leaves pre_bias out of the statistics"},
    [FAULT_FP16_PRE_BIAS] = {"fp16-pre-bias", SCENE_FAR_PRE_BIAS,
        .fault = "rounds x + pre_bias to fp16 before the statistics"},
    [FAULT_FOLDED_PRE_BIAS] = {"folded-pre-bias", SCENE_GROUPS,
        .fault = "reads pre_bias only when it is prepared", .probe = "fresh"},
    [FAULT_GIVEN_IGNORED] = {"given-ignored", SCENE_GIVEN,
        .fault = "computes the statistics that it was given"},
    [FAULT_GIVEN_DEVIATION] = {"given-deviation", SCENE_GIVEN,
        .fault = "takes the given variance for a deviation"},
    [FAULT_POST_OP_ORDER] = {"post-op-order", SCENE_GIVEN, .fault = "swaps two post-ops"},
    [FAULT_ONE_OPERAND] = {"one-operand", SCENE_GIVEN,
        .fault = "uses channel 0's operand for all"},
    [FAULT_NO_MEAN_TERM] = {"no-mean-term", SCENE_BACKWARD, .fault = "leaves mean(g) out of dx"},
    [FAULT_NO_PROJECTION] = {"no-projection", SCENE_BACKWARD,
        .fault = "leaves x^ * mean(g * x^) out of dx"},
    [FAULT_NO_SLOPE] = {"no-slope", SCENE_BACKWARD, .fault = "leaves the activation's slope out"},
    [FAULT_ONE_SAMPLES_DSCALE] = {"one-sample-dscale", SCENE_BACKWARD,
        .fault = "sums dscale over sample 0 alone"},
    [FAULT_ACCUMULATES] = {"accumulates", SCENE_BACKWARD,
        .fault = "adds dscale to what the buffer held"},
    [FAULT_FP16_GRADIENT_SUMS] = {"fp16-gradient-sums", SCENE_BACKWARD,
        .fault = "keeps its sums to fp16's precision"},
    [FAULT_CHANGING_ORDER] = {"changing-order", SCENE_BACKWARD,
        .fault = "adds the samples in another order on each call, as atomics would"},
    [FAULT_STALE_SUMS] = {"stale-sums", SCENE_BACKWARD,
        .fault = "keeps the sums of its first call for dx", .probe = "fresh"},
    [FAULT_LAST_DY_DROPPED] = {"dropped-last-dy", SCENE_LARGE_BACKWARD,
        .fault = "leaves the last value out of its sums", .probe = "edges"},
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

bool selftest_is_sound(const char *provider) {
    return BROKEN[fault_named(provider)].scene == SCENE_COUNT;
}

bool selftest_foresaw(const struct row *row) {
    const struct broken *broken = &BROKEN[fault_named(row->provider)];
    if (selftest_is_sound(row->provider))
        return row->status == ROW_OK && !row_is_fragile(row);
    if (broken->fragile)
        return row_is_fragile(row) && strstr(row->fragile, broken->probe);
    return row->status == ROW_WRONG &&
           (!broken->probe || (row->probe && strcmp(row->probe, broken->probe) == 0));
}

static void fold(float *to, const float *from, int64_t count, const struct innorm_job *job) {
    size_t bytes = sizeof *to * (size_t)count;
    if (!from)
        return;
    if (job->provider->device == INNORM_CPU)
        memcpy(to, from, bytes);
#ifdef INNORM_WITH_CUDA
    else
        faulty_fetch(to, from, bytes);
#endif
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
    fold(call->folded[0], job->tensors->scale, job->problem->c, job);
    fold(call->folded[1], job->tensors->bias, job->problem->c, job);
    fold(call->folded[2], job->tensors->pre_bias, job->problem->n * job->problem->c, job);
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
        faulty_run(call, instance);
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
        .takes_options = true, .prepare = prepare, .run = (its_run), .release = free,              \
        .understands = INNORM_UNDERSTANDS_FAMILY | INNORM_UNDERSTANDS_BACKWARD                     \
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
            if (row->scene == SCENE_COUNT || row->scene == scene)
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
