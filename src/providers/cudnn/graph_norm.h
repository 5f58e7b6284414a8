/* Instance norm as a cuDNN operation graph. Scale and bias are one row of channels, so several
 * channel blocks, or each sample's own weights outside nchw, take a call for each sample and block.
 */
#ifndef PROVIDERS_CUDNN_GRAPH_NORM_H
#define PROVIDERS_CUDNN_GRAPH_NORM_H

#include "providers/cudnn/adapter.h"
#include "providers/cudnn/backend.h"

struct graph_recipe {
    const char *name;
    bool training; /* the only phase that writes statistics */
    bool fused;    /* the residual and the activation are operations of the graph */
    bool backward;
};

struct graph_norm {
    _Alignas(CUDNN_ALIGNMENT) float epsilon; /* cuDNN reads it from here at each call */
    const struct graph_recipe *recipe;
    innorm_problem problem;
    bool residual; /* is in the graph */
    int64_t calls;
    int64_t samples, channels; /* of one call */

    struct backend backend; /* holds the status of all that is built */
    cudnnHandle_t handle;
    cudnnBackendDescriptor_t graph;
};

/* Whether one pointwise operation of cuDNN's is that activation. */
bool graph_has_activation(innorm_activation activation);

/* It compiles nothing. Close norm->backend afterwards, whatever its status. */
void graph_build(struct graph_norm *norm, const struct graph_recipe *recipe,
                 const struct innorm_job *job, int handle_slot);

innorm_status graph_run(const struct graph_norm *norm, cudnnBackendDescriptor_t plan,
                        const struct adapter_buffers *buffers, innorm_message *why);

#endif
