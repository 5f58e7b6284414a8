#include "base/printable.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/plugins.h"
#include "cli/selection.h"
#include "config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    RUN_OPTIONS = OPTIONS_CASES | OPTIONS_KEYS | OPTIONS_DEVICE | OPTIONS_PROVIDERS |
                  OPTIONS_FILTER | OPTIONS_STRICT | OPTIONS_CHECK | OPTIONS_WORKER |
                  OPTIONS_TIMING | OPTIONS_OUTPUT | OPTIONS_PLUGIN | OPTIONS_PROBES |
                  OPTIONS_ROBUST | OPTIONS_DETAILS
};

const struct command commands[] = {
    {"", "--config FILE | --shape NxCxHxW", command_bench,
     RUN_OPTIONS | OPTIONS_LAUNCH | OPTIONS_GATE | OPTIONS_BASELINE, false,
     "check, time, print a table, write JSON"},
    {"check", " --config FILE", command_check, RUN_OPTIONS | OPTIONS_LAUNCH, false, "check only"},
    {"list", " [--config FILE]", command_list,
     OPTIONS_CASES | OPTIONS_FILTER | OPTIONS_KEYS | OPTIONS_DEVICE | OPTIONS_JSON | OPTIONS_PLUGIN,
     false, "the providers, or a config's cases"},
    {"compare", " BASE.json NEW.json", command_compare,
     OPTIONS_GATE | OPTIONS_FILTER | OPTIONS_PROVIDERS | OPTIONS_STRICT | OPTIONS_ROBUST |
         OPTIONS_FORM | OPTIONS_OUTPUT,
     true, "the regression gate"},
    {"report", " RESULT.json...", command_report, OPTIONS_FORM | OPTIONS_DETAILS | OPTIONS_OUTPUT,
     true, "print saved results"},
    {"merge", " RESULT.json...", command_merge, OPTIONS_OUTPUT | OPTIONS_MERGE, true,
     "join saved results into the --output file"},
    {"tune", " --config FILE", command_tune,
     (RUN_OPTIONS & ~(OPTIONS_PROVIDERS | OPTIONS_CHECK | OPTIONS_STRICT | OPTIONS_ROBUST)) |
         OPTIONS_TUNE,
     false, "search launch shapes"},
    {"accuracy", "", command_accuracy,
     RUN_OPTIONS & ~(OPTIONS_CASES | OPTIONS_FILTER | OPTIONS_TIMING | OPTIONS_PROBES |
                     OPTIONS_ROBUST | OPTIONS_DETAILS),
     false, "error against mean/deviation, and against size"},
    {"selftest", "", command_selftest, OPTIONS_DEVICE, false,
     "show that the check catches broken kernels"},
    {"generate", " " GENERATED, command_generate, 0, true,
     "the man page, completion or config schema"},
    {0},
};

void cli_say(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    text_vset(&text, format, arguments);
    va_end(arguments);
    const char *line = text ? text : "out of memory";
    fflush(stdout);
    fputs("innorm-bench: ", stderr);
    printable_write(stderr, line, strlen(line));
    fputc('\n', stderr);
    free(text);
}

int cli_fail(enum exit_code code, const struct error *err) {
    cli_say("%s", err->text);
    return (int)code;
}

static const char INTRODUCTION[] =
    CLI_PURPOSE "\n\n"
                "Usage: innorm-bench [COMMAND] --config FILE | --shape NxCxHxW [OPTION]...\n\n"
                "Check and time one shape:\n"
                "  innorm-bench --shape 32x64x56x56 --dtype fp16 --format nhwc\n"
                "The same for a model's layers, from a shipped config or a file of yours:\n"
                "  innorm-bench --config resnet\n"
                "Check a kernel of your own on cases that have broken others:\n"
                "  innorm-bench check --config edge --plugin ./libmine.so\n\n"
                "innorm-bench --help lists every command, option and key.\n";

