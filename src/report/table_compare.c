#include "report/table_compare.h"

#include "report/phrases.h"
#include "report/table.h"

#include <math.h>
#include <stdlib.h>

enum { TIME_WIDTH = 11, RATIO_WIDTH = 9, INTERVAL_WIDTH = 18 };

static const char *or_none(const char *value) {
    return *value ? value : "(none)";
}

static void print_heading(const struct page *page, const struct comparison *comparison) {
    page_paragraph(page, STYLE_BOLD, 0, "%s (new) against %s (base)%s", comparison->new_label,
                   comparison->base_label, comparison->by_vs_copy ? ", by vs_copy" : "");
    for (size_t i = 0; i < comparison->fact_count; i++) {
        const struct changed_fact *fact = &comparison->facts[i];
        page_paragraph(page, STYLE_PLAIN, 2, "%s: %s -> %s", fact->key, or_none(fact->base_value),
                       or_none(fact->new_value));
    }
    if (comparison->machine)
        page_paragraph(page, STYLE_WARNING, 0, "%s", comparison->machine);
    if (comparison->row_count == 0)
        return;
    page_style(page, STYLE_DIM);
    fprintf(page->out, "\n%*s%*s%*s%*s%*s  %s", TABLE_LABEL_WIDTH, "", TIME_WIDTH, "base (us)",
            TIME_WIDTH, "new (us)", RATIO_WIDTH, "ratio", INTERVAL_WIDTH, "interval",
            comparison->versus ? "winner" : "verdict");
    page_end_line(page);
}

static enum style style_of(const struct compared_row *row) {
    if (row->change == CHANGE_FASTER)
        return STYLE_GOOD;
    if (row->fails && row->change != CHANGE_NOISY)
        return STYLE_BAD;
    return row->change < CHANGE_FASTER ? STYLE_WARNING : STYLE_PLAIN;
}

static const char *winner_of(const struct comparison *comparison, const struct compared_row *row) {
    const char *const winners[CHANGE_COUNT] = {
        [CHANGE_SLOWER] = comparison->base_label,
        [CHANGE_FASTER] = comparison->new_label,
        [CHANGE_SAME] = "tie",
        [CHANGE_NOISY] = change_name(CHANGE_NOISY),
    };
    return winners[row->change] ? winners[row->change] : "-";
}

static void print_row(const struct page *page, const struct comparison *comparison,
                      const struct compared_row *row) {
    char ratio[32] = "-", interval[64] = "-";
    if (!isnan(row->ratio))
        snprintf(ratio, sizeof ratio, "%#.4gx", row->ratio);
    if (!isnan(row->low))
        snprintf(interval, sizeof interval, "%#.4g to %#.4g", row->low, row->high);
    page_style(page, comparison->versus ? STYLE_PLAIN : style_of(row));
    page_label(page, row->fails ? "! " : "  ", comparison->versus ? "" : row->provider,
               TABLE_LABEL_WIDTH);
    page_figure(page, FIGURE_TIME, row->base_us, TIME_WIDTH);
    page_figure(page, FIGURE_TIME, row->new_us, TIME_WIDTH);
    fprintf(page->out, " %*s %*s  ", RATIO_WIDTH - 1, ratio, INTERVAL_WIDTH - 1, interval);
    if (comparison->versus) {
        page_paragraph(page, STYLE_BOLD, 0, "%s", winner_of(comparison, row));
    } else {
        fprintf(page->out, "%s%s", change_name(row->change), row->peer ? " (peer)" : "");
        page_end_line(page);
    }
    if (row->note)
        page_paragraph(page, STYLE_DIM, 6, "%s", row->note);
    char *marks = phrase_marks(row->new_row);
    if (marks)
        page_paragraph(page, STYLE_WARNING, 6, "%s", marks);
    free(marks);
}

static void print_summary(const struct page *page, const struct comparison *comparison) {
    fputc('\n', page->out);
    const char *separator = "";
    for (int change = 0; !comparison->versus && change < CHANGE_COUNT; change++) {
        if (comparison->counts[change] == 0)
            continue;
        fprintf(page->out, "%s%zu %s", separator, comparison->counts[change], change_name(change));
        separator = ", ";
    }
    if (*separator)
        fputc('\n', page->out);
    if (!isnan(comparison->geomean))
        fprintf(page->out, "geometric mean of the ratios%s: %#.4gx\n",
                comparison->versus ? "" : ", without peers", comparison->geomean);
    page_paragraph(page, comparison->outcome == OUTCOME_PASS ? STYLE_GOOD : STYLE_BAD, 0, "%s",
                   comparison->summary);
}

bool table_comparison(FILE *out, const struct comparison *comparison) {
    struct page page = page_on(out);
    print_heading(&page, comparison);
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct compared_row *row = &comparison->rows[i];
        if (i == 0 || row->id != row[-1].id)
            page_paragraph(&page, STYLE_BOLD, 0, "%s%s%s", row->id, *row->name ? "  " : "",
                           row->name);
        print_row(&page, comparison, row);
    }
    print_summary(&page, comparison);
    return true;
}
