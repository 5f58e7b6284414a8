/* A case of the record to JSON and back, from one table of fields for each struct. */
#include "result/result.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum field_type {
    FIELD_TEXT,
    FIELD_NAMES,   /* text joined with ", ", as a list */
    FIELD_FLAG,    /* written only when true */
    FIELD_STATUS,  /* required */
    FIELD_ROLE,    /* one that is unknown reads as none */
    FIELD_COUNT,   /* a double, kept whole */
    FIELD_MEASURE, /* a double of 0 or more, kept to five digits */
    FIELD_OBJECT,  /* a cJSON *, kept as it is */
    FIELD_SAMPLES  /* a struct timing's */
};

struct field {
    const char *key; /* NULL ends a table */
    enum field_type type;
    size_t offset;
};

#define FIELD(owner, member, type)                                                                 \
    { #member, FIELD_##type, offsetof(struct owner, member) }

static const struct field case_fields[] = {
    FIELD(case_result, bytes, COUNT),
    FIELD(case_result, buffer_sets, COUNT),
    FIELD(case_result, footprint_bytes, COUNT),
    FIELD(case_result, launch_us, MEASURE),
    FIELD(case_result, slow_launches, FLAG),
    FIELD(case_result, mismatch, TEXT),
    FIELD(case_result, expected_matches, FLAG),
    FIELD(case_result, conditions, OBJECT),
    {0},
};

/* Of a provider's row, but not of the copy's. */
static const struct field verdict_fields[] = {
    FIELD(row, provider, TEXT),
    FIELD(row, peer, FLAG),
    FIELD(row, role, ROLE),
    FIELD(row, plugin, TEXT),
    FIELD(row, status, STATUS),
    FIELD(row, reason, TEXT),
    FIELD(row, probe, TEXT),
    FIELD(row, reproduce, TEXT),
    FIELD(row, probes, NAMES),
    FIELD(row, fragile, NAMES),
    FIELD(row, implausible, FLAG),
    FIELD(row, error_units, MEASURE),
    FIELD(row, max_abs_error, MEASURE),
    FIELD(row, max_diff_vs_cudnn, MEASURE),
    {0},
};

static const struct field timing_fields[] = {
    {"median_us", FIELD_MEASURE, offsetof(struct row, timing.median_us)},
    FIELD(row, vs_copy, MEASURE),
    FIELD(row, gb_per_s, MEASURE),
    FIELD(row, detail, TEXT),
    FIELD(row, tuning, TEXT),
    FIELD(row, notes, TEXT),
    {"samples_us", FIELD_SAMPLES, offsetof(struct row, timing)},
    {0},
};

static const struct field candidate_fields[] = {
    FIELD(candidate_result, name, TEXT),         FIELD(candidate_result, status, STATUS),
    FIELD(candidate_result, reason, TEXT),       FIELD(candidate_result, error_units, MEASURE),
    FIELD(candidate_result, median_us, MEASURE), {0},
};

static const char *const role_names[] = {NULL, "lead", "rival", "variant", "vendor", "baseline"};

/* JSON has no infinity, and an infinite error must not read as "not measured". */
static const double largest_measure = 1e308;

static cJSON *measure_to_json(double value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.5g", fmin(value, largest_measure));
    return cJSON_CreateNumber(strtod(digits, NULL));
}

static bool add_samples(cJSON *object, const char *key, const struct timing *timing) {
    cJSON *array = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; array && i < timing->sample_count; i++)
        if (!cJSON_AddItemToArray(array, measure_to_json(timing->samples_us[i])))
            return false;
    return array;
}

static bool add_names(cJSON *object, const char *key, const char *names) {
    cJSON *array = cJSON_AddArrayToObject(object, key);
    char *copy = strdup(names), *rest;
    bool ok = array && copy;
    for (char *name = ok ? strtok_r(copy, ", ", &rest) : NULL; ok && name;
         name = strtok_r(NULL, ", ", &rest))
        ok = cJSON_AddItemToArray(array, cJSON_CreateString(name));
    free(copy);
    return ok;
}

