#include "report/changes.h"

#include "report/phrases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *change_label(enum change change) {
    static const char *const signs[CHANGE_COUNT] = {
        [CHANGE_BROKEN] = "✕", [CHANGE_SLOWER] = "▲", [CHANGE_MISSING] = "∅", [CHANGE_NOISY] = "?",
        [CHANGE_FASTER] = "▼", [CHANGE_NEW] = "+",    [CHANGE_SAME] = "=",
    };
    static char labels[CHANGE_COUNT][32];
    snprintf(labels[change], sizeof *labels, "%s %s", signs[change], change_name(change));
    return labels[change];
}

static double size_of_change(const struct compared_row *row) {
    return row->ratio > 0 ? fabs(log(row->ratio)) : 0;
}

/* What fails the gate, then by verdict, ours before the peers', and the largest change first. */
static int by_interest(const void *first, const void *second) {
    const struct compared_row *a = first, *b = second;
    double size_a = size_of_change(a), size_b = size_of_change(b);
    const int orders[] = {b->fails - a->fails, (int)a->change - (int)b->change, a->peer - b->peer,
                          (size_a < size_b) - (size_a > size_b), strcmp(a->id, b->id)};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        if (orders[i])
            return orders[i];
    return strcmp(a->provider, b->provider);
}

static void put_outcome(struct document *doc, const struct comparison *comparison) {
    doc_put(doc, PART_TITLE, "%s", comparison->versus ? "Head to head" : "What changed");
    doc_put(doc, comparison->outcome == OUTCOME_PASS ? PART_PARAGRAPH : PART_ALERT, "Outcome: %s",
            comparison->summary);
    if (comparison->machine)
        doc_put(doc, PART_ALERT, "Note: %s", comparison->machine);
    char *tally = NULL;
    for (int change = 0; change < CHANGE_COUNT; change++) {
        char count[48];
        snprintf(count, sizeof count, "%zu %s", comparison->counts[change], change_name(change));
        if (comparison->counts[change])
            text_append(&tally, ", ", count);
    }
    doc_put(doc, PART_PARAGRAPH, "Rows of %s (new) against %s (base)%s: %s.", comparison->new_label,
            comparison->base_label, comparison->by_vs_copy ? ", by vs_copy" : "",
            tally ? tally : "none");
    free(tally);
    if (!isnan(comparison->geomean))
        doc_put(doc, PART_PARAGRAPH,
                "The geometric mean of the ratios%s is %.3f×; above 1 is slower.",
                comparison->versus ? "" : ", without peers,", comparison->geomean);
}

static void put_row(struct document *doc, const struct compared_row *row) {
    doc_put(doc, row->fails ? PART_STRONG_CELL : PART_CELL, "%s", change_label(row->change));
    doc_put(doc, PART_CELL, "%s", row->id);
    doc_put(doc, PART_CELL, "%s", row->name);
    doc_put(doc, PART_CELL, "%s%s", row->provider, row->peer ? " (peer)" : "");
    doc_figure(doc, FIGURE_TIME, row->base_us);
    doc_figure(doc, FIGURE_TIME, row->new_us);
    if (isnan(row->ratio))
        doc_put(doc, PART_NUMBER, "-");
    else
        doc_put(doc, row->fails ? PART_STRONG_NUMBER : PART_NUMBER, "%.3f×", row->ratio);
    if (isnan(row->low))
        doc_put(doc, PART_NUMBER, "-");
    else
        doc_put(doc, PART_NUMBER, "%.3f to %.3f", row->low, row->high);
    char *note = phrase_marks(row->new_row);
    if (row->note)
        text_append(&note, "; ", row->note);
    doc_put(doc, PART_CELL, "%s", note ? note : "");
    free(note);
    doc_end_row(doc);
}

static void put_rows(struct document *doc, const struct compared_row *rows, size_t count) {
    doc_table(doc, "verdict|case|name|provider|>base (µs)|>new (µs)|>ratio|>interval|note");
    for (size_t i = 0; i < count && i < doc->row_limit; i++)
        put_row(doc, &rows[i]);
    doc_end_table(doc, count);
}

static void put_facts(struct document *doc, const struct comparison *comparison) {
    if (!comparison->fact_count)
        return;
    doc_put(doc, PART_HEADING, "How the environments differ");
    doc_table(doc, "fact|base|new");
    for (size_t i = 0; i < comparison->fact_count; i++) {
        doc_put(doc, PART_CELL, "%s", comparison->facts[i].key);
        doc_put(doc, PART_CELL, "%s", comparison->facts[i].base_value);
        doc_put(doc, PART_CELL, "%s", comparison->facts[i].new_value);
        doc_end_row(doc);
    }
    doc_end_table(doc, 0);
}

bool section_changes(struct document *doc, const struct comparison *comparison) {
    size_t count = comparison->row_count, same = comparison->counts[CHANGE_SAME];
    struct compared_row *rows = calloc(count + 1, sizeof *rows);
    if (!rows)
        return false;
    for (size_t i = 0; i < count; i++)
        rows[i] = comparison->rows[i];
    qsort(rows, count, sizeof *rows, by_interest);
    put_outcome(doc, comparison);
    if (doc->html)
        chart_changes(doc, comparison, rows, count);
    if (count > same)
        put_rows(doc, rows, count - same);
    if (same) {
        doc_fold(doc, "The rows that are the same");
        put_rows(doc, rows + count - same, same);
        doc_end_fold(doc);
    }
    put_facts(doc, comparison);
    free(rows);
    return true;
}

/* Runs that cannot be compared have no rows to go by. If they are of one config, the reader still
 * needs to hear why nothing is shown. */
static bool of_the_same_cases(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->row_count; i++)
        if (comparison->rows[i].base_row && comparison->rows[i].new_row)
            return true;
    return comparison->outcome == OUTCOME_INCOMPARABLE &&
           strcmp(result_fact(comparison->base_run, "config"),
                  result_fact(comparison->new_run, "config")) == 0;
}

bool section_changes_between(struct document *doc, const struct runs *runs) {
    if (runs->count != 2)
        return true;
    struct compare_options options = {.base_label = runs->labels[0],
                                      .new_label = runs->labels[1],
                                      .threshold = COMPARE_DEFAULT_THRESHOLD};
    struct comparison comparison;
    bool ok = compare_runs(&comparison, &runs->results[0], &runs->results[1], &options) &&
              (!of_the_same_cases(&comparison) || section_changes(doc, &comparison));
    comparison_free(&comparison);
    return ok;
}
