/* Runs providers on cases: checks each, times it, and reports every finished case. */
#ifndef WORKER_RUN_H
#define WORKER_RUN_H

#include "run/request.h"

/* Returns true once every case is reported, whatever its rows say. Otherwise *stop_signal is
 * SIGINT, SIGTERM or SIGHUP, which the caller raises again after saving what it has; or it is 0,
 * and `err` says what the machine could not do. The caller must not have used CUDA or OpenMP. */
bool run_cases(const struct run_request *request, int *stop_signal, struct error *err);

/* The same, into `result`, which starts as all zeros and which the caller frees in any event. Of
 * the request's listener only `progress` is called. */
bool run_collect(const struct run_request *request, struct result *result, int *stop_signal,
                 struct error *err);

/* For `list`: whether `provider` can run on this machine, and if not, why. `device` picks the GPU.
 * It starts CUDA in this process, which must not run a worker afterwards. */
bool run_provider_available(const struct innorm_provider *provider, struct device_request device,
                            struct error *why);

#endif
