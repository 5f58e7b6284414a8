/* An older NVML with one card, whose state is in the environment. An unset variable is a question
 * that the card does not answer. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
enum { ENTRY_BYTES = 24 };

static int users;

static int answer(const void *card, const char *variable, unsigned long long *value) {
    const char *text = getenv(variable);
    *value = text ? strtoull(text, NULL, 0) : 0;
    return !users || card != &users ? UNINITIALIZED : text ? SUCCESS : NOT_SUPPORTED;
}

int nvmlInit_v2(void) {
    users++;
    return SUCCESS;
}

int nvmlShutdown(void) {
    users--;
    return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, void **card) {
    *card = &users;
    return strcmp(id, "0000:3B:00.0") == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetClockInfo(void *card, int domain, unsigned *mhz) {
    unsigned long long value;
    int status = answer(card, domain == 2 ? "STAND_IN_MEMORY_MHZ" : "STAND_IN_MHZ", &value);
    *mhz = (unsigned)value;
    return status;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *card, unsigned long long *mask) {
    return answer(card, "STAND_IN_REASONS", mask);
}

int nvmlDeviceGetMigMode(void *card, unsigned *current, unsigned *pending) {
    unsigned long long value;
    int status = answer(card, "STAND_IN_MIG", &value);
    *current = (unsigned)value;
    *pending = !value;
    return status;
}

/* No entry has the caller's pid, as in a container. */
int nvmlDeviceGetComputeRunningProcesses_v2(void *card, unsigned *count, void *entries) {
    unsigned long long running;
    int status = answer(card, "STAND_IN_PROCESSES", &running);
    if (running > *count)
        status = INSUFFICIENT_SIZE;
    else
        memset(entries, 0x7f, running * ENTRY_BYTES);
    *count = (unsigned)running;
    return status;
}
