/* A toolkit may lack nvml.h, so the few calls and constants in use are declared here. */
#include "device/nvml.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { NVML_OK = 0, NVML_TOO_SMALL = 7 };
enum { NVML_SM_CLOCK = 1, NVML_MEMORY_CLOCK = 2 };

struct nvml {
    void *library, *card;
    int (*shut_down)(void); /* NULL until NVML has started */
    int (*clock)(void *card, int domain, unsigned *mhz);
    int (*clock_reasons)(void *card, unsigned long long *mask);
    int (*processes)(void *card, unsigned *count, void *entries);
};

static void *either(void *library, const char *name, const char *older_name) {
    void *function = dlsym(library, name);
    return function ? function : dlsym(library, older_name);
}

/* MIG slices share the card's clocks. But NVML counts the processes of them all, and those of
 * another slice take nothing from ours. */
static void leave_out_other_slices(struct nvml *nvml) {
    int (*mig_mode)(void *, unsigned *, unsigned *) = dlsym(nvml->library, "nvmlDeviceGetMigMode");
    unsigned enabled, pending;
    if (mig_mode && mig_mode(nvml->card, &enabled, &pending) == NVML_OK && enabled)
        nvml->processes = NULL;
}

struct nvml *nvml_open(const char *library, const char *pci_bus_id) {
    void *loaded = dlopen(library, RTLD_NOW);
    struct nvml *nvml = loaded ? calloc(1, sizeof *nvml) : NULL;
    if (!nvml) {
        if (loaded)
            dlclose(loaded);
        return NULL;
    }
    nvml->library = loaded;
    nvml->clock = dlsym(loaded, "nvmlDeviceGetClockInfo");
    nvml->clock_reasons = either(loaded, "nvmlDeviceGetCurrentClocksEventReasons",
                                 "nvmlDeviceGetCurrentClocksThrottleReasons");
    nvml->processes = either(loaded, "nvmlDeviceGetComputeRunningProcesses_v3",
                             "nvmlDeviceGetComputeRunningProcesses_v2");
    int (*start)(void) = dlsym(loaded, "nvmlInit_v2");
    int (*find)(const char *, void **) = dlsym(loaded, "nvmlDeviceGetHandleByPciBusId_v2");
    if (start && find && start() == NVML_OK) {
        nvml->shut_down = dlsym(loaded, "nvmlShutdown");
        if (find(pci_bus_id, &nvml->card) == NVML_OK) {
            leave_out_other_slices(nvml);
            return nvml;
        }
    }
    nvml_close(nvml);
    return NULL;
}

void nvml_close(struct nvml *nvml) {
    if (!nvml)
        return;
    if (nvml->shut_down)
        nvml->shut_down();
    dlclose(nvml->library);
    free(nvml);
}

static void read_clock(const struct nvml *nvml, int domain, const char *key, cJSON *reading) {
    unsigned mhz;
    if (nvml->clock && nvml->clock(nvml->card, domain, &mhz) == NVML_OK)
        cJSON_AddNumberToObject(reading, key, mhz);
}

/* The bits left out are an idle card and clocks that somebody set. */
static void read_throttling(const struct nvml *nvml, cJSON *reading) {
    static const struct {
        unsigned long long bits;
        const char *name;
    } reasons[] = {
        {0x04, "power cap"},          {0x08, "hardware slowdown"}, {0x10, "sync boost"},
        {0x20 | 0x40, "temperature"}, {0x80, "power brake"},
    };
    unsigned long long mask;
    if (!nvml->clock_reasons || nvml->clock_reasons(nvml->card, &mask) != NVML_OK)
        return;
    cJSON *names = cJSON_AddArrayToObject(reading, "throttling");
    for (size_t i = 0; names && i < sizeof reasons / sizeof *reasons; i++)
        if (mask & reasons[i].bits)
            cJSON_AddItemToArray(names, cJSON_CreateString(reasons[i].name));
}

/* In a container the pids are the host's, or made up, and under MPS the server stands for us. So
 * they are not read: one entry is ours, whatever it is called. */
static void read_processes(const struct nvml *nvml, cJSON *reading) {
    enum { ROOM = 64, WORDS_EACH = 8 }; /* an entry is 3 or 4 words, depending on the driver */
    uint64_t entries[ROOM * WORDS_EACH];
    unsigned count = ROOM;
    if (!nvml->processes)
        return;
    int status = nvml->processes(nvml->card, &count, entries);
    if (status == NVML_OK || status == NVML_TOO_SMALL)
        cJSON_AddNumberToObject(reading, "other_gpu_processes", count ? count - 1 : 0);
}

cJSON *nvml_read(const struct nvml *nvml) {
    cJSON *reading = nvml ? cJSON_CreateObject() : NULL;
    if (!reading)
        return NULL;
    read_clock(nvml, NVML_SM_CLOCK, "lowest_clock_mhz", reading);
    read_clock(nvml, NVML_MEMORY_CLOCK, "lowest_memory_clock_mhz", reading);
    read_throttling(nvml, reading);
    read_processes(nvml, reading);
    return reading;
}
