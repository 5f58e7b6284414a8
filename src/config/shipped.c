#include "config/shipped.h"

#include "base/home.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define EXTENSION ".json"

static int is_config(const struct dirent *entry) {
    return fnmatch("*" EXTENSION, entry->d_name, FNM_PERIOD) == 0;
}

char *config_shipped_names(const char *separator) {
    char folder[PATH_MAX], *names = NULL;
    struct dirent **entries = NULL;
    int count =
        home_find(HOME_CONFIGS, folder) ? scandir(folder, &entries, is_config, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        *strrchr(entries[i]->d_name, '.') = '\0';
        text_append(&names, separator, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

/* A folder is passed over: --dump may well have made one of the config's name. */
static bool find_in(const char *folder, const char *name, bool (*passed_over)(const char *path),
                    char path[PATH_MAX]) {
    static const char *const endings[] = {"", EXTENSION};
    struct stat status;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (snprintf(path, PATH_MAX, "%s%s%s", folder, name, endings[i]) < PATH_MAX &&
            stat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
            !(passed_over && passed_over(path)))
            return true;
    return false;
}

static bool refuse(const char *given, int cause, struct error *err) {
    char *names = cause == ENOENT ? config_shipped_names(", ") : NULL;
    error_set(err, "%s: %s%s%s", given, strerror(cause),
              names ? ". The shipped configs, which need no path, are " : "", names ? names : "");
    free(names);
    return false;
}

bool config_find_shipped(const char *name, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    return !strchr(name, '/') && home_find(HOME_CONFIGS, folder) &&
           find_in(folder, name, NULL, path);
}

bool config_find(const char *given, bool (*passed_over)(const char *path), char path[PATH_MAX],
                 struct error *err) {
    if (!strchr(given, '/') && (find_in("", given, passed_over, path) ||
                                config_find_shipped(given, path) || find_in("", given, NULL, path)))
        return true;
    struct stat status;
    if (stat(given, &status) != 0)
        return refuse(given, errno, err);
    snprintf(path, PATH_MAX, "%s", given);
    return true;
}
