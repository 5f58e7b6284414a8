/* One case from start to finish: check each provider, time them in turns, check each again. */
#include "result/conditions.h"
#include "result/rank.h"
#include "run/participant.h"
#include "run/probing.h"
#include "run/reproduce.h"
#include "run/sampling.h"
#include "run/search.h"
#include "run/trace.h"
#include "run/trial.h"
#include "run/watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct case_run {
    struct workload workload;
    struct participant
        *participants; /* the providers that can run, then the copy limit if timing */
    size_t count;
};

static void rule_out(struct row *row, const struct innorm_provider *provider, innorm_device device,
                     const struct bench_case *c) {
    const char *unavailable = provider_unavailable(provider);
    const char *unknown = op_addition_beyond(c, provider->understands);
    if (plugin_is_broken(provider))
        row_fail(row, plugin_of(provider)->survey == ISOLATED_TIMEOUT ? ROW_TIMEOUT : ROW_CRASHED,
                 "%s", unavailable);
    else if (unavailable)
        row_fail(row, ROW_UNSUPPORTED, "%s", unavailable);
    else if (!provider_runs_on(provider, device))
        row_fail(row, ROW_UNSUPPORTED, "it runs only with --device %s",
                 provider->device == INNORM_CPU ? "cpu" : "cuda");
    else if (unknown)
        row_fail(row, ROW_UNSUPPORTED, "it does not know of %s", unknown);
}

static void enter(struct case_run *run, struct participant participant,
                  const struct crash *crashes) {
    participant.workload = &run->workload;
    if (crashes && crashes[participant.slot].status != ROW_OK)
        row_fail(participant.row, crashes[participant.slot].status, "%s",
                 crashes[participant.slot].reason.text);
    participant.dies_in_capture = crashes && crashes[participant.slot].dies_in_capture;
    if (participant.row->status == ROW_OK)
        run->participants[run->count++] = participant;
}

/* A plugin is its user's own work, so it fails a run even if it is checked as a peer. */
static bool add_row(struct case_result *record, const struct provider_choice *choice) {
    const struct plugin *plugin = plugin_of(choice->provider);
    struct row *row = case_result_add_row(record, choice->name, choice->provider->peer && !plugin);
    if (row)
        row->role = provider_role(choice->provider, choice->name);
    if (row && plugin)
        text_set(&row->plugin, "%s", plugin->given);
    return row;
}

static bool make_rows(struct case_run *run, const struct runner *runner, const struct bench_case *c,
                      const struct crash *crashes, struct case_result *record) {
    const struct provider_list *list = runner->request->providers;
    for (size_t i = 0; i < list->count; i++) {
        const struct provider_choice *choice = &list->choices[i];
        if (provider_has_row(choice, runner->device.kind) && !add_row(record, choice))
            return false;
    }
    struct row *row = record->rows;
    for (size_t i = 0; i < list->count; i++) {
        const struct provider_choice *choice = &list->choices[i];
        if (!provider_has_row(choice, runner->device.kind))
            continue;
        rule_out(row, choice->provider, runner->device.kind, c);
        struct participant participant = {
            .slot = (int)i,
            .provider = choice->provider,
            .plugin = plugin_of(choice->provider),
            .name = choice->name,
            .options = choice->options,
            .searches = choice->searches,
            .row = row++,
        };
        enter(run, participant, crashes);
    }
    const struct innorm_provider *limit = provider_copy_limit(runner->device.kind);
    if (run->count > 0 && !runner->request->options.check_only) {
        struct participant participant = {
            .slot = (int)list->count,
            .provider = limit,
            .name = limit->name,
            .is_copy = true,
            .row = &record->copy,
        };
        enter(run, participant, crashes);
    }
    return true;
}

