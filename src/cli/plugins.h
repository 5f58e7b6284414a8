/* --plugin. */
#ifndef CLI_PLUGINS_H
#define CLI_PLUGINS_H

#include "cli/options.h"
#include "providers/registry.h"

/* Runs a command with the plugins' providers in plugins_table(), and returns its exit code. */
int plugins_around(int (*command)(const struct options *options), const struct options *options);

/* If that list names one that needs Python, the command starts again there. */
void plugins_start_python_for(const char *providers, const struct options *options);

/* Says so of each plugin that will have no row in a run of `list` on `device`. */
void plugins_mention_idle(const struct provider_list *list, innorm_device device);

#endif
