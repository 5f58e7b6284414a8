#include "report/table.h"

#include "result/conditions.h"
#include "result/summary.h"

#include <math.h>
#include <stdlib.h>

enum { CASES_WIDTH = 10, WINS_WIDTH = 9, RATIO_WIDTH = 10, TOTAL_WIDTH = 18 };

/* What there is to say, and so to explain. */
struct contents {
    bool times, speedups;
};

static struct contents contents_of(const struct summary *summary) {
    struct contents has = {0};
    for (size_t i = 0; i < summary->group_count; i++) {
        const struct group_summary *group = &summary->groups[i];
        for (size_t j = 0; j < group->provider_count; j++) {
            has.times |= group->providers[j].cases > 0;
            has.speedups |= group->providers[j].speedup.count > 0;
        }
    }
    return has;
}

static void print_provider(const struct page *page, const struct group_summary *group,
                           const struct provider_summary *entry, bool speedups) {
    bool best = entry == group_best_total(group);
    char cases[48];
    snprintf(cases, sizeof cases, "%zu/%zu", entry->cases, group->cases);
    page_style(page, best ? STYLE_GOOD : STYLE_PLAIN);
    page_label(page, best ? "  * " : "    ", entry->provider, TABLE_LABEL_WIDTH);
    fprintf(page->out, "%*s%*zu", CASES_WIDTH, cases, WINS_WIDTH, entry->wins);
    page_figure(page, FIGURE_RATIO, geomean_value(&entry->vs_copy), RATIO_WIDTH);
    if (speedups)
        page_figure(page, FIGURE_RATIO, geomean_value(&entry->speedup), RATIO_WIDTH);
    page_figure(page, FIGURE_TIME, entry->total_us, TOTAL_WIDTH);
    page_end_line(page);
}

static void print_classic_duel(const struct page *page, const struct group_summary *group) {
    double ratio = geomean_value(&group->classic_ratio);
    if (!isnan(ratio))
        page_paragraph(page, STYLE_PLAIN, 4,
                       "16x2 against 8x4: %s is %.2fx as fast overall; 16x2 wins %zu case%s and "
                       "8x4 wins %zu",
                       ratio < 1 ? "16x2" : "8x4", fmax(ratio, 1 / ratio), group->wins_16x2,
                       plural(group->wins_16x2), group->wins_8x4);
}

static void print_group(const struct page *page, const struct group_summary *group, bool speedups) {
    int speedup_width = speedups ? RATIO_WIDTH : 0;
    fputc('\n', page->out);
    page_paragraph(page, STYLE_BOLD, 0, "Summary of %s %s", group->dtype, group->format);
    page_style(page, STYLE_DIM);
    page_label(page, "    ", "provider", TABLE_LABEL_WIDTH);
    fprintf(page->out, "%*s%*s%*s%*s%*s", CASES_WIDTH, "cases ok", WINS_WIDTH, "wins", RATIO_WIDTH,
            "vs copy", speedup_width, speedups ? "speed-up" : "", TOTAL_WIDTH, "model total (us)");
    page_end_line(page);
    for (size_t i = 0; i < group->provider_count; i++)
        print_provider(page, group, &group->providers[i], speedups);
    page_style(page, STYLE_DIM);
    page_label(page, "    ", "copy (limit)", TABLE_LABEL_WIDTH);
    page_figure(page, FIGURE_TIME, group->copy_total_us,
                CASES_WIDTH + WINS_WIDTH + RATIO_WIDTH + speedup_width + TOTAL_WIDTH);
    page_end_line(page);
    print_classic_duel(page, group);
}

static void print_peer_duel(const struct page *page, const struct peer_duel *duel) {
    if (!duel->least_id)
        return;
    page_paragraph(page, STYLE_PLAIN, 4,
                   "tuned against each case's best peer: %.2fx as fast, and ahead in %zu of %zu",
                   geomean_value(&duel->speedup), duel->wins, duel->speedup.count);
}

static void print_overall(const struct page *page, const struct peer_duel *duel) {
    if (!duel->least_id)
        return;
    fputc('\n', page->out);
    page_paragraph(page, STYLE_BOLD, 0, "Overall");
    print_peer_duel(page, duel);
    page_paragraph(page, STYLE_PLAIN, 4, "at its worst: %.2fx as fast (%s)", duel->least_speedup,
                   duel->least_id);
    if (duel->tuned_vs_copy.count)
        page_paragraph(page, STYLE_PLAIN, 4, "vs copy: tuned %.2fx, the best peer %.2fx",
                       geomean_value(&duel->tuned_vs_copy), geomean_value(&duel->peer_vs_copy));
}

static void print_legend(const struct page *page, struct contents has) {
    fputc('\n', page->out);
    page_paragraph(
        page, STYLE_DIM, 0,
        "* marks the fastest correct provider. \"vs copy\" is its time over that of a "
        "plain copy of the same bytes%s. A summary's ratios are geometric means, and its "
        "model total weights each case by its count.",
        has.speedups ? "; \"speed-up\" is over the fastest correct cuDNN row" : "");
}

static void print_tally(const struct page *page, const struct result *result,
                        const struct summary *summary) {
    char *tally = NULL;
    for (int status = 0; status < ROW_STATUS_COUNT; status++)
        if (summary->rows[status])
            text_set(&tally, "%s%s %zu %s", tally ? tally : "",
                     tally ? "," : "; rows:", summary->rows[status], row_status_name(status));
    fputc('\n', page->out);
    page_paragraph(page, summary_has_faults(summary) ? STYLE_BAD : STYLE_BOLD, 0, "%zu case%s%s",
                   result->case_count, plural(result->case_count), tally ? tally : "");
    free(tally);
    if (summary->mismatches)
        page_paragraph(page, STYLE_BAD, 0,
                       "The expected output is not the reference in %zu case%s.",
                       summary->mismatches, plural(summary->mismatches));
    char *warning = conditions_warning(result);
    if (warning)
        page_paragraph(page, STYLE_WARNING, 0, "%s", warning);
    free(warning);
    if (!result->complete)
        page_paragraph(page, STYLE_WARNING, 0, "The run is incomplete: it was stopped early.");
}

bool table_summary(const struct page *page, const struct result *result) {
    struct summary summary;
    bool ok = summary_make(&summary, result);
    struct contents has = contents_of(&summary);
    if (ok && has.times) {
        for (size_t i = 0; i < summary.group_count; i++) {
            print_group(page, &summary.groups[i], has.speedups);
            if (summary.several_peers)
                print_peer_duel(page, &summary.groups[i].peers);
        }
        print_overall(page, &summary.peers);
        print_legend(page, has);
        table_summary_tuning(page, result);
    }
    if (ok)
        print_tally(page, result, &summary);
    summary_free(&summary);
    return ok;
}