/* Loading is a step of the provider's, so that whatever its constructors do lands on its row. */
static bool load_plugins(struct case_run *run, struct runner *runner, struct error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < run->count; i++) {
        struct participant *participant = &run->participants[i];
        if (participant->plugin && !participant->plugin->own) {
            runner_step(runner, participant->slot, PHASE_LOAD);
            if (!plugin_bind(participant->plugin, err))
                row_fail(participant->row, ROW_CRASHED, "while loading: %s", err->text);
            runner->device_lost = !runner->device.ops->wait(&runner->device, err);
            if (runner->device_lost)
                return false;
            runner_step(runner, NO_SLOT, PHASE_SETUP);
        }
        if (participant->row->status == ROW_OK)
            run->participants[kept++] = *participant;
    }
    run->count = kept;
    return true;
}

static bool judge_expected_file(const struct workload *workload, struct case_result *record,
                                struct error *err) {
    struct verdict verdict;
    if (!judge_expected(&workload->reference, &verdict, err))
        return false;
    const char *file = workload->of->files.y;
    record->expected_matches = case_has_expected(workload->of) && verdict.ok;
    if (!verdict.ok && verdict.wrong)
        text_set(&record->mismatch, "the \"expected\" file %s is not the reference: %s", file,
                 verdict.reason);
    else if (!verdict.ok)
        text_set(&record->mismatch, "an expected gradient is not the reference: %s",
                 verdict.reason);
    return true;
}

/* The baseline goes first, so that the others can be compared with it. */
static bool choose_candidates(struct case_run *run, struct error *err) {
    for (int baselines = 1; baselines >= 0; baselines--) {
        for (size_t i = 0; i < run->count; i++) {
            struct participant *participant = &run->participants[i];
            if ((participant->row->role == ROLE_BASELINE) == baselines &&
                !(participant->searches ? search_shapes : search_use_saved)(participant, err))
                return false;
        }
    }
    return true;
}

/* Never between samples: asking the driver could disturb one. */
static void observe(const struct device *device, struct case_result *record) {
    cJSON *reading = device->ops->observe ? device->ops->observe(device) : NULL;
    if (reading && !record->conditions)
        record->conditions = cJSON_CreateObject();
    conditions_fold(record->conditions, reading);
    cJSON_Delete(reading);
}

static void observe_launches(struct runner *runner, struct case_result *record) {
    /* The step is 0.35 us on an H100, and repeated readings agree within a few hundredths. */
    const double least_step_us = 0.15;
    if (!runner->device.ops->launch_us)
        return;
    runner_step(runner, NO_SLOT, PHASE_SETUP);
    record->launch_us = runner->device.ops->launch_us(&runner->device);
    record->slow_launches = runner->launches_slowed =
        record->launch_us > runner->first_launch_us + least_step_us;
}

static bool time_and_check_again(struct workload *workload, struct candidate *const *candidates,
                                 size_t count, struct case_result *record, struct error *err) {
    observe(workload->device, record);
    bool ok = sample_in_turns(candidates, count, SAMPLE_TO_REPORT, err);
    observe(workload->device, record);
    if (ok)
        observe_launches(workload->runner, record);
    for (size_t i = 0; ok && i < count; i++)
        ok = trial_replay(candidates[i], err);
    record->buffer_sets = workload->buffers.sets;
    record->footprint_bytes = record->buffer_sets * (double)workload->buffers.touched_bytes;
    return ok;
}

/* Without timing, the `timed` probe gets a few samples of its own. */
static bool rehearse_timing(struct candidate *const *candidates, size_t count, struct error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = !watch_covers(candidates[i]) ||
             sample_in_turns(&candidates[i], 1, SAMPLE_TO_PROBE, err);
    return ok;
}

/* Sound kernels have reached 0.9 of the copy. One that works in place touches half as many lines,
 * and one that wakes no threads saves up to a microsecond for each. */
static void mark_implausible(const struct workload *workload, struct case_result *record) {
    const double least_share = 0.6;
    const struct timing *copy = &record->copy.timing;
    if (workload->options->hot || !copy->sample_count)
        return;
    double least_us = INFINITY;
    for (size_t i = 0; i < copy->sample_count; i++)
        least_us = fmin(least_us, copy->samples_us[i]);
    least_us *= least_share * (double)workload->buffers.touched_bytes /
                (double)workload->buffers.moved_bytes;
    least_us -= workload->device->kind == INNORM_CPU ? workload->device->threads : 1;
    for (struct row *row = record->rows; row < record->rows + record->row_count; row++)
        row->implausible = row->status == ROW_OK && row->timing.median_us < least_us;
}

