#include "run/arena.h"

#include <stdlib.h>

/* Smaller blocks are rounded up to a power of two, so that growing cases allocate rarely. */
enum { MIN_BLOCK = 1 << 20, MAX_ROUNDED_BLOCK = 1 << 26 };

static struct block *smallest_free(const struct arena *arena, size_t bytes) {
    struct block *best = NULL;
    for (size_t i = 0; i < arena->count; i++) {
        struct block *block = &arena->blocks[i];
        if (!block->taken && block->span.bytes >= bytes &&
            (!best || block->span.bytes < best->span.bytes))
            best = block;
    }
    return best;
}

bool arena_holds(const struct arena *arena, size_t bytes) {
    return smallest_free(arena, bytes) != NULL;
}

void arena_trim(struct arena *arena) {
    size_t kept = 0;
    for (size_t i = 0; i < arena->count; i++) {
        if (arena->blocks[i].taken)
            arena->blocks[kept++] = arena->blocks[i];
        else
            arena->device->ops->release(arena->device, arena->blocks[i].span.data);
    }
    arena->count = kept;
}

static struct block *add_block(struct arena *arena, size_t bytes) {
    size_t size = bytes > MAX_ROUNDED_BLOCK ? bytes : MIN_BLOCK;
    while (size < bytes)
        size *= 2;
    struct block *blocks = reallocarray(arena->blocks, arena->count + 1, sizeof *blocks);
    if (!blocks)
        return NULL;
    arena->blocks = blocks;
    void *data = arena->device->ops->allocate(arena->device, size);
    if (!data)
        return NULL;
    blocks[arena->count] = (struct block){.span = {data, size}};
    return &blocks[arena->count++];
}

void *arena_take(struct arena *arena, size_t bytes) {
    struct block *block = smallest_free(arena, bytes);
    if (!block) {
        arena_trim(arena);
        block = add_block(arena, bytes);
    }
    if (!block)
        return NULL;
    block->taken = true;
    return block->span.data;
}

void arena_give_back(struct arena *arena, const void *data) {
    for (size_t i = 0; i < arena->count; i++)
        if (arena->blocks[i].span.data == data)
            arena->blocks[i].taken = false;
}

void arena_free(struct arena *arena) {
    arena_trim(arena);
    free(arena->blocks);
    *arena = (struct arena){0};
}
