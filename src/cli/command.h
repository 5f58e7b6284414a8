/* The commands. Each is one file, and one row of the table in cli.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_FAULT = 1,        /* a provider was wrong, crashed or timed out */
    EXIT_USAGE = 2,        /* bad flags, config or result file; nothing ran */
    EXIT_MACHINE = 3,      /* the machine could not do it */
    EXIT_REGRESSION = 4,   /* or a row of the baseline is missing */
    EXIT_INCOMPARABLE = 5, /* another device or method, an incomplete run, nothing in common */
    EXIT_NOISY = 6         /* a regression is neither shown nor ruled out */
};

#define CLI_PURPOSE                                                                                \
    "Checks and times instance normalization kernels, beside cuDNN and a plain copy."
#define CLI_EXIT_CODES                                                                             \
    "0 all well; 1 a provider was wrong, crashed or timed out; 2 bad flags or files; 3 the\n"      \
    "machine could not do it; 4 a regression or a missing row; 5 the runs cannot be compared;\n"   \
    "6 too noisy to tell, so run it again."
#define GENERATED "man|bash|schema"

struct command {
    const char *name;
    const char *usage;
    int (*run)(const struct options *options);
    unsigned groups;
    bool takes_operands;
    const char *help;
};

/* The first is what runs when no command is named. A NULL name ends them. */
extern const struct command commands[];

/* Each returns an exit code, or minus the signal that stopped it, which main raises again. */
int command_bench(const struct options *options);
int command_check(const struct options *options);
int command_tune(const struct options *options);
int command_compare(const struct options *options);
int command_merge(const struct options *options);
int command_list(const struct options *options);
int command_report(const struct options *options);
int command_accuracy(const struct options *options);
int command_selftest(const struct options *options);
int command_generate(const struct options *options);

int cli_main(int argc, char **argv);

/* The whole program, for main() and for Python. Each of the last two may be NULL; see base/home.h.
 */
struct python_host;
int innorm_bench_main(int argc, char **argv, const char *home, const struct python_host *python);

/* One line on standard error. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says `err` and returns `code`. */
int cli_fail(enum exit_code code, const struct error *err);

#endif
