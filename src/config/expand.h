/* Every combination of the layers' choices, as cases. */
#ifndef CONFIG_EXPAND_H
#define CONFIG_EXPAND_H

#include "config/layer.h"

enum { LAYER_DEFAULTS, LAYER_ENTRY, LAYER_OVERRIDES, LAYER_TOTAL };

struct case_list {
    struct bench_case *cases; /* from malloc */
    size_t count, capacity;
    size_t left_out;        /* combinations that the overrides made impossible */
    struct error first_why; /* of the first of those */
};

/* Appends to `list`. It fails before it starts on combinations that would pass the limit. Where
 * the entry is sound as written, a case that the overrides make impossible is left out. */
bool expand_layers(const struct layer layers[LAYER_TOTAL], struct case_list *list,
                   struct error *err);

/* Folds each case into the first with its id, adding their counts. */
bool merge_duplicates(struct case_list *list, struct error *err);

#endif