static bool compete(struct case_run *run, struct case_result *record, struct error *err) {
    struct workload *workload = &run->workload;
    if (!judge_expected_file(workload, record, err) || !choose_candidates(run, err))
        return false;
    struct candidate **chosen = calloc(run->count, sizeof(struct candidate *));
    if (!chosen)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < run->count; i++)
        chosen[i] = run->participants[i].best;
    bool ok = probe_candidates(chosen, run->count, err) &&
              (workload->options->check_only
                   ? rehearse_timing(chosen, run->count, err)
                   : time_and_check_again(workload, chosen, run->count, record, err));
    free(chosen);
    for (size_t i = 0; ok && i < run->count; i++)
        participant_report(&run->participants[i]);
    mark_implausible(workload, record);
    return ok;
}

static bool run_participants(struct case_run *run, struct runner *runner,
                             const struct bench_case *c, struct case_result *record,
                             struct error *err) {
    struct error why;
    bool fits = workload_reserve(&run->workload, runner, c, &why);
    record->bytes = (double)run->workload.buffers.moved_bytes;
    bool ok = !fits || workload_fill(&run->workload, err);
    const char *blindness = fits && ok ? judge_blindness(&run->workload.reference) : NULL;
    const char *obstacle = fits ? blindness : why.text;
    ok = ok && (obstacle || compete(run, record, err));
    for (size_t i = 0; i < run->count; i++) {
        if (obstacle && !run->participants[i].is_copy)
            row_fail(run->participants[i].row, ROW_SKIPPED, "%s", obstacle);
        candidate_free(run->participants[i].best);
    }
    if (ok)
        runner_step(runner, NO_SLOT, PHASE_SETUP);
    workload_free(&run->workload);
    return ok;
}

/* The copy limit has no status of its own in the results. */
static void note_missing_limit(struct row *row, const struct row *copy) {
    char *note = NULL;
    text_set(&note, "the copy limit failed: %s", copy->reason);
    if (note)
        row_add_note(row, note);
    free(note);
}

static cJSON *keys_of(const struct bench_case *c) {
    cJSON *keys = case_to_json(c);
    if (cJSON_AddStringToObject(keys, "id", c->id))
        cJSON_InsertItemInArray(keys, 0, cJSON_DetachItemFromObjectCaseSensitive(keys, "id"));
    return keys;
}

bool runner_run_case(struct runner *runner, const struct bench_case *c, const struct crash *crashes,
                     struct case_result *record, struct error *err) {
    trace_begin_case(runner, c->id);
    runner_step(runner, NO_SLOT, PHASE_SETUP);
    case_result_init(record, keys_of(c));
    struct case_run run = {
        .participants = calloc(runner->request->providers->count + 1, sizeof *run.participants)};
    bool ok = (record->keys && run.participants && make_rows(&run, runner, c, crashes, record)) ||
              FAIL(err, "out of memory");
    ok = ok && load_plugins(&run, runner, err) &&
         (run.count == 0 || run_participants(&run, runner, c, record, err));
    free(run.participants);
    trace_end_case(runner);
    for (size_t i = 0; ok && i < record->row_count; i++) {
        struct row *row = &record->rows[i];
        bool timed = !runner->request->options.check_only && row->status != ROW_OK &&
                     (row->status != ROW_WRONG || row->timing.sample_count > 0);
        if (row_is_faulty(row) || row_is_fragile(row))
            reproduce_row(runner, c, row, timed);
        if (row->status == ROW_OK && record->copy.status != ROW_OK)
            note_missing_limit(row, &record->copy);
    }
    return ok && (case_result_derive(record) || FAIL(err, "out of memory"));
}
