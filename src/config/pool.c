#include "config/pool.h"

#include <stdlib.h>
#include <string.h>

struct pool {
    struct pool *older;
    max_align_t memory[];
};

void *pool_alloc(struct pool **pool, size_t size, struct error *err) {
    struct pool *block = calloc(1, sizeof *block + size);
    if (!block) {
        error_set(err, "out of memory");
        return NULL;
    }
    block->older = *pool;
    *pool = block;
    return block->memory;
}

char *pool_copy(struct pool **pool, const char *text, struct error *err) {
    size_t size = strlen(text) + 1;
    char *copy = pool_alloc(pool, size, err);
    return copy ? memcpy(copy, text, size) : NULL;
}

void pool_free(struct pool *pool) {
    while (pool) {
        struct pool *older = pool->older;
        free(pool);
        pool = older;
    }
}
