#include "providers/cudnn/handle.h"

#include "providers/cudnn/passes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

innorm_status cudnn_handle(int slot, void *stream, cudnnHandle_t *handle, innorm_message *why) {
    static cudnnHandle_t kept[CUDNN_HANDLES];
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    if (!kept[slot] && (status = cudnn.Create(handle)) == CUDNN_STATUS_SUCCESS)
        kept[slot] = *handle;
    *handle = kept[slot];
    return cudnn_status(*handle ? cudnn.SetStream(*handle, stream) : status, why);
}

/* cuDNN's last error is a paragraph for each engine that refused: a traceback, root cause first. */
static void read_causes(char *text, size_t size) {
    static const char label[] = "Reason: ";
    char log[8192] = "";
    cudnn.GetLastErrorString(log, sizeof log);
    size_t used = 0;
    for (const char *at = log; used < size && at && (at = strstr(at, label));
         at = strstr(at, "\n\n")) {
        at += strlen(label);
        used += (size_t)snprintf(text + used, size - used, "%s%.*s", used ? "; " : "",
                                 (int)strcspn(at, "\n"), at);
    }
    if (used == 0)
        snprintf(text, size, "%.*s", (int)strcspn(log, "\n"), log);
}

innorm_status cudnn_status(cudnnStatus_t status, innorm_message *why) {
    if (status == CUDNN_STATUS_SUCCESS)
        return INNORM_OK;
    char cause[sizeof why->text] = "";
    read_causes(cause, sizeof cause);

    int category = CUDNN_STATUS_CATEGORY(status);
    innorm_status ours = INNORM_DEVICE_ERROR;
    if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM)
        ours = INNORM_UNSUPPORTED;
    if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
        status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
        ours = INNORM_NO_MEMORY;
    return innorm_fail(why, ours, "%s%s%s", cudnn.GetErrorString(status), cause[0] ? ": " : "",
                       cause);
}

innorm_status cudnn_takes(int64_t elements, innorm_message *why) {
    if (elements <= INT32_MAX)
        return INNORM_OK;
    return innorm_fail(why, INNORM_UNSUPPORTED,
                       "one call would cover %lld elements, and cuDNN takes fewer than 2^31",
                       (long long)elements);
}

cudnnDataType_t cudnn_data_type(const innorm_problem *problem) {
    static const cudnnDataType_t types[] = {
        [INNORM_FP32] = CUDNN_DATA_FLOAT,
        [INNORM_FP16] = CUDNN_DATA_HALF,
        [INNORM_BF16] = CUDNN_DATA_BFLOAT16,
    };
    return types[working_dtype(problem)];
}

int cudnn_width(int64_t spatial) {
    int width = (int)sqrt((double)spatial);
    while (spatial % width)
        width--;
    return width;
}

void cudnn_version(char *text, size_t size) {
    size_t version = cudnn.GetVersion();
    snprintf(text, size, "%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
}
