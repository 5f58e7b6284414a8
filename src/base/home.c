#include "base/home.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CORE "libinnorm-bench.so"
#define LAUNCHER "python/innorm_bench.py"
#define SHARE "../share/innorm-bench/"

static const char *home;

void home_set(const char *folder) {
    home = folder;
}

const char *home_folder(void) {
    static char program[PATH_MAX];
    if (!home && realpath("/proc/self/exe", program)) {
        *strrchr(program, '/') = '\0';
        home = program;
    }
    return home;
}

bool home_find(enum home_file file, char path[PATH_MAX]) {
    static const char *const places[][4] = {
        [HOME_CONFIGS] = {"configs/", SHARE "configs/"},
        [HOME_HEADERS] = {"include/", "build/include/", "../include/"},
        [HOME_CORE] = {"lib/" CORE, "build/lib/" CORE, "../lib/innorm-bench/" CORE},
        [HOME_LAUNCHER] = {LAUNCHER, SHARE LAUNCHER},
    };
    for (const char *const *place = places[file]; home_folder() && *place; place++)
        if (snprintf(path, PATH_MAX, "%s/%s", home, *place) < PATH_MAX && access(path, F_OK) == 0)
            return true;
    return false;
}
