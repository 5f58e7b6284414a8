#include "support/configs.h"

static struct config loaded;
static struct error err;

static bool parse(const char *const *arguments) {
    struct config_overrides overrides = {arguments + 1, 0};
    while (overrides.items[overrides.count])
        overrides.count++;
    const char *text = arguments[0];
    config_free(&loaded);
    return text ? config_parse(&loaded, text, strlen(text), "test.json", &overrides, &err)
                : config_load(&loaded, NULL, &overrides, &err);
}

const struct config *config_accepted(const char *const *text_and_overrides) {
    if (!parse(text_and_overrides))
        fail_msg("%s", err.text);
    return &loaded;
}

const char *config_refused(const char *const *text_and_overrides) {
    if (parse(text_and_overrides))
        fail_msg("accepted as %s", loaded.cases[0].id);
    return err.text;
}

const char *ids_of(const struct config *config) {
    static char text[4096];
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_non_null(out);
    for (size_t i = 0; i < config->case_count; i++)
        fprintf(out, "%s%s*%d", i ? " " : "", config->cases[i].id, (int)config->cases[i].count);
    fclose(out);
    return text;
}
