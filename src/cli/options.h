/* The command line. One table in options.c makes the parser, --help and "did you mean". */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "base/error.h"
#include "result/shard.h"
#include "worker/run.h"

#include <stdio.h>

/* A command takes whole groups of options. */
enum option_group {
    OPTIONS_CASES = 1 << 0,     /* --config, --shape, --shard */
    OPTIONS_DEVICE = 1 << 1,    /* --device, --threads */
    OPTIONS_PROVIDERS = 1 << 2, /* --providers */
    OPTIONS_CHECK = 1 << 3,     /* --dump */
    OPTIONS_WORKER = 1 << 4,    /* --timeout, --in-process */
    OPTIONS_TIMING = 1 << 5,    /* --cache */
    OPTIONS_OUTPUT = 1 << 6,    /* --output */
    OPTIONS_MERGE = 1 << 7,     /* --replace */
    OPTIONS_JSON = 1 << 8,      /* --json */
    OPTIONS_FORM = 1 << 9,      /* --as */
    OPTIONS_KEYS = 1 << 10,     /* --dtype, --format, --set */
    OPTIONS_LAUNCH = 1 << 11,   /* --tunings, --profile */
    OPTIONS_TUNE = 1 << 12,     /* --save-tunings */
    OPTIONS_FILTER = 1 << 13,   /* --filter */
    OPTIONS_STRICT = 1 << 14,   /* --strict */
    OPTIONS_GATE = 1 << 15,     /* --threshold, --allow-missing, --by, --versus */
    OPTIONS_BASELINE = 1 << 16, /* --baseline */
    OPTIONS_PLUGIN = 1 << 17,   /* --plugin */
    OPTIONS_PROBES = 1 << 18,   /* --probes */
    OPTIONS_ROBUST = 1 << 19,   /* --robust */
    OPTIONS_DETAILS = 1 << 20,  /* --details */
    OPTIONS_ALWAYS = 1 << 21    /* --quiet, --help, --version */
};

struct option_row;
typedef bool option_reader(const struct option_row *row, const char *value, void *member,
                           struct error *err);

struct option_row {
    const char *name;
    const char *value; /* its name in the help; NULL for a switch */
    enum option_group group;
    option_reader *read;
    size_t offset;
    const char *help;
};

/* Row `index` of the table, or NULL past its end. */
const struct option_row *options_row(size_t index);

struct words {
    char **items;
    size_t count;
};

struct percent {
    bool given;
    double value;
};

struct versus {
    const char *list;   /* "A,B" */
    struct words names; /* the two */
};

/* What is not given is NULL or 0. */
struct options {
    const char *config;
    struct words overrides; /* "KEY=VALUE" from --set, --shape, --dtype and --format, in order */
    struct words filters;
    struct words plugins;
    struct shard shard;
    bool replace;
    const char *device;
    const char *providers;
    const char *dump;
    const char *output;
    const char *form;
    const char *tunings, *save_tunings;
    const char *baseline;
    struct percent threshold;
    struct versus versus;
    bool allow_missing, by_vs_copy;
    int threads;
    double timeout_s;
    enum probing probing;
    bool hot_cache, strict, robust, in_process, profile, json, details, quiet, help, version;

    struct words operands; /* the words that are not options */
    char *const *argv;
    char *command_line;           /* as typed, quoted for a shell */
    unsigned long long rows_used; /* one bit to each row of the table */
};

/* Free the options whether or not this succeeds. */
bool options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_free(struct options *options);

/* The name of an option that was given but is in none of `groups`, or NULL. */
const char *options_outside(const struct options *options, unsigned groups);

void options_print_help(FILE *out, unsigned groups);

#endif
