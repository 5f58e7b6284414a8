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

/* The spans of a trial: the inputs, then the guard bands, then the outputs. */
enum {
    OUTPUT_COUNT = TENSOR_COUNT - INPUT_COUNT,
    WATCHED_COUNT = INPUT_COUNT + 2 * (OUTPUT_COUNT + 1),
    SPAN_COUNT = WATCHED_COUNT + OUTPUT_COUNT
};
_Static_assert((int)SPAN_COUNT <= (int)DEVICE_MAX_SPANS, "one digest call takes every span");

static const char *const trespasses[WATCHED_COUNT] = {
    [TENSOR_SCALE] = "changed scale, or wrote beside it",
    [TENSOR_BIAS] = "changed bias, or wrote beside it",
    [TENSOR_X] = "changed its input x, or wrote beside it",
    [TENSOR_RESIDUAL] = "changed the residual, or wrote beside it",
    "wrote before the start of its output",
    "wrote past the end of its output",
    "wrote before the start of the saved mean",
    "wrote past the end of the saved mean",
    "wrote before the start of the saved rstd",
    "wrote past the end of the saved rstd",
    "wrote before the start of its workspace",
    "wrote past the end of its workspace",
};

struct trial {
    struct candidate *candidate;
    struct workload *workload;
    int set;
    bool replay;
    const struct reference *reference, *earlier;
    double tolerance;
    struct device_span spans[SPAN_COUNT];
    uint64_t before[WATCHED_COUNT], after[SPAN_COUNT];
};

static void list_spans(struct trial *trial) {
    const struct buffers *buffers = &trial->workload->buffers;
    struct device_span *next = trial->spans;
    for (int i = 0; i < INPUT_COUNT; i++)
        *next++ = region_whole(buffers_region(buffers, i, trial->set));
    for (int i = INPUT_COUNT; i <= TENSOR_COUNT; i++) {
        struct region guarded =
            i < TENSOR_COUNT ? buffers_region(buffers, i, trial->set) : trial->candidate->workspace;
        *next++ = region_before(guarded);
        *next++ = region_after(guarded);
    }
    for (int i = INPUT_COUNT; i < TENSOR_COUNT; i++)
        *next++ = region_body(buffers_region(buffers, i, trial->set));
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
    return device->ops->digest(device, trial->spans, WATCHED_COUNT, trial->before, err);
}

/* An earlier candidate may have damaged the first `inputs`, which must not cost this one its
 * verdict. */
static bool set_up(struct trial *trial, int inputs, struct error *err) {
    struct buffers *buffers = &trial->workload->buffers;
    if (!poison(trial, err))
        return false;
    return memcmp(trial->before, buffers->loaded, inputs * sizeof *buffers->loaded) == 0 ||
           (buffers_load(buffers, err) && poison(trial, err));
}

static bool launch(const struct trial *trial, struct error *err) {
    struct candidate *candidate = trial->candidate;
    struct device *device = trial->workload->device;
    if (trial->replay)
        return device->ops->replay(device, &candidate->recording, err);
    return straggler_free_launch(candidate, trial->set, err);
}

static bool execute(struct trial *trial, struct error *err) {
    struct device *device = trial->workload->device;
    trace_begin_launch(trial->workload->runner);
    bool launched = launch(trial, err);
    trace_end_launch(trial->workload->runner);
    return launched && device->ops->digest(device, trial->spans, SPAN_COUNT, trial->after, err);
}

/* Copies mean and rstd, one after the other, into *stats, which the caller frees. */
static bool fetch_stats(const struct trial *trial, float **stats, struct error *err) {
    struct device *device = trial->workload->device;
    const struct device_span *spans = &trial->spans[WATCHED_COUNT + 1];
    if (spans[0].bytes == 0)
        return true;
    *stats = malloc(2 * spans[0].bytes);
    if (!*stats)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < 2; i++) {
        const void *host = device->ops->view(device, spans[i], err);
        if (!host)
            return false;
        memcpy((char *)*stats + i * spans[0].bytes, host, spans[i].bytes);
    }
    return true;
}

/* The caller frees output->mean, unless this fails. */
static bool fetch_output(const struct trial *trial, struct output *output, struct error *err) {
    const struct workload *workload = trial->workload;
    const struct candidate *candidate = trial->candidate;
    const innorm_problem *problem = &workload->inputs.problem;
    float *stats = NULL;
    const void *y =
        fetch_stats(trial, &stats, err)
            ? workload->device->ops->view(workload->device, trial->spans[WATCHED_COUNT], err)
            : NULL;
    *output = (struct output){
        .y = y,
        .mean = stats,
        .rstd = stats ? stats + problem->n * problem->c : NULL,
        .tolerance = trial->tolerance,
        .peer = candidate->participant->provider->peer,
        .has_intermediate = candidate->setup.stores_intermediate,
        .intermediate = candidate->setup.stored_dtype,
        .earlier = trial->earlier,
    };
    if (!y)
        free(stats);
    return y;
}

