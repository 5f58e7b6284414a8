#include "cli/plugins.h"

#include "cli/command.h"
#include "cli/output.h"
#include "providers/plugin/plugin.h"
#include "providers/python/host.h"
#include "worker/run.h"

static bool add_all(const struct options *options, struct error *err) {
    double timeout_s = options->timeout_s > 0 ? options->timeout_s : RUN_DEFAULT_TIMEOUT_S;
    if (options->in_process || options->profile)
        timeout_s = 0;
    for (size_t i = 0; i < options->plugins.count; i++) {
        const char *given = options->plugins.items[i];
        if (!output_spares(options->output, given, err))
            return false;
        if (!output_spares(options->save_tunings, given, err))
            return FAIL(err, "--save-tunings would replace the plugin, %s", given);
        if (!plugins_add(given, timeout_s, err))
            return FAIL_IN(err, "--plugin %s", given);
    }
    const struct provider_table *table = plugins_table();
    for (size_t i = 0; i < table->count; i++)
        if (plugin_is_broken(table->providers[i]))
            cli_say("--plugin %s: %s", plugin_of(table->providers[i])->given,
                    table->providers[i]->unavailable);
    return true;
}

void plugins_start_python_for(const char *providers, const struct options *options) {
    struct error shown_by_their_rows;
    if (providers &&
        (strcasestr(providers, "torch-eager") || strcasestr(providers, "torch-compile")))
        python_take_over(options->argv, &shown_by_their_rows);
}

int plugins_around(int (*command)(const struct options *options), const struct options *options) {
    struct error err;
    for (size_t i = 0; i < options->plugins.count; i++)
        if (python_is_source(options->plugins.items[i]) && !python_take_over(options->argv, &err))
            return cli_fail(EXIT_MACHINE, &err);
    int code = add_all(options, &err) ? command(options) : cli_fail(EXIT_USAGE, &err);
    if (code >= 0 && code != EXIT_USAGE && plugins_any_broken())
        code = EXIT_FAULT;
    plugins_free();
    return code;
}

static bool gets_a_row(const char *given, const struct provider_list *list, innorm_device device) {
    for (size_t i = 0; i < list->count; i++) {
        const struct plugin *plugin = plugin_of(list->choices[i].provider);
        if (plugin && plugin->given == given && provider_has_row(&list->choices[i], device))
            return true;
    }
    return false;
}

void plugins_mention_idle(const struct provider_list *list, innorm_device device) {
    const struct provider_table *table = plugins_table();
    const char *last = NULL;
    for (size_t i = 0; i < table->count; i++) {
        const struct plugin *plugin = plugin_of(table->providers[i]);
        if (!plugin || plugin->given == last)
            continue;
        last = plugin->given;
        if (!gets_a_row(last, list, device))
            cli_say("--plugin %s has no row: none of its providers is both chosen and for a %s",
                    last, device == INNORM_CPU ? "CPU" : "GPU");
    }
}
