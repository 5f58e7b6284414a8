/* One case on the pretend GPU: its tensors between guards, two runs, and a verdict. */
#ifndef EMULATOR_TRIAL_H
#define EMULATOR_TRIAL_H

#include "support/host_case.h"

struct planned {
    const char *label; /* for a failure's message */
    innorm_status (*run)(const void *plan, const innorm_tensors *tensors, innorm_message *why);
    const void *plan;
    size_t workspace_bytes;
};

/* Fails the test unless the output is within 16 error units, nothing else was written, and a second
 * run on the same workspace, with the threads taking turns backwards, gives the same bits. */
void run_trial(const struct host_case *h, const struct planned *planned);

/* Calls `try_one` with each case that every GPU provider must pass, a group to a test. */
int run_trial_groups(const char *name, void (*try_one)(const struct host_case *h));

#endif
