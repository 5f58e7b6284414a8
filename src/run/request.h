/* What a run is to do, and who hears of it. */
#ifndef RUN_REQUEST_H
#define RUN_REQUEST_H

#include "config/case.h"
#include "device/device.h"
#include "providers/registry.h"
#include "result/result.h"

enum { RUN_DEFAULT_TIMEOUT_S = 60 };

struct tunings;

/* `auto` is every probe, but in a timed run only `fresh` and `timed` for a built-in. */
enum probing { PROBING_AUTO, PROBING_ALL, PROBING_NONE };

/* All zeros is a cold, timed run on the `auto` device. */
struct run_options {
    struct device_request device;
    int threads;      /* 0 for as many as the process may use */
    double timeout_s; /* for any one step of a provider; 0 for the default */
    bool check_only;
    bool profile; /* with check_only: one launch of each provider, marked for a profiler */
    bool hot;
    enum probing probing;
    bool in_process;      /* no worker, so no timeout; the process must not run a worker later */
    const char *dump_dir; /* or NULL */
    const char *program;  /* the first word of a `reproduce` command; NULL for "innorm-bench" */
    const struct tunings *tunings; /* saved launch shapes, or NULL */
};

/* Called in the caller's process. Any may be NULL. One that returns false ends the run with its
 * error. */
struct run_listener {
    void *context;
    /* Once, before any case. Takes `environment`, which has all but the command line: device,
     * device_kind ("cpu" or "cuda"), device_reason, cache, method, commit, kernels_hash, ... */
    bool (*started)(void *context, cJSON *environment, struct error *err);
    /* Now at cases[index], with `provider`, or with the tool's own work if that is NULL. */
    void (*progress)(void *context, size_t index, const char *provider);
    /* Once for each case, in order, with its figures derived. It may move `record` away with
     * result_add_case(); whatever is left is freed. */
    bool (*finished)(void *context, size_t index, struct case_result *record, struct error *err);
};

struct run_request {
    struct run_options options;
    const struct bench_case *cases; /* already filtered and sharded */
    size_t case_count;
    const struct provider_list *providers; /* from provider_builtins, or from a table of your own */
    struct run_listener listener;
};

#endif
