/* From the options to what is to run. Any failure here is a usage error, with nothing to free. */
#ifndef CLI_SELECTION_H
#define CLI_SELECTION_H

#include "cli/options.h"
#include "config/config.h"
#include "worker/run.h"

#include <limits.h>

/* Whether --filter keeps the case with this id and name. */
bool filters_keep(const struct words *filters, const char *id, const char *name);

/* The file that --config stands for. What a run wrote does not hide a shipped config. */
bool select_config(const char *given, char path[PATH_MAX], struct error *err);

/* The cases of --config or --shape, overridden and filtered. Says which it left out. */
bool select_cases(struct config *config, const struct options *options, struct error *err);

/* Keeps the cases of --shard, which may be none. */
struct shard select_shard(struct config *config, const struct options *options);

/* Those of --providers or --versus, else of `from_config`, else the defaults. A config may be run
 * on any machine, so a device for which it lists nothing gets its default providers; `defaulted`
 * then has the bit 1 << device. Plugins' providers join a config's. */
bool select_providers(struct provider_list *list, unsigned *defaulted,
                      const struct options *options, const char *from_config, struct error *err);

bool select_run_options(struct run_options *run, const struct options *options, struct error *err);

#endif
