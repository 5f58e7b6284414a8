/* One case from start to finish: check each provider, time them in turns, check each again. */
#include "result/conditions.h"
#include "result/standing.h"
#include "run/entry.h"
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

struct field {
    struct stage stage;
    struct entry *entries; /* the providers that can run, then the copy limit if timing */
    size_t count;
};

static void rule_out(struct row *row, const struct innorm_provider *provider,
                     innorm_device device) {
    const char *unavailable = provider_unavailable(provider);
    if (plugin_is_broken(provider))
        row_fail(row, plugin_of(provider)->survey == ISOLATED_TIMEOUT ? ROW_TIMEOUT : ROW_CRASHED,
                 "%s", unavailable);
    else if (unavailable)
        row_fail(row, ROW_UNSUPPORTED, "%s", unavailable);
    else if (provider->device != device)
        row_fail(row, ROW_UNSUPPORTED, "it runs only with --device %s",
                 provider->device == INNORM_CPU ? "cpu" : "cuda");
}

static void enter(struct field *field, struct entry entry, const struct casualty *casualties) {
    entry.stage = &field->stage;
    if (casualties && casualties[entry.slot].status != ROW_OK)
        row_fail(entry.row, casualties[entry.slot].status, "%s",
                 casualties[entry.slot].reason.text);
    entry.dies_in_capture = casualties && casualties[entry.slot].dies_in_capture;
    if (entry.row->status == ROW_OK)
        field->entries[field->count++] = entry;
}

/* A plugin is its user's own work, so it fails a run even if it is checked as a peer. */
static bool add_row(struct case_result *record, const struct provider_choice *choice) {
    const struct plugin *plugin = plugin_of(choice->provider);
    struct row *row = case_result_add_row(record, choice->name, choice->provider->peer && !plugin);
    if (row && plugin)
        text_set(&row->plugin, "%s", plugin->given);
    return row;
}

static bool make_rows(struct field *field, const struct worker *worker,
                      const struct casualty *casualties, struct case_result *record) {
    const struct provider_list *list = worker->request->providers;
    for (size_t i = 0; i < list->count; i++) {
        const struct provider_choice *choice = &list->choices[i];
        if (provider_has_row(choice, worker->device.kind) && !add_row(record, choice))
            return false;
    }
    struct row *row = record->rows;
    for (size_t i = 0; i < list->count; i++) {
        const struct provider_choice *choice = &list->choices[i];
        if (!provider_has_row(choice, worker->device.kind))
            continue;
        rule_out(row, choice->provider, worker->device.kind);
        struct entry entry = {
            .slot = (int)i,
            .provider = choice->provider,
            .plugin = plugin_of(choice->provider),
            .name = choice->name,
            .options = choice->options,
            .searches = choice->searches,
            .row = row++,
        };
        enter(field, entry, casualties);
    }
    const struct innorm_provider *limit = provider_copy_limit(worker->device.kind);
    if (field->count > 0 && !worker->request->options.check_only) {
        struct entry entry = {
            .slot = (int)list->count,
            .provider = limit,
            .name = limit->name,
            .is_copy = true,
            .row = &record->copy,
        };
        enter(field, entry, casualties);
    }
    return true;
}

/* Loading is a step of the provider's, so that whatever its constructors do lands on its row. */
static bool load_plugins(struct field *field, struct worker *worker, struct error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < field->count; i++) {
        struct entry *entry = &field->entries[i];
        if (entry->plugin && !entry->plugin->own) {
            worker_step(worker, entry->slot, PHASE_LOAD);
            if (!plugin_bind(entry->plugin, err))
                row_fail(entry->row, ROW_CRASHED, "while loading: %s", err->text);
            worker->device_lost = !worker->device.ops->wait(&worker->device, err);
            if (worker->device_lost)
                return false;
            worker_step(worker, NO_SLOT, PHASE_SETUP);
        }
        if (entry->row->status == ROW_OK)
            field->entries[kept++] = *entry;
    }
    field->count = kept;
    return true;
}

static bool judge_expected_file(const struct stage *stage, struct case_result *record,
                                struct error *err) {
    struct verdict verdict;
    if (!judge_expected(&stage->reference, &verdict, err))
        return false;
    record->expected_matches = stage->of->files.expected && verdict.ok;
    if (!verdict.ok)
        text_set(&record->mismatch, "the \"expected\" file %s is not the reference: %s",
                 stage->of->files.expected, verdict.reason);
    return true;
}

/* An entry that searches follows its planner's, unless that one is out of the case. */
static bool choose(struct field *field, struct entry *entry, struct error *err) {
    if (!entry->searches)
        return search_use_saved(entry, err);
    bool follows = entry != field->entries && entry[-1].provider == entry->provider;
    return search_shapes(entry, follows ? entry - 1 : NULL, err);
}

