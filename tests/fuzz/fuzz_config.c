/* Any text is refused or read; and what is read, written back, reads as the same case. */
#include "config/config.h"

#include <stdlib.h>
#include <string.h>

static void check_round_trip(const struct bench_case *c) {
    struct config again;
    struct error err;
    struct bench_case once = *c;
    once.count = 1; /* added counts may pass what one case can state */
    cJSON *json = case_to_json(&once);
    char *text = cJSON_PrintUnformatted(json);
    if (!config_parse(&again, text, strlen(text), "again.json", NULL, &err) ||
        again.case_count != 1 || strcmp(again.cases[0].id, c->id) != 0)
        abort();
    config_free(&again);
    free(text);
    cJSON_Delete(json);
    free(case_to_flags(c));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct config config;
    struct error err;
    if (config_parse(&config, (const char *)data, size, "fuzz.json", NULL, &err)) {
        check_round_trip(&config.cases[config.case_count - 1]);
        config_free(&config);
    }

    char *item = strndup((const char *)data, size);
    struct config_overrides overrides = {(const char *[]){"shape=2x3x4", item}, 2};
    if (item && config_load(&config, NULL, &overrides, &err))
        config_free(&config);
    free(item);
    return 0;
}
