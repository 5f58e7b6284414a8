#include "run/trial.h"

#include "check/dump.h"
#include "run/straggler.h"
#include "run/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIFFERENT_BITS "the same input gave different bits"

/* In turn. The first is NaN in every float type. Any 8-bit value may be right, but not both. */
static const int poisons[] = {0xff, 0x7b};

/* What a trial takes digests of. Each tensor has a span of each kind, empty where that does not
 * apply; so has the workspace, after them. */
enum { WORKSPACE = TENSOR_COUNT, SLOTS };
enum span_kind {
    SPAN_BEFORE, /* the guard band ahead of an output; or an input, with both its bands */
    SPAN_AFTER,  /* the band behind an output */
    SPAN_OUTPUT,
    SPAN_KINDS
};

struct trial {
    struct candidate *candidate;
    struct workload *workload;
    int set;
    bool replay;
    const struct reference *reference, *earlier;
    double tolerance;
    struct device_span spans[SPAN_KINDS][SLOTS];
    uint64_t before[SPAN_OUTPUT][SLOTS], after[SPAN_KINDS][SLOTS];
};

static void list_spans(struct trial *trial) {
    const struct buffers *buffers = &trial->workload->buffers;
    for (int slot = 0; slot < SLOTS; slot++) {
        struct region region = slot == WORKSPACE ? trial->candidate->workspace
                                                 : buffers_region(buffers, slot, trial->set);
        bool read = slot != WORKSPACE && buffers->forms[slot].read;
        trial->spans[SPAN_BEFORE][slot] = read ? region_whole(region) : region_before(region);
        if (!read)
            trial->spans[SPAN_AFTER][slot] = region_after(region);
        if (!read && slot != WORKSPACE)
            trial->spans[SPAN_OUTPUT][slot] = region_body(region);
    }
}

/* Of the first `kinds`. */
static bool take_digests(const struct trial *trial, int kinds, uint64_t digests[][SLOTS],
                         struct error *err) {
    struct device *device = trial->workload->device;
    return device->ops->digest(device, (const struct device_span *)trial->spans, kinds * SLOTS,
                               (uint64_t *)digests, err);
}

static struct trial trial_of(struct candidate *candidate, int set) {
    struct workload *workload = candidate->participant->workload;
    struct trial trial = {.candidate = candidate,
                          .workload = workload,
                          .set = set,
                          .reference = &workload->reference,
                          .tolerance = case_tolerance(workload->of, candidate->participant->name)};
    list_spans(&trial);
    return trial;
}

static bool poison(struct trial *trial, struct error *err) {
    struct device *device = trial->workload->device;
    int byte = poisons[trial->candidate->trials % 2];
    buffers_poison(&trial->workload->buffers, trial->set, byte);
    device->ops->fill(device, region_before(trial->candidate->workspace), byte);
    device->ops->fill(device, region_after(trial->candidate->workspace), byte);
    return take_digests(trial, SPAN_OUTPUT, trial->before, err);
}

/* An earlier candidate may have damaged an input, which must not cost this one its verdict. */
static bool set_up(struct trial *trial, bool not_only_weights, struct error *err) {
    struct buffers *buffers = &trial->workload->buffers;
    if (!poison(trial, err))
        return false;
    FOR_EACH_TENSOR (t)
        if (buffers->forms[t].read && (not_only_weights || !buffers->forms[t].per_call) &&
            trial->before[SPAN_BEFORE][t] != buffers->loaded[t])
            return buffers_load(buffers, err) && poison(trial, err);
    return true;
}

static bool launch(const struct trial *trial, struct error *err) {
    struct candidate *candidate = trial->candidate;
    struct device *device = trial->workload->device;
    if (trial->replay)
        return device->ops->replay(device, &candidate->recording, err) &&
               candidate_collect_replay(candidate, err);
    return straggler_free_launch(candidate, trial->set, err);
}

static bool execute(struct trial *trial, struct error *err) {
    trace_begin_launch(trial->workload->runner);
    bool launched = launch(trial, err);
    trace_end_launch(trial->workload->runner);
    return launched && take_digests(trial, SPAN_KINDS, trial->after, err);
}

static void release_output(const struct trial *trial, const struct output *output) {
    FOR_EACH_TENSOR (t)
        if (t != trial->workload->buffers.op->output)
            free((void *)output->tensor[t]);
}

/* A view lasts only until the next, so all but the main output are copied. */
static bool fetch_output(const struct trial *trial, struct output *output, struct error *err) {
    struct device *device = trial->workload->device;
    const struct candidate *candidate = trial->candidate;
    const struct device_span *spans = trial->spans[SPAN_OUTPUT];
    enum tensor main = trial->workload->buffers.op->output;
    *output = (struct output){
        .tolerance = trial->tolerance,
        .peer = candidate->participant->provider->peer,
        .has_intermediate = candidate->setup.stores_intermediate,
        .intermediate = candidate->setup.stored_dtype,
        .earlier = trial->earlier,
    };
    bool ok = true;
    FOR_EACH_TENSOR (t) {
        if (!ok || t == main || !spans[t].bytes)
            continue;
        void *copy = malloc(spans[t].bytes);
        const void *host = device->ops->view(device, spans[t], err);
        output->tensor[t] = copy;
        ok = host &&
             (copy ? memcpy(copy, host, spans[t].bytes) != NULL : FAIL(err, "out of memory"));
    }
    output->tensor[main] = ok ? device->ops->view(device, spans[main], err) : NULL;
    if (!output->tensor[main])
        release_output(trial, output);
    return output->tensor[main];
}

