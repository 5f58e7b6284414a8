/* The tables that registry.c lists. Each is defined in its provider's file. */
#ifndef PROVIDERS_BUILTIN_H
#define PROVIDERS_BUILTIN_H

#include "classic/variants.h"
#include "providers/innorm_provider.h"

#define DECLARE_CLASSIC(variant, ...) extern const struct innorm_provider provider_##variant;
CLASSIC_VARIANTS(DECLARE_CLASSIC)

extern const struct innorm_provider provider_tuned, provider_cpu;
extern const struct innorm_provider provider_cudnn_bn, provider_cudnn_graph, provider_onednn;
extern const struct innorm_provider provider_copy_cpu, provider_copy_cuda;

/* What a peer's table shares with its stand-in in absent.c. */
#define CUDNN_BN                                                                                   \
    .size = sizeof(struct innorm_provider), .name = "cudnn-bn",                                    \
    .summary = "cuDNN batch norm used as instance norm", .device = INNORM_CUDA, .peer = true
#define CUDNN_GRAPH                                                                                \
    .size = sizeof(struct innorm_provider), .name = "cudnn-graph",                                 \
    .summary = "cuDNN's own instance norm, through the graph API", .device = INNORM_CUDA,          \
    .peer = true, .takes_options = true
#define ONEDNN                                                                                     \
    .size = sizeof(struct innorm_provider), .name = "onednn",                                      \
    .summary = "oneDNN group norm with one channel to a group", .device = INNORM_CPU, .peer = true

/* For `unavailable`. */
#ifdef INNORM_WITH_CUDA
#define UNLESS_CUDA NULL
#else
#define UNLESS_CUDA "built without CUDA"
#endif

#endif