static bool write_field(cJSON *object, const struct field *field, const void *member) {
    const char *key = field->key;
    const char *const *text = member;
    const double *number = member;
    const enum row_role *role = member;
    const cJSON *const *json = member;
    const struct timing *timing = member;
    switch (field->type) {
    case FIELD_TEXT:
        return !*text || cJSON_AddStringToObject(object, key, *text);
    case FIELD_NAMES:
        return !*text || add_names(object, key, *text);
    case FIELD_FLAG:
        return !*(const bool *)member || cJSON_AddTrueToObject(object, key);
    case FIELD_STATUS:
        return cJSON_AddStringToObject(object, key,
                                       row_status_name(*(const enum row_status *)member));
    case FIELD_ROLE:
        return !*role || cJSON_AddStringToObject(object, key, role_names[*role]);
    case FIELD_COUNT:
        return isnan(*number) || cJSON_AddNumberToObject(object, key, *number);
    case FIELD_MEASURE:
        return isnan(*number) || cJSON_AddItemToObjectCS(object, key, measure_to_json(*number));
    case FIELD_OBJECT:
        return !*json || cJSON_AddItemToObjectCS(object, key, cJSON_Duplicate(*json, true));
    case FIELD_SAMPLES:
        return !timing->sample_count || add_samples(object, key, timing);
    }
    return false;
}

static bool write_fields(cJSON *object, const struct field *fields, const void *owner) {
    for (; object && fields->key; fields++)
        if (!write_field(object, fields, (const char *)owner + fields->offset))
            return false;
    return object;
}

static cJSON *append_object(cJSON *array) {
    cJSON *object = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, object);
    return object;
}

static bool write_timing(cJSON *object, const struct row *row) {
    bool ok = write_fields(object, timing_fields, row);
    cJSON *array = row->candidate_count ? cJSON_AddArrayToObject(object, "candidates") : NULL;
    for (size_t i = 0; ok && i < row->candidate_count; i++)
        ok = write_fields(append_object(array), candidate_fields, &row->candidates[i]);
    return ok;
}

cJSON *case_result_to_json(const struct case_result *record) {
    cJSON *json = cJSON_Duplicate(record->keys, true);
    bool ok = write_fields(json, case_fields, record);
    if (ok && (record->copy.timing.sample_count || !isnan(record->copy.timing.median_us)))
        ok = write_timing(cJSON_AddObjectToObject(json, "copy"), &record->copy);
    cJSON *rows = ok ? cJSON_AddArrayToObject(json, "results") : NULL;
    for (size_t i = 0; ok && i < record->row_count; i++) {
        cJSON *row = append_object(rows);
        ok = write_fields(row, verdict_fields, &record->rows[i]) &&
             write_timing(row, &record->rows[i]);
    }
    if (ok && rows)
        return json;
    cJSON_Delete(json);
    return NULL;
}

/* NULL if `key` is absent or null. */
static const cJSON *given(const cJSON *object, const char *key) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

static bool read_number(const cJSON *item, double *number, struct error *err) {
    if (!cJSON_IsNumber(item) || item->valuedouble < 0)
        return FAIL(err, "expected a number, 0 or more");
    *number = item->valuedouble < largest_measure ? item->valuedouble : INFINITY;
    return true;
}

static bool read_samples(const cJSON *array, struct timing *timing, struct error *err) {
    if (!cJSON_IsArray(array))
        return FAIL(err, "expected a list of numbers");
    for (const cJSON *item = array->child; item; item = item->next) {
        double sample;
        if (!read_number(item, &sample, err))
            return false;
        if (!timing_add(timing, sample))
            return FAIL(err, "out of memory");
    }
    return true;
}

static bool read_names(const cJSON *array, char **names, struct error *err) {
    if (!cJSON_IsArray(array))
        return FAIL(err, "expected a list of names");
    for (const cJSON *item = array->child; item; item = item->next) {
        if (!cJSON_IsString(item))
            return FAIL(err, "expected a list of names");
        text_append(names, ", ", item->valuestring);
    }
    text_append(names, "", "");
    return true;
}

static bool read_status(const cJSON *item, enum row_status *status, struct error *err) {
    const char *name = cJSON_GetStringValue(item);
    for (int i = 0; name && i < ROW_STATUS_COUNT; i++) {
        *status = i;
        if (strcmp(name, row_status_name(i)) == 0)
            return true;
    }
    return FAIL(err, "expected ok, wrong, unsupported, skipped, crashed or timeout");
}

