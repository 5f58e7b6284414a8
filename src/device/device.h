/* Where providers run: memory, one stream of work, and a timer. The CPU is a full device. */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include "base/error.h"
#include "innorm.h"

#include <cjson/cJSON.h>

enum { DEVICE_ALIGNMENT = 256, DEVICE_MAX_SPANS = 256 };

enum device_wanted { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA };

/* All zeros is `auto`. */
struct device_request {
    enum device_wanted wanted;
    int index; /* of cuda:N, among the GPUs that CUDA_VISIBLE_DEVICES leaves */
};

/* Reads "auto", "cpu", "cuda" or "cuda:N". It touches no device. */
bool device_request_parse(struct device_request *request, const char *text, struct error *err);

struct device_span {
    void *data;
    size_t bytes;
};

/* A series of launches, to be replayed and timed as one. */
struct device_recording {
    bool (*launch)(void *context, int index, struct error *err);
    /* Optional. Enqueues what must come just ahead of a timed replay, outside the timing. */
    void (*ready)(void *context);
    void *context;
    int launches;
    void *graph;    /* the device's own form of it; NULL where a replay calls `launch` again */
    double last_us; /* of the last timed replay; 0 before the first */
    bool strays;    /* the capture showed that work went to another stream */
    /* Without a graph: wait for the whole device after each launch, and time by the host's clock.
     */
    bool whole_device;
};

struct device;

/* `fill`, `copy` and `replay` are ordered on the stream and may return early; a failure
 * among the first two is reported by the next call that waits. */
struct device_ops {
    void (*close)(struct device *device);
    void (*describe)(const struct device *device, cJSON *environment);
    /* Optional. The conditions of result/conditions.h as they are now, or NULL if unknown. */
    cJSON *(*observe)(const struct device *device);

    size_t (*free_bytes)(struct device *device);
    void *(*allocate)(struct device *device, size_t bytes); /* NULL if they do not fit */
    void (*release)(struct device *device, void *data);

    void (*fill)(struct device *device, struct device_span span, int byte);
    /* `from` is on the device or on the host. */
    void (*copy)(struct device *device, struct device_span to, const void *from);
    /* Waits, and returns the bytes where the host can read them until the next `view` or write. */
    const void *(*view)(struct device *device, struct device_span span, struct error *err);
    /* Waits, and gives a 64-bit digest of each span. Spans have equal digests if they hold the same
     * bytes at the same alignment; a change within one 8-byte word always shows. */
    bool (*digest)(struct device *device, const struct device_span *spans, int count,
                   uint64_t *digests, struct error *err);
    bool (*wait)(struct device *device, struct error *err);

    /* Optional. The time of a launch that does nothing, within a replay; NAN if it fails. */
    double (*launch_us)(struct device *device);

    /* Optional. Undoes whatever a provider has set, or done to `data`, to keep it in the cache. */
    void (*unpin_cache)(struct device *device, struct device_span data);

    /* Optional, with `forget` and `overhang`. Sets `graph`, or leaves it NULL if the launches
     * cannot be captured. */
    void (*record)(struct device *device, struct device_recording *recording);
    void (*forget)(struct device *device, struct device_recording *recording);
    /* Makes the launches, and gives the time for which the device stays busy after the stream. */
    bool (*overhang)(struct device *device, const struct device_recording *recording, double *us,
                     struct error *err);
    bool (*replay)(struct device *device, const struct device_recording *recording,
                   struct error *err);
    /* Times one replay, into `last_us`, and waits. */
    bool (*time)(struct device *device, struct device_recording *recording, struct error *err);
};

struct device {
    const struct device_ops *ops;
    innorm_device kind;
    char flag[24];      /* "cpu", "cuda" or "cuda:1", as --device takes it */
    char name[256];     /* the maker's */
    char reason[256];   /* why this device was taken */
    size_t cache_bytes; /* of the last level */
    int threads;        /* of the host */
    void *stream;       /* NULL on the CPU */
    void *state;
};

/* Starts CUDA or OpenMP in this process, which must not fork a worker afterwards. `threads` is 0
 * for as many as the process may use. The error of an unusable GPU gives the remedy. */
bool device_open(struct device *device, struct device_request request, int threads,
                 struct error *err);

#endif