/* The baseline goes first, so that the others can be compared with it. */
static bool choose_candidates(struct field *field, struct error *err) {
    for (int baselines = 1; baselines >= 0; baselines--) {
        for (size_t i = 0; i < field->count; i++) {
            struct entry *entry = &field->entries[i];
            if ((strcmp(entry->name, PROVIDER_BASELINE) == 0) == baselines &&
                !choose(field, entry, err))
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

static bool time_and_check_again(struct stage *stage, struct contender *const *contenders,
                                 size_t count, struct case_result *record, struct error *err) {
    observe(stage->device, record);
    bool ok = sample_in_turns(contenders, count, SAMPLE_TO_REPORT, err);
    observe(stage->device, record);
    for (size_t i = 0; ok && i < count; i++)
        ok = trial_replay(contenders[i], err);
    record->buffer_sets = stage->buffers.sets;
    record->footprint_bytes = record->buffer_sets * (double)stage->buffers.touched_bytes;
    return ok;
}

/* Without timing, the `timed` probe gets a few samples of its own. */
static bool rehearse_timing(struct contender *const *contenders, size_t count, struct error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = !watch_covers(contenders[i]) ||
             sample_in_turns(&contenders[i], 1, SAMPLE_TO_PROBE, err);
    return ok;
}

/* Sound kernels have reached 0.9 of the copy. One that works in place touches half as many lines,
 * and one that wakes no threads saves up to a microsecond for each. */
static void mark_implausible(const struct stage *stage, struct case_result *record) {
    const double least_share = 0.6;
    const struct timing *copy = &record->copy.timing;
    if (stage->options->hot || !copy->sample_count)
        return;
    double least_us = INFINITY;
    for (size_t i = 0; i < copy->sample_count; i++)
        least_us = fmin(least_us, copy->samples_us[i]);
    least_us *=
        least_share * (double)stage->buffers.touched_bytes / (double)stage->buffers.moved_bytes;
    least_us -= stage->device->kind == INNORM_CPU ? stage->device->threads : 1;
    for (struct row *row = record->rows; row < record->rows + record->row_count; row++)
        row->implausible = row->status == ROW_OK && row->timing.median_us < least_us;
}

static bool compete(struct field *field, struct case_result *record, struct error *err) {
    struct stage *stage = &field->stage;
    if (!judge_expected_file(stage, record, err) || !choose_candidates(field, err))
        return false;
    struct contender **standing = calloc(field->count, sizeof(struct contender *));
    if (!standing)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < field->count; i++)
        standing[i] = field->entries[i].best;
    bool ok = probe_contenders(standing, field->count, err) &&
              (stage->options->check_only
                   ? rehearse_timing(standing, field->count, err)
                   : time_and_check_again(stage, standing, field->count, record, err));
    free(standing);
    for (size_t i = 0; ok && i < field->count; i++)
        entry_report(&field->entries[i]);
    mark_implausible(stage, record);
    return ok;
}

static bool run_field(struct field *field, struct worker *worker, const struct bench_case *c,
                      struct case_result *record, struct error *err) {
    struct error why;
    bool fits = stage_reserve(&field->stage, worker, c, &why);
    record->bytes = (double)field->stage.buffers.moved_bytes;
    bool ok = !fits || stage_fill(&field->stage, err);
    const char *blindness = fits && ok ? judge_blindness(&field->stage.reference) : NULL;
    const char *obstacle = fits ? blindness : why.text;
    ok = ok && (obstacle || compete(field, record, err));
    for (size_t i = 0; i < field->count; i++) {
        if (obstacle && !field->entries[i].is_copy)
            row_fail(field->entries[i].row, ROW_SKIPPED, "%s", obstacle);
        contender_free(field->entries[i].best);
    }
    if (ok)
        worker_step(worker, NO_SLOT, PHASE_SETUP);
    stage_free(&field->stage);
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

bool worker_run_case(struct worker *worker, const struct bench_case *c,
                     const struct casualty *casualties, struct case_result *record,
                     struct error *err) {
    trace_begin_case(worker, c->id);
    worker_step(worker, NO_SLOT, PHASE_SETUP);
    case_result_init(record, keys_of(c));
    struct field field = {.entries =
                              calloc(worker->request->providers->count + 1, sizeof *field.entries)};
    bool ok = (record->keys && field.entries && make_rows(&field, worker, casualties, record)) ||
              FAIL(err, "out of memory");
    ok = ok && load_plugins(&field, worker, err) &&
         (field.count == 0 || run_field(&field, worker, c, record, err));
    free(field.entries);
    trace_end_case(worker);
    for (size_t i = 0; ok && i < record->row_count; i++) {
        struct row *row = &record->rows[i];
        bool timed = !worker->request->options.check_only && row->status != ROW_OK &&
                     (row->status != ROW_WRONG || row->timing.sample_count > 0);
        if (row_is_faulty(row) || row_is_fragile(row))
            reproduce_row(worker, c, row, timed);
        if (row->status == ROW_OK && record->copy.status != ROW_OK)
            note_missing_limit(row, &record->copy);
    }
    return ok && (case_result_derive(record) || FAIL(err, "out of memory"));
}
