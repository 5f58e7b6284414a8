#include "result/result.h"

#include "result/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *row_status_name(enum row_status status) {
    static const char *const names[ROW_STATUS_COUNT] = {
        [ROW_OK] = "ok",           [ROW_WRONG] = "wrong",     [ROW_UNSUPPORTED] = "unsupported",
        [ROW_SKIPPED] = "skipped", [ROW_CRASHED] = "crashed", [ROW_TIMEOUT] = "timeout",
    };
    return names[status];
}

static const struct row unmeasured_row = {
    .error_units = NAN,
    .max_abs_error = NAN,
    .max_diff_vs_cudnn = NAN,
    .timing = {.median_us = NAN},
    .vs_copy = NAN,
    .gb_per_s = NAN,
};

bool timing_add(struct timing *timing, double sample_us) {
    double *samples = reallocarray(timing->samples_us, timing->sample_count + 1, sizeof *samples);
    if (!samples)
        return false;
    samples[timing->sample_count++] = sample_us;
    timing->samples_us = samples;
    return true;
}

void row_add_note(struct row *row, const char *note) {
    text_append(&row->notes, "; ", note);
}

void row_fail(struct row *row, enum row_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vset(&row->reason, format, arguments);
    va_end(arguments);
    row->status = status;
}

struct candidate_result *row_add_candidate(struct row *row, const char *name) {
    struct candidate_result *candidates =
        reallocarray(row->candidates, row->candidate_count + 1, sizeof *candidates);
    if (!candidates)
        return NULL;
    row->candidates = candidates;
    struct candidate_result *candidate = &candidates[row->candidate_count];
    *candidate = (struct candidate_result){.error_units = NAN, .median_us = NAN};
    candidate->name = strdup(name);
    if (!candidate->name)
        return NULL;
    row->candidate_count++;
    return candidate;
}

void row_drop_candidates(struct row *row) {
    for (size_t i = 0; i < row->candidate_count; i++) {
        free(row->candidates[i].name);
        free(row->candidates[i].reason);
    }
    free(row->candidates);
    row->candidates = NULL;
    row->candidate_count = 0;
}

static void row_free(struct row *row) {
    row_drop_candidates(row);
    free(row->timing.samples_us);
    free(row->provider);
    free(row->plugin);
    free(row->reason);
    free(row->reproduce);
    free(row->detail);
    free(row->tuning);
    free(row->notes);
    free(row->probes);
    free(row->fragile);
    free(row->probe);
}

void case_result_init(struct case_result *record, cJSON *keys) {
    *record = (struct case_result){
        .keys = keys,
        .bytes = NAN,
        .buffer_sets = NAN,
        .footprint_bytes = NAN,
        .launch_us = NAN,
        .copy = unmeasured_row,
    };
}

struct row *case_result_add_row(struct case_result *record, const char *provider, bool peer) {
    struct row *rows = reallocarray(record->rows, record->row_count + 1, sizeof *rows);
    if (!rows)
        return NULL;
    record->rows = rows;
    struct row *row = &rows[record->row_count];
    *row = unmeasured_row;
    row->peer = peer;
    row->provider = strdup(provider);
    if (!row->provider)
        return NULL;
    record->row_count++;
    return row;
}

static bool derive_row(struct row *row, double bytes) {
    struct timing *timing = &row->timing;
    timing->median_us = stats_median(timing->samples_us, timing->sample_count);
    row->gb_per_s = bytes / timing->median_us / 1e3;
    return timing->sample_count == 0 || !isnan(timing->median_us);
}

bool case_result_derive(struct case_result *record) {
    bool ok = derive_row(&record->copy, record->bytes);
    for (size_t i = 0; i < record->row_count; i++) {
        struct row *row = &record->rows[i];
        ok = derive_row(row, record->bytes) && ok;
        row->vs_copy = row->timing.median_us / record->copy.timing.median_us;
    }
    return ok;
}

void case_result_free(struct case_result *record) {
    for (size_t i = 0; i < record->row_count; i++)
        row_free(&record->rows[i]);
    free(record->rows);
    row_free(&record->copy);
    free(record->mismatch);
    cJSON_Delete(record->conditions);
    cJSON_Delete(record->keys);
    case_result_init(record, NULL);
}

bool result_add_case(struct result *result, struct case_result *record) {
    if (result->case_count == result->case_capacity) {
        size_t capacity = 2 * result->case_capacity + 16;
        struct case_result *cases = reallocarray(result->cases, capacity, sizeof *cases);
        if (!cases) {
            case_result_free(record);
            return false;
        }
        result->cases = cases;
        result->case_capacity = capacity;
    }
    result->cases[result->case_count++] = *record;
    case_result_init(record, NULL);
    return true;
}

void result_free(struct result *result) {
    for (size_t i = 0; i < result->case_count; i++)
        case_result_free(&result->cases[i]);
    free(result->cases);
    cJSON_Delete(result->environment);
    *result = (struct result){0};
}

static const char *text_in(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

const char *result_fact(const struct result *result, const char *key) {
    return text_in(result->environment, key);
}

const char *case_text(const struct case_result *record, const char *key) {
    return text_in(record->keys, key);
}

double case_number(const struct case_result *record, const char *key, double fallback) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(record->keys, key);
    return cJSON_IsNumber(item) ? item->valuedouble : fallback;
}

bool case_flag(const struct case_result *record, const char *key, bool fallback) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(record->keys, key);
    return item ? !cJSON_IsFalse(item) : fallback;
}

const struct row *case_find_row(const struct case_result *record, const char *provider) {
    for (size_t i = 0; i < record->row_count; i++)
        if (strcmp(record->rows[i].provider, provider) == 0)
            return &record->rows[i];
    return NULL;
}
