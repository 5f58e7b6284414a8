/* Allocations that are freed together. A NULL pool is an empty one. */
#ifndef CONFIG_POOL_H
#define CONFIG_POOL_H

#include "base/error.h"

#include <stddef.h>

struct pool;

/* Zeroed memory; or NULL, with the error set. */
void *pool_alloc(struct pool **pool, size_t size, struct error *err);

char *pool_copy(struct pool **pool, const char *text, struct error *err);

void pool_free(struct pool *pool);

#endif
