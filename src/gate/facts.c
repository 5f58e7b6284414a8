#include "gate/facts.h"

#include <stdlib.h>
#include <string.h>

/* These differ between any two runs, and explain nothing. */
static bool is_incidental(const char *key) {
    static const char *const keys[] = {"date", "command_line", "merged_from", "device_reason"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static char *value_text(const cJSON *fact) {
    if (fact && !cJSON_IsString(fact))
        return cJSON_PrintUnformatted(fact);
    return strdup(fact ? fact->valuestring : "");
}

static bool add_if_changed(struct comparison *comparison, const char *key, const cJSON *base_fact,
                           const cJSON *new_fact) {
    if (is_incidental(key) || cJSON_Compare(base_fact, new_fact, true))
        return true;
    struct changed_fact *fact = &comparison->facts[comparison->fact_count++];
    *fact = (struct changed_fact){strdup(key), value_text(base_fact), value_text(new_fact)};
    return fact->key && fact->base_value && fact->new_value;
}

bool facts_compare(struct comparison *comparison) {
    const cJSON *before = comparison->base_run->environment;
    const cJSON *after = comparison->new_run->environment;
    size_t most = (size_t)cJSON_GetArraySize(before) + (size_t)cJSON_GetArraySize(after);
    comparison->facts = calloc(most + 1, sizeof *comparison->facts);
    bool ok = comparison->facts;
    for (const cJSON *fact = before ? before->child : NULL; ok && fact; fact = fact->next)
        ok = add_if_changed(comparison, fact->string, fact,
                            cJSON_GetObjectItemCaseSensitive(after, fact->string));
    for (const cJSON *fact = after ? after->child : NULL; ok && fact; fact = fact->next)
        if (!cJSON_GetObjectItemCaseSensitive(before, fact->string))
            ok = add_if_changed(comparison, fact->string, NULL, fact);
    return ok;
}
