#include "providers/python/host.h"

#include "base/home.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct python_host *python_host;
static struct error failure;

bool python_is_source(const char *path) {
    return fnmatch("*.py", path, 0) == 0;
}

const char *python_failure(void) {
    return failure.text[0] ? failure.text : NULL;
}

static void start_python(char *const *argv) {
    char launcher[PATH_MAX], core[PATH_MAX];
    if (!home_find(HOME_LAUNCHER, launcher) || !home_find(HOME_CORE, core)) {
        error_set(&failure, "Python providers need python/ and libinnorm-bench.so, which are not "
                            "with this program; run it where it was built, or install it");
        return;
    }
    const char *named = getenv("INNORM_PYTHON"), *python = named && *named ? named : "python3";
    const char *const head[] = {python, launcher, core, home_folder()};
    size_t count = 0;
    while (argv[count])
        count++;
    char **words = calloc(sizeof head / sizeof *head + count + 1, sizeof *words);
    if (words) {
        memcpy(mempcpy(words, head, sizeof head), argv, count * sizeof *argv);
        fflush(NULL);
        execvp(python, words);
    }
    error_set(&failure, "cannot start %s: %s; put Python on PATH, or name it in INNORM_PYTHON",
              python, strerror(errno));
    free(words);
}

bool python_take_over(char *const *argv, struct error *err) {
    if (python_host)
        return true;
    start_python(argv);
    *err = failure;
    return false;
}
