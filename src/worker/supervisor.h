/* Runs the cases in a worker process. When a provider ends or stalls that worker, a new one redoes
 * the case without it. The supervisor itself never touches CUDA or OpenMP. */
#ifndef WORKER_SUPERVISOR_H
#define WORKER_SUPERVISOR_H

#include "worker/run.h"

#include <signal.h>

/* Every function of the request's listener must be set. Once *stop is, it reports the cases that
 * have finished and fails. */
bool supervise(const struct run_request *request, const volatile sig_atomic_t *stop,
               struct error *err);

#endif
