#include "device/host.h"

#include "processors.h"

#include <glob.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_SIZE = 256, ASSUMED_CACHE_BYTES = 32 << 20 };
enum { PCI_VENDOR_NVIDIA = 0x10de, PCI_CLASS_DISPLAY = 3 };

double host_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The rest of the first line that starts with `key` in folder/name, or "". */
static void read_field(const char *folder, const char *name, const char *key, char *text,
                       size_t size) {
    char path[PATH_MAX];
    char line[LINE_SIZE];
    text[0] = '\0';
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    while (!text[0] && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *value = line + strlen(key);
        value += strspn(value, " \t:");
        snprintf(text, size, "%.*s", (int)strcspn(value, "\n"), value);
    }
    fclose(file);
}

/* NAN, which fmin passes over, where there is no number. */
static double read_number(const char *folder, const char *name, const char *key) {
    char text[LINE_SIZE];
    char *end;
    read_field(folder, name, key, text, sizeof text);
    double value = strtod(text, &end);
    return end == text ? NAN : value;
}

void host_cpu_name(char *text, size_t size) {
    read_field("/proc", "cpuinfo", "model name", text, size);
    if (!text[0] || strcmp(text, "unknown") == 0)
        snprintf(text, size, "unnamed CPU");
}

/* The size of `cpu`'s last-level cache, which `first_sharer` identifies; 0 if it is not told. */
static size_t last_cache_of(int cpu, int *first_sharer) {
    size_t bytes = 0;
    for (int index = 0;; index++) {
        char folder[LINE_SIZE];
        snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/cache/index%d", cpu, index);
        double kib = read_number(folder, "size", "");
        double sharer = read_number(folder, "shared_cpu_list", "");
        if (isnan(kib) || isnan(sharer))
            return bytes;
        bytes = (size_t)kib << 10;
        *first_sharer = (int)sharer;
    }
}

/* Under OMP_PROC_BIND, OpenMP has narrowed this thread's mask to the first of its places. */
cpu_set_t host_processors(void) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    sched_getaffinity(0, sizeof mask, &mask);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        int cpus[count];
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            CPU_SET(cpus[i], &mask);
    }
    return mask;
}

size_t host_cache_bytes(void) {
    cpu_set_t mask = host_processors();
    cpu_set_t counted;
    CPU_ZERO(&counted);
    size_t total = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int first_sharer = 0;
        size_t bytes = CPU_ISSET(cpu, &mask) ? last_cache_of(cpu, &first_sharer) : 0;
        if (bytes && !CPU_ISSET(first_sharer, &counted)) {
            CPU_SET(first_sharer, &counted);
            total += bytes;
        }
    }
#ifdef _SC_LEVEL3_CACHE_SIZE
    if (!total && sysconf(_SC_LEVEL3_CACHE_SIZE) > 0)
        total = (size_t)sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    return total ? total : ASSUMED_CACHE_BYTES;
}

/* A cgroup's page cache gives way, so only its anonymous memory counts as used. */
static double room_in_cgroup(const char *folder) {
    double under_v2 =
        read_number(folder, "memory.max", "") - read_number(folder, "memory.stat", "anon ");
    double under_v1 = read_number(folder, "memory.limit_in_bytes", "") -
                      read_number(folder, "memory.stat", "total_rss ");
    return fmin(under_v2, under_v1);
}

double host_cgroup_room(const char *root) {
    return innorm_cgroup_least(root, "memory", room_in_cgroup);
}

size_t host_free_bytes(void) {
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double available = read_number("/proc", "meminfo", "MemAvailable") * 1024;
    return (size_t)fmax(0, fmin(fmin(physical, available), host_cgroup_room("")));
}

static bool is_nvidia_display(const char *folder) {
    return read_number(folder, "vendor", "") == PCI_VENDOR_NVIDIA &&
           floor(read_number(folder, "class", "") / 0x10000) == PCI_CLASS_DISPLAY;
}

bool host_has_nvidia_gpu(void) {
    glob_t found = {0};
    bool present = glob("/dev/nvidia[0-9]*", 0, NULL, &found) == 0 ||
                   access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0;
    globfree(&found);
    if (glob("/sys/bus/pci/devices/*", 0, NULL, &found) == 0)
        for (size_t i = 0; !present && i < found.gl_pathc; i++)
            present = is_nvidia_display(found.gl_pathv[i]);
    globfree(&found);
    return present;
}

bool host_hides_gpus(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (visible[0] == '\0' || visible[0] == '-');
}

void host_nvidia_driver(char *text, size_t size) {
    char line[LINE_SIZE];
    read_field("/proc/driver/nvidia", "version", "NVRM version", line, sizeof line);
    text[0] = '\0';
    char *rest = NULL;
    for (char *word = strtok_r(line, " ", &rest); word && !text[0];
         word = strtok_r(NULL, " ", &rest))
        if (strchr(word, '.') && word[strspn(word, "0123456789.")] == '\0')
            snprintf(text, size, "%s", word);
}
