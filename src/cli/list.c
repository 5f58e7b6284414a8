/* `list`: the providers and why any is unavailable, or a config's expanded cases. */
#include "base/printable.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "problem.h"
#include "providers/plugin/plugin.h"
#include "report/page.h"

#include <inttypes.h>
#include <string.h>

/* Prints and frees one item of a JSON list of `count`, on a line of its own. */
static bool print_item(cJSON *item, size_t index, size_t count) {
    char *text = cJSON_PrintUnformatted(item);
    cJSON_Delete(item);
    if (!text)
        return false;
    mend_utf8(text);
    printf("%c%s%s\n", index ? ' ' : '[', text, index + 1 < count ? "," : "]");
    cJSON_free(text);
    return true;
}

static cJSON *provider_json(const struct innorm_provider *provider, const char *unavailable) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", provider->name);
    cJSON_AddStringToObject(json, "device",
                            provider->any_device             ? "any"
                            : provider->device == INNORM_CPU ? "cpu"
                                                             : "cuda");
    cJSON_AddBoolToObject(json, "default", provider_is_default(provider));
    cJSON_AddBoolToObject(json, "peer", provider->peer);
    cJSON_AddBoolToObject(json, "available", !unavailable);
    if (unavailable)
        cJSON_AddStringToObject(json, "reason", unavailable);
    cJSON_AddStringToObject(json, "summary", provider->summary);
    if (plugin_of(provider))
        cJSON_AddStringToObject(json, "plugin", plugin_of(provider)->given);
    return json;
}

#define PROVIDER_COLUMNS "%-13s %-8s%-9s%s"
enum { SUMMARY_COLUMN = 14 + 8 + 9 };

static void print_provider(const struct page *page, const struct innorm_provider *provider,
                           const char *unavailable) {
    page_paragraph(page, STYLE_PLAIN, 0, PROVIDER_COLUMNS, provider->name,
                   provider_device_label(provider), provider_is_default(provider) ? "yes" : "no",
                   provider->summary);
    if (plugin_of(provider))
        page_paragraph(page, STYLE_DIM, SUMMARY_COLUMN, "from %s", plugin_of(provider)->given);
    if (unavailable)
        page_paragraph(page, STYLE_WARNING, SUMMARY_COLUMN, "unavailable: %s", unavailable);
}

static bool list_providers(struct device_request device, bool as_json) {
    const struct provider_table *table = plugins_table();
    struct page page = page_on(stdout);
    if (!as_json)
        page_paragraph(&page, STYLE_BOLD, 0, PROVIDER_COLUMNS, "provider", "device", "default",
                       "what");
    for (size_t i = 0; i < table->count; i++) {
        const struct innorm_provider *provider = table->providers[i];
        struct error why;
        const char *unavailable = run_provider_available(provider, device, &why) ? NULL : why.text;
        if (!as_json)
            print_provider(&page, provider, unavailable);
        else if (!print_item(provider_json(provider, unavailable), i, table->count))
            return false;
    }
    return true;
}

static bool list_cases_as_json(const struct config *config) {
    for (size_t i = 0; i < config->case_count; i++) {
        cJSON *json = case_to_json(&config->cases[i]);
        cJSON_AddStringToObject(json, "id", config->cases[i].id);
        if (!print_item(json, i, config->case_count))
            return false;
    }
    return true;
}

/* No heading and no wrapping, so that `cut` and `wc` work on it. */
static void list_cases(const struct config *config) {
    int id_width = 0;
    for (size_t i = 0; i < config->case_count; i++)
        id_width = (int)innorm_max(id_width, (int64_t)strlen(config->cases[i].id));
    for (const struct bench_case *c = config->cases; c < config->cases + config->case_count; c++) {
        printf("%-*s  x%-*" PRId64, id_width, c->id, *c->name ? 4 : 0, c->count);
        if (*c->name)
            putchar(' ');
        printable_write(stdout, c->name, strlen(c->name));
        putchar('\n');
    }
}

static int out_of_memory(void) {
    return cli_fail(EXIT_MACHINE, &(struct error){"out of memory"});
}

/* So that a config that lists is one that runs. */
static bool check_providers(const struct config *config, const struct options *options,
                            struct error *err) {
    struct provider_list providers;
    unsigned defaulted;
    if (!select_providers(&providers, &defaulted, options, config->providers, err))
        return false;
    provider_list_free(&providers);
    return true;
}

static int list_selection(const struct options *options) {
    struct config config;
    struct error err;
    if (!select_cases(&config, options, &err))
        return cli_fail(EXIT_USAGE, &err);
    select_shard(&config, options);
    int code = EXIT_OK;
    if (!check_providers(&config, options, &err))
        code = cli_fail(EXIT_USAGE, &err);
    else if (!options->json)
        list_cases(&config);
    else if (!list_cases_as_json(&config))
        code = out_of_memory();
    config_free(&config);
    return code;
}

int command_list(const struct options *options) {
    struct run_options run;
    struct error err;
    if (!select_run_options(&run, options, &err))
        return cli_fail(EXIT_USAGE, &err);
    if (options->config || options->overrides.count > 0 || options->filters.count > 0 ||
        options->shard.count)
        return list_selection(options);
    return list_providers(run.device, options->json) ? EXIT_OK : out_of_memory();
}
