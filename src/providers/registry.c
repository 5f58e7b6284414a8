#include "providers/registry.h"

#include "providers/builtin.h"

static const struct provider *const builtins[] = {
    &provider_16x2,     &provider_8x4,         &provider_tree16, &provider_tree8,  &provider_tuned,
    &provider_cudnn_bn, &provider_cudnn_graph, &provider_cpu,    &provider_onednn,
};

const struct provider_table provider_builtins = {builtins, sizeof builtins / sizeof builtins[0]};

const struct provider *provider_copy_limit(innorm_device device) {
    return device == INNORM_CUDA ? &provider_copy_cuda : &provider_copy_cpu;
}

const char *provider_unavailable(const struct provider *provider) {
    return provider->unavailable || !provider->load ? provider->unavailable : provider->load();
}

bool provider_is_default(const struct provider *provider) {
    return provider->by_default && !(provider->load && provider->load());
}
