/* The built-in providers. Each table is defined in its provider's file. */
#ifndef PROVIDERS_BUILTIN_H
#define PROVIDERS_BUILTIN_H

#include "classic/variants.h"
#include "providers/innorm_provider.h"

/* In the order of a case's rows. X(name) stands for the table provider_NAME. */
/* clang-format off */
#define BUILTIN_PROVIDERS(X)                                                                       \
    CLASSIC_VARIANTS(X) X(tuned, ) X(cudnn_bn, ) X(cudnn_graph, ) X(cpu, ) X(onednn, )             \
    X(torch_eager, ) X(torch_compile, )
/* clang-format on */

#define DECLARE_PROVIDER(name, ...) extern const struct innorm_provider provider_##name;
BUILTIN_PROVIDERS(DECLARE_PROVIDER)
extern const struct innorm_provider provider_copy_cpu, provider_copy_cuda;

/* What a peer's table shares with its stand-in in absent.c. */
#define CUDNN_UNDERSTANDS                                                                          \
    ((INNORM_UNDERSTANDS_FAMILY | INNORM_UNDERSTANDS_BACKWARD) &                                   \
     ~(INNORM_UNDERSTANDS_PRE_BIAS | INNORM_UNDERSTANDS_GIVEN_STATISTICS))
#define CUDNN_BN                                                                                   \
    .size = sizeof(struct innorm_provider), .name = "cudnn-bn",                                    \
    .summary = "cuDNN batch norm used as instance norm", .device = INNORM_CUDA, .peer = true,      \
    .role = INNORM_ROLE_BASELINE, .understands = CUDNN_UNDERSTANDS
#define CUDNN_GRAPH                                                                                \
    .size = sizeof(struct innorm_provider), .name = "cudnn-graph",                                 \
    .summary = "cuDNN's own instance norm, through the graph API", .device = INNORM_CUDA,          \
    .peer = true, .takes_options = true, .role = INNORM_ROLE_VENDOR,                               \
    .understands = CUDNN_UNDERSTANDS
#define ONEDNN                                                                                     \
    .size = sizeof(struct innorm_provider), .name = "onednn", .summary = "oneDNN's group norm",    \
    .device = INNORM_CPU, .peer = true,                                                            \
    .understands = INNORM_UNDERSTANDS_FAMILY | INNORM_UNDERSTANDS_BACKWARD

/* For `unavailable`. */
#ifdef INNORM_WITH_CUDA
#define UNLESS_CUDA NULL
#else
#define UNLESS_CUDA "built without CUDA"
#endif

#endif
