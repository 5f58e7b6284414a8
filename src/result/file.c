#include "result/file.h"

#include "base/printable.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Prints `json` on one line, less its last `trim` characters. */
static bool print_json(FILE *out, const cJSON *json, size_t trim) {
    char *text = cJSON_PrintUnformatted(json);
    if (!text)
        return false;
    mend_utf8(text);
    fwrite(text, 1, strlen(text) - trim, out);
    cJSON_free(text);
    return true;
}

static bool print_case(FILE *out, const struct case_result *record) {
    cJSON *json = case_result_to_json(record);
    cJSON *copy = cJSON_DetachItemFromObjectCaseSensitive(json, "copy");
    cJSON *rows = cJSON_DetachItemFromObjectCaseSensitive(json, "results");
    bool ok = rows && print_json(out, json, strlen("}"));
    if (ok && copy) {
        fputs(",\n   \"copy\": ", out);
        ok = print_json(out, copy, 0);
    }
    fputs(",\n   \"results\": [", out);
    for (const cJSON *row = ok ? rows->child : NULL; ok && row; row = row->next) {
        fputs(row == rows->child ? "\n    " : ",\n    ", out);
        ok = print_json(out, row, 0);
    }
    fputs("]}", out);
    cJSON_Delete(rows);
    cJSON_Delete(copy);
    cJSON_Delete(json);
    return ok;
}

static bool print_opening(FILE *out, const struct result *result) {
    fprintf(out, "{\"schema\": %d, \"complete\": %s,\n \"environment\": ", RESULT_SCHEMA,
            result->complete ? "true" : "false");
    bool ok = result->environment ? print_json(out, result->environment, 0) : fputs("{}", out) >= 0;
    fputs(",\n \"cases\": [", out);
    return ok;
}

bool result_print_from(FILE *out, const struct result *result, size_t first) {
    bool ok = first > 0 || print_opening(out, result);
    for (size_t i = first; ok && i < result->case_count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        ok = print_case(out, &result->cases[i]);
    }
    fputs(RESULT_ENDING, out);
    return ok;
}

bool result_print(FILE *out, const struct result *result) {
    return result_print_from(out, result, 0);
}

static bool read_result(struct result *result, cJSON *json, struct error *err) {
    const cJSON *schema = cJSON_GetObjectItemCaseSensitive(json, "schema");
    const cJSON *complete = cJSON_GetObjectItemCaseSensitive(json, "complete");
    const cJSON *cases = cJSON_GetObjectItemCaseSensitive(json, "cases");
    if (!cJSON_IsNumber(schema))
        return FAIL(err, "not a result file: it has no \"schema\" number");
    if (schema->valuedouble != RESULT_SCHEMA)
        return FAIL(err, "its schema is %g, and this version reads schema %d", schema->valuedouble,
                    RESULT_SCHEMA);
    if (!cJSON_IsBool(complete))
        return FAIL(err, "\"complete\": expected true or false");
    result->complete = cJSON_IsTrue(complete);
    result->environment = cJSON_DetachItemFromObjectCaseSensitive(json, "environment");
    if (!cJSON_IsObject(result->environment))
        return FAIL(err, "\"environment\": expected an object");
    if (!cJSON_IsArray(cases))
        return FAIL(err, "\"cases\": expected a list");
    for (const cJSON *item = cases->child; item; item = item->next) {
        struct case_result record;
        if (!case_result_from_json(item, &record, err))
            return FAIL_IN(err, "case %zu", result->case_count + 1);
        if (!result_add_case(result, &record))
            return FAIL(err, "out of memory");
    }
    return true;
}

static size_t line_of(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static cJSON *json_parse(const char *text, size_t size, struct error *err) {
    const char *end = text;
    cJSON *json = cJSON_ParseWithLengthOpts(text, size, &end, false);
    while (json && end < text + size && *end && strchr(" \t\r\n", *end))
        end++;
    if (json && end == text + size)
        return json;
    cJSON_Delete(json);
    error_set(err, "not valid JSON, or cut short, at line %zu", line_of(text, end));
    return NULL;
}

cJSON *json_load(const char *path, struct error *err) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        error_set(err, "%s", strerror(errno));
        return NULL;
    }
    /* JSON holds no zero byte, so this reads all of a good file and stops early in a binary one. */
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&text, &capacity, '\0', file);
    cJSON *json = size > 0 ? json_parse(text, (size_t)size, err) : NULL;
    if (size <= 0)
        error_set(err, "%s", feof(file) ? "the file is empty" : strerror(errno));
    free(text);
    fclose(file);
    return json;
}

/* Frees `json`, which may be NULL. */
static bool take_result(struct result *result, cJSON *json, struct error *err) {
    *result = (struct result){0};
    bool ok = json && read_result(result, json, err);
    cJSON_Delete(json);
    if (!ok)
        result_free(result);
    return ok;
}

bool result_parse(struct result *result, const char *text, size_t size, struct error *err) {
    return take_result(result, json_parse(text, size, err), err);
}

bool result_load(struct result *result, const char *path, struct error *err) {
    return take_result(result, json_load(path, err), err) || FAIL_IN(err, "%s", path);
}
