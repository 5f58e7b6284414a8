/* Saving a run's result JSON. */
#ifndef CLI_SAVE_H
#define CLI_SAVE_H

#include "cli/journal.h"
#include "cli/options.h"
#include "result/result.h"

/* Adds the command line and the config's name to a run's environment. */
bool save_stamp(cJSON *environment, const struct options *options, const char *config_name,
                struct error *err);

/* Writes to --output, else to a new file named after `stem`, else (with "") nowhere. Says where it
 * went, or why it could not. It closes `journal`, which may be NULL. */
bool save_result(const struct result *result, const struct options *options, const char *stem,
                 struct journal *journal);

/* Before an incomplete run replaces the file at `path`: keeps that as <path>.earlier. */
void save_earlier(const char *path);

#endif
