/* A provider is one way to compute instance norm: a table of functions that the runner checks and
 * times. For each case it calls `candidates`, and for each candidate `prepare`, then `run` many
 * times, then `release`. Several candidates may be prepared at once. A provider never checks or
 * times itself. */
#ifndef INNORM_PROVIDER_H
#define INNORM_PROVIDER_H

#include "innorm.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct innorm_provider;

/* What to prepare for. All that it points to lasts until `release`. */
struct innorm_job {
    size_t size;
    const struct innorm_provider *provider;
    const innorm_problem *problem;
    /* On the device and already filled, with no workspace yet. Each `run` gets these tensors, or
     * ones whose x, y, residual, mean and rstd lie elsewhere with the same alignment. */
    const innorm_tensors *tensors;
    void *stream;          /* the cudaStream_t of every call; NULL on the CPU */
    int threads;           /* to use on the CPU */
    const char *options;   /* the text after the colon of "name:options", or NULL */
    const char *candidate; /* one of the names offered, or NULL if none was */
};

/* What `prepare` fills in. It starts as all zeros but for `size`. */
struct innorm_setup {
    size_t size;
    void *state;
    /* The runner allocates this, aligned to 256, zeroes it once and passes it in the tensors. */
    size_t workspace_size;
    /* Set if the normalized value is stored, as `stored_dtype`, before a separate pass finishes
     * it. The check then allows for that rounding. */
    bool stores_intermediate;
    innorm_dtype stored_dtype;
};

/* The runner copies `candidate`. */
typedef void innorm_offer(const char *candidate, void *context);

struct innorm_provider {
    size_t size;
    const char *name;
    const char *summary;     /* one line, for `list` */
    const char *unavailable; /* why this build cannot run it, or NULL; then no function is called */
    innorm_device device;
    bool peer; /* somebody else's: its padding is not judged and its bits need not repeat */
    bool by_default;
    bool takes_options;

    /* Optional. Offers each way to run the job by name; the fastest correct one stands. */
    void (*candidates)(const struct innorm_job *job, innorm_offer *offer, void *context);

    /* Planning, allocating and compiling belong here. INNORM_UNSUPPORTED or INNORM_INVALID makes
     * the row `unsupported`, INNORM_NO_MEMORY `skipped`. `release` follows only a success. */
    innorm_status (*prepare)(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why);

    /* All that one call needs. On a GPU it only enqueues on `stream`, which may be capturing. */
    innorm_status (*run)(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why);

    /* Optional. One line for the row's `detail`; without it, that is the candidate's name. */
    void (*describe)(const void *state, const innorm_tensors *tensors, char *text, size_t size);

    /* Optional. */
    void (*release)(void *state);

    /* Optional. The library behind it, such as "cudnn", whose version the environment records. */
    const char *library;
    void (*library_version)(char *text, size_t size);

    /* Optional. Whether `options` are spelt rightly. It must not touch the device. */
    bool (*check_options)(const char *options, innorm_message *why);

    /* Optional. Offers each text for `options` that `tune` should try on the job. */
    void (*tunings)(const struct innorm_job *job, innorm_offer *offer, void *context);

    /* Optional. Loads the library behind it, and returns NULL or why it cannot; then no other
     * function is called. It is called often, and before a fork, so it must start no thread. */
    const char *(*load)(void);
};

#ifdef __cplusplus
}
#endif

#endif
