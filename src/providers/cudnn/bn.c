/* `cudnn-bn`: cuDNN's batch norm as instance norm. No one mode is the fastest everywhere, so each
 * is a candidate. What cuDNN cannot do itself is done by a pass before it and a pass after it. */
#include "providers/builtin.h"
#include "providers/cudnn/bn_call.h"
#include "providers/cudnn/view.h"

#include <stdlib.h>
#include <string.h>

/* Channels-last, the plain call is many times slower on all but small calls. */
enum { PLAIN_CALL_ELEMENTS = 1 << 18 };

static const struct bn_mode modes[] = {
    {"Ex persistent", .extended = true, .persistent = true},
    {"Ex persistent, fused", .extended = true, .persistent = true, .fused = true},
    {"Ex persistent, running statistics", .extended = true, .persistent = true, .running = true},
    {"Ex spatial", .extended = true},
    {"plain persistent", .persistent = true},
    {"plain spatial", .persistent = false},
    {0},
};

struct batch_norm {
    struct bn_calls calls;
    struct adapter adapter;
};

static bool is_worth_trying(const struct bn_mode *mode, const struct innorm_job *job) {
    const innorm_problem *p = job->problem;
    const innorm_tensors *t = job->tensors;
    if (mode->fused)
        return p->activation == INNORM_RELU && !bn_is_planar(p) && adapter_can_fuse(job);
    if (mode->running)
        return saves_stats(t) && p->spatial > 1;
    return mode->extended || bn_is_planar(p) ||
           innorm_block_channels(p) * p->spatial <= PLAIN_CALL_ELEMENTS;
}

static void candidates(const struct innorm_job *job, innorm_offer *offer, void *context) {
    for (const struct bn_mode *mode = modes; mode->name; mode++)
        if (is_worth_trying(mode, job))
            offer(mode->name, context);
}

static void release(void *state) {
    struct batch_norm *bn = state;
    bn_release(&bn->calls);
    adapter_close(&bn->adapter);
    free(bn);
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    const struct bn_mode *mode = modes;
    while (mode->name && job->candidate && strcmp(mode->name, job->candidate) != 0)
        mode++;
    if (!mode->name)
        return innorm_fail(why, INNORM_INVALID, "no mode is called \"%s\"", job->candidate);
    struct batch_norm *bn = calloc(1, sizeof *bn);
    if (!bn)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");

    const innorm_tensors *t = job->tensors;
    innorm_status status =
        bn_prepare(&bn->calls, mode, job->problem, t->residual != NULL, job->stream, why);
    struct adapter_needs needs = {.workspace_bytes = bn->calls.workspace_bytes,
                                  .reserve_bytes = bn->calls.reserve_bytes,
                                  .fused = mode->fused,
                                  .running = mode->running};
    if (status == INNORM_OK)
        status = adapter_open(&bn->adapter, job, needs, setup, why);
    if (status != INNORM_OK) {
        release(bn);
        return status;
    }
    setup->state = bn;
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    const struct batch_norm *bn = state;
    struct adapter_buffers buffers;
    innorm_status status = adapter_begin(&bn->adapter, t, &buffers, stream, why);
    if (status == INNORM_OK)
        status = bn_run(&bn->calls, &buffers, why);
    return status == INNORM_OK ? adapter_end(&bn->adapter, t, &buffers, stream, why) : status;
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    const struct batch_norm *bn = state;
    adapter_describe(&bn->adapter, t, bn->calls.mode->name, bn->calls.count, text, size);
}

static const struct innorm_provider instance_norm = {.candidates = candidates,
                                                     .prepare = prepare,
                                                     .run = run,
                                                     .describe = describe,
                                                     .release = release};
DEFINE_VIEW(instance_norm)

const struct innorm_provider provider_cudnn_bn = {
    CUDNN_BN,
    VIEW_FUNCTIONS,
    .load = cudnn_load,
    .library = "cudnn",
    .library_version = cudnn_version,
};