static bool dump(const struct trial *trial, const struct output *output, struct error *err) {
    const char *folder = trial->workload->options->dump_dir;
    return !folder ||
           dump_output(trial->reference, folder, trial->candidate->participant->name, output, err);
}

static bool judge(const struct trial *trial, struct error *err) {
    const struct workload *workload = trial->workload;
    struct judged *last = &trial->candidate->participant->judged;
    const struct innorm_setup *setup = &trial->candidate->setup;
    if (last->exists &&
        memcmp(last->digests, trial->after[SPAN_OUTPUT], sizeof last->digests) == 0 &&
        last->setup.stores_intermediate == setup->stores_intermediate &&
        last->setup.stored_dtype == setup->stored_dtype)
        return true;
    candidate_step(trial->candidate, PHASE_JUDGE);
    *last = (struct judged){.exists = true, .setup = *setup, .baseline_difference = NAN};
    memcpy(last->digests, trial->after[SPAN_OUTPUT], sizeof last->digests);
    struct output output;
    if (!fetch_output(trial, &output, err))
        return false;
    judge_output(trial->reference, &output, &last->verdict);
    if (workload->baseline && !output.peer)
        last->baseline_difference = largest_difference(
            trial->reference, output.tensor[workload->buffers.op->output], workload->baseline);
    bool ok = dump(trial, &output, err);
    release_output(trial, &output);
    return ok;
}

static bool find_trespass(const struct trial *trial, struct error *fault) {
    const struct buffers *buffers = &trial->workload->buffers;
    for (int slot = 0; slot < SLOTS; slot++) {
        const char *noun = slot == WORKSPACE ? "its workspace" : buffers->op->tensors[slot].noun;
        if (trial->before[SPAN_AFTER][slot] != trial->after[SPAN_AFTER][slot])
            return !FAIL(fault, "wrote past the end of %s", noun);
        if (trial->before[SPAN_BEFORE][slot] == trial->after[SPAN_BEFORE][slot])
            continue;
        return slot != WORKSPACE && buffers->forms[slot].read
                   ? !FAIL(fault, "changed %s, or wrote beside it", noun)
                   : !FAIL(fault, "wrote before the start of %s", noun);
    }
    return false;
}

static const char *first_fault(const struct trial *trial, struct error *trespass) {
    const struct candidate *candidate = trial->candidate;
    const struct judged *now = &candidate->participant->judged;
    if (find_trespass(trial, trespass))
        return trespass->text;
    if (!now->verdict.ok)
        return now->verdict.reason;
    if (candidate->trials > 0 && !candidate->participant->provider->peer &&
        memcmp(now->digests, candidate->output.digests, sizeof now->digests) != 0)
        return DIFFERENT_BITS;
    return NULL;
}

static bool run_trial(struct candidate *candidate, int set, bool replay, struct error *err) {
    struct trial trial = trial_of(candidate, set);
    trial.replay = replay;
    candidate_step(candidate, PHASE_CHECK);
    if (!set_up(&trial, true, err) || !execute(&trial, err))
        return candidate_blame(candidate, err);
    if (!judge(&trial, err))
        return false;
    struct error trespass;
    const char *fault = first_fault(&trial, &trespass);
    const char *when = candidate->timing.sample_count ? "after timing: "
                       : candidate->trials            ? "on a repeated call: "
                                                      : "";
    if (fault)
        candidate_fail(candidate, ROW_WRONG, "%s%s", when, fault);
    candidate->output = candidate->participant->judged;
    candidate->trials++;
    return true;
}

/* A copy that left bytes out would set too low a limit. */
static bool try_copy(struct candidate *candidate, struct error *err) {
    struct device *device = candidate->participant->workload->device;
    innorm_tensors tensors = candidate_tensors(candidate, 0);
    size_t bytes = (size_t)candidate->job.problem->spatial;
    struct device_span spans[] = {{(void *)tensors.x, bytes}, {tensors.y, bytes}};
    uint64_t digests[2];
    candidate_step(candidate, PHASE_CHECK);
    device->ops->fill(device, spans[1], poisons[1]);
    if (!candidate_launch(candidate, 0, err) ||
        !device->ops->digest(device, spans, 2, digests, err))
        return candidate_blame(candidate, err);
    if (digests[0] != digests[1])
        candidate_fail(candidate, ROW_WRONG, "the copy differs from its source");
    return true;
}

bool trial_launch(struct candidate *candidate, struct error *err) {
    if (candidate->status != ROW_OK)
        return true;
    return candidate->participant->is_copy ? try_copy(candidate, err)
                                           : run_trial(candidate, 0, false, err);
}

