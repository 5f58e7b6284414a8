/* The built-in providers, and the choice among them that --providers makes. */
#ifndef PROVIDERS_REGISTRY_H
#define PROVIDERS_REGISTRY_H

#include "base/error.h"
#include "providers/innorm_provider.h"
#include "result/result.h"

#include <string.h>

struct provider_table {
    const struct innorm_provider *const *providers;
    size_t count;
};

/* Every built-in, those that this build cannot run included, in the order of a case's rows. */
extern const struct provider_table provider_builtins;

/* The limit on `device`: a provider whose candidates copy x to y. Its problem is uint8 with
 * n = c = 1, so `spatial` is the number of bytes; x and y are distinct and aligned to 256. */
const struct innorm_provider *provider_copy_limit(innorm_device device);

/* Why it cannot run on any device of this machine, or NULL. */
const char *provider_unavailable(const struct innorm_provider *provider);

static inline bool provider_runs_on(const struct innorm_provider *provider, innorm_device device) {
    return provider->any_device || provider->device == device;
}

/* For a table: "CPU", "GPU" or "any". */
const char *provider_device_label(const struct innorm_provider *provider);

bool provider_is_default(const struct innorm_provider *provider);

/* result_load(), and then the marks of built-ins for rows that an older release, or another
 * program, wrote without them. */
bool result_load_marked(struct result *result, const char *path, struct error *err);

struct provider_choice {
    const struct innorm_provider *provider;
    char *name;          /* of its row: "tuned", or "tuned:KEY=VALUE" */
    const char *options; /* within `name`, after the first colon; or NULL */
    bool named;          /* by the user: it gets a row even on a device that is not its own */
    bool searches;       /* for the best of the provider's `tunings` */
};

/* With options, a provider is one more row and no more, unless it is a vendor's. */
static inline enum row_role provider_role(const struct innorm_provider *provider, const char *row) {
    bool vendor = provider->role >= INNORM_ROLE_VENDOR;
    return !strchr(row, ':') ? (enum row_role)provider->role : vendor ? ROLE_VENDOR : ROLE_NONE;
}

/* In a run on `device`. */
bool provider_has_row(const struct provider_choice *choice, innorm_device device);

struct provider_list {
    struct provider_choice *choices;
    size_t count;
};

/* `names` is "a,b:options", "all", or NULL for the defaults. The list covers every device; a run
 * leaves out those of another device, unless they were named. On failure, a usage error, there is
 * nothing to free. */
bool provider_list_parse(struct provider_list *list, const struct provider_table *table,
                         const char *names, struct error *err);

/* For `tune`: each provider that has `tunings`, as it is and then as one that searches. A plugin
 * without them runs as it is. */
bool provider_list_to_search(struct provider_list *list, const struct provider_table *table,
                             struct error *err);

void provider_list_free(struct provider_list *list);

#endif
