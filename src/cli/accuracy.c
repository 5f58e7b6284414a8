/* `accuracy`: each provider's error as the mean moves away from zero, and as instances grow. */
#include "cli/output.h"
#include "cli/save.h"
#include "cli/selection.h"
#include "cli/verdict.h"
#include "report/sweep.h"
#include "report/table.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* The user's keys overrule these, and a sweep's own overrule the user's. */
static char *const STARTING_KEYS[] = {"dtype=fp32", "N=2", "C=4", "W=3136", "data.kind=normal"};

static const struct sweep {
    const char *axis, *key;
    const char *values[SWEEP_POINTS];
    char *fixed[2];
} SWEEPS[] = {
    {SWEEP_OF_MEAN, "data.mean", {"1", "10", "100", "1e3", "1e4", "1e5"}, {"data.std=1"}},
    {SWEEP_OF_SIZE, "W", {"8", "64", "1024", "16384", "262144", "2097152"}, {"D=1", "H=1"}},
};

enum {
    STARTING_COUNT = sizeof STARTING_KEYS / sizeof *STARTING_KEYS,
    SWEEP_COUNT = sizeof SWEEPS / sizeof *SWEEPS,
    POINT_COUNT = SWEEP_COUNT * SWEEP_POINTS
};

struct accuracy {
    const struct options *options;
    struct run_options run;
    struct provider_list providers;
    /* Where the user's keys are lists, a point has several cases: one for each table. */
    struct config points[POINT_COUNT];
    struct bench_case *cases; /* of all the points, each id once */
    size_t case_count;
    struct result result;
};

static bool refuse_shape(const struct options *options, struct error *err) {
    for (size_t i = 0; i < options->overrides.count; i++)
        if (strncmp(options->overrides.items[i], "shape=", strlen("shape=")) == 0)
            return FAIL(err, "accuracy makes its own cases, so it takes no shape; set N or C");
    return true;
}

static bool select_point(struct config *config, const struct options *options,
                         const struct sweep *sweep, int point, struct error *err) {
    struct options own = *options;
    struct words *keys = &own.overrides;
    char swept[32];
    snprintf(swept, sizeof swept, "%s=%s", sweep->key, sweep->values[point]);
    *keys =
        (struct words){calloc(STARTING_COUNT + options->overrides.count + 3, sizeof(char *)), 0};
    if (!keys->items)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < STARTING_COUNT; i++)
        keys->items[keys->count++] = STARTING_KEYS[i];
    for (size_t i = 0; i < options->overrides.count; i++)
        keys->items[keys->count++] = options->overrides.items[i];
    for (size_t i = 0; i < 2 && sweep->fixed[i]; i++)
        keys->items[keys->count++] = sweep->fixed[i];
    keys->items[keys->count++] = swept;
    bool ok = select_cases(config, &own, err);
    free(keys->items);
    return ok;
}

static size_t index_of(const struct accuracy *a, const char *id) {
    size_t index = 0;
    while (index < a->case_count && strcmp(a->cases[index].id, id) != 0)
        index++;
    return index;
}

static bool add_cases(struct accuracy *a, const struct config *point, const char *name,
                      struct error *err) {
    struct bench_case *cases =
        reallocarray(a->cases, a->case_count + point->case_count, sizeof *cases);
    if (!cases)
        return FAIL(err, "out of memory");
    a->cases = cases;
    for (size_t i = 0; i < point->case_count; i++) {
        if (index_of(a, point->cases[i].id) < a->case_count)
            continue;
        cases[a->case_count] = point->cases[i];
        cases[a->case_count++].name = name;
    }
    return true;
}

static bool select_sweeps(struct accuracy *a, struct error *err) {
    for (int i = 0; i < POINT_COUNT; i++) {
        const struct sweep *sweep = &SWEEPS[i / SWEEP_POINTS];
        struct config point;
        if (!select_point(&point, a->options, sweep, i % SWEEP_POINTS, err))
            return false;
        a->points[i] = point;
        if (!add_cases(a, &point, sweep->axis, err))
            return false;
    }
    return true;
}

static void print_tables(const struct accuracy *a) {
    struct page page = page_on(output_is_stdout(a->options->output) ? stderr : stdout);
    table_heading(&page, a->result.environment);
    for (int sweep = 0; sweep < SWEEP_COUNT; sweep++) {
        const struct config *points = &a->points[sweep * SWEEP_POINTS];
        for (size_t variant = 0; variant < points->case_count; variant++) {
            struct sweep_table table = {.axis = SWEEPS[sweep].axis, .ticks = SWEEPS[sweep].values};
            for (int i = 0; i < SWEEP_POINTS; i++)
                table.cases[i] = &a->result.cases[index_of(a, points[i].cases[variant].id)];
            sweep_print(&page, &table);
        }
    }
    sweep_legend(&page);
    fflush(page.out);
}

static int run_sweeps(struct accuracy *a) {
    const struct options *options = a->options;
    struct error err;
    if (options->output && !output_check(options->output, &err))
        return cli_fail(EXIT_MACHINE, &err);
    a->run.check_only = true;
    a->run.probing = PROBING_NONE;
    struct run_request request = {.options = a->run,
                                  .cases = a->cases,
                                  .case_count = a->case_count,
                                  .providers = &a->providers};
    int stop_signal = 0;
    bool complete = run_collect(&request, &a->result, &stop_signal, &err);
    if (!complete && !stop_signal)
        cli_say("%s", err.text);
    signal(SIGPIPE, SIG_IGN); /* the tables' reader going away must not cost the file */
    if (complete && !options->quiet)
        print_tables(a);
    bool saved = a->result.environment &&
                 save_stamp(a->result.environment, options, "accuracy", &err) &&
                 save_result(&a->result, options, "", NULL);
    if (!complete)
        return stop_signal ? -stop_signal : EXIT_MACHINE;
    verdict_count_refusals(&a->result, &a->providers, options);
    enum exit_code code = verdict_of_run(&a->result, &a->providers, options, &err);
    return code != EXIT_OK ? cli_fail(code, &err) : saved ? EXIT_OK : EXIT_MACHINE;
}

int command_accuracy(const struct options *options) {
    struct accuracy a = {.options = options};
    struct error err;
    unsigned defaulted;
    int code;
    if (refuse_shape(options, &err) && select_run_options(&a.run, options, &err) &&
        select_sweeps(&a, &err) &&
        select_providers(&a.providers, &defaulted, options, NULL, &err)) {
        code = run_sweeps(&a);
        provider_list_free(&a.providers);
    } else {
        code = cli_fail(EXIT_USAGE, &err);
    }
    for (int i = 0; i < POINT_COUNT; i++)
        config_free(&a.points[i]);
    free(a.cases);
    result_free(&a.result);
    return code;
}
