/* What `compare`, --baseline and --versus share: from the options to a comparison and its code. */
#ifndef CLI_GATE_H
#define CLI_GATE_H

#include "cli/command.h"
#include "gate/compare.h"

/* Refuses an option that would have no effect. `has_base` says that two runs are compared. */
bool gate_check_usage(const struct options *options, bool has_base, struct error *err);

/* --threshold, --allow-missing, --by and --strict, and the rows that --filter and --providers
 * leave. */
struct compare_options gate_options(const struct options *options, const char *base_label,
                                    const char *new_label);

/* Whether `provider` is in a --providers `list`. */
bool gate_lists(const char *list, const char *provider);

/* Says why, unless that is EXIT_OK. */
enum exit_code gate_verdict(const struct comparison *comparison);

/* The one of the two that comes first where both apply. */
enum exit_code exit_code_first(enum exit_code a, enum exit_code b);

#endif
