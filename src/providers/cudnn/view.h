/* Groups and post-ops around one of cuDNN's providers. In nchw a group is one long instance, so
 * cuDNN normalizes that view of the tensor. libinnorm's pass for given statistics then does the
 * rest in place, from the channels' scale and bias on. */
#ifndef PROVIDERS_CUDNN_VIEW_H
#define PROVIDERS_CUDNN_VIEW_H

#include "providers/innorm_provider.h"

/* `inner` has only functions, and is given jobs of instance norm. */
void view_candidates(const struct innorm_provider *inner, const struct innorm_job *job,
                     innorm_offer *offer, void *context);
innorm_status view_prepare(const struct innorm_provider *inner, const struct innorm_job *job,
                           struct innorm_setup *setup, innorm_message *why);

innorm_status view_run(void *state, const innorm_tensors *tensors, void *stream,
                       innorm_message *why);
void view_describe(const void *state, const innorm_tensors *tensors, char *text, size_t size);
void view_release(void *state);

/* Defines the first two for `inner`, and VIEW_FUNCTIONS names them all in a table. */
#define DEFINE_VIEW(inner)                                                                         \
    static void viewed_candidates(const struct innorm_job *job, innorm_offer *offer,               \
                                  void *context) {                                                 \
        view_candidates(&(inner), job, offer, context);                                            \
    }                                                                                              \
    static innorm_status viewed_prepare(const struct innorm_job *job, struct innorm_setup *setup,  \
                                        innorm_message *why) {                                     \
        return view_prepare(&(inner), job, setup, why);                                            \
    }
#define VIEW_FUNCTIONS                                                                             \
    .candidates = viewed_candidates, .prepare = viewed_prepare, .run = view_run,                   \
    .describe = view_describe, .release = view_release

#endif