static bool judge_on_host(const struct trial *trial, struct judged *judged, struct error *err) {
    const struct workload *workload = trial->workload;
    struct output output;
    if (!fetch_output(trial, &output, err))
        return false;
    judge_output(&workload->reference, &output, &judged->verdict);
    judged->baseline_difference =
        workload->baseline && !output.peer
            ? largest_difference(&workload->reference, output.y, workload->baseline)
            : NAN;
    free((void *)output.mean);
    const char *dump_dir = workload->options->dump_dir;
    return !dump_dir || dump_output(&workload->reference, dump_dir,
                                    trial->candidate->participant->name, output.y, err);
}

static uint64_t digest_of(const struct trial *trial) {
    const uint64_t *outputs = &trial->after[WATCHED_COUNT];
    return trial_digest(outputs[0], outputs[1], outputs[2]);
}

/* Passes the output if y is near the participant's anchor and the saved statistics are right. */
static bool judge_by_anchor(const struct trial *trial, struct judged *judged, struct error *err) {
    const struct workload *workload = trial->workload;
    const struct participant *participant = trial->candidate->participant;
    const innorm_problem *problem = &workload->inputs.problem;
    struct verdict *verdict = &judged->verdict;
    float *stats = NULL;
    bool ok = workload->device->ops->compare(workload->device, participant->anchor,
                                             trial->spans[WATCHED_COUNT].data, &verdict->ok, err) &&
              fetch_stats(trial, &stats, err);
    if (ok && stats) {
        struct output output = {
            .mean = stats, .rstd = stats + problem->n * problem->c, .tolerance = trial->tolerance};
        judge_statistics(&workload->reference, &output, verdict);
    }
    free(stats);
    verdict->error_units = NAN;
    return ok;
}

static bool judge(const struct trial *trial, struct error *err) {
    struct judged *last = &trial->candidate->participant->judged;
    const struct innorm_setup *setup = &trial->candidate->setup;
    uint64_t digest = digest_of(trial);
    if (last->exists && last->digest == digest &&
        last->setup.stores_intermediate == setup->stores_intermediate &&
        last->setup.stored_dtype == setup->stored_dtype)
        return true;
    candidate_step(trial->candidate, PHASE_JUDGE);
    *last = (struct judged){.exists = true, .digest = digest, .setup = *setup};
    if (trial->candidate->participant->anchor.known && !judge_by_anchor(trial, last, err))
        return false;
    return last->verdict.ok || judge_on_host(trial, last, err);
}

static const char *first_trespass(const struct trial *trial) {
    for (int i = 0; i < WATCHED_COUNT; i++)
        if (trial->before[i] != trial->after[i])
            return trespasses[i];
    return NULL;
}

static const char *first_fault(const struct trial *trial) {
    const struct candidate *candidate = trial->candidate;
    const struct judged *now = &candidate->participant->judged;
    if (first_trespass(trial))
        return first_trespass(trial);
    if (!now->verdict.ok)
        return now->verdict.reason;
    if (candidate->trials > 0 && !candidate->participant->provider->peer &&
        now->digest != candidate->output.digest)
        return DIFFERENT_BITS;
    return NULL;
}

static bool run_trial(struct candidate *candidate, int set, bool replay, struct error *err) {
    struct trial trial = trial_of(candidate, set);
    trial.replay = replay;
    candidate_step(candidate, PHASE_CHECK);
    if (!set_up(&trial, INPUT_COUNT, err) || !execute(&trial, err))
        return candidate_blame(candidate, err);
    if (!judge(&trial, err))
        return false;
    const char *fault = first_fault(&trial);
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
    buffers_show(buffers, trial->set, values->inputs->x, values->inputs->residual);
    buffers_reset_set(buffers, trial->set);
}

static bool execute_probe(struct trial *trial, struct error *err) {
    struct device *device = trial->workload->device;
    if (!set_up(trial, TENSOR_X, err))
        return false;
    if (trial->earlier) {
        show(trial, trial->earlier);
        if (!device->ops->wait(device, err) || !launch(trial, err))
            return false;
    }
    show(trial, trial->reference);
    return device->ops->digest(device, trial->spans, INPUT_COUNT, trial->before, err) &&
           execute(trial, err);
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
    if (!verdict->ok && first_stands_out && reference->layout.spatial > HARMLESS_OUTLIER_SIZE)
        verdict->ok = !judge_blames_first_value(reference, &output, verdict);
    free((void *)output.mean);
    const char *dump_dir = trial->workload->options->dump_dir;
    return verdict->ok || !dump_dir ||
           (dump_case(reference, dump_dir, err) &&
            dump_output(reference, dump_dir, trial->candidate->participant->name, output.y, err));
}

/* The row's figures are then those of the output that made it wrong. */
static void convict(struct candidate *candidate, enum probe probe, const struct verdict *verdict) {
    candidate->output.verdict = *verdict;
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
        candidate->fresh_digest = digest_of(&trial);
    if (first_trespass(&trial))
        candidate_fail_probe(candidate, probe, first_trespass(&trial));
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
