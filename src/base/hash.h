#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

#define HASH_START 0x9e3779b97f4a7c15U

/* Ids are made of this, and must not change. */
static inline uint64_t hash_add(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0xbf58476d1ce4e5b9U;
    hash = (hash ^ hash >> 32) * 0x94d049bb133111ebU;
    return hash ^ hash >> 29;
}

#endif
