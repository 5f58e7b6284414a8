/* `compare`: the regression gate on two saved runs, or two providers of one run. */
#include "cli/gate.h"
#include "cli/output.h"
#include "cli/verdict.h"
#include "providers/registry.h"
#include "report/form.h"
#include "result/file.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct compare {
    const struct report_form *form;
    struct result runs[2];
    struct comparison comparison;
};

static bool print_comparison(FILE *out, const void *subject) {
    const struct compare *compare = subject;
    return compare->form->print_comparison(out, &compare->comparison);
}

static bool has_provider(const struct result *run, const char *name) {
    for (size_t i = 0; i < run->case_count; i++)
        for (size_t j = 0; j < run->cases[i].row_count; j++)
            if (gate_lists(name, run->cases[i].rows[j].provider))
                return true;
    return false;
}

/* A misspelt name would otherwise leave its provider out of the gate without a word. */
static bool check_providers(const struct result runs[2], const char *list, struct error *err) {
    char *names = strdup(list);
    bool ok = names || FAIL(err, "out of memory");
    for (char *rest = names; ok && rest;) {
        const char *name = strsep(&rest, ",");
        if (*name && !has_provider(&runs[0], name) && !has_provider(&runs[1], name))
            ok = FAIL(err, "the results have no provider \"%s\"", name);
    }
    free(names);
    return ok;
}

static bool load(struct compare *compare, const struct options *options, struct error *err) {
    const struct words *files = &options->operands;
    const char *versus = options->versus.list;
    compare->form = comparison_form_find(options->form, err);
    if (!compare->form)
        return FAIL_IN(err, "--as");
    if (files->count != (versus ? 1 : 2))
        return FAIL(err, "compare takes BASE.json NEW.json, or one RESULT.json with --versus A,B");
    if (!gate_check_usage(options, !versus, err))
        return false;
    for (size_t i = 0; i < files->count; i++)
        if (!output_spares(options->output, files->items[i], err) ||
            !result_load_marked(&compare->runs[i], files->items[i], err))
            return false;
    if (versus && !check_providers(compare->runs, versus, err))
        return FAIL_IN(err, "--versus");
    return !options->providers || check_providers(compare->runs, options->providers, err) ||
           FAIL_IN(err, "--providers");
}

/* --robust. Like a wrong row, a fragile one fails even where the times cannot be compared. */
static void fail_fragile_rows(struct comparison *comparison, const struct options *options,
                              const struct compare_options *rules) {
    for (size_t i = 0; i < comparison->row_count; i++) {
        struct compared_row *row = &comparison->rows[i];
        row->fails |= row->new_row && verdict_is_too_fragile(row->new_row, options);
    }
    const struct result *run = comparison->new_run;
    for (const struct case_result *c = run->cases; c < run->cases + run->case_count; c++) {
        for (const struct row *row = c->rows; row < c->rows + c->row_count; row++) {
            if (comparison->outcome == OUTCOME_BROKEN || !verdict_is_too_fragile(row, options) ||
                !rules->selects(rules->context, c, NULL) ||
                !rules->selects(rules->context, c, row->provider))
                continue;
            comparison->outcome = OUTCOME_BROKEN;
            text_set(&comparison->summary, "failed: %s: %s: fragile on %s (--robust)",
                     case_text(c, "id"), row->provider, row->fragile);
        }
    }
}

static bool make_comparison(struct compare *compare, const struct options *options) {
    const struct versus *versus = &options->versus;
    char *const *labels = versus->list ? versus->names.items : options->operands.items;
    struct compare_options rules = gate_options(options, labels[0], labels[1]);
    if (versus->list)
        return compare_providers(&compare->comparison, &compare->runs[0], &rules);
    if (!compare_runs(&compare->comparison, &compare->runs[0], &compare->runs[1], &rules))
        return false;
    fail_fragile_rows(&compare->comparison, options, &rules);
    return true;
}

static int compare_and_print(struct compare *compare, const struct options *options) {
    struct error err;
    if (!load(compare, options, &err))
        return cli_fail(EXIT_USAGE, &err);
    if (!make_comparison(compare, options))
        return cli_fail(EXIT_MACHINE, &(struct error){"out of memory"});
    const char *output = options->output ? options->output : "-";
    bool silent = options->quiet && !options->output && !options->form;
    enum exit_code code = EXIT_OK;
    if (!silent && (!output_check(output, &err) ||
                    !output_write(output, (struct content){print_comparison, compare}, &err)))
        code = cli_fail(EXIT_MACHINE, &err);
    return exit_code_first(code, gate_verdict(&compare->comparison));
}

int command_compare(const struct options *options) {
    struct compare compare = {0};
    /* A reader that leaves early must not replace the verdict with a signal. */
    signal(SIGPIPE, SIG_IGN);
    int code = compare_and_print(&compare, options);
    comparison_free(&compare.comparison);
    result_free(&compare.runs[0]);
    result_free(&compare.runs[1]);
    return code;
}
