/* What the table adds for a search: the best launch shape beside the planner's choice. */
#include "report/table.h"

#include "result/rank.h"
#include "result/stats.h"
#include "result/tunings.h"

#include <math.h>

enum { FAILURES_SHOWN = 3 };

static double planner_over_best(struct tuned_pair pair) {
    return row_ranked_time(pair.planner) / row_ranked_time(pair.best);
}

static void print_shape(const struct page *page, const char *label, const struct row *row) {
    if (row && row->detail)
        page_paragraph(page, STYLE_PLAIN, 4, "%s %s", label, row->detail);
}

void table_case_tuning(const struct page *page, const struct case_result *record) {
    struct tuned_pair pair = tuned_pair_of(record);
    if (!pair.best)
        return;
    print_shape(page, "planner:", pair.planner);
    print_shape(page, "best:   ", pair.best);
    size_t ran = 0, failures = 0;
    for (size_t i = 0; i < pair.best->candidate_count; i++) {
        const struct candidate_result *candidate = &pair.best->candidates[i];
        ran += candidate->status == ROW_OK;
        if (candidate_is_faulty(candidate) && failures++ < FAILURES_SHOWN)
            page_paragraph(page, STYLE_BAD, 4, "%s: %s: %s", candidate->name,
                           row_status_name(candidate->status),
                           candidate->reason ? candidate->reason : "");
    }
    if (!isnan(planner_over_best(pair)))
        page_paragraph(page, STYLE_BOLD, 4, "planner over best: %.3fx, of %zu shape%s",
                       planner_over_best(pair), ran, plural(ran));
}

void table_summary_tuning(const struct page *page, const struct result *result) {
    struct geomean mean = {0};
    const struct case_result *worst = NULL;
    double worst_ratio = 0;
    for (size_t i = 0; i < result->case_count; i++) {
        double ratio = planner_over_best(tuned_pair_of(&result->cases[i]));
        geomean_add(&mean, ratio);
        if (ratio > worst_ratio) {
            worst_ratio = ratio;
            worst = &result->cases[i];
        }
    }
    if (!worst)
        return;
    fputc('\n', page->out);
    page_paragraph(page, STYLE_BOLD, 0,
                   "Planner over best, in %zu case%s: geometric mean %.3fx, worst %.3fx (%s)",
                   mean.count, plural(mean.count), geomean_value(&mean), worst_ratio,
                   case_text(worst, "id"));
}
