/* What every provider over cuDNN needs. */
#ifndef PROVIDERS_CUDNN_HANDLE_H
#define PROVIDERS_CUDNN_HANDLE_H

#include "problem.h"
#include "providers/cudnn/library.h"

enum { CUDNN_ALIGNMENT = 16 }; /* its kernels may fault on a tensor with less */

enum { CUDNN_HANDLES = 32 };

/* The handle in `slot`, set to `stream`. A handle serves one thread at a time, so work that runs
 * side by side takes a slot each. Making one is slow, so it is kept for every case. */
innorm_status cudnn_handle(int slot, void *stream, cudnnHandle_t *handle, innorm_message *why);

/* INNORM_OK for success; a refusal is INNORM_UNSUPPORTED, in cuDNN's own words. */
innorm_status cudnn_status(cudnnStatus_t status, innorm_message *why);

/* Refuses a call on more elements than cuDNN indexes. */
innorm_status cudnn_takes(int64_t elements, innorm_message *why);

/* The type of the tensors that cuDNN is given. */
cudnnDataType_t cudnn_data_type(const innorm_problem *problem);

/* A W for S. Only H * W matters to the result; the squarest pair is what cuDNN usually meets. */
int cudnn_width(int64_t spatial);

void cudnn_version(char *text, size_t size);

#endif
