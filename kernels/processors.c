#include "processors.h"

#include "problem.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One version of cgroups, and what is asked of each of its folders. */
struct hierarchy {
    const char *filesystem, *controller;
    innorm_cgroup_limit *limit;
};

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The first or second word of a file; 0 if it is not a number. */
static double number_in(const char *folder, const char *name, int word) {
    char words[2][32] = {"", ""};
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    int count = fscanf(file, "%31s %31s", words[0], words[1]);
    fclose(file);
    return word < count ? strtod(words[word], NULL) : 0;
}

/* Whether a list with commas holds `item`. An empty list holds "". It cuts the list up. */
static bool holds(char *list, const char *item) {
    while (list)
        if (strcmp(strsep(&list, ","), item) == 0)
            return true;
    return false;
}

/* From lines of "ID:CONTROLLERS:PATH". */
static bool find_group(const char *root, const struct hierarchy *h, char group[PATH_MAX]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    char line[PATH_MAX];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        found = holds(strsep(&rest, ":"), h->controller) && rest;
        if (found)
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    if (file)
        fclose(file);
    return found;
}

/* A container may mount only the part of the hierarchy from `top` down. */
static const char *below(const char *top, const char *group) {
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    return strncmp(group, top, length) == 0 && group[length] == '/' ? group + length : "";
}

/* The least limit from `folder` up to its first `mount_length` characters. It cuts the path up. */
static double least_upward(const struct hierarchy *h, char *folder, size_t mount_length) {
    double least = INFINITY;
    for (char *end = folder + strlen(folder); end && end >= folder + mount_length;
         end = strrchr(folder, '/')) {
        *end = '\0';
        least = fmin(least, h->limit(folder));
    }
    return least;
}

/* Whether `text` has `count` words at least. It cuts the text up. */
static bool split(char *text, char **words, int count) {
    for (int i = 0; i < count; i++)
        words[i] = strsep(&text, " \n");
    return words[count - 1];
}

/* `line` is "ID PARENT DEVICE TOP MOUNT ... - FILESYSTEM SOURCE OPTIONS". */
static double least_in_mount(const char *root, const struct hierarchy *h, const char *group,
                             char *line) {
    enum { TOP = 3, MOUNT, PLACE_WORDS };
    enum { FILESYSTEM = 1, OPTIONS = 3, KIND_WORDS };
    char *place[PLACE_WORDS];
    char *kind[KIND_WORDS];
    char *dash = strstr(line, " - ");
    if (!dash || !split(dash + 1, kind, KIND_WORDS) || !split(line, place, PLACE_WORDS) ||
        strcmp(kind[FILESYSTEM], h->filesystem) != 0 ||
        (*h->controller && !holds(kind[OPTIONS], h->controller)))
        return INFINITY;
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, place[MOUNT], below(place[TOP], group)) >=
        (int)sizeof folder)
        return INFINITY;
    return least_upward(h, folder, strlen(root) + strlen(place[MOUNT]));
}

static double least_under(const char *root, const struct hierarchy *h) {
    char group[PATH_MAX];
    FILE *mounts = find_group(root, h, group) ? open_in(root, "proc/self/mountinfo") : NULL;
    if (!mounts)
        return INFINITY;
    double least = INFINITY;
    for (char line[PATH_MAX]; fgets(line, sizeof line, mounts);)
        least = fmin(least, least_in_mount(root, h, group, line));
    fclose(mounts);
    return least;
}

double innorm_cgroup_least(const char *root, const char *controller, innorm_cgroup_limit *limit) {
    return fmin(least_under(root, &(struct hierarchy){"cgroup", controller, limit}),
                least_under(root, &(struct hierarchy){"cgroup2", "", limit}));
}

/* Version 2 has the quota and the period on one line, and version 1 in a file each. */
static double quota_in(const char *folder) {
    double quota = number_in(folder, "cpu.max", 0) + number_in(folder, "cpu.cfs_quota_us", 0);
    double period = number_in(folder, "cpu.max", 1) + number_in(folder, "cpu.cfs_period_us", 0);
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

int innorm_cpu_quota(const char *root) {
    return (int)ceil(fmin(INT_MAX, innorm_cgroup_least(root, "cpu", quota_in)));
}

/* OpenMP is asked for the mask, because under OMP_PROC_BIND it has already narrowed this thread's.
 */
int innorm_default_threads(void) {
    int64_t allowed = innorm_min(omp_get_max_threads(), omp_get_thread_limit());
    return (int)innorm_min(allowed, innorm_min(omp_get_num_procs(), innorm_cpu_quota("")));
}
