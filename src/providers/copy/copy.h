/* Each device's ways to copy. The fastest of them is the limit. */
#ifndef PROVIDERS_COPY_COPY_H
#define PROVIDERS_COPY_COPY_H

#include "problem.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The pointers are aligned to 256. */
struct copy_call {
    void *to;
    const void *from;
    size_t bytes;
    int threads;
    void *stream;
    /* As many bytes that are read too, or NULL. Those under `mask`, which is 0, would be ORed in.
     */
    const void *second;
    unsigned mask;
};

struct copy_method {
    const char *name; /* NULL ends a table */
    innorm_status (*run)(const struct copy_call *call, innorm_message *why);
    bool (*available)(void); /* NULL: always */
    int sources;             /* 2 if it reads `second` */
};

extern const struct copy_method copy_methods_cpu[], copy_methods_cuda[];

#ifdef __cplusplus
}
#endif

#endif
