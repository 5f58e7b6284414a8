#include "run/candidate.h"

#include "device/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static innorm_tensors participant_tensors(const struct participant *participant, int set) {
    const struct buffers *buffers = &participant->workload->buffers;
    return participant->is_copy ? buffers_copy_tensors(buffers, set)
                                : buffers_tensors(buffers, set);
}

struct innorm_job participant_job(const struct participant *participant, innorm_tensors *tensors) {
    const struct workload *workload = participant->workload;
    *tensors = participant_tensors(participant, 0);
    return (struct innorm_job){
        .size = sizeof(struct innorm_job),
        .provider = participant->plugin ? participant->plugin->own : participant->provider,
        .problem = participant->is_copy ? &workload->copy_problem : &workload->inputs.problem,
        .tensors = tensors,
        .stream = workload->device->stream,
        .threads = workload->device->threads,
        .options = participant->tuning ? participant->tuning : participant->options,
        .keys = workload->keys,
    };
}

void candidate_step(const struct candidate *candidate, enum phase phase) {
    const struct participant *participant = candidate->participant;
    char circumstance[160] = "";
    if (candidate->running_probe)
        snprintf(circumstance, sizeof circumstance, "probe %s", candidate->running_probe);
    else if (participant->tuning && candidate->job.options)
        snprintf(circumstance, sizeof circumstance, "%s", candidate->job.options);
    runner_announce(participant->workload->runner, (struct step){participant->slot, phase},
                    circumstance);
}

void candidate_fail(struct candidate *candidate, enum row_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(candidate->reason.text, sizeof candidate->reason.text, format, arguments);
    va_end(arguments);
    candidate->status = status;
}

void candidate_fail_probe(struct candidate *candidate, enum probe probe, const char *fault) {
    candidate->failed_probe = probe_name(probe);
    candidate_fail(candidate, ROW_WRONG, "probe %s: %s", probe_name(probe), fault);
}

bool candidate_blame(struct candidate *candidate, struct error *err) {
    struct runner *runner = candidate->participant->workload->runner;
    enum row_status status = ROW_CRASHED;
    if (candidate->refusal == INNORM_UNSUPPORTED || candidate->refusal == INNORM_INVALID)
        status = ROW_UNSUPPORTED;
    else if (candidate->refusal == INNORM_NO_MEMORY)
        status = ROW_SKIPPED;
    candidate_fail(candidate, status, "%s", err->text);
    /* An error that outlasts one wait has ended the context. */
    struct error lasting;
    runner->device.ops->wait(&runner->device, &lasting);
    runner->device_lost |= !runner->device.ops->wait(&runner->device, &lasting);
    return !runner->device_lost;
}

static bool accepted(struct candidate *candidate, innorm_status status, innorm_message *why,
                     struct error *err) {
    candidate->refusal = status;
    why->text[sizeof why->text - 1] = '\0';
    return status == INNORM_OK || FAIL(err, "%s", why->text[0] ? why->text : "it gave no reason");
}

static void take_workspace(struct candidate *candidate) {
    struct workload *workload = candidate->participant->workload;
    size_t bytes = candidate->setup.workspace_size;
    struct region workspace = region_of(bytes, 0);
    if (bytes == 0)
        return;
    if (bytes <= PTRDIFF_MAX)
        workspace.start = arena_take(&workload->runner->arena, workspace.size);
    if (!workspace.start) {
        candidate_fail(candidate, ROW_SKIPPED, "its workspace of %zu bytes does not fit", bytes);
        return;
    }
    workload->device->ops->fill(workload->device, region_body(workspace), 0);
    candidate->workspace = workspace;
}

/* libinnorm accepts a shape before it has seen the tensors. Where an offset or a residual then
 * rules the shape out, it runs another, and only its description says so. */
