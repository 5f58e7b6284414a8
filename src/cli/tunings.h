/* A run's dealings with tunings files: --tunings and --save-tunings. */
#ifndef CLI_TUNINGS_H
#define CLI_TUNINGS_H

#include "cli/options.h"
#include "providers/registry.h"
#include "result/tunings.h"

/* Loads --tunings, if given. A failure is a usage error. Free the tunings in any event. */
bool tunings_select(struct tunings *tunings, const struct options *options,
                    const struct provider_list *providers, struct error *err);

/* Once the run's environment is known: fails if the shapes are another device's. */
bool tunings_admit(const struct tunings *tunings, const struct result *result, struct error *err);

/* Says in how many cases the loaded shapes ran, and how many were refused. */
void tunings_account(const struct tunings *tunings, const struct result *result, bool quiet);

/* Writes --save-tunings, if given, and says why if it cannot. */
bool tunings_save(const struct options *options, const struct result *result);

#endif