static bool read_field(const cJSON *item, enum field_type type, void *member, struct error *err) {
    switch (type) {
    case FIELD_TEXT:
        if (!cJSON_IsString(item))
            return FAIL(err, "expected a string");
        text_set(member, "%s", item->valuestring);
        return true;
    case FIELD_NAMES:
        return read_names(item, member, err);
    case FIELD_FLAG:
        *(bool *)member = cJSON_IsTrue(item);
        return cJSON_IsBool(item) || FAIL(err, "expected true or false");
    case FIELD_STATUS:
        return read_status(item, member, err);
    case FIELD_ROLE:
        for (enum row_role role = ROLE_LEAD; cJSON_IsString(item) && role <= ROLE_BASELINE; role++)
            if (strcmp(item->valuestring, role_names[role]) == 0)
                *(enum row_role *)member = role;
        return true;
    case FIELD_COUNT:
    case FIELD_MEASURE:
        return read_number(item, member, err);
    case FIELD_OBJECT:
        *(cJSON **)member = cJSON_Duplicate(item, true);
        return cJSON_IsObject(item) || FAIL(err, "expected an object");
    case FIELD_SAMPLES:
        return read_samples(item, member, err);
    }
    return false;
}

static bool read_fields(const cJSON *object, const struct field *fields, void *owner,
                        struct error *err) {
    if (!cJSON_IsObject(object))
        return FAIL(err, "expected an object");
    for (; fields->key; fields++) {
        const cJSON *item = given(object, fields->key);
        if ((item || fields->type == FIELD_STATUS) &&
            !read_field(item, fields->type, (char *)owner + fields->offset, err))
            return FAIL_IN(err, "\"%s\"", fields->key);
    }
    return true;
}

static bool read_timing(const cJSON *object, struct row *row, struct error *err) {
    if (!read_fields(object, timing_fields, row, err))
        return false;
    const cJSON *array = given(object, "candidates");
    if (array && !cJSON_IsArray(array))
        return FAIL(err, "\"candidates\": expected a list");
    for (const cJSON *item = array ? array->child : NULL; item; item = item->next) {
        struct candidate_result *candidate = row_add_candidate(row, "");
        if (!candidate)
            return FAIL(err, "out of memory");
        if (!read_fields(item, candidate_fields, candidate, err))
            return FAIL_IN(err, "candidate %zu", row->candidate_count);
    }
    return true;
}

static bool read_row(const cJSON *object, struct case_result *record, struct error *err) {
    struct row *row = case_result_add_row(record, "", false);
    if (!row)
        return FAIL(err, "out of memory");
    if (!read_fields(object, verdict_fields, row, err) || !read_timing(object, row, err))
        return false;
    return row->provider[0] || FAIL(err, "\"provider\": expected a name");
}

static bool is_config_key(const char *key) {
    for (const struct field *field = case_fields; field->key; field++)
        if (strcmp(key, field->key) == 0)
            return false;
    return strcmp(key, "copy") != 0 && strcmp(key, "results") != 0;
}

static bool read_case(const cJSON *json, struct case_result *record, struct error *err) {
    if (!read_fields(json, case_fields, record, err))
        return false;
    for (const cJSON *item = json->child; item; item = item->next)
        if (is_config_key(item->string) &&
            !(record->keys && cJSON_AddItemToArray(record->keys, cJSON_Duplicate(item, true))))
            return FAIL(err, "out of memory");
    if (!case_text(record, "id")[0])
        return FAIL(err, "\"id\": expected a name");
    const cJSON *copy = given(json, "copy");
    if (copy && !read_timing(copy, &record->copy, err))
        return FAIL_IN(err, "\"copy\"");
    const cJSON *rows = given(json, "results");
    if (!rows || !cJSON_IsArray(rows))
        return FAIL(err, "\"results\": expected a list");
    for (const cJSON *item = rows->child; item; item = item->next)
        if (!read_row(item, record, err))
            return FAIL_IN(err, "row %zu", record->row_count);
    return true;
}

bool case_result_from_json(const cJSON *json, struct case_result *record, struct error *err) {
    case_result_init(record, cJSON_CreateObject());
    if (read_case(json, record, err))
        return true;
    case_result_free(record);
    return false;
}
