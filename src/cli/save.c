#include "cli/save.h"

#include "cli/command.h"
#include "cli/output.h"
#include "result/file.h"

#include <signal.h>
#include <stdlib.h>

bool save_stamp(cJSON *environment, const struct options *options, const char *config_name,
                struct error *err) {
    return (cJSON_AddStringToObject(environment, "command_line", options->command_line) &&
            cJSON_AddStringToObject(environment, "config", config_name)) ||
           FAIL(err, "out of memory");
}

static bool print_result(FILE *out, const void *result) {
    return result_print(out, result);
}

/* A run's minutes are not to be lost to a disk that filled up meanwhile. */
static void rescue(struct content content) {
    const char *folder = getenv("TMPDIR");
    char stem[PATH_MAX], path[PATH_MAX];
    struct error err;
    output_stem(stem, folder && *folder ? folder : P_tmpdir, "innorm-bench");
    if (output_write_new(stem, content, path, &err))
        cli_say("the results are in %s instead", path);
}

static bool save(const struct result *result, const struct options *options, const char *stem) {
    const char *output = options->output;
    struct content content = {print_result, result};
    char path[PATH_MAX];
    struct error err;
    if (!output && !stem[0])
        return true;
    if (!(output ? output_write(output, content, &err)
                 : output_write_new(stem, content, path, &err))) {
        cli_say("%s", err.text);
        if (!output_is_stdout(output))
            rescue(content);
        return false;
    }
    if (!options->quiet && !output_is_stdout(output))
        cli_say("wrote %s", output ? output : path);
    return true;
}

/* A second Ctrl-C waits until the file is whole. */
bool save_result(const struct result *result, const struct options *options, const char *stem) {
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, &before);
    bool saved = save(result, options, stem);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return saved;
}
