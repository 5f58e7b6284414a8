/* From a config's text, or from flags, to a list of distinct cases. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "base/error.h"
#include "config/case.h"

#include <stdio.h>

struct config {
    const char *name;         /* never NULL: the file's name without ".json", if none is given */
    const char *description;  /* never NULL */
    const char *providers;    /* "a,b", as --providers takes it, or NULL */
    struct bench_case *cases; /* in the order written; at least one */
    size_t case_count;
    size_t left_out;          /* the cases that the overrides made impossible */
    const char *left_out_why; /* of the first of them */
    struct pool *pool;        /* owns all that the config and its cases point to */
};

/* Each item is "KEY=VALUE", as --set takes it; "--dtype X" is "dtype=X" and "--shape X" is
 * "shape=X". A value with commas is a list. Of two items with one key, the later holds. */
struct config_overrides {
    const char *const *items;
    size_t count;
};

/* Reads the file at `path`; with a NULL `path`, the overrides alone make the cases. `overrides` may
 * be NULL. On failure there is nothing to free. */
bool config_load(struct config *config, const char *path, const struct config_overrides *overrides,
                 struct error *err);

/* The same for text in memory. `path` names it in errors and anchors its relative paths. */
bool config_parse(struct config *config, const char *text, size_t size, const char *path,
                  const struct config_overrides *overrides, struct error *err);

/* Fails if a `tolerance` object names a provider that is not among the `count` in `known`. */
bool config_check_tolerances(const struct config *config, const char *const *known, size_t count,
                             struct error *err);

void config_free(struct config *config);

/* One line for each case key, with its default and its values, for --help. */
void config_print_keys(FILE *out);

#endif
