#include "providers/cudnn/adapter.h"

#include "providers/cudnn/handle.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

enum { REGION_ALIGNMENT = 256 };

static bool is_aligned(const void *pointer) {
    return (uintptr_t)pointer % CUDNN_ALIGNMENT == 0;
}

static bool converts(const innorm_problem *p) {
    return innorm_is_8bit(p->dtype) || innorm_is_8bit(p->output_dtype);
}

bool adapter_can_fuse(const struct innorm_job *job) {
    const innorm_tensors *t = job->tensors;
    return (job->problem->activation != INNORM_IDENTITY || t->residual) &&
           !converts(job->problem) && is_aligned(t->y) && is_aligned(t->residual);
}

const char *adapter_backward_refusal(const struct innorm_job *job) {
    const innorm_tensors *t = job->tensors;
    if (job->problem->groups || job->problem->activation != INNORM_IDENTITY || t->residual)
        return "cuDNN's backward pass is used for instance norm alone, with nothing fused";
    if (!is_aligned(t->x) || !is_aligned(t->dy) || !is_aligned(t->dx) || t->dx == t->dy)
        return "cuDNN's backward pass takes aligned tensors, and is not in place";
    return NULL;
}

static size_t region_size(size_t bytes) {
    return (bytes + REGION_ALIGNMENT - 1) / REGION_ALIGNMENT * REGION_ALIGNMENT;
}

static void choose_passes(struct adapter *adapter, const innorm_tensors *t) {
    const innorm_problem *p = adapter->problem;
    int64_t stored = innorm_stored_elements(p) / p->spatial;
    adapter->channels = (struct channel_run){.count = stored, .c = p->c, .padded = stored / p->n};
    adapter->stages_x = innorm_is_8bit(p->dtype) || !is_aligned(t->x);
    adapter->stages_y = converts(p) || !is_aligned(t->y);
    adapter->finishes = adapter->stages_y || (!adapter->needs.fused &&
                                              (p->activation != INNORM_IDENTITY || t->residual));
    bool direct = !adapter->needs.running && adapter->channels.padded == p->c &&
                  is_aligned(t->mean) && is_aligned(t->rstd);
    adapter->gathers_stats = saves_stats(t) && !direct;
    adapter->spreads_stats = t->dy && !direct;
    bool same_rows = adapter->needs.adds_samples || innorm_weight_count(p) == p->n * p->c;
    adapter->gathers_gradients =
        (t->dscale || t->dbias) && !(same_rows && adapter->channels.padded == p->c &&
                                     is_aligned(t->dscale) && is_aligned(t->dbias));
}

static void lay_out_workspace(struct adapter *adapter) {
    size_t tensor = (size_t)innorm_stored_elements(adapter->problem) *
                    innorm_dtype_bytes(working_dtype(adapter->problem));
    size_t per_channel = (size_t)adapter->channels.count * sizeof(float);
    const size_t sizes[REGIONS] = {
        [WORKSPACE] = adapter->needs.workspace_bytes,
        [RESERVE] = adapter->needs.reserve_bytes,
        [MEANS] = per_channel,
        [SPREADS] = per_channel,
        [UNUSED] = adapter->needs.running ? 2 * per_channel : 0,
        [DSCALES] = adapter->problem->flags & INNORM_BACKWARD ? per_channel : 0,
        [DBIASES] = adapter->problem->flags & INNORM_BACKWARD ? per_channel : 0,
        [STAGED_X] = adapter->stages_x ? tensor : 0,
        [STAGED_Y] = adapter->stages_y ? tensor : 0,
    };
    for (int region = 0; region < REGIONS; region++)
        adapter->starts[region + 1] = adapter->starts[region] + region_size(sizes[region]);
}

/* Weights do not change from call to call, so this is not timed. */
static innorm_status spread_parameters(struct adapter *adapter, const struct innorm_job *job,
                                       innorm_message *why) {
    size_t bytes = region_size((size_t)adapter->channels.count * sizeof(float));
    if (cudaMalloc((void **)&adapter->scales, 2 * bytes) != cudaSuccess)
        return innorm_fail(why, INNORM_NO_MEMORY, "repeating scale and bias: %s",
                           cudaGetErrorString(cudaGetLastError()));
    adapter->biases = adapter->scales + bytes / sizeof(float);
    struct spread_pass pass = {adapter->channels,  job->tensors->scale,
                               job->tensors->bias, adapter->scales,
                               adapter->biases,    job->problem->flags & INNORM_SAMPLE_WEIGHTS};
    return pass_spread(pass, job->stream, why);
}

innorm_status adapter_open(struct adapter *adapter, const struct innorm_job *job,
                           struct adapter_needs needs, struct innorm_setup *setup,
                           innorm_message *why) {
    adapter->problem = job->problem;
    adapter->needs = needs;
    choose_passes(adapter, job->tensors);
    lay_out_workspace(adapter);
    setup->workspace_size = adapter->starts[REGIONS];
    setup->stores_intermediate = adapter->finishes;
    setup->stored_dtype = working_dtype(job->problem);
    return spread_parameters(adapter, job, why);
}

