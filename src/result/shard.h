/* A sweep is one selection of cases dealt out to several runs. Each run's environment says which
 * share it has, so that a merge can tell whether it was given them all. */
#ifndef RESULT_SHARD_H
#define RESULT_SHARD_H

#include "result/result.h"

enum { SHARD_MOST = 100000 };

/* Case i of the sweep goes to shard i % count. A count of 0 is a run that is no shard. */
struct shard {
    size_t index, count;
    uint32_t sweep; /* a hash of what was dealt out */
};

bool shard_parse(struct shard *shard, const char *text, struct error *err);

/* Adds a case's id, or anything else that all shards must share, to `sweep`. */
void shard_mix(struct shard *shard, const char *text);

/* False if memory runs out. */
bool shard_stamp(const struct shard *shard, cJSON *environment);
void shard_unstamp(cJSON *environment);

struct shard shard_of(const struct result *result);

static inline bool shard_same_sweep(struct shard a, struct shard b) {
    return a.count && a.count == b.count && a.sweep == b.sweep;
}

/* Fails if two of the `count` parts are the same shard. `names` are theirs, for the message. */
bool shards_distinct(const struct result *parts, char *const *names, size_t count,
                     struct error *err);

/* Fails unless the sweep of parts[member], if it has one, is all there and from one build. */
bool shards_whole(const struct result *parts, char *const *names, size_t count, size_t member,
                  struct error *err);

#endif
