#include "cli/baseline.h"

#include "cli/gate.h"
#include "cli/output.h"
#include "gate/outcome.h"
#include "providers/registry.h"
#include "report/page.h"
#include "report/table_compare.h"
#include "result/conditions.h"
#include "result/file.h"
#include "result/rank.h"

#include <stdlib.h>
#include <string.h>

static struct compare_options rules_of(const struct baseline *baseline) {
    return gate_options(baseline->options, baseline->options->baseline, "this run");
}

static bool times_a_wanted_row(const struct case_result *record, const struct options *options) {
    for (const struct row *row = record->rows; row < record->rows + record->row_count; row++)
        if (row_time(row) > 0 &&
            (!options->providers || gate_lists(options->providers, row->provider)))
            return true;
    return false;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Counts the baseline's timed cases that `config` has. A shard answers only for its own cases, so
 * there the others are dropped. */
static bool count_shared(struct baseline *baseline, const struct config *config, size_t *shared) {
    const char **ids = calloc(config->case_count + 1, sizeof *ids);
    if (!ids)
        return false;
    for (size_t i = 0; i < config->case_count; i++)
        ids[i] = config->cases[i].id;
    qsort(ids, config->case_count, sizeof *ids, by_text);
    struct result *run = &baseline->run;
    size_t kept = 0;
    for (size_t i = 0; i < run->case_count; i++) {
        const char *id = case_text(&run->cases[i], "id");
        bool in_config = bsearch(&id, ids, config->case_count, sizeof *ids, by_text);
        *shared += in_config && times_a_wanted_row(&run->cases[i], baseline->options);
        if (in_config || !baseline->options->shard.count)
            run->cases[kept++] = run->cases[i];
        else
            case_result_free(&run->cases[i]);
    }
    run->case_count = kept;
    free(ids);
    return true;
}

static bool check_usage(const struct options *options, struct error *err) {
    const struct versus *versus = &options->versus;
    if (!gate_check_usage(options, options->baseline, err))
        return false;
    if (options->profile && (options->baseline || versus->list))
        return FAIL(err, "--profile times nothing, so there is nothing to compare");
    for (size_t i = 0; options->providers && i < versus->names.count; i++)
        if (!gate_lists(options->providers, versus->names.items[i]))
            return FAIL(err, "--versus: %s is not among --providers", versus->names.items[i]);
    return true;
}

enum exit_code baseline_load(struct baseline *baseline, const struct options *options,
                             const struct config *config) {
    const char *path = options->baseline;
    baseline->options = options;
    struct error err;
    if (!check_usage(options, &err))
        return cli_fail(EXIT_USAGE, &err);
    if (!path)
        return EXIT_OK;
    if (!output_spares(options->output, path, &err) ||
        !result_load_marked(&baseline->run, path, &err))
        return cli_fail(EXIT_USAGE, &err);
    if (config->case_count == 0) {
        cli_say("cannot compare: this shard has no cases; use fewer shards");
        return EXIT_INCOMPARABLE;
    }
    size_t shared = 0;
    if (!count_shared(baseline, config, &shared))
        return cli_fail(EXIT_MACHINE, &(struct error){"out of memory"});
    if (baseline->run.complete && shared > 0)
        return EXIT_OK;
    cli_say("cannot compare: %s %s; make a new baseline", path,
            baseline->run.complete ? "has no timed row in common with this run" : "is incomplete");
    return EXIT_INCOMPARABLE;
}

bool baseline_admit(struct baseline *baseline, const struct result *result, struct error *err) {
    if (!baseline->options->baseline)
        return true;
    struct compare_options rules = rules_of(baseline);
    struct result as_if_done = {.complete = true, .environment = result->environment};
    baseline->refused = !runs_can_be_compared(&baseline->run, &as_if_done, &rules, err);
    return !baseline->refused || FAIL_IN(err, "cannot compare with %s", rules.base_label);
}

struct suspects {
    struct bench_case *cases;
    size_t *places; /* in the result */
    size_t count;
};

/* None where the gate fails for a reason that more timing cannot change. */
static void find_suspects(struct suspects *suspects, const struct baseline *baseline,
                          const struct run_request *request, const struct result *result) {
    struct compare_options rules = rules_of(baseline);
    struct comparison comparison;
    bool open = compare_runs(&comparison, &baseline->run, result, &rules) &&
                comparison.outcome != OUTCOME_BROKEN;
    suspects->count = 0;
    for (size_t i = 0; open && i < comparison.row_count; i++) {
        const struct compared_row *row = &comparison.rows[i];
        if (!compared_row_is_suspect(row))
            continue;
        size_t place = (size_t)(row->new_case - result->cases);
        if (suspects->count > 0 && suspects->places[suspects->count - 1] == place)
            continue;
        suspects->cases[suspects->count] = request->cases[place];
        suspects->places[suspects->count++] = place;
    }
    comparison_free(&comparison);
}

static bool measure_again(const struct suspects *suspects, const struct run_request *first,
                          struct result *result, int *stop_signal) {
    struct run_request request = *first;
    request.cases = suspects->cases;
    request.case_count = suspects->count;
    request.listener = (struct run_listener){0};
    struct result again = {0};
    struct error err;
    bool finished = run_collect(&request, &again, stop_signal, &err);
    if (!finished && !*stop_signal)
        cli_say("cannot measure again: %s", err.text);
    for (size_t i = 0; i < again.case_count; i++) {
        struct case_result *record = &result->cases[suspects->places[i]];
        struct case_result earlier = *record;
        *record = again.cases[i];
        again.cases[i] = earlier;
        conditions_fold(result->environment, record->conditions);
    }
    result_free(&again);
    return finished;
}

int baseline_confirm(const struct baseline *baseline, const struct run_request *request,
                     struct result *result) {
    if (!baseline->options->baseline)
        return 0;
    struct suspects suspects = {
        .cases = calloc(result->case_count + 1, sizeof *suspects.cases),
        .places = calloc(result->case_count + 1, sizeof *suspects.places),
    };
    int stop_signal = 0;
    for (int round = 1; suspects.cases && suspects.places && round <= COMPARE_MOST_RETRIES;
         round++) {
        find_suspects(&suspects, baseline, request, result);
        if (suspects.count == 0)
            break;
        if (!baseline->options->quiet)
            cli_say("measuring %zu suspect case%s again (%d of %d)", suspects.count,
                    plural(suspects.count), round, COMPARE_MOST_RETRIES);
        if (!measure_again(&suspects, request, result, &stop_signal))
            break;
    }
    free(suspects.cases);
    free(suspects.places);
    return stop_signal;
}

/* Frees the comparison. */
static enum exit_code conclude(struct comparison *comparison, bool made, bool quiet, FILE *out) {
    if (made && !quiet) {
        fputc('\n', out);
        made = table_comparison(out, comparison);
    }
    if (!made)
        cli_say("out of memory");
    enum exit_code code = made ? gate_verdict(comparison) : EXIT_MACHINE;
    comparison_free(comparison);
    return code;
}

enum exit_code baseline_judge(const struct baseline *baseline, const struct result *result,
                              FILE *out) {
    const struct options *options = baseline->options;
    struct comparison comparison;
    enum exit_code code = EXIT_OK;
    if (options->versus.list) {
        char *const *names = options->versus.names.items;
        struct compare_options rules = gate_options(options, names[0], names[1]);
        bool made = compare_providers(&comparison, result, &rules);
        /* In a run, it is the machine that could not time the two. */
        code = conclude(&comparison, made, false, out) == EXIT_OK ? EXIT_OK : EXIT_MACHINE;
    }
    if (options->baseline) {
        struct compare_options rules = rules_of(baseline);
        bool made = compare_runs(&comparison, &baseline->run, result, &rules);
        code = exit_code_first(code, conclude(&comparison, made, options->quiet, out));
    }
    return code;
}
