#include "providers/registry.h"

#include "providers/builtin.h"
#include "result/file.h"

#define LIST_PROVIDER(name, ...) &provider_##name,
static const struct innorm_provider *const builtins[] = {BUILTIN_PROVIDERS(LIST_PROVIDER)};

const struct provider_table provider_builtins = {builtins, sizeof builtins / sizeof builtins[0]};

const struct innorm_provider *provider_copy_limit(innorm_device device) {
    return device == INNORM_CUDA ? &provider_copy_cuda : &provider_copy_cpu;
}

const char *provider_unavailable(const struct innorm_provider *provider) {
    return provider->unavailable || !provider->load ? provider->unavailable : provider->load();
}

const char *provider_device_label(const struct innorm_provider *provider) {
    return provider->any_device ? "any" : provider->device == INNORM_CPU ? "CPU" : "GPU";
}

/* oneDNN is an extra. Any other default that cannot load keeps its row, which says why. */
bool provider_is_default(const struct innorm_provider *provider) {
    return !provider->opt_in && !(provider == &provider_onednn && provider_unavailable(provider));
}

static void mark(struct row *row) {
    size_t length = strcspn(row->provider, ":");
    for (size_t i = 0; !row->plugin && !row->role && i < provider_builtins.count; i++) {
        if (strncmp(row->provider, builtins[i]->name, length) != 0 || builtins[i]->name[length])
            continue;
        row->peer |= builtins[i]->peer;
        row->role = provider_role(builtins[i], row->provider);
    }
}

bool result_load_marked(struct result *result, const char *path, struct error *err) {
    if (!result_load(result, path, err))
        return false;
    for (struct case_result *c = result->cases; c < result->cases + result->case_count; c++)
        for (size_t i = 0; i < c->row_count; i++)
            mark(&c->rows[i]);
    return true;
}
