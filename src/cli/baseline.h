/* The comparisons that end a timed run: --baseline and --versus. Without their option, each of
 * these does nothing, and succeeds. */
#ifndef CLI_BASELINE_H
#define CLI_BASELINE_H

#include "cli/command.h"
#include "config/config.h"
#include "worker/run.h"

/* Starts as all zeros. */
struct baseline {
    const struct options *options;
    struct result run;
    bool refused; /* by baseline_admit() */
};

/* Reads the file, and refuses one that can be no baseline for `config`. Says why. */
enum exit_code baseline_load(struct baseline *baseline, const struct options *options,
                             const struct config *config);

/* Refuses a run, which has only its environment so far, on another device or by another method. */
bool baseline_admit(struct baseline *baseline, const struct result *result, struct error *err);

/* Measures each case with a suspect row again, in a new worker, and puts that in its place in
 * `result`, which is complete and whose cases are those of `request`. Returns the signal that
 * stopped it, or 0. */
int baseline_confirm(const struct baseline *baseline, const struct run_request *request,
                     struct result *result);

/* Prints both comparisons on `out`, and returns their exit code. */
enum exit_code baseline_judge(const struct baseline *baseline, const struct result *result,
                              FILE *out);

#endif