static void print_help(FILE *out, const struct command *command) {
    enum { HELP_COLUMN = 50 };
    bool all = command == commands;
    unsigned groups = OPTIONS_ALWAYS;
    if (all)
        fputs(CLI_PURPOSE "\n\n", out);
    fputs("Usage:\n", out);
    for (const struct command *row = commands; row->name; row++) {
        if (!all && row != command)
            continue;
        int used = fprintf(out, "  innorm-bench %s%s", row->name, row->usage);
        fprintf(out, "%*s%s\n", HELP_COLUMN - used, "", row->help);
        groups |= row->groups;
    }
    fputs("\nOptions:\n", out);
    options_print_help(out, groups);
    if (groups & OPTIONS_KEYS) {
        fputs("\nKeys, for a config or --set:\n", out);
        config_print_keys(out);
    }
    fputs("\nExit status:\n" CLI_EXIT_CODES "\n", out);
}

static void print_version(void) {
    printf("innorm-bench %s (commit %s, kernels %s, %s%s)\n", version_number, version_commit,
           version_kernels_hash, *version_cuda_arch ? "CUDA for " : "CPU only", version_cuda_arch);
}

static bool find_command(const struct words *operands, const struct command **command,
                         struct error *err) {
    *command = commands;
    if (operands->count == 0)
        return true;
    const char *word = operands->items[0];
    struct suggestion nearest = {.word = word};
    while ((++*command)->name) {
        if (strcmp(word, (*command)->name) == 0)
            return true;
        suggestion_offer(&nearest, (*command)->name);
    }
    return FAIL(err, "unknown command \"%s\"%s", word,
                strchr(word, '.') ? "; a config goes after --config" : suggestion_text(&nearest));
}

static bool check_usage(const struct command *command, const struct options *options,
                        struct error *err) {
    const char *name = command == commands ? "a timed run" : command->name;
    const char *stray = options_outside(options, command->groups | OPTIONS_ALWAYS);
    if (stray)
        return FAIL(err, "--%s is not an option of %s", stray, name);
    if (options->operands.count > 0 && !command->takes_operands)
        return FAIL(err, "%s does not take \"%s\"; a config goes after --config", name,
                    options->operands.items[0]);
    return true;
}

/* `options` is a copy, whose config becomes the path of a file. */
static int start(const struct command *command, struct options options) {
    char config[PATH_MAX];
    struct error err;
    if (!check_usage(command, &options, &err) ||
        (options.config && !select_config(options.config, config, &err)))
        return cli_fail(EXIT_USAGE, &err);
    options.config = options.config ? config : NULL;
    if (command->groups & OPTIONS_WORKER)
        plugins_start_python_for(options.providers ? options.providers : options.versus.list,
                                 &options);
    return plugins_around(command->run, &options);
}

/* `options` is a copy, whose operands lose the command's name. */
static int dispatch(struct options options) {
    const struct command *command;
    struct error err;
    if (!find_command(&options.operands, &command, &err))
        return cli_fail(EXIT_USAGE, &err);
    if (command != commands)
        options.operands = (struct words){options.operands.items + 1, options.operands.count - 1};
    if (options.help)
        print_help(stdout, command);
    else if (options.version)
        print_version();
    else
        return start(command, options);
    return EXIT_OK;
}

/* A pipe's reader that left early, as `head` does, is no failure. */
static bool finish_stdout(struct error *err) {
    int cause = fflush(stdout) == 0 ? 0 : errno;
    struct stat out;
    if (fstat(fileno(stdout), &out) == 0 && (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode)))
        return true;
    return !ferror(stdout) || FAIL(err, "cannot write standard output: %s",
                                   cause ? strerror(cause) : "some of it was lost");
}

int cli_main(int argc, char **argv) {
    if (argc < 2) {
        fputs(INTRODUCTION, stderr);
        return EXIT_USAGE;
    }
    struct options options;
    struct error err;
    int code =
        options_parse(&options, argc, argv, &err) ? dispatch(options) : cli_fail(EXIT_USAGE, &err);
    options_free(&options);
    return !finish_stdout(&err) && code == EXIT_OK ? cli_fail(EXIT_MACHINE, &err) : code;
}
