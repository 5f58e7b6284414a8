/* The providers of --plugin. The tool's own process never loads a plugin, whose constructors may
 * crash, hang, print, or start CUDA before a fork. A short-lived child surveys it instead, and each
 * provider gets a stand-in table, which has its functions only once a worker has bound it. */
#ifndef PROVIDERS_PLUGIN_PLUGIN_H
#define PROVIDERS_PLUGIN_PLUGIN_H

#include "providers/plugin/file.h"
#include "providers/plugin/isolate.h"
#include "providers/registry.h"

/* What a survey tells of one provider. It holds no pointer, since it crosses processes. */
struct plugin_facts {
    char name[PLUGIN_NAME_LENGTH + 1];
    char summary[256], unavailable[512], library[64], library_version[128];
    innorm_device device;
    uint32_t understands;
    innorm_role role;
    bool peer, opt_in, takes_options, checks_options, tunes, any_device;
};

/* One provider of a plugin. */
struct plugin {
    struct innorm_provider table;      /* the stand-in */
    const struct innorm_provider *own; /* the plugin's table, once bound */
    const char *given;                 /* the path as the user wrote it */
    char *path;                        /* the real one */
    char *library;                     /* what is loaded: the same, or what was compiled from it */
    struct plugin_facts facts;
    /* A library that crashed or hung in its survey has one unavailable provider, named after it. */
    enum isolated survey;
};

/* Any failure is a usage error. `given` must last. `timeout_s` is that of isolate(). */
bool plugins_add(const char *given, double timeout_s, struct error *err);
void plugins_free(void);

/* The built-ins, and then the providers of each plugin added. */
const struct provider_table *plugins_table(void);

/* NULL for a built-in. */
struct plugin *plugin_of(const struct innorm_provider *provider);

/* Whether this stands for a library that crashed or hung in its survey; and whether any does. */
bool plugin_is_broken(const struct innorm_provider *provider);
bool plugins_any_broken(void);

/* The provider's `check_options`, which for a plugin is called in a child. */
bool plugin_accepts_options(const struct innorm_provider *provider, const char *options,
                            struct error *err);

/* Loads the library into this process, and gives the stand-in its functions. */
bool plugin_bind(struct plugin *plugin, struct error *err);

#endif
