/* From a run's rows to its exit code, under --strict and --robust. */
#ifndef CLI_VERDICT_H
#define CLI_VERDICT_H

#include "cli/command.h"
#include "providers/registry.h"
#include "result/result.h"

/* Whether --robust makes a fault of this row. */
bool verdict_is_too_fragile(const struct row *row, const struct options *options);

/* What a case alone makes of the exit code. One that every provider refused is no failure. */
enum exit_code verdict_of_case(const struct case_result *record, const struct options *options);

/* The code that comes first of all that apply. For any but EXIT_OK, `why` gives the first cause. */
enum exit_code verdict_of_run(const struct result *result, const struct provider_list *providers,
                              const struct options *options, struct error *why);

/* Says how many cases each plugin or named provider refused, where it took others. Where a case
 * went unrun it says so of every provider, and under --quiet too. */
void verdict_count_refusals(const struct result *result, const struct provider_list *providers,
                            const struct options *options);

#endif
