#include "cli/options.h"

#include "base/shell.h"
#include "base/suggest.h"
#include "base/text.h"

#include <getopt.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_switch(const struct option_row *row, const char *value, void *member,
                        struct error *err) {
    (void)row, (void)value, (void)err;
    *(bool *)member = true;
    return true;
}

static bool read_text(const struct option_row *row, const char *value, void *member,
                      struct error *err) {
    (void)row, (void)err;
    *(const char **)member = value;
    return true;
}

/* For an option whose repeat is meant to add to it rather than to replace it. */
static bool read_once(const struct option_row *row, const char *value, void *member,
                      struct error *err) {
    const char *earlier = *(const char **)member;
    if (earlier)
        return FAIL(err, "takes one %s, but got \"%s\" and \"%s\"", row->value, earlier, value);
    return read_text(row, value, member, err);
}

static bool add_word(struct words *words, const char *key, const char *value, struct error *err) {
    char **items = reallocarray(words->items, words->count + 1, sizeof *items);
    if (!items)
        return FAIL(err, "out of memory");
    words->items = items;
    items[words->count] = NULL;
    text_set(&items[words->count], "%s%s%s", key, *key ? "=" : "", value);
    return items[words->count++] || FAIL(err, "out of memory");
}

static bool read_word(const struct option_row *row, const char *value, void *member,
                      struct error *err) {
    (void)row;
    return add_word(member, "", value, err);
}

/* --NAME VALUE is short for --set NAME=VALUE. */
static bool read_override(const struct option_row *row, const char *value, void *member,
                          struct error *err) {
    return add_word(member, row->name, value, err);
}

static bool read_cache(const struct option_row *row, const char *value, void *member,
                       struct error *err) {
    *(bool *)member = strcasecmp(value, "hot") == 0;
    return *(bool *)member || strcasecmp(value, "cold") == 0 ||
           FAIL(err, "expected %s, not \"%s\"", row->value, value);
}

static bool read_probing(const struct option_row *row, const char *value, void *member,
                         struct error *err) {
    static const char *const names[] = {
        [PROBING_AUTO] = "auto", [PROBING_ALL] = "all", [PROBING_NONE] = "none"};
    for (enum probing probing = PROBING_AUTO; probing <= PROBING_NONE; probing++) {
        *(enum probing *)member = probing;
        if (strcasecmp(value, names[probing]) == 0)
            return true;
    }
    return FAIL(err, "expected %s, not \"%s\"", row->value, value);
}

static bool read_shard(const struct option_row *row, const char *value, void *member,
                       struct error *err) {
    (void)row;
    return shard_parse(member, value, err);
}

static bool read_threads(const struct option_row *row, const char *value, void *member,
                         struct error *err) {
    enum { MOST_THREADS = 4096 };
    (void)row;
    char *end;
    long threads = strtol(value, &end, 10);
    if (*end || threads < 1 || threads > MOST_THREADS)
        return FAIL(err, "expected a whole number from 1 to %d, not \"%s\"", MOST_THREADS, value);
    *(int *)member = (int)threads;
    return true;
}

static bool read_seconds(const struct option_row *row, const char *value, void *member,
                         struct error *err) {
    enum { MOST_SECONDS = 1000000 };
    (void)row;
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds > 0 && seconds <= MOST_SECONDS))
        return FAIL(err, "expected seconds, over 0 and up to %d, not \"%s\"", MOST_SECONDS, value);
    *(double *)member = seconds;
    return true;
}

static bool read_percent(const struct option_row *row, const char *value, void *member,
                         struct error *err) {
    (void)row;
    char *end;
    double percent = strtod(value, &end);
    if (end == value || end[*end == '%'] || !isfinite(percent) || percent < 0)
        return FAIL(err, "expected a percentage, 0 or more, not \"%s\"", value);
    *(struct percent *)member = (struct percent){true, percent};
    return true;
}

static bool read_measure(const struct option_row *row, const char *value, void *member,
                         struct error *err) {
    *(bool *)member = strcasecmp(value, "vs_copy") == 0;
    return *(bool *)member || strcasecmp(value, "time") == 0 ||
           FAIL(err, "expected %s, not \"%s\"", row->value, value);
}

