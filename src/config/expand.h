/* Every combination of the layers' choices, as cases. */
#ifndef CONFIG_EXPAND_H
#define CONFIG_EXPAND_H

#include "config/layer.h"

enum { LAYER_DEFAULTS, LAYER_ENTRY, LAYER_OVERRIDES, LAYER_TOTAL };

struct case_list {
    struct bench_case *cases; /* from malloc */
    size_t count, capacity;
};

/* Appends to `list`. It fails before it starts on combinations that would pass the limit. */
bool expand_layers(const struct layer layers[LAYER_TOTAL], struct case_list *list,
                   struct error *err);

/* Folds each case into the first with its id, adding their counts. */
bool merge_duplicates(struct case_list *list, struct error *err);

#endif
