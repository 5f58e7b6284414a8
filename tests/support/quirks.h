/* Providers for testing the runner: `cpu` on fp32 tensors, with the quirk that their options or
 * their candidate names. quirks.c has the list. */
#ifndef SUPPORT_QUIRKS_H
#define SUPPORT_QUIRKS_H

#include "providers/registry.h"

/* `ours:QUIRK` and `peer:QUIRK`; `choice:QUIRK+QUIRK+...`, which offers each as a candidate; a
 * `baseline` that adds 2^-20 to its first value; `absent`; and `elsewhere`, for a GPU. */
extern const struct provider_table quirky_providers;

#endif
