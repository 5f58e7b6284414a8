#include "providers/registry.h"

#include "providers/builtin.h"

#define LIST_CLASSIC(variant, ...) &provider_##variant,

/* clang-format off */
static const struct innorm_provider *const builtins[] = {
    CLASSIC_VARIANTS(LIST_CLASSIC)
    &provider_tuned,
    &provider_cudnn_bn,
    &provider_cudnn_graph,
    &provider_cpu,
    &provider_onednn,
};
/* clang-format on */

const struct provider_table provider_builtins = {builtins, sizeof builtins / sizeof builtins[0]};

const struct innorm_provider *provider_copy_limit(innorm_device device) {
    return device == INNORM_CUDA ? &provider_copy_cuda : &provider_copy_cpu;
}

const char *provider_unavailable(const struct innorm_provider *provider) {
    return provider->unavailable || !provider->load ? provider->unavailable : provider->load();
}

/* oneDNN is an extra. Any other default that cannot load keeps its row, which says why. */
bool provider_is_default(const struct innorm_provider *provider) {
    return !provider->opt_in && !(provider == &provider_onednn && provider_unavailable(provider));
}
