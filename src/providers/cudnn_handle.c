#include "providers/cudnn_handle.h"

#include <stdio.h>
#include <string.h>

innorm_status cudnn_handle(void *stream, cudnnHandle_t *handle, innorm_message *why) {
    static cudnnHandle_t shared;
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    if (!shared && (status = cudnnCreate(handle)) == CUDNN_STATUS_SUCCESS)
        shared = *handle;
    *handle = shared;
    return cudnn_status(shared ? cudnnSetStream(shared, stream) : status, why);
}

innorm_status cudnn_status(cudnnStatus_t status, innorm_message *why) {
    if (status == CUDNN_STATUS_SUCCESS)
        return INNORM_OK;
    char cause[160] = "";
    cudnnGetLastErrorString(cause, sizeof cause);
    cause[strcspn(cause, "\n")] = '\0';

    int category = CUDNN_STATUS_CATEGORY(status);
    innorm_status ours = INNORM_DEVICE_ERROR;
    if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM)
        ours = INNORM_UNSUPPORTED;
    if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
        status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
        ours = INNORM_NO_MEMORY;
    return innorm_fail(why, ours, "%s%s%s", cudnnGetErrorString(status), cause[0] ? ": " : "",
                       cause);
}

void cudnn_version(char *text, size_t size) {
    size_t version = cudnnGetVersion();
    snprintf(text, size, "%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
}
