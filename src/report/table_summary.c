#include "report/table.h"

#include "report/phrases.h"
#include "result/conditions.h"
#include "result/summary.h"

#include <math.h>
#include <stdlib.h>

enum { CASES_WIDTH = 10, WINS_WIDTH = 9, RATIO_WIDTH = 10, TOTAL_WIDTH = 18 };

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

static void print_rivals(const struct page *page, const struct group_summary *group) {
    const char *const *names = group->rivals;
    double ratio = geomean_value(&group->rival_ratio);
    if (!isnan(ratio))
        page_paragraph(
            page, STYLE_PLAIN, 4,
            "%s against %s: %s is %.2fx as fast overall; %s wins %zu case%s and %s wins %zu",
            names[0], names[1], names[ratio >= 1], fmax(ratio, 1 / ratio), names[0],
            group->rival_wins[0], plural(group->rival_wins[0]), names[1], group->rival_wins[1]);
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
    print_rivals(page, group);
}

static void print_peer_duel(const struct page *page, const char *subject,
                            const struct peer_duel *duel) {
    if (!duel->least_id)
        return;
    page_paragraph(page, STYLE_PLAIN, 4,
                   "%s against each case's best peer: %.2fx as fast, and ahead in %zu of %zu",
                   subject, geomean_value(&duel->speedup), duel->wins, duel->speedup.count);
}

static void print_overall(const struct page *page, const struct summary *summary) {
    const struct peer_duel *duel = &summary->peers;
    if (!duel->least_id && !summary->plugin_count)
        return;
    fputc('\n', page->out);
    page_paragraph(page, STYLE_BOLD, 0, "Overall");
    for (size_t i = 0; i < summary->plugin_count; i++) {
        char *headline = phrase_plugin(&summary->plugins[i], "x");
        page_paragraph(page, STYLE_BOLD, 4, "%s", headline ? headline : "");
        free(headline);
    }
    print_peer_duel(page, summary->subject, duel);
    if (duel->least_id)
        page_paragraph(page, STYLE_PLAIN, 4, "at its worst: %.2fx as fast (%s)",
                       duel->least_speedup, duel->least_id);
    if (duel->own_vs_copy.count)
        page_paragraph(page, STYLE_PLAIN, 4, "vs copy: %s %.2fx, the best peer %.2fx",
                       summary->subject, geomean_value(&duel->own_vs_copy),
                       geomean_value(&duel->peer_vs_copy));
}

static void print_legend(const struct page *page, const struct summary *summary) {
    fputc('\n', page->out);
    page_paragraph(
        page, STYLE_DIM, 0,
        "* marks the fastest correct provider. \"vs copy\" is its time over that of a "
        "plain copy of the same bytes%s. A summary's ratios are geometric means%s",
        summary_has_speedups(summary) ? "; \"speed-up\" is over the fastest correct cuDNN row" : "",
        summary->several_models ? ". " PHRASE_NO_TOTAL
                                : ", and its model total weights each case by its count.");
}

static void print_tally(const struct page *page, const struct result *result,
                        const struct summary *summary) {
    char *tally = phrase_counts(&summary->rows);
    fputc('\n', page->out);
    page_paragraph(page, summary_has_faults(summary) ? STYLE_BAD : STYLE_BOLD, 0, "%zu case%s%s%s",
                   result->case_count, plural(result->case_count), tally ? "; rows: " : "",
                   tally ? tally : "");
    free(tally);
    if (summary->matches)
        page_paragraph(page, STYLE_GOOD, 0, PHRASE_MATCHES " in %zu case%s.", summary->matches,
                       plural(summary->matches));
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
    bool ok = summary_make(&summary, result), timed = false;
    for (size_t i = 0; ok && i < summary.group_count; i++)
        timed |= group_was_timed(&summary.groups[i]);
    for (size_t i = 0; timed && i < summary.group_count; i++) {
        print_group(page, &summary.groups[i], summary_has_speedups(&summary));
        if (summary.several_peers)
            print_peer_duel(page, summary.subject, &summary.groups[i].peers);
    }
    if (ok)
        print_overall(page, &summary);
    if (timed) {
        print_legend(page, &summary);
        table_summary_tuning(page, result);
    }
    if (ok)
        print_tally(page, result, &summary);
    summary_free(&summary);
    return ok;
}
