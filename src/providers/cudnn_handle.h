/* What every provider over cuDNN needs. */
#ifndef PROVIDERS_CUDNN_HANDLE_H
#define PROVIDERS_CUDNN_HANDLE_H

#include "problem.h"

#include <cudnn.h>

/* The process's one handle, set to `stream`. Making one is slow, so it is kept for every case. */
innorm_status cudnn_handle(void *stream, cudnnHandle_t *handle, innorm_message *why);

/* INNORM_OK for success; a refusal is INNORM_UNSUPPORTED, in cuDNN's own words. */
innorm_status cudnn_status(cudnnStatus_t status, innorm_message *why);

void cudnn_version(char *text, size_t size);

#endif
