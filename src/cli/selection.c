#include "cli/selection.h"

#include "cli/command.h"
#include "config/shipped.h"
#include "providers/plugin/plugin.h"
#include "report/page.h"
#include "result/file.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The plain comparison is for names with brackets in them. */
static bool matches(const char *glob, const char *text) {
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

bool filters_keep(const struct words *filters, const char *id, const char *name) {
    for (size_t i = 0; i < filters->count; i++)
        if (matches(filters->items[i], id) || matches(filters->items[i], name))
            return true;
    return filters->count == 0;
}

static bool filter_cases(struct config *config, const struct words *filters, struct error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < config->case_count; i++)
        if (filters_keep(filters, config->cases[i].id, config->cases[i].name))
            config->cases[kept++] = config->cases[i];
    if (kept == 0)
        return FAIL(err,
                    "--filter \"%s\" matches no case. It must match a whole id (such as %s) or "
                    "name; * stands for any text",
                    filters->items[0], config->cases[0].id);
    config->case_count = kept;
    return true;
}

struct shard select_shard(struct config *config, const struct options *options) {
    struct shard shard = options->shard;
    if (!shard.count)
        return shard;
    const char *providers = options->providers ? options->providers : config->providers;
    shard_mix(&shard, providers ? providers : "");
    for (size_t i = provider_builtins.count; i < plugins_table()->count; i++)
        shard_mix(&shard, plugins_table()->providers[i]->name);
    size_t kept = 0;
    for (size_t i = 0; i < config->case_count; i++) {
        shard_mix(&shard, config->cases[i].id);
        if (i % shard.count == shard.index)
            config->cases[kept++] = config->cases[i];
    }
    config->case_count = kept;
    return shard;
}

static bool check_tolerances(const struct config *config, const char *path, struct error *err) {
    const struct provider_table *table = plugins_table();
    if (plugins_any_broken())
        return true; /* not every name is known */
    const char **names = calloc(table->count, sizeof *names);
    if (!names)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < table->count; i++)
        names[i] = table->providers[i]->name;
    bool ok = config_check_tolerances(config, names, table->count, err);
    free(names);
    return ok || (path && FAIL_IN(err, "%s", path));
}

/* What the file is, if a run wrote it; else NULL. A pipe is not read. */
static const char *output_kind(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct error unused;
    cJSON *json = json_load(path, &unused);
    const char *kind = NULL;
    if (cJSON_HasObjectItem(json, "tunings_schema"))
        kind = "a file for --tunings";
    else if (cJSON_HasObjectItem(json, "schema") && cJSON_HasObjectItem(json, "environment"))
        kind = "a result file, which `report` prints";
    cJSON_Delete(json);
    return kind;
}

/* An empty file is what `--config edge --output - > edge.json` starts with. */
static bool is_output(const char *path) {
    struct stat status;
    return (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0) ||
           output_kind(path);
}

bool select_config(const char *given, char path[PATH_MAX], struct error *err) {
    return config_find(given, is_output, path, err);
}

static bool refuse_config(const char *path, struct error *err) {
    char shipped[PATH_MAX];
    const char *kind = output_kind(path);
    if (kind)
        return FAIL(err, "%s is not a config, but %s", path, kind);
    return config_find_shipped(path, shipped) &&
           FAIL_IN(err, "./%s hides the shipped config %s", path, shipped);
}

bool select_cases(struct config *config, const struct options *options, struct error *err) {
    struct config_overrides overrides = {(const char *const *)options->overrides.items,
                                         options->overrides.count};
    if (!options->config && overrides.count == 0)
        return FAIL(err, "no cases: give --config FILE, or a --shape such as 32x64x56x56");
    if (!config_load(config, options->config, &overrides, err))
        return options->config && refuse_config(options->config, err);
    if (config->left_out)
        cli_say("left out %zu case%s that the command line makes impossible%s %s", config->left_out,
                plural(config->left_out), config->left_out > 1 ? ", the first in" : ", in",
                config->left_out_why);
    if (check_tolerances(config, options->config, err) &&
        filter_cases(config, &options->filters, err))
        return true;
    config_free(config);
    return false;
}

static bool has_device(const struct provider_list *list, innorm_device device) {
    for (size_t i = 0; i < list->count; i++)
        if (provider_runs_on(list->choices[i].provider, device) &&
            !plugin_is_broken(list->choices[i].provider))
            return true;
    return false;
}

bool select_providers(struct provider_list *list, unsigned *defaulted,
                      const struct options *options, const char *from_config, struct error *err) {
    const struct provider_table *table = plugins_table();
    *defaulted = 0;
    if (options->versus.list && !options->providers)
        return provider_list_parse(list, table, options->versus.list, err) ||
               FAIL_IN(err, "--versus");
    if (options->providers || !from_config)
        return provider_list_parse(list, table, options->providers, err) ||
               FAIL_IN(err, "--providers");
    if (!provider_list_parse(list, table, from_config, err))
        return FAIL_IN(err, "%s: \"providers\"", options->config);

    char *names = strdup(from_config);
    for (size_t i = 0; names && i < table->count; i++) {
        const struct innorm_provider *provider = table->providers[i];
        bool fills_in = !plugin_of(provider) && !has_device(list, provider->device);
        if (!provider_is_default(provider) || !(fills_in || plugin_of(provider)))
            continue;
        text_append(&names, ",", provider->name);
        *defaulted |= (unsigned)fills_in << provider->device;
    }
    provider_list_free(list);
    bool ok = names ? provider_list_parse(list, table, names, err) : FAIL(err, "out of memory");
    free(names);
    for (size_t i = 0; ok && i < list->count; i++)
        list->choices[i].named = false;
    return ok;
}

bool select_run_options(struct run_options *run, const struct options *options, struct error *err) {
    *run = (struct run_options){
        .threads = options->threads,
        .timeout_s = options->timeout_s,
        .hot = options->hot_cache,
        .probing = options->probing,
        .profile = options->profile,
        .in_process = options->in_process || options->profile,
        .dump_dir = options->dump,
        .program = program_invocation_name,
    };
    return !options->device || device_request_parse(&run->device, options->device, err) ||
           FAIL_IN(err, "--device");
}
