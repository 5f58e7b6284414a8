#include "cli/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool output_is_stdout(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

bool output_is_file(const char *path) {
    struct stat there;
    return path && !output_is_stdout(path) && (stat(path, &there) != 0 || S_ISREG(there.st_mode));
}

bool output_claim(char name[PATH_MAX], const char *path, const char *suffix,
                  bool (*make)(const char *name, void *context), void *context) {
    int length = snprintf(name, PATH_MAX, "%s%s", path, suffix);
    errno = ENAMETOOLONG;
    for (int next = 2; length < PATH_MAX; next++) {
        if (make(name, context))
            return true;
        if (errno != EEXIST)
            break;
        length = snprintf(name, PATH_MAX, "%s%s-%d", path, suffix, next);
    }
    name[0] = '\0';
    return false;
}

bool output_spares(const char *path, const char *input, struct error *err) {
    struct stat a, b;
    if (path && input && stat(path, &a) == 0 && stat(input, &b) == 0 && S_ISREG(a.st_mode) &&
        a.st_dev == b.st_dev && a.st_ino == b.st_ino)
        return FAIL(err, "--output would replace the input, %s", input);
    return true;
}

static bool cannot_write(const char *path, struct error *err) {
    return FAIL(err, "cannot write %s: %s", output_is_stdout(path) ? "standard output" : path,
                strerror(errno));
}

static bool print_and_flush(FILE *out, struct content content) {
    if (!content.print(out, content.subject)) {
        errno = ENOMEM;
        return false;
    }
    return fflush(out) == 0 && !ferror(out);
}

/* Where a path leads. The helpers below fail with errno set. */
struct target {
    enum { TARGET_STDOUT, TARGET_STREAM, TARGET_FILE } kind; /* a stream is a device or a pipe */
    char path[PATH_MAX];                                     /* past any symbolic links */
    char draft[PATH_MAX + 32];                               /* beside it, until it is whole */
    mode_t mode;
};

static bool find_target(const char *path, struct target *target) {
    if (output_is_stdout(path)) {
        target->kind = TARGET_STDOUT;
        return true;
    }
    struct stat there;
    bool exists = stat(path, &there) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return false;
    if (exists ? S_ISDIR(there.st_mode) : !*path || path[strlen(path) - 1] == '/') {
        errno = EISDIR;
        return false;
    }
    target->kind = exists && !S_ISREG(there.st_mode) ? TARGET_STREAM : TARGET_FILE;
    if (!realpath(path, target->path))
        snprintf(target->path, sizeof target->path, "%s", path);
    int folder = (int)(basename(target->path) - target->path);
    snprintf(target->draft, sizeof target->draft, "%.*s.innorm-XXXXXX", folder, target->path);
    mode_t mask = umask(0);
    umask(mask);
    target->mode = exists ? there.st_mode & 0777 : 0666 & ~mask;
    return true;
}

static bool discard(const char *path) {
    int cause = errno;
    unlink(path);
    errno = cause;
    return false;
}

static bool write_draft(struct target *target, struct content content) {
    int descriptor = mkstemp(target->draft);
    if (descriptor < 0)
        return false;
    (void)fchmod(descriptor, target->mode); /* some file systems have no modes */
    FILE *out = fdopen(descriptor, "w");
    bool ok = out && print_and_flush(out, content) && fsync(descriptor) == 0;
    ok = (out ? fclose(out) : close(descriptor)) == 0 && ok;
    return ok || discard(target->draft);
}

static bool write_stream(const char *path, struct content content) {
    FILE *out = fopen(path, "w");
    if (!out)
        return false;
    bool ok = print_and_flush(out, content);
    return fclose(out) == 0 && ok;
}

static bool write_target(struct target *target, struct content content) {
    if (target->kind == TARGET_STDOUT)
        return print_and_flush(stdout, content);
    if (target->kind == TARGET_STREAM)
        return write_stream(target->path, content);
    return write_draft(target, content) &&
           (rename(target->draft, target->path) == 0 || discard(target->draft));
}

bool output_write(const char *path, struct content content, struct error *err) {
    struct target target;
    return (find_target(path, &target) && write_target(&target, content)) ||
           cannot_write(path, err);
}

/* One level only: a longer missing path is more likely a typing mistake. */
static void make_folder_of(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(path) - path), path);
    (void)mkdir(folder, 0777); /* writing in it will tell */
}

/* A byte, not an empty file, so that a full disk shows. */
static bool print_probe(FILE *out, const void *subject) {
    (void)subject;
    fputc('\n', out);
    return true;
}

bool output_check(const char *path, struct error *err) {
    struct target target;
    if (!find_target(path, &target))
        return cannot_write(path, err);
    if (target.kind != TARGET_FILE)
        return true;
    make_folder_of(target.path);
    if (!write_draft(&target, (struct content){print_probe, NULL}))
        return cannot_write(path, err);
    unlink(target.draft);
    return true;
}

void output_stem(char stem[PATH_MAX], const char *folder, const char *label) {
    char name[81], when[32];
    snprintf(name, sizeof name, "%s", label);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && (*c != '-' || c == name))
            *c = '_';
    time_t now = time(NULL);
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", localtime(&now));
    snprintf(stem, PATH_MAX, "%s/%s-%s", folder, name, when);
}

bool output_write_new(const char *stem, struct content content, char path[PATH_MAX],
                      struct error *err) {
    snprintf(path, PATH_MAX, "%s.json", stem);
    struct target target;
    if (!find_target(stem, &target) || target.kind != TARGET_FILE || !write_draft(&target, content))
        return cannot_write(path, err);
    /* Creating the name claims it against other runs, on any file system. */
    int claim;
    for (int next = 2;
         (claim = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600)) < 0 && errno == EEXIST; next++)
        snprintf(path, PATH_MAX, "%s-%d.json", stem, next);
    if (claim >= 0 && close(claim) == 0 && (rename(target.draft, path) == 0 || discard(path)))
        return true;
    discard(target.draft);
    return cannot_write(path, err);
}
