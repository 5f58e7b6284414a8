/* `cudnn-bn`: cuDNN's batch norm as instance norm. No one mode is the fastest everywhere, so each
 * is a candidate. What cuDNN cannot do itself is done by a pass before it and a pass after it. */
#include "providers/builtin.h"
#include "providers/cudnn_bn_call.h"
#include "providers/cudnn_passes.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CUDNN_ALIGNMENT = 16, /* its kernels may fault on a tensor with less */
    REGION_ALIGNMENT = 256,
    /* Channels-last, the plain call is many times slower on all but small calls. */
    PLAIN_CALL_ELEMENTS = 1 << 18,
};

static const struct bn_mode modes[] = {
    {"Ex persistent", .extended = true, .persistent = true},
    {"Ex persistent, fused", .extended = true, .persistent = true, .fused = true},
    {"Ex persistent, running statistics", .extended = true, .persistent = true, .running = true},
    {"Ex spatial", .extended = true},
    {"plain persistent", .persistent = true},
    {"plain spatial", .persistent = false},
    {0},
};

enum region { WORKSPACE, RESERVE, MEANS, SPREADS, UNUSED, STAGED_X, STAGED_Y, REGIONS };

struct batch_norm {
    const innorm_problem *problem;
    struct bn_calls calls;
    struct channel_run channels;
    float *scales, *biases;       /* on the device, in one allocation */
    size_t starts[REGIONS + 1];   /* within the runner's workspace */
    bool stages_x, stages_y;      /* cuDNN reads, or writes, a tensor in the workspace */
    bool finishes, gathers_stats; /* in passes after it */
};

static bool is_aligned(const void *pointer) {
    return (uintptr_t)pointer % CUDNN_ALIGNMENT == 0;
}

static bool converts(const innorm_problem *p) {
    return innorm_is_8bit(p->dtype) || innorm_is_8bit(p->output_dtype);
}

static bool saves_stats(const innorm_tensors *t) {
    return t->mean || t->rstd;
}

static bool is_worth_trying(const struct bn_mode *mode, const struct provider_job *job) {
    const innorm_problem *p = job->problem;
    const innorm_tensors *t = job->tensors;
    if (mode->fused) /* only where it saves the pass after */
        return p->activation == INNORM_RELU && !bn_is_planar(p) && !converts(p) &&
               is_aligned(t->y) && is_aligned(t->residual);
    if (mode->running)
        return saves_stats(t) && p->spatial > 1;
    return mode->extended || bn_is_planar(p) ||
           innorm_block_channels(p) * p->spatial <= PLAIN_CALL_ELEMENTS;
}

static void candidates(const struct provider_job *job, provider_offer *offer, void *context) {
    for (const struct bn_mode *mode = modes; mode->name; mode++)
        if (is_worth_trying(mode, job))
            offer(mode->name, context);
}

static size_t region_size(size_t bytes) {
    return (bytes + REGION_ALIGNMENT - 1) / REGION_ALIGNMENT * REGION_ALIGNMENT;
}

static void choose_passes(struct batch_norm *bn, const innorm_tensors *t) {
    const innorm_problem *p = bn->problem;
    const struct bn_mode *mode = bn->calls.mode;
    int64_t stored = bn->calls.count * bn->calls.channels;
    bn->channels = (struct channel_run){.count = stored, .c = p->c, .padded = stored / p->n};
    bn->stages_x = innorm_is_8bit(p->dtype) || !is_aligned(t->x);
    bn->stages_y = converts(p) || !is_aligned(t->y);
    bn->finishes =
        bn->stages_y || (!mode->fused && (p->activation != INNORM_IDENTITY || t->residual));
    bool direct =
        !mode->running && bn->channels.padded == p->c && is_aligned(t->mean) && is_aligned(t->rstd);
    bn->gathers_stats = saves_stats(t) && !direct;
}

static void lay_out_workspace(struct batch_norm *bn) {
    size_t tensor = (size_t)(bn->calls.count * bn->calls.call_bytes);
    size_t per_channel = (size_t)bn->channels.count * sizeof(float);
    const size_t sizes[REGIONS] = {
        [WORKSPACE] = bn->calls.workspace_bytes,
        [RESERVE] = bn->calls.reserve_bytes,
        [MEANS] = per_channel,
        [SPREADS] = per_channel,
        [UNUSED] = bn->calls.mode->running ? 2 * per_channel : 0,
        [STAGED_X] = bn->stages_x ? tensor : 0,
        [STAGED_Y] = bn->stages_y ? tensor : 0,
    };
    for (int region = 0; region < REGIONS; region++)
        bn->starts[region + 1] = bn->starts[region] + region_size(sizes[region]);
}