bool trial_first(struct candidate *candidate, struct error *err) {
    return trial_launch(candidate, err) &&
           (candidate->participant->workload->options->profile || trial_launch(candidate, err));
}

bool trial_graph(struct candidate *candidate, struct error *err) {
    return candidate->status != ROW_OK || run_trial(candidate, 0, true, err);
}

bool trial_replay(struct candidate *candidate, struct error *err) {
    if (candidate->status != ROW_OK || candidate->participant->is_copy)
        return true;
    /* In place, a replay that comes back to a set normalizes its own output. */
    const struct workload *workload = candidate->participant->workload;
    int launches = candidate->recording.launches, sets = workload->stretch_sets;
    candidate->first_set = 0;
    bool replay = !workload->buffers.in_place || launches <= sets;
    return run_trial(candidate, (int)innorm_min(launches, sets) - 1, replay, err);
}

static void show(const struct trial *trial, const struct reference *values) {
    const struct buffers *buffers = &trial->workload->buffers;
    buffers_show(buffers, trial->set, values->inputs->tensor);
    buffers_reset_set(buffers, trial->set);
}

static bool execute_probe(struct trial *trial, struct error *err) {
    struct device *device = trial->workload->device;
    if (!set_up(trial, false, err))
        return false;
    if (trial->earlier) {
        show(trial, trial->earlier);
        if (!device->ops->wait(device, err) || !launch(trial, err))
            return false;
    }
    show(trial, trial->reference);
    return take_digests(trial, SPAN_AFTER, trial->before, err) && execute(trial, err);
}

/* A failure is dumped, since the values are in no other file. */
static bool judge_probe(const struct trial *trial, bool first_stands_out, struct verdict *verdict,
                        struct error *err) {
    /* Up to here, even a kernel that shifts by the first value has digits to spare. */
    enum { HARMLESS_OUTLIER_SIZE = 2048 };
    const struct reference *reference = trial->reference;
    struct output output;
    candidate_step(trial->candidate, PHASE_JUDGE);
    if (!fetch_output(trial, &output, err))
        return false;
    judge_output(reference, &output, verdict);
    if (!verdict->ok && first_stands_out &&
        case_group_size(reference->inputs->of) > HARMLESS_OUTLIER_SIZE)
        verdict->ok = !judge_blames_first_value(reference, &output, verdict);
    const char *folder = trial->workload->options->dump_dir;
    bool ok =
        verdict->ok || !folder || (dump_case(reference, folder, err) && dump(trial, &output, err));
    release_output(trial, &output);
    return ok;
}

/* The row's figures are then those of the output that made it wrong. */
static void convict(struct candidate *candidate, enum probe probe, const struct verdict *verdict) {
    struct verdict shown = *verdict; /* its notes would be of the probe's values */
    memcpy(shown.notes, candidate->output.verdict.notes, sizeof shown.notes);
    candidate->output.verdict = shown;
    candidate_fail_probe(candidate, probe, verdict->reason);
}

bool trial_probe(struct candidate *candidate, enum probe probe, const struct probe_values *values,
                 const struct reference *earlier, struct error *err) {
    struct trial trial = trial_of(candidate, 0);
    struct verdict verdict;
    trial.reference = &values->reference;
    trial.earlier = earlier;
    trial.tolerance = probe_tolerance(probe, trial.tolerance);
    candidate->probes |= 1U << probe;
    candidate->running_probe = probe_name(probe);
    candidate_step(candidate, PHASE_CHECK);
    candidate->running_probe = NULL;
    if (!execute_probe(&trial, err)) {
        error_prefix(err, "probe %s", probe_name(probe));
        return candidate_blame(candidate, err);
    }
    if (!judge_probe(&trial, values->first_stands_out, &verdict, err))
        return false;
    if (probe == PROBE_FRESH)
        memcpy(candidate->fresh_digests, trial.after[SPAN_OUTPUT], sizeof candidate->fresh_digests);
    struct error trespass;
    if (find_trespass(&trial, &trespass))
        candidate_fail_probe(candidate, probe, trespass.text);
    else if (!verdict.ok && probe_is_hard(probe))
        candidate->fragile |= 1U << probe;
    else if (!verdict.ok)
        convict(candidate, probe, &verdict);
    candidate->trials++;
    return true;
}

bool trial_leftover(struct candidate *candidate, int set, const struct reference *reference,
                    const struct reference *earlier, struct error *err) {
    struct trial trial = trial_of(candidate, set);
    struct verdict verdict;
    trial.reference = reference;
    trial.earlier = earlier;
    trial.tolerance = probe_tolerance(PROBE_TIMED, trial.tolerance);
    if (!judge_probe(&trial, false, &verdict, err))
        return false;
    if (!verdict.ok)
        convict(candidate, PROBE_TIMED, &verdict);
    else if (!candidate->participant->provider->peer)
        candidate_fail_probe(candidate, PROBE_TIMED, DIFFERENT_BITS);
    return true;
}
