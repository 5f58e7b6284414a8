#include "result/shard.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool shard_parse(struct shard *shard, const char *text, struct error *err) {
    char *slash, *end = NULL;
    size_t index = strtoul(text, &slash, 10), count = 0;
    if (isdigit((unsigned char)*text) && *slash == '/' && isdigit((unsigned char)slash[1]))
        count = strtoul(slash + 1, &end, 10);
    if (index >= count || count > SHARD_MOST || *end)
        return FAIL(err, "expected I/N, with I from 0 to N-1 and N up to %d, not \"%s\"",
                    SHARD_MOST, text);
    *shard = (struct shard){.index = index, .count = count};
    return true;
}

void shard_mix(struct shard *shard, const char *text) {
    do
        shard->sweep = (shard->sweep ^ (unsigned char)*text) * 16777619U;
    while (*text++);
}

bool shard_stamp(const struct shard *shard, cJSON *environment) {
    char share[48], sweep[16];
    snprintf(share, sizeof share, "%zu/%zu", shard->index, shard->count);
    snprintf(sweep, sizeof sweep, "%08x", shard->sweep);
    return !shard->count || (cJSON_AddStringToObject(environment, "shard", share) &&
                             cJSON_AddStringToObject(environment, "sweep", sweep));
}

void shard_unstamp(cJSON *environment) {
    cJSON_DeleteItemFromObjectCaseSensitive(environment, "shard");
    cJSON_DeleteItemFromObjectCaseSensitive(environment, "sweep");
}

struct shard shard_of(const struct result *result) {
    struct shard shard = {0};
    struct error unused;
    if (shard_parse(&shard, result_fact(result, "shard"), &unused))
        shard.sweep = (uint32_t)strtoul(result_fact(result, "sweep"), NULL, 16);
    return shard;
}

bool shards_distinct(const struct result *parts, char *const *names, size_t count,
                     struct error *err) {
    for (size_t i = 1; i < count; i++) {
        struct shard own = shard_of(&parts[i]);
        for (size_t j = 0; own.count && j < i; j++) {
            struct shard other = shard_of(&parts[j]);
            if (shard_same_sweep(own, other) && own.index == other.index)
                return FAIL(err, "%s and %s are both shard %zu/%zu; leave one out", names[j],
                            names[i], own.index, own.count);
        }
    }
    return true;
}

static bool none_missing(const bool *held, size_t count, struct error *err) {
    enum { MOST_NAMED = 12 };
    char *list = NULL;
    size_t missing = 0;
    for (size_t i = 0; i < count; i++)
        if (!held[i] && missing++ < MOST_NAMED)
            text_set(&list, "%s%s%zu/%zu", list ? list : "", list ? ", " : "", i, count);
    if (missing)
        error_set(err, "%zu of its %zu shards %s missing: %s%s", missing, count,
                  missing == 1 ? "is" : "are", list ? list : "",
                  missing > MOST_NAMED ? ", ..." : "");
    free(list);
    return !missing;
}

bool shards_whole(const struct result *parts, char *const *names, size_t count, size_t member,
                  struct error *err) {
    struct shard own = shard_of(&parts[member]);
    if (!own.count)
        return true;
    bool *held = calloc(own.count, sizeof *held);
    if (!held)
        return FAIL(err, "out of memory");
    const char *kernels = result_fact(&parts[member], "kernels_hash"), *stranger = NULL;
    for (size_t i = 0; i < count; i++) {
        struct shard other = shard_of(&parts[i]);
        if (shard_same_sweep(own, other) &&
            strcmp(kernels, result_fact(&parts[i], "kernels_hash")) == 0)
            held[other.index] = true;
        else if (other.count)
            stranger = names[i];
    }
    bool whole = none_missing(held, own.count, err);
    free(held);
    if (!whole && stranger)
        error_prefix(err, "%s has other cases, providers or kernels, or another N", stranger);
    return whole || FAIL_IN(err, "the sweep of %s", names[member]);
}
