/* Training-mode batch norm over a batch of one is instance norm. A tensor takes one call where its
 * samples' channels lie end to end, and otherwise one for each sample and channel block. */
#ifndef PROVIDERS_CUDNN_BN_CALL_H
#define PROVIDERS_CUDNN_BN_CALL_H

#include "providers/cudnn/adapter.h"
#include "providers/cudnn/handle.h"

struct bn_mode {
    const char *name;
    bool extended; /* the Ex call, with a workspace; or else the plain call */
    bool persistent;
    bool fused;   /* cuDNN adds the residual and applies the ReLU */
    bool running; /* statistics come from the running averages: the saved ones are only a cache */
};

struct bn_calls {
    const struct bn_mode *mode;
    int64_t count, channels;
    int64_t call_bytes;
    double epsilon;
    size_t workspace_bytes, reserve_bytes;

    cudnnHandle_t handle;
    cudnnBatchNormOps_t ops;
    cudnnTensorDescriptor_t data, parameters;
    cudnnActivationDescriptor_t activation; /* NULL unless fused */
};

/* Whether cuDNN sees each channel's values side by side. */
bool bn_is_planar(const innorm_problem *problem);

/* `calls` starts as zeros, and is to be released even after a failure. */
innorm_status bn_prepare(struct bn_calls *calls, const struct bn_mode *mode,
                         const innorm_problem *problem, bool residual, void *stream,
                         innorm_message *why);
innorm_status bn_run(const struct bn_calls *calls, const struct adapter_buffers *buffers,
                     innorm_message *why);
void bn_release(struct bn_calls *calls);

#endif