static void refuse_ignored_shape(struct candidate *candidate) {
    static const char admission[] = INNORM_TUNING_UNSUITED;
    const struct participant *participant = candidate->participant;
    char text[512] = "";
    if (candidate->job.options && participant->provider->describe)
        participant->provider->describe(candidate->setup.state, &candidate->job_tensors, text,
                                        sizeof text - 1);
    if (strstr(text, admission))
        candidate_fail(candidate, ROW_UNSUPPORTED, "%s", admission);
}

bool candidate_prepare(struct candidate **made, struct participant *participant, const char *name,
                       struct error *err) {
    struct candidate *candidate = *made = calloc(1, sizeof *candidate);
    if (!candidate)
        return FAIL(err, "out of memory");
    candidate->participant = participant;
    candidate->job = participant_job(participant, &candidate->job_tensors);
    candidate->job.candidate = name;
    candidate->setup.size = sizeof candidate->setup;
    candidate->timing.median_us = NAN;
    candidate->launch_us = INFINITY;

    candidate_step(candidate, PHASE_PREPARE);
    innorm_message why = {""};
    innorm_status status = participant->provider->prepare(&candidate->job, &candidate->setup, &why);
    candidate->prepared = accepted(candidate, status, &why, err);
    if (!candidate->prepared)
        return candidate_blame(candidate, err);
    if (candidate->setup.stores_intermediate &&
        (unsigned)candidate->setup.stored_dtype > INNORM_UINT8)
        candidate_fail(candidate, ROW_CRASHED, "its `stored_dtype` is not a dtype");
    take_workspace(candidate);
    refuse_ignored_shape(candidate);
    struct device *device = participant->workload->device;
    return device->ops->wait(device, err) || candidate_blame(candidate, err);
}

void candidate_free(struct candidate *candidate) {
    if (!candidate)
        return;
    struct runner *runner = candidate->participant->workload->runner;
    /* With the device lost, the step must go on naming the provider that lost it. */
    if (!runner->device_lost) {
        candidate_step(candidate, PHASE_RELEASE);
        if (candidate->recording.graph)
            runner->device.ops->forget(&runner->device, &candidate->recording);
        if (candidate->prepared && candidate->participant->provider->release)
            candidate->participant->provider->release(candidate->setup.state);
    }
    arena_give_back(&runner->arena, candidate->workspace.start);
    free(candidate->timing.samples_us);
    free(candidate);
}

innorm_tensors candidate_tensors(const struct candidate *candidate, int set) {
    innorm_tensors tensors = participant_tensors(candidate->participant, set);
    tensors.workspace = region_body(candidate->workspace).data;
    return tensors;
}

bool candidate_launch(struct candidate *candidate, int set, struct error *err) {
    const struct participant *participant = candidate->participant;
    innorm_tensors tensors = candidate_tensors(candidate, set);
    innorm_message why;
    why.text[0] = '\0';
    innorm_status status =
        participant->provider->run(candidate->setup.state, &tensors, candidate->job.stream, &why);
    return accepted(candidate, status, &why, err);
}

static bool collect(struct candidate *candidate, int set, bool replayed, struct error *err) {
    const struct innorm_provider *provider = candidate->participant->provider;
    if (!provider->collect)
        return true;
    innorm_tensors tensors = candidate_tensors(candidate, set);
    innorm_message why = {""};
    return accepted(candidate, provider->collect(candidate->setup.state, &tensors, replayed, &why),
                    &why, err);
}

bool candidate_launch_alone(struct candidate *candidate, int set, struct error *err) {
    struct device *device = candidate->participant->workload->device;
    double start = host_now_us();
    bool ok = candidate_launch(candidate, set, err) && device->ops->wait(device, err);
    candidate->launch_us = fmin(candidate->launch_us, host_now_us() - start);
    return ok && collect(candidate, set, false, err);
}

bool candidate_collect_replay(struct candidate *candidate, struct error *err) {
    bool ok = true;
    for (int i = 0; ok && i < candidate_replay_sets(candidate); i++)
        ok = collect(candidate, candidate->first_set + i, candidate->recording.graph, err);
    return ok;
}
