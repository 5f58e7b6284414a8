#include "result/tunings.h"

#include "result/file.h"

#include <stdlib.h>
#include <string.h>

enum { TUNINGS_SCHEMA = 1 };

struct tuned_pair tuned_pair_of(const struct case_result *record) {
    struct tuned_pair pair = {0};
    for (size_t i = 0; i < record->row_count; i++) {
        const char *name = record->rows[i].provider;
        size_t length = strcspn(name, ":");
        if (strcmp(name + length, ROW_BEST) != 0)
            continue;
        char planner[64];
        snprintf(planner, sizeof planner, "%.*s", (int)length, name);
        pair = (struct tuned_pair){case_find_row(record, planner), &record->rows[i]};
    }
    return pair;
}

static bool add_winners(cJSON *json, const struct result *result) {
    const struct row *planner = result->case_count ? tuned_pair_of(result->cases).planner : NULL;
    bool ok = cJSON_AddNumberToObject(json, "tunings_schema", TUNINGS_SCHEMA) &&
              cJSON_AddStringToObject(json, "device", result_fact(result, "device")) &&
              cJSON_AddStringToObject(json, "provider", planner ? planner->provider : "") &&
              cJSON_AddStringToObject(json, "kernels_hash", result_fact(result, "kernels_hash"));
    cJSON *shapes = ok ? cJSON_AddObjectToObject(json, "shapes") : NULL;
    for (size_t i = 0; shapes && i < result->case_count; i++) {
        const struct row *best = tuned_pair_of(&result->cases[i]).best;
        if (best && best->status == ROW_OK && best->tuning &&
            !cJSON_AddStringToObject(shapes, case_text(&result->cases[i], "id"), best->tuning))
            return false;
    }
    return shapes;
}

bool tunings_print(FILE *out, const struct result *result) {
    cJSON *json = cJSON_CreateObject();
    char *text = add_winners(json, result) ? cJSON_Print(json) : NULL;
    bool ok = text;
    if (ok)
        fprintf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(json);
    return ok;
}

static int by_id(const void *a, const void *b) {
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static bool read_shapes(struct tunings *tunings, struct error *err) {
    const cJSON *shapes = cJSON_GetObjectItemCaseSensitive(tunings->json, "shapes");
    if (!cJSON_IsObject(shapes))
        return FAIL(err, "\"shapes\": expected an object from case id to launch shape");
    tunings->entries = calloc((size_t)cJSON_GetArraySize(shapes) + 1, sizeof(const cJSON *));
    if (!tunings->entries)
        return FAIL(err, "out of memory");
    for (const cJSON *item = shapes->child; item; item = item->next) {
        if (!cJSON_IsString(item) || !item->valuestring[0])
            return FAIL(err, "\"%s\": expected a launch shape, as KEY=VALUE:...", item->string);
        tunings->entries[tunings->count++] = item;
    }
    qsort(tunings->entries, tunings->count, sizeof(const cJSON *), by_id);
    for (size_t i = 1; i < tunings->count; i++)
        if (by_id(&tunings->entries[i - 1], &tunings->entries[i]) == 0)
            return FAIL(err, "\"%s\" is there twice", tunings->entries[i]->string);
    return true;
}

static bool read_text(const cJSON *json, const char *key, const char **text, struct error *err) {
    *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, key));
    return *text || FAIL(err, "\"%s\": expected a string", key);
}

static bool read_tunings(struct tunings *tunings, struct error *err) {
    const cJSON *json = tunings->json;
    const cJSON *schema = cJSON_GetObjectItemCaseSensitive(json, "tunings_schema");
    if (!cJSON_IsNumber(schema))
        return FAIL(err, "not a tunings file; `tune --save-tunings FILE` writes one");
    if (schema->valuedouble != TUNINGS_SCHEMA)
        return FAIL(err, "its schema is %g, and this version reads schema %d", schema->valuedouble,
                    TUNINGS_SCHEMA);
    return read_text(json, "device", &tunings->device, err) &&
           read_text(json, "provider", &tunings->provider, err) &&
           read_text(json, "kernels_hash", &tunings->kernels_hash, err) &&
           read_shapes(tunings, err);
}

bool tunings_load(struct tunings *tunings, const char *path, struct error *err) {
    *tunings = (struct tunings){.json = json_load(path, err)};
    return (tunings->json && read_tunings(tunings, err)) || FAIL_IN(err, "%s", path);
}

void tunings_free(struct tunings *tunings) {
    free(tunings->entries);
    cJSON_Delete(tunings->json);
}

const char *tunings_find(const struct tunings *tunings, const char *id) {
    const cJSON wanted = {.string = (char *)id};
    const cJSON *key = &wanted;
    const cJSON **found =
        bsearch(&key, tunings->entries, tunings->count, sizeof(const cJSON *), by_id);
    return found ? (*found)->valuestring : NULL;
}
