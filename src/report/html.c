/* One file that needs no other, and no network. */
#include "report/changes.h"
#include "report/charts.h"
#include "report/escape.h"
#include "report/html_shell.h"
#include "report/sections.h"

#include <stdlib.h>

enum { ROW_LIMIT = 1000 };

/* The list of cases comes last, since it can be any length. */
static bool put_sections(struct document *doc, const struct result *result,
                         const struct summary *summary, const char *label) {
    struct series_set timed;
    series_collect(&timed, result, SERIES_TIMED);
    section_opening(doc, result, summary, label);
    fputs("<div class=\"headline\">", doc->out);
    bool ok = chart_headline(doc->out, result, summary, false);
    fputs("</div>\n", doc->out);
    section_groups(doc, summary);
    section_environment(doc, result);
    section_faults(doc, result);
    chart_bandwidth(doc, result, summary, &timed);
    chart_variants(doc, result, summary, &timed);
    return ok && chart_accuracy(doc, result) && chart_cases(doc, result, &timed);
}

static bool put_run(struct document *doc, const struct result *result, size_t number,
                    const char *label) {
    struct summary summary;
    fprintf(doc->out, "<section id=\"run-%zu\">\n", number);
    bool ok = summary_make(&summary, result) && put_sections(doc, result, &summary, label);
    fputs("</section>\n", doc->out);
    summary_free(&summary);
    return ok;
}

static void put_contents(FILE *out, const struct runs *runs) {
    fputs("<nav class=\"legend\">Runs:", out);
    for (size_t i = 0; i < runs->count; i++) {
        fprintf(out, " <a href=\"#run-%zu\">", i + 1);
        escape_write(out, LANGUAGE_XML, runs->labels[i]);
        fputs("</a>", out);
    }
    fputs("</nav>\n", out);
}

static bool print_runs(FILE *out, const struct runs *runs) {
    struct document doc = {.out = out, .html = true, .row_limit = ROW_LIMIT};
    bool several = runs->count > 1;
    char *name = run_name(runs->results);
    html_begin(out, name ? name : "");
    free(name);
    if (several)
        put_contents(out, runs);
    bool ok = section_changes_between(&doc, runs);
    for (size_t i = 0; ok && i < runs->count; i++)
        ok = put_run(&doc, &runs->results[i], i + 1, several ? runs->labels[i] : NULL);
    html_end(out);
    return ok;
}

static bool print_comparison(FILE *out, const struct comparison *comparison) {
    struct document doc = {.out = out, .html = true, .row_limit = ROW_LIMIT};
    html_begin(out, comparison->summary);
    bool ok =
        section_changes(&doc, comparison) &&
        put_run(&doc, comparison->new_run, 1, comparison->versus ? NULL : comparison->new_label);
    html_end(out);
    return ok;
}

const struct report_form html_form = {"html", print_runs, print_comparison, NULL};
