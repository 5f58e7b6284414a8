#include "run/contender.h"

#include "device/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static innorm_tensors entry_tensors(const struct entry *entry, int set) {
    const struct buffers *buffers = &entry->stage->buffers;
    return entry->is_copy ? buffers_copy_tensors(buffers, set) : buffers_tensors(buffers, set);
}

struct innorm_job entry_job(const struct entry *entry, innorm_tensors *tensors) {
    const struct stage *stage = entry->stage;
    *tensors = entry_tensors(entry, 0);
    return (struct innorm_job){
        .size = sizeof(struct innorm_job),
        .provider = entry->plugin ? entry->plugin->own : entry->provider,
        .problem = entry->is_copy ? &stage->copy_problem : &stage->inputs.problem,
        .tensors = tensors,
        .stream = stage->device->stream,
        .threads = stage->device->threads,
        .options = entry->tuning ? entry->tuning : entry->options,
    };
}

void contender_step(const struct contender *contender, enum phase phase) {
    const struct entry *entry = contender->entry;
    char circumstance[160] = "";
    if (contender->running_probe)
        snprintf(circumstance, sizeof circumstance, "probe %s", contender->running_probe);
    else if (entry->tuning && contender->job.options)
        snprintf(circumstance, sizeof circumstance, "%s", contender->job.options);
    worker_announce(entry->stage->worker, (struct step){entry->slot, phase}, circumstance);
}

void contender_fail(struct contender *contender, enum row_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(contender->reason.text, sizeof contender->reason.text, format, arguments);
    va_end(arguments);
    contender->status = status;
}

void contender_fail_probe(struct contender *contender, enum probe probe, const char *fault) {
    contender->failed_probe = probe_name(probe);
    contender_fail(contender, ROW_WRONG, "probe %s: %s", probe_name(probe), fault);
}

bool contender_blame(struct contender *contender, struct error *err) {
    struct worker *worker = contender->entry->stage->worker;
    enum row_status status = ROW_CRASHED;
    if (contender->refusal == INNORM_UNSUPPORTED || contender->refusal == INNORM_INVALID)
        status = ROW_UNSUPPORTED;
    else if (contender->refusal == INNORM_NO_MEMORY)
        status = ROW_SKIPPED;
    contender_fail(contender, status, "%s", err->text);
    /* An error that outlasts one wait has ended the context. */
    struct error lasting;
    worker->device.ops->wait(&worker->device, &lasting);
    worker->device_lost |= !worker->device.ops->wait(&worker->device, &lasting);
    return !worker->device_lost;
}

static bool accepted(struct contender *contender, innorm_status status, innorm_message *why,
                     struct error *err) {
    contender->refusal = status;
    why->text[sizeof why->text - 1] = '\0';
    return status == INNORM_OK || FAIL(err, "%s", why->text[0] ? why->text : "it gave no reason");
}

static void take_workspace(struct contender *contender) {
    struct stage *stage = contender->entry->stage;
    size_t bytes = contender->setup.workspace_size;
    struct region workspace = region_of(bytes, 0);
    if (bytes == 0)
        return;
    if (bytes <= PTRDIFF_MAX)
        workspace.start = arena_take(&stage->worker->arena, workspace.size);
    if (!workspace.start) {
        contender_fail(contender, ROW_SKIPPED, "its workspace of %zu bytes does not fit", bytes);
        return;
    }
    stage->device->ops->fill(stage->device, region_body(workspace), 0);
    contender->workspace = workspace;
}

/* libinnorm accepts a shape before it has seen the tensors. Where an offset or a residual then
 * rules the shape out, it runs another, and only its description says so. */
static void refuse_ignored_shape(struct contender *contender) {
    static const char admission[] = INNORM_TUNING_UNSUITED;
    const struct entry *entry = contender->entry;
    char text[512] = "";
    if (contender->job.options && entry->provider->describe)
        entry->provider->describe(contender->setup.state, &contender->job_tensors, text,
                                  sizeof text - 1);
    if (strstr(text, admission))
        contender_fail(contender, ROW_UNSUPPORTED, "%s", admission);
}

bool contender_prepare(struct contender **made, struct entry *entry, const char *candidate,
                       struct error *err) {
    struct contender *contender = *made = calloc(1, sizeof *contender);
    if (!contender)
        return FAIL(err, "out of memory");
    contender->entry = entry;
    contender->job = entry_job(entry, &contender->job_tensors);
    contender->job.candidate = candidate;
    contender->setup.size = sizeof contender->setup;
    contender->timing.median_us = NAN;
    contender->launch_us = INFINITY;

    contender_step(contender, PHASE_PREPARE);
    innorm_message why = {""};
    innorm_status status = entry->provider->prepare(&contender->job, &contender->setup, &why);
    contender->prepared = accepted(contender, status, &why, err);
    if (!contender->prepared)
        return contender_blame(contender, err);
    if (contender->setup.stores_intermediate &&
        (unsigned)contender->setup.stored_dtype > INNORM_UINT8)
        contender_fail(contender, ROW_CRASHED, "its `stored_dtype` is not a dtype");
    take_workspace(contender);
    refuse_ignored_shape(contender);
    struct device *device = entry->stage->device;
    return device->ops->wait(device, err) || contender_blame(contender, err);
}

void contender_free(struct contender *contender) {
    if (!contender)
        return;
    struct worker *worker = contender->entry->stage->worker;
    /* With the device lost, the step must go on naming the provider that lost it. */
    if (!worker->device_lost) {
        contender_step(contender, PHASE_RELEASE);
        if (contender->recording.graph)
            worker->device.ops->forget(&worker->device, &contender->recording);
        if (contender->prepared && contender->entry->provider->release)
            contender->entry->provider->release(contender->setup.state);
    }
    arena_give_back(&worker->arena, contender->workspace.start);
    free(contender->timing.samples_us);
    free(contender);
}

innorm_tensors contender_tensors(const struct contender *contender, int set) {
    innorm_tensors tensors = entry_tensors(contender->entry, set);
    tensors.workspace = region_body(contender->workspace).data;
    return tensors;
}

bool contender_launch(struct contender *contender, int set, struct error *err) {
    const struct entry *entry = contender->entry;
    innorm_tensors tensors = contender_tensors(contender, set);
    innorm_message why;
    why.text[0] = '\0';
    innorm_status status =
        entry->provider->run(contender->setup.state, &tensors, contender->job.stream, &why);
    return accepted(contender, status, &why, err);
}

bool contender_launch_alone(struct contender *contender, int set, struct error *err) {
    struct device *device = contender->entry->stage->device;
    double start = host_now_us();
    bool ok = contender_launch(contender, set, err) && device->ops->wait(device, err);
    contender->launch_us = fmin(contender->launch_us, host_now_us() - start);
    return ok;
}
