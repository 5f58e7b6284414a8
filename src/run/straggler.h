/* Work that a plugin leaves running when its `run` returns. */
#ifndef RUN_STRAGGLER_H
#define RUN_STRAGGLER_H

#include "run/candidate.h"

/* One launch on `set`, after which nothing of it is running. On a GPU that takes a wait, since the
 * tool's stream is not ordered after another. On the CPU, a thread that still writes would escape
 * the timer and spoil other rows, so it fails the launch and sets the worker's `device_lost`. */
bool straggler_free_launch(struct candidate *candidate, int set, struct error *err);

#endif
