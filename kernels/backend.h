/* What the public API asks of each device. innorm.c checks the arguments and answers for empty
 * tensors, so a backend sees only valid problems with at least one element. */
#ifndef INNORM_BACKEND_H
#define INNORM_BACKEND_H

#include "problem.h"

struct innorm_backend {
    size_t state_size; /* of the zeroed `state` that `plan` fills in; it owns no other memory */
    innorm_status (*plan)(void *state, const innorm_problem *problem, const innorm_options *options,
                          size_t *workspace_size, innorm_message *why);
    innorm_status (*run)(const void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why);
    void (*describe)(const void *state, const innorm_tensors *tensors, char *text, size_t size);
    void (*tunings)(const void *state, innorm_tuning_visitor *visit, void *context);
};

extern const struct innorm_backend innorm_cpu_backend;
/* Only with INNORM_WITH_CUDA. */
extern const struct innorm_backend innorm_cuda_backend, innorm_cuda_backward_backend;

/* Each device's reading of a tuning text, in every build. */
innorm_status innorm_cpu_tuning_check(const char *tuning, innorm_message *why);
innorm_status innorm_cuda_tuning_check(const char *tuning, innorm_message *why);

#endif
