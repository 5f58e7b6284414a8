/* For a pull request or a job's summary: the verdict first, and the cases folded away. */
#include "report/changes.h"
#include "report/sections.h"
#include "report/series.h"
#include "result/rank.h"

#include <math.h>

/* Keeps a report near the size that a comment may have. */
enum { ROW_LIMIT = 150 };

static void put_cell(struct document *doc, const struct case_result *record,
                     const struct row *row) {
    const char *fragile = row && row_is_fragile(row) ? " fragile" : "";
    if (!row)
        doc_put(doc, PART_NUMBER, "-");
    else if (isnan(row_time(row)))
        doc_put(doc, PART_NUMBER, "%s%s%s", row_is_faulty(row) ? "⚠ " : "",
                row_status_name(row->status), fragile);
    else
        doc_put(doc, row == case_winner(record) ? PART_STRONG_NUMBER : PART_NUMBER, "%s (%s)%s%s",
                figure_text(FIGURE_TIME, row_time(row)).text,
                figure_text(FIGURE_RATIO, row->vs_copy).text, fragile,
                row->implausible ? " implausible" : "");
}

static void put_cases(struct document *doc, const struct result *result) {
    struct series_set providers;
    series_collect(&providers, result, SERIES_ALL);
    doc_fold(doc, "Each case: µs, and times the copy's; the fastest in bold");
    doc_table(doc, NULL);
    doc_put(doc, PART_COLUMN, "case");
    doc_put(doc, PART_COLUMN, "name");
    doc_put(doc, PART_NUMBER_COLUMN, "copy");
    for (int s = 0; s < providers.count; s++)
        doc_put(doc, PART_NUMBER_COLUMN, "%s", providers.items[s].provider);
    doc_end_row(doc);
    for (size_t i = 0; i < result->case_count && i < doc->row_limit; i++) {
        const struct case_result *record = &result->cases[i];
        doc_put(doc, PART_CELL, "%s", case_text(record, "id"));
        doc_put(doc, PART_CELL, "%s", case_text(record, "name"));
        doc_figure(doc, FIGURE_TIME, row_time(&record->copy));
        for (int s = 0; s < providers.count; s++)
            put_cell(doc, record, case_find_row(record, providers.items[s].provider));
        doc_end_row(doc);
    }
    doc_end_table(doc, result->case_count);
    doc_end_fold(doc);
}

static bool put_run(struct document *doc, const struct result *result, const char *label) {
    struct summary summary;
    bool ok = summary_make(&summary, result);
    if (ok) {
        section_opening(doc, result, &summary, label);
        section_groups(doc, &summary);
        section_faults(doc, result);
        put_cases(doc, result);
        section_environment(doc, result);
    }
    summary_free(&summary);
    return ok;
}

static bool print_runs(FILE *out, const struct runs *runs) {
    struct document doc = {.out = out, .row_limit = ROW_LIMIT};
    bool ok = section_changes_between(&doc, runs);
    for (size_t i = 0; ok && i < runs->count; i++)
        ok = put_run(&doc, &runs->results[i], runs->count > 1 ? runs->labels[i] : NULL);
    return ok;
}

static bool print_comparison(FILE *out, const struct comparison *comparison) {
    return section_changes(&(struct document){.out = out, .row_limit = ROW_LIMIT}, comparison);
}

const struct report_form markdown_form = {"markdown", print_runs, print_comparison, NULL};
