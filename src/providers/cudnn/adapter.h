/* What surrounds a cuDNN norm, whichever API runs it: weights for every stored channel, the
 * workspace, and passes before and after for what cuDNN does not do. */
#ifndef PROVIDERS_CUDNN_ADAPTER_H
#define PROVIDERS_CUDNN_ADAPTER_H

#include "providers/cudnn/passes.h"
#include "providers/innorm_provider.h"

struct adapter_needs {
    size_t workspace_bytes, reserve_bytes;
    bool fused;        /* cuDNN adds the residual and applies the activation */
    bool running;      /* the spreads are variances over S - 1 */
    bool adds_samples; /* backward: cuDNN writes one row of dscale and of dbias, not one a sample */
};

/* What cuDNN reads and writes, in the working dtype and aligned to 16 bytes. The per-channel
 * arrays cover every sample, padding included. */
struct adapter_buffers {
    const char *x, *residual, *dy;
    char *y; /* or dx */
    const float *scales, *biases;
    float *means, *spreads; /* r, unless `running` */
    float *unused;          /* room for two more, if `running` */
    float *dscales, *dbiases;
    void *workspace, *reserve;
};

enum adapter_region {
    WORKSPACE,
    RESERVE,
    MEANS,
    SPREADS,
    UNUSED,
    DSCALES,
    DBIASES,
    STAGED_X,
    STAGED_Y,
    REGIONS
};

struct adapter {
    const innorm_problem *problem;
    struct adapter_needs needs;
    struct channel_run channels;
    float *scales, *biases;                /* on the device, in one allocation */
    size_t starts[REGIONS + 1];            /* within the runner's workspace */
    bool stages_x, stages_y;               /* cuDNN reads, or writes, a tensor in the workspace */
    bool finishes, gathers_stats;          /* in passes after it */
    bool spreads_stats, gathers_gradients; /* backward: in a pass before it, and one after */
};

static inline bool saves_stats(const innorm_tensors *t) {
    return !t->dy && (t->mean || t->rstd);
}

/* Why cuDNN cannot run that backward job, or NULL. */
const char *adapter_backward_refusal(const struct innorm_job *job);

/* Whether fusing the residual and the activation would save the pass after. */
bool adapter_can_fuse(const struct innorm_job *job);

/* Fills in all of `setup` but its state. `adapter` starts as zeros, and may then always be closed.
 */
innorm_status adapter_open(struct adapter *adapter, const struct innorm_job *job,
                           struct adapter_needs needs, struct innorm_setup *setup,
                           innorm_message *why);
void adapter_close(struct adapter *adapter);

/* The passes on either side of cuDNN's calls. */
innorm_status adapter_begin(const struct adapter *adapter, const innorm_tensors *t,
                            struct adapter_buffers *buffers, void *stream, innorm_message *why);
innorm_status adapter_end(const struct adapter *adapter, const innorm_tensors *t,
                          const struct adapter_buffers *buffers, void *stream, innorm_message *why);

/* "`what`, 2 calls; pass after: activation" */
void adapter_describe(const struct adapter *adapter, const innorm_tensors *t, const char *what,
                      int64_t calls, char *text, size_t size);

#endif
