#include "run/runner.h"

#include "base/version.h"
#include "device/host.h"
#include "providers/plugin/plugin.h"
#include "run/trace.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

/* Changes whenever times taken the old way cannot be compared with new ones. */
#define METHOD_VERSION "1"

bool runner_open(struct runner *runner, struct error *err) {
#ifdef M_MMAP_MAX
    /* Freed tensors stay in the heap, which spares the next case its page faults. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
    const struct run_options *options = &runner->request->options;
    runner->arena = (struct arena){.device = &runner->device};
    if (!device_open(&runner->device, options->device, options->threads, err))
        return false;
    if (!options->check_only && runner->device.ops->launch_us)
        runner->first_launch_us = runner->device.ops->launch_us(&runner->device);
    return true;
}

void runner_close(struct runner *runner) {
    free(runner->baseline.data);
    arena_free(&runner->arena);
    runner->device.ops->close(&runner->device);
}

void runner_announce(const struct runner *runner, struct step step, const char *tuning) {
    runner->on_step(runner->context, step, tuning);
    trace_step(runner, step, tuning);
}

static void add_libraries(const struct runner *runner, cJSON *environment) {
    const struct provider_list *list = runner->request->providers;
    for (size_t i = 0; i < list->count; i++) {
        const struct innorm_provider *provider = list->choices[i].provider;
        if (plugin_of(provider) || !provider_runs_on(provider, runner->device.kind) ||
            provider_unavailable(provider) || !provider->library || !provider->library_version ||
            cJSON_HasObjectItem(environment, provider->library))
            continue;
        char version[128] = "";
        provider->library_version(version, sizeof version);
        cJSON_AddStringToObject(environment, provider->library, version);
    }
}

static void add_plugins(const struct provider_list *list, cJSON *environment) {
    cJSON *plugins = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct plugin *plugin = plugin_of(list->choices[i].provider);
        if (!plugin || cJSON_HasObjectItem(plugins, plugin->facts.name))
            continue;
        plugins = plugins ? plugins : cJSON_AddObjectToObject(environment, "plugins");
        cJSON *facts = cJSON_AddObjectToObject(plugins, plugin->facts.name);
        cJSON_AddStringToObject(facts, "path", plugin->path);
        if (plugin->facts.library[0])
            cJSON_AddStringToObject(facts, "library", plugin->facts.library);
        if (plugin->facts.library_version[0])
            cJSON_AddStringToObject(facts, "library_version", plugin->facts.library_version);
    }
}

static void add_host(cJSON *environment) {
    char text[256];
    host_cpu_name(text, sizeof text);
    cJSON_AddStringToObject(environment, "cpu", text);
    struct utsname names;
    if (uname(&names) == 0) {
        snprintf(text, sizeof text, "%s %s %s", names.sysname, names.release, names.machine);
        cJSON_AddStringToObject(environment, "os", text);
    }
    time_t now = time(NULL);
    struct tm utc;
    if (gmtime_r(&now, &utc) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc))
        cJSON_AddStringToObject(environment, "date", text);
}

cJSON *runner_environment(const struct runner *runner) {
    const struct device *device = &runner->device;
    const struct run_options *options = &runner->request->options;
    const char *cache = options->hot ? "hot" : "cold";
    const char *method = options->hot ? "one-set/" METHOD_VERSION : "rotating-sets/" METHOD_VERSION;
    const char *const facts[][2] = {
        {"device", device->name},
        {"device_kind", device->kind == INNORM_CUDA ? "cuda" : "cpu"},
        {"device_reason", device->reason},
        {"cache", options->check_only ? NULL : cache},
        {"method", options->check_only ? "check" : method},
        {"version", version_number},
        {"commit", version_commit},
        {"kernels_hash", version_kernels_hash},
        {"compiler", COMPILER},
    };
    cJSON *environment = cJSON_CreateObject();
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        if (facts[i][1])
            cJSON_AddStringToObject(environment, facts[i][0], facts[i][1]);
    cJSON_AddNumberToObject(environment, "last_level_cache_bytes", (double)device->cache_bytes);
    cJSON_AddNumberToObject(environment, device->kind == INNORM_CPU ? "threads" : "host_threads",
                            device->threads);
    device->ops->describe(device, environment);
    add_libraries(runner, environment);
    add_plugins(runner->request->providers, environment);
    add_host(environment);
    return environment;
}
