#include "providers/cudnn/backend.h"

#include <stdlib.h>

void backend_check(struct backend *b, cudnnStatus_t status, const char *call, const char *subject) {
    innorm_message cause;
    innorm_status ours = cudnn_status(status, &cause);
    if (ours != INNORM_OK)
        b->status = innorm_fail(&b->why, ours, "%s(%s): %s", call, subject, cause.text);
}

cudnnBackendDescriptor_t backend_create(struct backend *b, cudnnBackendDescriptorType_t type,
                                        const char *name) {
    cudnnBackendDescriptor_t *owned = reallocarray(b->owned, b->count + 1, sizeof *owned);
    if (!owned) {
        b->status = innorm_fail(&b->why, INNORM_NO_MEMORY, "out of memory");
        return NULL;
    }
    b->owned = owned;
    BACKEND_CALL(b, BackendCreateDescriptor, name, type, &owned[b->count]);
    return b->status ? NULL : owned[b->count++];
}

innorm_status backend_close(struct backend *b, innorm_message *why) {
    while (b->count > 0)
        cudnn.BackendDestroyDescriptor(b->owned[--b->count]);
    free(b->owned);
    b->owned = NULL;
    return b->status ? innorm_fail(why, b->status, "%s", b->why.text) : INNORM_OK;
}
