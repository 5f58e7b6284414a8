#include "run/reproduce.h"

#include "base/shell.h"
#include "config/keys.h"
#include "providers/plugin/plugin.h"

#include <stdlib.h>
#include <string.h>

static void add_flag(char **command, const char *flag, const char *value) {
    shell_append(command, flag);
    shell_append(command, value);
}

static bool has_tolerance_for(const struct bench_case *c, const char *provider) {
    for (size_t i = 0; i < c->tolerance.provider_count; i++)
        if (same_word(c->tolerance.providers[i].provider, provider))
            return true;
    return false;
}

/* The row's own plugin, and any that the case names. One library's providers are neighbours. */
static void add_plugins(char **command, const struct bench_case *c, const struct row *row) {
    const struct provider_table *table = plugins_table();
    const char *last = NULL;
    for (size_t i = 0; i < table->count; i++) {
        const struct plugin *plugin = plugin_of(table->providers[i]);
        if (plugin && plugin->given != last &&
            ((row->plugin && strcmp(row->plugin, plugin->given) == 0) ||
             has_tolerance_for(c, plugin->facts.name)))
            add_flag(command, "--plugin", last = plugin->given);
    }
}

/* A search's row is no provider's name: its shape is, or else the search is to be repeated. */
static char *provider_to_name(const struct row *row) {
    size_t stem = strcspn(row->provider, ":");
    char *name = NULL;
    if (row->tuning)
        text_set(&name, "%.*s:%s", (int)stem, row->provider, row->tuning);
    else if (strcmp(row->provider + stem, ROW_BEST) != 0)
        text_set(&name, "%s", row->provider);
    return name;
}

void reproduce_row(const struct runner *runner, const struct bench_case *c, struct row *row,
                   bool timed) {
    const struct run_options *options = &runner->request->options;
    char *flags = case_to_flags(c);
    char *provider = provider_to_name(row);
    char *command = NULL;
    const char *verb = !provider ? " tune" : timed ? "" : " check";
    if (flags)
        text_set(&command, "%s%s %s --device %s",
                 options->program ? options->program : "innorm-bench", verb, flags,
                 runner->device.flag);
    if (command) {
        add_plugins(&command, c, row);
        if (provider)
            add_flag(&command, "--providers", provider);
        if (options->threads)
            text_set(&command, "%s --threads %d", command, options->threads);
        if (row->status == ROW_TIMEOUT)
            text_set(&command, "%s --timeout %g", command, options->timeout_s);
        if (timed && options->probing == PROBING_ALL)
            add_flag(&command, "--probes", "all");
        if (row->status == ROW_OK) /* it is fragile */
            shell_append(&command, "--robust");
        if (timed && options->hot)
            add_flag(&command, "--cache", "hot");
    }
    row->reproduce = command;
    free(provider);
    free(flags);
}
