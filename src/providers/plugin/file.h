/* Opening a plugin and checking its tables. This runs the plugin's code in the calling process. */
#ifndef PROVIDERS_PLUGIN_FILE_H
#define PROVIDERS_PLUGIN_FILE_H

#include "base/error.h"
#include "providers/innorm_provider.h"

enum { PLUGIN_MOST_PROVIDERS = 64, PLUGIN_NAME_LENGTH = 40 };

/* Such a name is safe in a list of providers, as a file's name and in a shell. */
#define PLUGIN_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+"

struct plugin_file {
    size_t count;
    const struct innorm_provider *own[PLUGIN_MOST_PROVIDERS]; /* of whatever size */
    struct innorm_provider tables[PLUGIN_MOST_PROVIDERS];     /* the same, at this tool's size */
};

/* The library stays loaded for good. */
bool plugin_file_open(struct plugin_file *file, const char *path, struct error *err);

#endif
