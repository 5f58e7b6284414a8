#include "providers/cudnn_frame.h"

#include "providers/cudnn_handle.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

enum { REGION_ALIGNMENT = 256 };

static bool is_aligned(const void *pointer) {
    return (uintptr_t)pointer % CUDNN_ALIGNMENT == 0;
}

static bool converts(const innorm_problem *p) {
    return innorm_is_8bit(p->dtype) || innorm_is_8bit(p->output_dtype);
}

bool frame_can_fuse(const struct innorm_job *job) {
    const innorm_tensors *t = job->tensors;
    return (job->problem->activation != INNORM_IDENTITY || t->residual) &&
           !converts(job->problem) && is_aligned(t->y) && is_aligned(t->residual);
}

static size_t region_size(size_t bytes) {
    return (bytes + REGION_ALIGNMENT - 1) / REGION_ALIGNMENT * REGION_ALIGNMENT;
}

static void choose_passes(struct frame *frame, const innorm_tensors *t) {
    const innorm_problem *p = frame->problem;
    int64_t stored = innorm_stored_elements(p) / p->spatial;
    frame->channels = (struct channel_run){.count = stored, .c = p->c, .padded = stored / p->n};
    frame->stages_x = innorm_is_8bit(p->dtype) || !is_aligned(t->x);
    frame->stages_y = converts(p) || !is_aligned(t->y);
    frame->finishes = frame->stages_y ||
                      (!frame->needs.fused && (p->activation != INNORM_IDENTITY || t->residual));
    bool direct = !frame->needs.running && frame->channels.padded == p->c && is_aligned(t->mean) &&
                  is_aligned(t->rstd);
    frame->gathers_stats = saves_stats(t) && !direct;
}

static void lay_out_workspace(struct frame *frame) {
    size_t tensor = (size_t)innorm_stored_elements(frame->problem) *
                    innorm_dtype_bytes(working_dtype(frame->problem));
    size_t per_channel = (size_t)frame->channels.count * sizeof(float);
    const size_t sizes[REGIONS] = {
        [WORKSPACE] = frame->needs.workspace_bytes,
        [RESERVE] = frame->needs.reserve_bytes,
        [MEANS] = per_channel,
        [SPREADS] = per_channel,
        [UNUSED] = frame->needs.running ? 2 * per_channel : 0,
        [STAGED_X] = frame->stages_x ? tensor : 0,
        [STAGED_Y] = frame->stages_y ? tensor : 0,
    };
    for (int region = 0; region < REGIONS; region++)
        frame->starts[region + 1] = frame->starts[region] + region_size(sizes[region]);
}

/* Weights do not change from call to call, so this is not timed. */
static innorm_status spread_parameters(struct frame *frame, const struct innorm_job *job,
                                       innorm_message *why) {
    size_t bytes = region_size((size_t)frame->channels.count * sizeof(float));
    if (cudaMalloc((void **)&frame->scales, 2 * bytes) != cudaSuccess)
        return innorm_fail(why, INNORM_NO_MEMORY, "repeating scale and bias: %s",
                           cudaGetErrorString(cudaGetLastError()));
    frame->biases = frame->scales + bytes / sizeof(float);
    struct spread_pass pass = {frame->channels, job->tensors->scale, job->tensors->bias,
                               frame->scales, frame->biases};
    return pass_spread(pass, job->stream, why);
}

innorm_status frame_open(struct frame *frame, const struct innorm_job *job,
                         struct frame_needs needs, struct innorm_setup *setup,
                         innorm_message *why) {
    frame->problem = job->problem;
    frame->needs = needs;
    choose_passes(frame, job->tensors);
    lay_out_workspace(frame);
    setup->workspace_size = frame->starts[REGIONS];
    setup->stores_intermediate = frame->finishes;
    setup->stored_dtype = working_dtype(job->problem);
    return spread_parameters(frame, job, why);
}

void frame_close(struct frame *frame) {
    cudaFree(frame->scales);
}

/* NULL if it is empty. */
static void *region_in(const struct frame *frame, const innorm_tensors *t,
                       enum frame_region region) {
    return frame->starts[region + 1] > frame->starts[region]
               ? (char *)t->workspace + frame->starts[region]
               : NULL;
}

static innorm_status gather_stats(const struct frame *frame, const struct frame_buffers *buffers,
                                  const innorm_tensors *t, void *stream, innorm_message *why) {
    struct gather_pass pass = {
        .run = frame->channels,
        .means = buffers->means,
        .spreads = buffers->spreads,
        .mean = t->mean,
        .rstd = t->rstd,
        .to_variance = frame->needs.running ? 1 - 1 / (double)frame->problem->spatial : 0,
        .epsilon = frame->problem->epsilon,
    };
    return pass_gather(pass, stream, why);
}

innorm_status frame_begin(const struct frame *frame, const innorm_tensors *t,
                          struct frame_buffers *buffers, void *stream, innorm_message *why) {
    void *staged_x = region_in(frame, t, STAGED_X);
    *buffers = (struct frame_buffers){
        .x = frame->stages_x ? staged_x : t->x,
        .residual = t->residual,
        .y = frame->stages_y ? region_in(frame, t, STAGED_Y) : t->y,
        .scales = frame->scales,
        .biases = frame->biases,
        .means = t->mean && !frame->gathers_stats ? t->mean : region_in(frame, t, MEANS),
        .spreads = t->rstd && !frame->gathers_stats ? t->rstd : region_in(frame, t, SPREADS),
        .unused = region_in(frame, t, UNUSED),
        .workspace = region_in(frame, t, WORKSPACE),
        .reserve = region_in(frame, t, RESERVE),
    };
    return frame->stages_x ? pass_stage(frame->problem, t->x, staged_x, stream, why) : INNORM_OK;
}

innorm_status frame_end(const struct frame *frame, const innorm_tensors *t,
                        const struct frame_buffers *buffers, void *stream, innorm_message *why) {
    innorm_status status = INNORM_OK;
    if (frame->finishes)
        status = pass_finish(frame->problem, buffers->y, t->residual, t->y, stream, why);
    if (status == INNORM_OK && frame->gathers_stats)
        status = gather_stats(frame, buffers, t, stream, why);
    return status;
}

void frame_describe(const struct frame *frame, const innorm_tensors *t, const char *what,
                    int64_t calls, char *text, size_t size) {
    const innorm_problem *p = frame->problem;
    const char *before =
        innorm_is_8bit(p->dtype) ? "; pass before: to fp32" : "; pass before: align";
    const char *output = converts(p) ? " convert" : " unaligned store";
    snprintf(text, size, "%s, %lld call%s%s%s%s%s%s%s", what, (long long)calls,
             calls == 1 ? "" : "s", frame->stages_x ? before : "",
             frame->finishes ? "; pass after:" : "",
             frame->finishes && t && t->residual ? " residual" : "",
             frame->finishes && p->activation != INNORM_IDENTITY ? " activation" : "",
             frame->stages_y ? output : "", frame->gathers_stats ? "; pass for statistics" : "");
}