static bool read_versus(const struct option_row *row, const char *value, void *member,
                        struct error *err) {
    struct versus *versus = member;
    if (!read_once(row, value, &versus->list, err))
        return false;
    char first[256], second[256], more;
    if (sscanf(value, " %255[^, ] , %255[^, ] %c", first, second, &more) != 2 ||
        strcasecmp(first, second) == 0)
        return FAIL(err, "expected two different providers, as in 16x2,8x4, not \"%s\"", value);
    return add_word(&versus->names, "", first, err) && add_word(&versus->names, "", second, err);
}

#define OPTION(name, value, group, read, member, help)                                             \
    { name, value, OPTIONS_##group, read_##read, offsetof(struct options, member), help }

static const struct option_row rows[] = {
    OPTION("config", "FILE", CASES, once, config,
           "the cases to run: a file, or a shipped config such as resnet"),
    OPTION("shape", "NxCx...", CASES, override, overrides,
           "NxCxW, NxCxHxW or NxCxDxHxW; needs no config"),
    OPTION("dtype", "DTYPE", KEYS, override, overrides, "fp32, fp16, bf16, int8 or uint8"),
    OPTION("format", "FORMAT", KEYS, override, overrides, "nchw, nhwc, hwc8 or chw32"),
    OPTION("set", "KEY=VALUE", KEYS, word, overrides,
           "override a key in every case; commas make a list"),
    OPTION("filter", "GLOB", FILTER, word, filters,
           "keep the cases whose id or name matches; may be repeated"),
    OPTION("shard", "I/N", CASES, shard, shard,
           "keep every Nth case, from number I; the first is 0"),
    OPTION("device", "DEVICE", DEVICE, text, device, "auto (the default), cpu, cuda or cuda:N"),
    OPTION("threads", "N", DEVICE, threads, threads,
           "CPU threads (default: all that the process may use)"),
    OPTION("providers", "LIST", PROVIDERS, once, providers,
           "names with commas between, or all; `list` shows them"),
    OPTION("plugin", "FILE", PLUGIN, word, plugins,
           "add the providers of a .so, .c, .cu or .py file; may be repeated"),
    OPTION("cache", "cold|hot", TIMING, cache, hot_cache,
           "rotate over buffers larger than the cache (default), or reuse one"),
    OPTION("strict", NULL, STRICT, switch, strict, "fail when a peer such as cuDNN is wrong, too"),
    OPTION("probes", "auto|all|none", PROBES, probing, probing,
           "check again on other values; auto spares a timed built-in most of them"),
    OPTION("robust", NULL, ROBUST, switch, robust, "fail when a provider is fragile, too"),
    OPTION("dump", "DIR", CHECK, text, dump,
           "write each case's tensors to DIR/<id>/ as .npy files"),
    OPTION("timeout", "SECONDS", WORKER, seconds, timeout_s,
           "give up on a provider after one step takes this long"),
    OPTION("in-process", NULL, WORKER, switch, in_process,
           "use no worker process, for debuggers; a crash ends the run"),
    OPTION("profile", NULL, LAUNCH, switch, profile,
           "launch each provider once, in-process, for Nsight Compute"),
    OPTION("tunings", "FILE", LAUNCH, once, tunings, "use the launch shapes that tune saved"),
    OPTION("save-tunings", "FILE", TUNE, text, save_tunings, "save the best launch shapes"),
    OPTION("replace", NULL, MERGE, switch, replace, "a later file's rows replace an earlier one's"),
    OPTION("baseline", "FILE", BASELINE, once, baseline,
           "compare the run with this one, measuring each suspect again"),
    OPTION("threshold", "PERCENT", GATE, percent, threshold,
           "the slowdown that counts as a regression (default 5)"),
    OPTION("allow-missing", NULL, GATE, switch, allow_missing,
           "forgive rows of the baseline that the new run lacks"),
    OPTION("by", "time|vs_copy", GATE, measure, by_vs_copy,
           "what to compare; vs_copy also works across devices and methods"),
    OPTION("versus", "A,B", GATE, versus, versus, "set two providers head to head"),
    OPTION("output", "FILE", OUTPUT, text, output, "where to write; - is standard output"),
    OPTION("as", "FORM", FORM, text, form,
           "table (default), html, markdown, csv, junit, github; for report, svg"),
    OPTION("details", NULL, DETAILS, switch, details,
           "on a terminal, print every figure, as to a file or a pipe"),
    OPTION("json", NULL, JSON, switch, json, "print JSON"),
    OPTION("quiet", NULL, ALWAYS, switch, quiet,
           "during a run, print only errors and the cases that fail"),
    OPTION("help", NULL, ALWAYS, switch, help, "print this help"),
    OPTION("version", NULL, ALWAYS, switch, version, "print the version and how it was built"),
};

/* getopt_long returns FIRST_ROW + i for row i, clear of every letter. */
enum { ROW_COUNT = sizeof rows / sizeof *rows, FIRST_ROW = 256 };
_Static_assert(ROW_COUNT <= 64, "rows_used has a bit to each row");

const struct option_row *options_row(size_t index) {
    return index < ROW_COUNT ? &rows[index] : NULL;
}

static bool refuse_option(const char *typed, struct error *err) {
    if (optopt >= FIRST_ROW) {
        const struct option_row *row = &rows[optopt - FIRST_ROW];
        return row->value ? FAIL(err, "--%s needs a value: %s", row->name, row->value)
                          : FAIL(err, "--%s takes no value", row->name);
    }
    if (optopt)
        return FAIL(err, "unknown option \"-%c\"; options are long, as in --config", optopt);
    char word[64];
    char names[ROW_COUNT][32];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(typed, "="), typed);
    struct suggestion nearest = {.word = word};
    for (int i = 0; i < ROW_COUNT; i++) {
        snprintf(names[i], sizeof names[i], "--%s", rows[i].name);
        suggestion_offer(&nearest, names[i]);
    }
    return FAIL(err, "unknown option \"%s\"%s", word, suggestion_text(&nearest));
}

