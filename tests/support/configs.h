/* Loading config text in tests. Overrides follow the text: LOAD("{...}", "N=2"). */
#ifndef SUPPORT_CONFIGS_H
#define SUPPORT_CONFIGS_H

#include "config/config.h"
#include "support/testing.h"

/* The config, which lasts until the next one is loaded. NULL text stands for no file. */
#define LOAD(...) config_accepted((const char *[]){__VA_ARGS__, NULL})
const struct config *config_accepted(const char *const *text_and_overrides);

/* The error's text, which lasts until the next. */
#define REFUSAL(...) config_refused((const char *[]){__VA_ARGS__, NULL})
const char *config_refused(const char *const *text_and_overrides);

/* Every "id*count" of a config, with spaces between. */
const char *ids_of(const struct config *config);

#endif
