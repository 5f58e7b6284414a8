#include "cli/save.h"

#include "cli/command.h"
#include "cli/output.h"
#include "result/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

bool save_stamp(cJSON *environment, const struct options *options, const char *config_name,
                struct error *err) {
    return (cJSON_AddStringToObject(environment, "command_line", options->command_line) &&
            cJSON_AddStringToObject(environment, "config", config_name)) ||
           FAIL(err, "out of memory");
}

static bool print_result(FILE *out, const void *result) {
    return result_print(out, result);
}

static bool link_to(const char *name, void *path) {
    return linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

void save_earlier(const char *path) {
    char kept[PATH_MAX];
    if (output_is_file(path) && output_claim(kept, path, ".earlier", link_to, (void *)path))
        cli_say("this run is incomplete, so the earlier %s is kept as %s", path, kept);
}

/* A run's minutes are not to be lost to a disk that filled up meanwhile. */
static bool rescue(struct content content, char path[PATH_MAX]) {
    const char *folder = getenv("TMPDIR");
    char stem[PATH_MAX];
    struct error unused;
    output_stem(stem, folder && *folder ? folder : P_tmpdir, "innorm-bench");
    return output_write_new(stem, content, path, &unused);
}

static bool write_result(struct content content, const struct options *options, const char *stem,
                         struct error *err) {
    const char *output = options->output;
    char path[PATH_MAX];
    if (!(output ? output_write(output, content, err) : output_write_new(stem, content, path, err)))
        return false;
    if (!options->quiet && !output_is_stdout(output))
        cli_say("wrote %s", output ? output : path);
    return true;
}

static bool save(const struct result *result, const struct options *options, const char *stem,
                 struct journal *journal) {
    struct content content = {print_result, result};
    char spare[PATH_MAX];
    struct error err;
    if (!result->complete)
        save_earlier(options->output);
    bool saved = write_result(content, options, stem, &err);
    bool rescued = !saved && errno != EPIPE && rescue(content, spare);
    if (rescued && journal->path[0]) {
        journal_close(journal, true); /* it may have taken the room that was needed */
        saved = write_result(content, options, stem, &err);
        if (saved)
            unlink(spare);
    }
    if (!saved)
        cli_say("%s", err.text);
    if (!saved && rescued)
        cli_say("the results are in %s instead", spare);
    journal_close(journal, saved);
    return saved;
}

/* A second Ctrl-C waits until the file is whole. */
bool save_result(const struct result *result, const struct options *options, const char *stem,
                 struct journal *journal) {
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGHUP);
    sigprocmask(SIG_BLOCK, &stops, &before);
    struct journal none = {0};
    bool saved =
        (!options->output && !stem[0]) || save(result, options, stem, journal ? journal : &none);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return saved;
}