static bool read_option(struct options *options, int index, struct error *err) {
    const struct option_row *row = &rows[index];
    options->rows_used |= 1ULL << index;
    /* A forgotten value must not swallow the next option. */
    if (row->value && (!*optarg || strncmp(optarg, "--", 2) == 0))
        return FAIL(err, "--%s needs a value: %s", row->name, row->value);
    return row->read(row, optarg, (char *)options + row->offset, err) ||
           FAIL_IN(err, "--%s", row->name);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *err) {
    *options = (struct options){0};
    options->argv = argv;
    for (int i = 0; i < argc; i++)
        shell_append(&options->command_line, argv[i]);

    struct option known[ROW_COUNT + 1] = {0};
    for (int i = 0; i < ROW_COUNT; i++)
        known[i] = (struct option){rows[i].name, rows[i].value ? required_argument : no_argument,
                                   NULL, FIRST_ROW + i};
    opterr = 0;
    /* The leading '-' has operands returned in place, as code 1. */
    for (int code; (code = getopt_long(argc, argv, "-h", known, NULL)) != -1;) {
        options->help |= code == 'h';
        if (code == '?')
            return refuse_option(argv[optind - 1], err);
        if (code == 1 && !add_word(&options->operands, "", optarg, err))
            return false;
        if (code >= FIRST_ROW && !read_option(options, code - FIRST_ROW, err))
            return false;
    }
    for (int i = optind; i < argc; i++)
        if (!add_word(&options->operands, "", argv[i], err))
            return false;
    return true;
}

static void words_free(struct words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
}

void options_free(struct options *options) {
    words_free(&options->overrides);
    words_free(&options->filters);
    words_free(&options->plugins);
    words_free(&options->operands);
    words_free(&options->versus.names);
    free(options->command_line);
}

const char *options_outside(const struct options *options, unsigned groups) {
    for (int i = 0; i < ROW_COUNT; i++)
        if (options->rows_used >> i & 1 && !(rows[i].group & groups))
            return rows[i].name;
    return NULL;
}

void options_print_help(FILE *out, unsigned groups) {
    enum { HELP_COLUMN = 25 };
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
        if (!(row->group & groups))
            continue;
        int used = fprintf(out, "  --%s %s", row->name, row->value ? row->value : "");
        fprintf(out, "%*s%s\n", HELP_COLUMN - used, "", row->help);
    }
}
