/* The timed run, `check` and `tune`: run the cases, print each as it finishes, save, and judge. */
#include "base/printable.h"
#include "cli/baseline.h"
#include "cli/gate.h"
#include "cli/journal.h"
#include "cli/output.h"
#include "cli/plugins.h"
#include "cli/save.h"
#include "cli/selection.h"
#include "cli/tunings.h"
#include "cli/verdict.h"
#include "providers/plugin/plugin.h"
#include "report/grid.h"
#include "report/table.h"
#include "result/conditions.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum purpose { TO_TIME, TO_CHECK, TO_TUNE };

struct bench {
    const struct options *options;
    struct run_options run;
    struct config config;
    struct shard shard;
    struct provider_list providers;
    struct tunings tunings;
    struct baseline baseline;
    unsigned defaulted;  /* see select_providers() */
    char stem[PATH_MAX]; /* of the new file that a timed run writes without --output, or "" */
    struct journal journal;
    struct page page;
    struct grid grid;
    bool shows_grid, shows_progress;
    struct result result;
};

static const char *destination_of(const struct bench *bench) {
    return bench->stem[0] ? bench->stem : bench->options->output;
}

static void clear_progress(const struct bench *bench) {
    if (bench->shows_progress)
        fputs("\r\033[K", stderr);
}

static void on_progress(void *context, size_t index, const char *provider) {
    const struct bench *bench = context;
    if (!bench->shows_progress)
        return;
    char line[2 * CASE_ID_SIZE];
    snprintf(line, sizeof line, "[%zu/%zu] %s %s", index + 1, bench->config.case_count,
             bench->config.cases[index].id, provider ? provider : "");
    /* A line that wrapped could not be erased. */
    struct winsize window = {0};
    ioctl(fileno(stderr), TIOCGWINSZ, &window);
    clear_progress(bench);
    printable_write(stderr, line, printable_fit(line, (window.ws_col ? window.ws_col : 80) - 1));
}

static bool on_start(void *context, cJSON *environment, struct error *err) {
    struct bench *bench = context;
    bench->result.environment = environment;
    if (!save_stamp(environment, bench->options, bench->config.name, err))
        return false;
    if (!shard_stamp(&bench->shard, environment))
        return FAIL(err, "out of memory");
    if (!tunings_admit(&bench->tunings, &bench->result, err) ||
        !baseline_admit(&bench->baseline, &bench->result, err))
        return false;
    if (bench->options->quiet)
        return true;
    clear_progress(bench);
    table_heading(&bench->page, environment);
    fflush(bench->page.out);
    const char *kind = cJSON_GetStringValue(cJSON_GetObjectItem(environment, "device_kind"));
    bool on_cpu = kind && strcmp(kind, "cpu") == 0;
    plugins_mention_idle(&bench->providers, on_cpu ? INNORM_CPU : INNORM_CUDA);
    if (bench->defaulted & 1U << (on_cpu ? INNORM_CPU : INNORM_CUDA))
        cli_say("the config's providers (%s) do not run on a %s, so the default ones run instead",
                bench->config.providers, on_cpu ? "CPU" : "GPU");
    return true;
}

static bool begin_grid(struct bench *bench) {
    for (size_t i = 0; i < bench->config.case_count; i++)
        grid_allow_for(&bench->grid, bench->config.cases[i].id);
    return grid_begin(&bench->grid, &bench->page, &bench->result, !bench->run.check_only);
}

static bool on_case(void *context, size_t index, struct case_result *record, struct error *err) {
    struct bench *bench = context;
    clear_progress(bench);
    struct result *result = &bench->result;
    conditions_fold(result->environment, record->conditions);
    if (!result_add_case(result, record))
        return FAIL(err, "out of memory");
    journal_add(&bench->journal, destination_of(bench), result);
    record = &result->cases[result->case_count - 1];
    if (index == 0 && !bench->options->quiet && !bench->options->details)
        bench->shows_grid = begin_grid(bench);
    if (bench->shows_grid)
        grid_case(&bench->grid, &bench->page, record);
    else if (!bench->options->quiet || verdict_of_case(record, bench->options) != EXIT_OK)
        table_case(&bench->page, record);
    fflush(bench->page.out);
    return true;
}

