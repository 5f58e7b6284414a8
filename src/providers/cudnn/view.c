#include "providers/cudnn/view.h"

#include "providers/cudnn/adapter.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct view {
    const struct innorm_provider *inner;
    void *state;
    bool prepared;
    innorm_problem problem; /* as cuDNN sees it */
    innorm_tensors tensors;
    struct innorm_job job;
    bool grouped, finishes;
    innorm_plan *pass;
    float *ones; /* N * C on the device, and then as many zeros */
    int64_t instances;
};

static bool needs_pass(const struct innorm_job *job) {
    const innorm_tensors *t = job->tensors;
    return innorm_post_op_count(job->problem) || (job->problem->groups && (t->scale || t->bias));
}

static const char *refusal(const struct innorm_job *job) {
    const innorm_problem *p = job->problem;
    if (p->flags & INNORM_BACKWARD)
        return adapter_backward_refusal(job);
    if (p->groups && p->format != INNORM_NCHW)
        return "cuDNN has no group norm, and a group is one instance only in nchw";
    if (needs_pass(job) && (innorm_is_8bit(p->dtype) || innorm_is_8bit(p->output_dtype)))
        return "cuDNN has no 8-bit norm to put a group's weights or post-ops after";
    return NULL;
}

static innorm_tensors seen(const struct view *view, innorm_tensors t) {
    if (view->grouped)
        t.scale = t.bias = NULL;
    if (view->finishes)
        t.residual = NULL;
    return t;
}

static void open_view(struct view *view, const struct innorm_job *job) {
    *view = (struct view){.problem = *job->problem,
                          .job = *job,
                          .grouped = job->problem->groups,
                          .finishes = needs_pass(job)};
    innorm_problem *p = &view->problem;
    if (view->grouped) {
        p->spatial *= innorm_group_channels(p);
        p->c = p->groups;
        p->groups = 0;
        p->flags = 0;
    }
    if (view->finishes)
        p->activation = INNORM_IDENTITY;
    memset(p->post_ops, 0, sizeof p->post_ops);
    view->tensors = seen(view, *job->tensors);
    view->job.problem = p;
    view->job.tensors = &view->tensors;
}

void view_candidates(const struct innorm_provider *inner, const struct innorm_job *job,
                     innorm_offer *offer, void *context) {
    struct view view;
    open_view(&view, job);
    if (!refusal(job))
        inner->candidates(&view.job, offer, context);
}

/* With a mean of 0, a variance of 1 and no epsilon, it normalizes nothing. */
static innorm_status plan_pass(struct view *view, const struct innorm_job *job,
                               innorm_message *why) {
    innorm_problem rest = *job->problem;
    rest.groups = 0;
    rest.epsilon = 0;
    rest.flags |= INNORM_GIVEN_STATISTICS;
    view->instances = rest.n * rest.c;
    if (cudaMalloc((void **)&view->ones, 2 * (size_t)view->instances * sizeof(float)) !=
        cudaSuccess)
        return innorm_fail(why, INNORM_NO_MEMORY, "the pass after: %s",
                           cudaGetErrorString(cudaGetLastError()));
    struct spread_pass fill = {.run = {view->instances, rest.c, rest.c},
                               .scales = view->ones,
                               .biases = view->ones + view->instances};
    innorm_status status = pass_spread(fill, job->stream, why);
    innorm_options options = {.size = sizeof options, .device = INNORM_CUDA};
    return status == INNORM_OK ? innorm_plan_create(&rest, &options, &view->pass, why) : status;
}

innorm_status view_prepare(const struct innorm_provider *inner, const struct innorm_job *job,
                           struct innorm_setup *setup, innorm_message *why) {
    if (refusal(job))
        return innorm_fail(why, INNORM_UNSUPPORTED, "%s", refusal(job));
    struct view *view = malloc(sizeof *view);
    if (!view)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    open_view(view, job);
    view->inner = inner;
    innorm_status status = inner->prepare(&view->job, setup, why);
    view->prepared = status == INNORM_OK;
    view->state = setup->state;
    if (status == INNORM_OK && view->finishes) {
        setup->stores_intermediate = true;
        status = plan_pass(view, job, why);
    }
    if (status == INNORM_OK)
        setup->state = view;
    else
        view_release(view);
    return status;
}

innorm_status view_run(void *state, const innorm_tensors *tensors, void *stream,
                       innorm_message *why) {
    const struct view *view = state;
    innorm_tensors first = seen(view, *tensors), rest = *tensors;
    innorm_status status = view->inner->run(view->state, &first, stream, why);
    if (status != INNORM_OK || !view->finishes)
        return status;
    rest.x = rest.y;
    rest.mean = rest.rstd = NULL;
    rest.given_variance = view->ones;
    rest.given_mean = view->ones + view->instances;
    if (!view->grouped)
        rest.scale = rest.bias = NULL;
    return innorm_run(view->pass, &rest, stream, why);
}

void view_describe(const void *state, const innorm_tensors *tensors, char *text, size_t size) {
    const struct view *view = state;
    innorm_tensors first = seen(view, *tensors);
    view->inner->describe(view->state, &first, text, size);
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", view->grouped ? "; a group as an instance" : "",
             view->finishes ? "; pass after: all that follows" : "");
}

void view_release(void *state) {
    struct view *view = state;
    if (view->prepared)
        view->inner->release(view->state);
    innorm_plan_destroy(view->pass);
    cudaFree(view->ones);
    free(view);
}
