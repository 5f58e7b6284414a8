/* cuDNN's backend API, with descriptors that are freed together and a failure that sticks: after
 * the first, every call does nothing. */
#ifndef PROVIDERS_CUDNN_BACKEND_H
#define PROVIDERS_CUDNN_BACKEND_H

#include "providers/cudnn/handle.h"

/* Starts as zeros. */
struct backend {
    cudnnBackendDescriptor_t *owned;
    size_t count;
    innorm_status status;
    innorm_message why; /* names the call, and gives cuDNN's own words */
};

void backend_check(struct backend *b, cudnnStatus_t status, const char *call, const char *subject);

/* Destroys the descriptors, and returns the status. */
innorm_status backend_close(struct backend *b, innorm_message *why);

cudnnBackendDescriptor_t backend_create(struct backend *b, cudnnBackendDescriptorType_t type,
                                        const char *name);

#define BACKEND_CALL(b, function, subject, ...)                                                    \
    backend_check(b, (b)->status ? CUDNN_STATUS_SUCCESS : cudnn.function(__VA_ARGS__),             \
                  "cudnn" #function, subject)

/* Kinds, attributes and types are written without their prefixes. */
#define CREATE(b, kind) backend_create(b, CUDNN_BACKEND_##kind##_DESCRIPTOR, #kind)
#define SET(b, descriptor, attribute, type, count, values)                                         \
    BACKEND_CALL(b, BackendSetAttribute, #attribute, descriptor, CUDNN_ATTR_##attribute,           \
                 CUDNN_TYPE_##type, count, values)
#define LINK(b, descriptor, attribute, other)                                                      \
    SET(b, descriptor, attribute, BACKEND_DESCRIPTOR, 1, (cudnnBackendDescriptor_t[]){other})
#define GET(b, descriptor, attribute, type, room, count, values)                                   \
    BACKEND_CALL(b, BackendGetAttribute, #attribute, descriptor, CUDNN_ATTR_##attribute,           \
                 CUDNN_TYPE_##type, room, count, values)
#define GET_ONE(b, descriptor, attribute, type, value)                                             \
    GET(b, descriptor, attribute, type, 1, &(int64_t){0}, value)
#define FINALIZE(b, descriptor, subject) BACKEND_CALL(b, BackendFinalize, subject, descriptor)

#endif
