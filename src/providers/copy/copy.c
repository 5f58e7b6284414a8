/* The limit that every provider is measured against: x copied to y, `spatial` bytes of it.
 * Where `c` is 2, as many of the residual are read too. */
#include "providers/builtin.h"

#include "problem.h"
#include "providers/copy/copy.h"

#include <stdlib.h>
#include <string.h>

struct copy {
    const struct copy_method *method;
    size_t bytes;
    int threads;
};

static const struct copy_method *methods_for(const struct innorm_job *job) {
#ifdef INNORM_WITH_CUDA
    if (job->provider->device == INNORM_CUDA)
        return copy_methods_cuda;
#else
    (void)job;
#endif
    return copy_methods_cpu;
}

static void candidates(const struct innorm_job *job, innorm_offer *offer, void *context) {
    for (const struct copy_method *method = methods_for(job); method->name; method++)
        if (method->sources == job->problem->c && (!method->available || method->available()))
            offer(method->name, context);
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    const struct copy_method *method = methods_for(job);
    while (method->name && job->candidate && strcmp(method->name, job->candidate) != 0)
        method++;
    if (!method->name)
        return innorm_fail(why, INNORM_INVALID, "no copy is called \"%s\"", job->candidate);
    struct copy *copy = malloc(sizeof *copy);
    if (!copy)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    *copy = (struct copy){method, (size_t)job->problem->spatial, (int)innorm_max(job->threads, 1)};
    setup->state = copy;
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    const struct copy *copy = state;
    struct copy_call call = {tensors->y,        tensors->x, copy->bytes, copy->threads, stream,
                             tensors->residual, 0};
    return copy->method->run(&call, why);
}

#define COPY                                                                                       \
    .size = sizeof(struct innorm_provider), .name = "copy", .summary = "a copy of the same bytes", \
    .candidates = candidates, .prepare = prepare, .run = run, .release = free

const struct innorm_provider provider_copy_cpu = {
    .device = INNORM_CPU,
    COPY,
};

const struct innorm_provider provider_copy_cuda = {
    .device = INNORM_CUDA,
    .unavailable = UNLESS_CUDA,
    COPY,
};
