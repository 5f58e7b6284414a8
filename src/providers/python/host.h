/* Providers in Python run in the user's own interpreter, which may have no library to embed. So the
 * tool hands its process over: the interpreter loads the tool's core as a library, and starts the
 * same command again. Only the workers that it forks import anything of the user's. */
#ifndef PROVIDERS_PYTHON_HOST_H
#define PROVIDERS_PYTHON_HOST_H

#include "base/error.h"
#include "providers/innorm_provider.h"

/* What the interpreter does for the tool. python/innorm/_abi.py mirrors it. */
struct python_host {
    /* The providers of a .py file or, for NULL, the PyTorch peers. NULL if it fails. */
    const struct innorm_plugin *(*open)(const char *path, innorm_message *why);
    /* PyTorch's version, or else why there is none. It does not import it. */
    bool (*find_torch)(innorm_message *answer);
};

/* NULL while the tool runs by itself. */
extern const struct python_host *python_host;

bool python_is_source(const char *path);

/* It returns true if Python is the host already, and otherwise only on a failure. */
bool python_take_over(char *const *argv, struct error *err);

/* The last such failure, or NULL. */
const char *python_failure(void);

#endif