void adapter_close(struct adapter *adapter) {
    cudaFree(adapter->scales);
}

/* NULL if it is empty. */
static void *region_in(const struct adapter *adapter, const innorm_tensors *t,
                       enum adapter_region region) {
    return adapter->starts[region + 1] > adapter->starts[region]
               ? (char *)t->workspace + adapter->starts[region]
               : NULL;
}

static innorm_status gather_stats(const struct adapter *adapter,
                                  const struct adapter_buffers *buffers, const innorm_tensors *t,
                                  void *stream, innorm_message *why) {
    struct gather_pass pass = {
        .run = adapter->channels,
        .means = buffers->means,
        .spreads = buffers->spreads,
        .mean = t->mean,
        .rstd = t->rstd,
        .to_variance = adapter->needs.running ? 1 - 1 / (double)adapter->problem->spatial : 0,
        .epsilon = adapter->problem->epsilon,
    };
    return pass_gather(pass, stream, why);
}

static innorm_status gather_gradients(const struct adapter *adapter,
                                      const struct adapter_buffers *buffers,
                                      const innorm_tensors *t, void *stream, innorm_message *why) {
    struct gradients_pass pass = {adapter->channels, buffers->dscales,
                                  buffers->dbiases,  t->dscale,
                                  t->dbias,          innorm_weight_count(adapter->problem)};
    if (adapter->needs.adds_samples)
        pass.run.count = pass.run.padded;
    return pass_add_samples(pass, stream, why);
}

/* The caller's array where cuDNN can use it, and otherwise the workspace's. */
static float *array_for(const struct adapter *adapter, const innorm_tensors *t, float *given,
                        bool has_pass, enum adapter_region region) {
    return given && !has_pass ? given : region_in(adapter, t, region);
}

innorm_status adapter_begin(const struct adapter *adapter, const innorm_tensors *t,
                            struct adapter_buffers *buffers, void *stream, innorm_message *why) {
    void *staged_x = region_in(adapter, t, STAGED_X);
    bool moves_stats = adapter->gathers_stats || adapter->spreads_stats;
    *buffers = (struct adapter_buffers){
        .x = adapter->stages_x ? staged_x : t->x,
        .residual = t->residual,
        .dy = t->dy,
        .y = adapter->stages_y ? region_in(adapter, t, STAGED_Y)
             : t->dy           ? t->dx
                               : t->y,
        .scales = adapter->scales,
        .biases = adapter->biases,
        .means = array_for(adapter, t, t->mean, moves_stats, MEANS),
        .spreads = array_for(adapter, t, t->rstd, moves_stats, SPREADS),
        .dscales = array_for(adapter, t, t->dscale, adapter->gathers_gradients, DSCALES),
        .dbiases = array_for(adapter, t, t->dbias, adapter->gathers_gradients, DBIASES),
        .unused = region_in(adapter, t, UNUSED),
        .workspace = region_in(adapter, t, WORKSPACE),
        .reserve = region_in(adapter, t, RESERVE),
    };
    if (adapter->spreads_stats)
        return pass_spread((struct spread_pass){adapter->channels, t->mean, t->rstd, buffers->means,
                                                buffers->spreads, true},
                           stream, why);
    return adapter->stages_x ? pass_stage(adapter->problem, t->x, staged_x, stream, why)
                             : INNORM_OK;
}

innorm_status adapter_end(const struct adapter *adapter, const innorm_tensors *t,
                          const struct adapter_buffers *buffers, void *stream,
                          innorm_message *why) {
    innorm_status status = INNORM_OK;
    if (adapter->finishes)
        status = pass_finish(adapter->problem, buffers->y, t->residual, t->y, stream, why);
    if (status == INNORM_OK && adapter->gathers_stats)
        status = gather_stats(adapter, buffers, t, stream, why);
    if (status == INNORM_OK && adapter->gathers_gradients)
        status = gather_gradients(adapter, buffers, t, stream, why);
    return status;
}

void adapter_describe(const struct adapter *adapter, const innorm_tensors *t, const char *what,
                      int64_t calls, char *text, size_t size) {
    const innorm_problem *p = adapter->problem;
    const char *before =
        innorm_is_8bit(p->dtype) ? "; pass before: to fp32" : "; pass before: align";
    const char *output = converts(p) ? " convert" : " unaligned store";
    snprintf(text, size, "%s, %lld call%s%s%s%s%s%s%s%s", what, (long long)calls,
             calls == 1 ? "" : "s", adapter->stages_x ? before : "",
             adapter->finishes ? "; pass after:" : "",
             adapter->finishes && t && t->residual ? " residual" : "",
             adapter->finishes && p->activation != INNORM_IDENTITY ? " activation" : "",
             adapter->stages_y ? output : "",
             adapter->gathers_stats || adapter->spreads_stats ? "; pass for statistics" : "",
             adapter->gathers_gradients ? "; pass for dscale and dbias" : "");
}
