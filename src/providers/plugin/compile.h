/* A plugin that is given as its .c or .cu file. Its library is kept in the user's cache, with a
 * digest of the command and of every file that went into it but the system's headers. */
#ifndef PROVIDERS_PLUGIN_COMPILE_H
#define PROVIDERS_PLUGIN_COMPILE_H

#include "base/error.h"

bool plugin_is_source(const char *path);

/* The path of its library, compiled unless that is up to date; the caller frees it. The compiler
 * speaks on standard error. */
char *plugin_compile(const char *source, struct error *err);

#endif
