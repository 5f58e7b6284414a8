/* Providers' code runs in child processes, so that it cannot harm the tool. */
#ifndef PROVIDERS_PLUGIN_ISOLATE_H
#define PROVIDERS_PLUGIN_ISOLATE_H

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

/* The first thing that such a child does. */
void isolate_enter(pid_t parent);

/* True for 0, too. The child is still to be waited for. */
bool isolate_has_ended(pid_t child);

/* How a child ended, from waitpid's status. */
void isolate_describe_end(int status, struct error *cause);

enum isolated { ISOLATED_DONE, ISOLATED_CRASHED, ISOLATED_TIMEOUT, ISOLATED_NOT_STARTED };

/* Calls `work` in a child, on a copy of the `size` bytes at `data` that is copied back if it
 * returns. With a `timeout_s` of 0 there is no child. */
enum isolated isolate(void (*work)(void *data), void *data, size_t size, double timeout_s,
                      struct error *cause);

#endif