/* Weights do not change from call to call, so this is not timed. */
static innorm_status spread_parameters(struct batch_norm *bn, const struct provider_job *job,
                                       innorm_message *why) {
    size_t bytes = region_size((size_t)bn->channels.count * sizeof(float));
    if (cudaMalloc((void **)&bn->scales, 2 * bytes) != cudaSuccess)
        return innorm_fail(why, INNORM_NO_MEMORY, "repeating scale and bias: %s",
                           cudaGetErrorString(cudaGetLastError()));
    bn->biases = bn->scales + bytes / sizeof(float);
    struct spread_pass pass = {bn->channels, job->tensors->scale, job->tensors->bias, bn->scales,
                               bn->biases};
    return pass_spread(pass, job->stream, why);
}

static void release(void *state) {
    struct batch_norm *bn = state;
    bn_release(&bn->calls);
    cudaFree(bn->scales);
    free(bn);
}

static innorm_status prepare(const struct provider_job *job, struct provider_setup *setup,
                             innorm_message *why) {
    const struct bn_mode *mode = modes;
    while (mode->name && job->candidate && strcmp(mode->name, job->candidate) != 0)
        mode++;
    if (!mode->name)
        return innorm_fail(why, INNORM_INVALID, "no mode is called \"%s\"", job->candidate);
    struct batch_norm *bn = calloc(1, sizeof *bn);
    if (!bn)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    bn->problem = job->problem;

    const innorm_tensors *t = job->tensors;
    innorm_status status =
        bn_prepare(&bn->calls, mode, job->problem, t->residual != NULL, job->stream, why);
    if (status == INNORM_OK) {
        choose_passes(bn, t);
        lay_out_workspace(bn);
        status = spread_parameters(bn, job, why);
    }
    if (status != INNORM_OK) {
        release(bn);
        return status;
    }
    setup->state = bn;
    setup->workspace_size = bn->starts[REGIONS];
    setup->stores_intermediate = bn->finishes;
    setup->stored_dtype = working_dtype(job->problem);
    return INNORM_OK;
}

/* NULL if it is empty. */
static void *region_in(const struct batch_norm *bn, const innorm_tensors *t, enum region region) {
    return bn->starts[region + 1] > bn->starts[region] ? (char *)t->workspace + bn->starts[region]
                                                       : NULL;
}

static innorm_status gather_stats(const struct batch_norm *bn, const struct bn_buffers *buffers,
                                  const innorm_tensors *t, void *stream, innorm_message *why) {
    struct gather_pass pass = {
        .run = bn->channels,
        .means = buffers->means,
        .spreads = buffers->spreads,
        .mean = t->mean,
        .rstd = t->rstd,
        .to_variance = bn->calls.mode->running ? 1 - 1 / (double)bn->problem->spatial : 0,
        .epsilon = bn->problem->epsilon,
    };
    return pass_gather(pass, stream, why);
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    const struct batch_norm *bn = state;
    void *staged_x = region_in(bn, t, STAGED_X);
    struct bn_buffers buffers = {
        .x = bn->stages_x ? staged_x : t->x,
        .residual = t->residual,
        .y = bn->stages_y ? region_in(bn, t, STAGED_Y) : t->y,
        .scales = bn->scales,
        .biases = bn->biases,
        .means = t->mean && !bn->gathers_stats ? t->mean : region_in(bn, t, MEANS),
        .spreads = t->rstd && !bn->gathers_stats ? t->rstd : region_in(bn, t, SPREADS),
        .unused = region_in(bn, t, UNUSED),
        .workspace = region_in(bn, t, WORKSPACE),
        .reserve = region_in(bn, t, RESERVE),
    };
    innorm_status status = INNORM_OK;
    if (bn->stages_x)
        status = pass_stage(bn->problem, t->x, staged_x, stream, why);
    if (status == INNORM_OK)
        status = bn_run(&bn->calls, &buffers, why);
    if (status == INNORM_OK && bn->finishes)
        status = pass_finish(bn->problem, buffers.y, t->residual, t->y, stream, why);
    if (status == INNORM_OK && bn->gathers_stats)
        status = gather_stats(bn, &buffers, t, stream, why);
    return status;
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    const struct batch_norm *bn = state;
    const innorm_problem *p = bn->problem;
    const char *before =
        innorm_is_8bit(p->dtype) ? "; pass before: to fp32" : "; pass before: align";
    const char *output = converts(p) ? " convert" : " unaligned store";
    snprintf(text, size, "%s, %lld call%s%s%s%s%s%s%s", bn->calls.mode->name,
             (long long)bn->calls.count, bn->calls.count == 1 ? "" : "s",
             bn->stages_x ? before : "", bn->finishes ? "; pass after:" : "",
             bn->finishes && t && t->residual ? " residual" : "",
             bn->finishes && p->activation != INNORM_IDENTITY ? " activation" : "",
             bn->stages_y ? output : "", bn->gathers_stats ? "; pass for statistics" : "");
}

const struct provider provider_cudnn_bn = {
    CUDNN_BN,
    .candidates = candidates,
    .prepare = prepare,
    .run = run,
    .describe = describe,
    .release = release,
    .library = "cudnn",
    .library_version = cudnn_version,
};
