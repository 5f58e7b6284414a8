/* From a run's rows to its exit code. */
#ifndef CLI_VERDICT_H
#define CLI_VERDICT_H

#include "cli/command.h"
#include "providers/registry.h"
#include "result/result.h"

/* What a case alone makes of the exit code. */
enum exit_code verdict_of_case(const struct case_result *record, bool strict);

/* The code that comes first of all that apply. For any but EXIT_OK, `why` gives the first cause. */
enum exit_code verdict_of_run(const struct result *result, const struct provider_list *providers,
                              bool strict, struct error *why);

#endif