static int run_and_judge(struct bench *bench) {
    const struct options *options = bench->options;
    struct run_request request = {
        .options = bench->run,
        .cases = bench->config.cases,
        .case_count = bench->config.case_count,
        .providers = &bench->providers,
        .listener = {bench, on_start, on_progress, on_case},
    };
    struct result *result = &bench->result;
    struct error err;
    int stop_signal = 0;
    result->complete = run_cases(&request, &stop_signal, &err);
    clear_progress(bench);
    if (bench->shows_grid)
        grid_end(&bench->grid, &bench->page, result);
    if (result->case_count > 0 && !options->quiet)
        table_summary(&bench->page, result);
    char *warning = options->quiet ? conditions_warning(result) : NULL; /* else the table has it */
    if (warning)
        cli_say("%s", warning);
    free(warning);
    if (!result->complete && !stop_signal)
        cli_say("%s", err.text);
    if (bench->baseline.refused)
        return EXIT_INCOMPARABLE;
    if (result->complete)
        stop_signal = baseline_confirm(&bench->baseline, &request, result);
    /* A run that finished nothing says so in a new file, but is not worth an earlier one. */
    bool leaves_word = stop_signal && options->output && access(options->output, F_OK) != 0;
    if (result->case_count == 0 && !result->complete && !leaves_word)
        return stop_signal ? -stop_signal : EXIT_MACHINE;

    tunings_account(&bench->tunings, result, options->quiet);
    bool saved = save_result(result, options, bench->stem, &bench->journal);
    saved = tunings_save(options, result) && saved;
    if (stop_signal)
        return -stop_signal;
    verdict_count_refusals(result, &bench->providers, options);
    enum exit_code code = verdict_of_run(result, &bench->providers, options, &err);
    if (code != EXIT_OK)
        cli_say("%s", err.text);
    code = exit_code_first(code, result->complete && saved ? EXIT_OK : EXIT_MACHINE);
    return exit_code_first(code, baseline_judge(&bench->baseline, result, bench->page.out));
}

static int run_selection(struct bench *bench) {
    const struct options *options = bench->options;
    if (!options->output && !bench->run.check_only)
        output_stem(bench->stem, "results", options->config ? bench->config.name : "shape");
    const char *destination = destination_of(bench);
    struct error err;
    if ((destination && !output_check(destination, &err)) ||
        (options->save_tunings && !output_check(options->save_tunings, &err)))
        return cli_fail(EXIT_MACHINE, &err);
    bench->page = page_on(output_is_stdout(options->output) ? stderr : stdout);
    bench->shows_progress = !options->quiet && page_is_terminal(stderr);
    /* The table's reader going away must not cost the result file. */
    signal(SIGPIPE, SIG_IGN);
    int code = run_and_judge(bench);
    result_free(&bench->result);
    return code;
}

static int run_command(const struct options *options, enum purpose purpose) {
    struct bench bench = {.options = options};
    struct error err;
    if (!output_spares(options->output, options->config, &err) ||
        !select_run_options(&bench.run, options, &err) ||
        !select_cases(&bench.config, options, &err))
        return cli_fail(EXIT_USAGE, &err);
    if (!options->providers && purpose != TO_TUNE)
        plugins_start_python_for(bench.config.providers, options);
    bench.shard = select_shard(&bench.config, options);
    bench.run.check_only = purpose == TO_CHECK || options->profile;
    bench.run.tunings = options->tunings ? &bench.tunings : NULL;
    bool ok = purpose == TO_TUNE ? provider_list_to_search(&bench.providers, plugins_table(), &err)
                                 : select_providers(&bench.providers, &bench.defaulted, options,
                                                    bench.config.providers, &err);
    ok = ok && tunings_select(&bench.tunings, options, &bench.providers, &err);
    int code = ok ? (int)baseline_load(&bench.baseline, options, &bench.config)
                  : cli_fail(EXIT_USAGE, &err);
    if (code == EXIT_OK)
        code = run_selection(&bench);
    result_free(&bench.baseline.run);
    tunings_free(&bench.tunings);
    provider_list_free(&bench.providers);
    config_free(&bench.config);
    return code;
}

int command_bench(const struct options *options) {
    return run_command(options, TO_TIME);
}

int command_check(const struct options *options) {
    return run_command(options, TO_CHECK);
}

int command_tune(const struct options *options) {
    return run_command(options, TO_TUNE);
}
