#include "result/conditions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static double number_in(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(member(object, key));
}

static const struct {
    const char *key;
    double (*worse)(double, double);
} figures[] = {
    {"lowest_clock_mhz", fmin}, {"lowest_memory_clock_mhz", fmin}, {"other_gpu_processes", fmax}};
enum { FIGURE_COUNT = sizeof figures / sizeof *figures };

static void fold_number(cJSON *into, const cJSON *from, const char *key,
                        double (*worse)(double, double)) {
    double value = worse(number_in(into, key), number_in(from, key));
    if (isnan(value))
        return;
    cJSON_DeleteItemFromObjectCaseSensitive(into, key);
    cJSON_AddNumberToObject(into, key, value);
}

static void fold_reasons(cJSON *into, const cJSON *reasons) {
    if (!cJSON_IsArray(reasons))
        return;
    cJSON *seen = member(into, "throttling");
    seen = seen ? seen : cJSON_AddArrayToObject(into, "throttling");
    for (const cJSON *reason = reasons->child; cJSON_IsArray(seen) && reason;
         reason = reason->next) {
        const cJSON *same = seen->child;
        while (same && !cJSON_Compare(same, reason, true))
            same = same->next;
        if (!same)
            cJSON_AddItemToArray(seen, cJSON_Duplicate(reason, true));
    }
}

void conditions_fold(cJSON *into, const cJSON *from) {
    if (!into || !from)
        return;
    for (int i = 0; i < FIGURE_COUNT; i++)
        fold_number(into, from, figures[i].key, figures[i].worse);
    fold_reasons(into, member(from, "throttling"));
}

void conditions_sum_up(struct result *result) {
    for (int i = 0; i < FIGURE_COUNT; i++)
        cJSON_DeleteItemFromObjectCaseSensitive(result->environment, figures[i].key);
    cJSON_DeleteItemFromObjectCaseSensitive(result->environment, "throttling");
    for (size_t i = 0; i < result->case_count; i++)
        conditions_fold(result->environment, result->cases[i].conditions);
}

static char *describe_sharing(const struct result *result) {
    double others = number_in(result->environment, "other_gpu_processes");
    char *text = NULL;
    if (others > 0)
        text_set(&text, "%g other process%s had the GPU open", others, others == 1 ? "" : "es");
    return text;
}

static char *describe_throttling(const struct result *result) {
    const cJSON *reasons = member(result->environment, "throttling");
    char *text = NULL;
    for (const cJSON *reason = reasons ? reasons->child : NULL; reason; reason = reason->next)
        if (cJSON_IsString(reason))
            text_append(&text, ", ", reason->valuestring);
    if (text)
        text_set(&text, "the GPU was throttled (%s)", text);
    return text;
}

static char *describe_excess(const struct result *result) {
    double peak = number_in(result->environment, "peak_gb_per_s");
    if (!(peak > 0) || strcmp(result_fact(result, "cache"), "cold") != 0)
        return NULL;
    double most = peak;
    char *text = NULL;
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        for (size_t j = 0; j <= record->row_count; j++) {
            const struct row *row = j < record->row_count ? &record->rows[j] : &record->copy;
            if (row->status != ROW_OK || !(row->gb_per_s > most))
                continue;
            most = row->gb_per_s;
            text_set(&text,
                     "%s reached %.0f GB/s on %s, above the card's peak of %.0f, so the cache "
                     "was not cold",
                     row->provider ? row->provider : "the copy", most, case_text(record, "id"),
                     peak);
        }
    }
    return text;
}

char *conditions_warning(const struct result *result) {
    char *doubts[] = {describe_sharing(result), describe_throttling(result),
                      describe_excess(result)};
    char *text = NULL;
    for (size_t i = 0; i < sizeof doubts / sizeof *doubts; i++) {
        if (doubts[i])
            text_append(&text, "; ", doubts[i]);
        free(doubts[i]);
    }
    if (text)
        text_set(&text, "warning: the times may be off: %s", text);
    return text;
}
