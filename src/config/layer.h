/* What one source says about each key: the defaults, an entry of "cases", or the overrides. */
#ifndef CONFIG_LAYER_H
#define CONFIG_LAYER_H

#include "config/config.h"
#include "config/value.h"

enum { CONFIG_MAX_CASES = 100000 };
#define TOO_MANY_CASES "expands to more than 100,000 cases, the limit for a config"

/* The values that a key takes in turn; none if the layer is silent on it. */
struct choices {
    const struct value *values;
    size_t count;
};

struct data_choices {
    struct choices of[DATA_KEYS];
};

struct layer {
    struct choices of[KEY_TOTAL];
    /* Where "data" is a list, its items; they take turns as the data keys of `of`. */
    const struct data_choices *data_list;
    size_t data_count;
};

/* An unknown key's nearest word may also be one of `others`, which ends with NULL. */
bool layer_from_json(struct layer *layer, const cJSON *object, const char *const *others,
                     const struct value_reader *reader, struct error *err);

bool layer_from_overrides(struct layer *layer, const struct config_overrides *overrides,
                          struct pool **pool, struct error *err);

/* Lets `top` overrule `base`. */
void layer_cover(struct layer *base, const struct layer *top);

#endif
