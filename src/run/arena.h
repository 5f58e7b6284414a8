/* Device memory that is kept from case to case, because allocating it costs more than a small
 * case does. */
#ifndef RUN_ARENA_H
#define RUN_ARENA_H

#include "device/device.h"

struct block {
    struct device_span span;
    bool taken;
};

/* Starts as all zeros but for `device`. */
struct arena {
    struct device *device;
    struct block *blocks;
    size_t count;
};

/* At least `bytes`, holding anything; NULL if they do not fit. */
void *arena_take(struct arena *arena, size_t bytes);

/* Also takes NULL. */
void arena_give_back(struct arena *arena, const void *data);

/* Whether arena_take() has a block for this already. */
bool arena_holds(const struct arena *arena, size_t bytes);

/* Returns every block that is not taken to the device. */
void arena_trim(struct arena *arena);

void arena_free(struct arena *arena);

#endif
