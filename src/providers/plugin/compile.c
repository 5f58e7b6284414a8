#include "providers/plugin/compile.h"

#include "base/hash.h"
#include "base/home.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/version.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_FOLDER = 99, COMMAND_NOT_FOUND = 127 }; /* how the script may exit */

static bool is_cuda(const char *path) {
    return fnmatch("*.cu", path, 0) == 0;
}

bool plugin_is_source(const char *path) {
    return is_cuda(path) || fnmatch("*.c", path, 0) == 0;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    while (*text)
        hash = hash_add(hash, (unsigned char)*text++);
    return hash;
}

static uint64_t hash_file(uint64_t hash, const char *path) {
    FILE *file = fopen(path, "rb");
    for (int byte; file && (byte = getc(file)) != EOF;)
        hash = hash_add(hash, (unsigned)byte);
    if (file)
        fclose(file);
    return hash_add(hash, file ? 1U << 8 : 1U << 9);
}

/* Of the files that a rule for make names. */
static uint64_t hash_prerequisites(uint64_t hash, const char *rule) {
    FILE *file = fopen(rule, "r");
    char path[PATH_MAX];
    size_t length = 0;
    for (int byte; file && (byte = getc(file)) != EOF;) {
        bool escaped = byte == '\\' || byte == '$';
        byte = escaped ? getc(file) : byte;
        if (byte != '\n' && (byte != ' ' || escaped) && length + 1 < sizeof path) {
            path[length++] = (char)byte;
        } else if (length > 0) {
            path[length] = '\0';
            hash = hash_file(hash, path);
            length = 0;
        }
    }
    if (file)
        fclose(file);
    return hash;
}

static const char *variable(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

/* Those of the tool's own kernels. */
static void append_architectures(char **command) {
    char flag[96];
    for (const char *at = version_cuda_arch; *(at += strcspn(at, "123456789"));) {
        int length = (int)strspn(at, "0123456789");
        snprintf(flag, sizeof flag, "-gencode=arch=compute_%.*s,code=[sm_%.*s,compute_%.*s]",
                 length, at, length, at, length, at);
        shell_append(command, flag);
        at += length;
    }
}

/* All but the output. The variables may hold several words, as make has them. */
static char *command_for(const char *source, const char *headers) {
    char *command = NULL;
    if (is_cuda(source)) {
        text_set(&command, "%s -std=c++17 -O3 -lineinfo -shared -Xcompiler=-fPIC",
                 variable("NVCC", "nvcc"));
        append_architectures(&command);
    } else {
        text_set(&command, "%s -O3 -march=native -fopenmp -shared -fPIC", variable("CC", "cc"));
    }
    shell_append(&command, "-I");
    shell_append(&command, headers);
    shell_append(&command, source);
    text_append(&command, " ", variable(is_cuda(source) ? "NVCCFLAGS" : "CFLAGS", ""));
    text_append(&command, " ", variable("LDLIBS", ""));
    text_append(&command, " ", "-lm");
    return command;
}

struct build {
    char *command;
    char folder[PATH_MAX - 64], library[PATH_MAX], rule[PATH_MAX], stamp[PATH_MAX];
};

/* A home folder may serve many machines, and the code is for this one's processor. */
static void choose_paths(struct build *build) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *cache = variable("XDG_CACHE_HOME", NULL);
    snprintf(build->folder, sizeof build->folder, "%s%s/innorm-bench/%016" PRIx64,
             cache ? cache : variable("HOME", "."), cache ? "" : "/.cache",
             hash_text(hash_text(HASH_START, host), build->command));
    snprintf(build->library, PATH_MAX, "%s/plugin.so", build->folder);
    snprintf(build->rule, PATH_MAX, "%s/plugin.d", build->folder);
    snprintf(build->stamp, PATH_MAX, "%s/%016" PRIx64 ".stamp", build->folder,
             hash_prerequisites(HASH_START, build->rule));
}

/* Another run may be compiling the same file, or have the library open. */
static bool compile(struct build *build, struct error *err) {
    char *script = NULL;
    text_set(&script, "set -e; set --");
    shell_append(&script, build->folder);
    text_set(
        &script,
        "%s; mkdir -p \"$1\" && [ -w \"$1\" ] || exit %d; rm -f \"$1\"/*.stamp; new=\"$1/$$\"; "
        "trap 'rm -f \"$new.d\" \"$new.so\"' EXIT; "
        "%s -MMD -MT plugin -MF \"$new.d\" -o \"$new.so\" >&2; "
        "mv \"$new.so\" \"$1/plugin.so\"; mv \"$new.d\" \"$1/plugin.d\"",
        script, NO_FOLDER, build->command);
    fflush(NULL);
    int status = script ? system(script) : -1; /* NOLINT(cert-env33-c): $CC is for a shell */
    free(script);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_FOLDER)
        return FAIL(err, "cannot write in %s; name another cache in XDG_CACHE_HOME", build->folder);
    if (WIFEXITED(status) && WEXITSTATUS(status) == COMMAND_NOT_FOUND)
        return FAIL(err, "there is no compiler; put it on PATH, or name it in CC or NVCC");
    if (status != 0)
        return FAIL(err, "it does not compile with: %s", build->command);
    choose_paths(build);
    FILE *stamp = fopen(build->stamp, "w");
    return (stamp && fclose(stamp) == 0) ||
           FAIL(err, "cannot write %s: %s", build->stamp, strerror(errno));
}

char *plugin_compile(const char *source, struct error *err) {
    char headers[PATH_MAX];
    if (!home_find(HOME_HEADERS, headers)) {
        error_set(err, "innorm_provider.h is not with this program; run it where it was built, or "
                       "install it");
        return NULL;
    }
    struct build build = {.command = command_for(source, headers)};
    bool ok = build.command || FAIL(err, "out of memory");
    if (ok)
        choose_paths(&build);
    ok = ok && ((access(build.stamp, F_OK) == 0 && access(build.library, F_OK) == 0) ||
                compile(&build, err));
    free(build.command);
    return ok ? realpath(build.library, NULL) : NULL;
}
