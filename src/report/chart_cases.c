/* A line to each case: its providers on one scale from the copy, opening into its whole table. */
#include "report/charts.h"
#include "report/escape.h"
#include "report/phrases.h"
#include "report/svg.h"
#include "report/table.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>

/* A browser skips the layout of a block of cases that is off the screen. */
enum { WIDTH = 500, HEIGHT = 42, EDGE = 16, BLOCK_CASES = 50 };

static double time_over_copy(const struct case_result *record, const struct row *row) {
    return row_ranked_time(row) / row_ranked_time(&record->copy);
}

static struct axis common_axis(const struct result *result) {
    struct axis axis = AXIS_EMPTY(2);
    axis_cover(&axis, 1);
    for (size_t i = 0; i < result->case_count; i++)
        for (size_t j = 0; j < result->cases[i].row_count; j++)
            axis_cover(&axis, time_over_copy(&result->cases[i], &result->cases[i].rows[j]));
    axis_settle(&axis, 10, EDGE, WIDTH - EDGE);
    return axis;
}

static void draw_scale(FILE *out, const struct axis *axis, const struct series_set *timed) {
    fputs("<div class=\"scale\">", out);
    svg_legend(out, timed, "the copy");
    fputs("<div class=\"line\"><span>case</span>", out);
    svg_open(out, WIDTH, 18, "Time over the copy's");
    for (int i = 0; i < axis_tick_count(axis); i++)
        svg_text(out, "dim mid", axis_place(axis, axis_tick(axis, i)), 13, "%g×",
                 axis_tick(axis, i));
    svg_close(out);
    fputs("<span>fastest</span></div></div>\n", out);
}

/* Each provider has a height of its own, so that equal times do not hide one another. */
static void draw_strip(FILE *out, const struct axis *axis, const struct case_result *record,
                       const struct series_set *timed) {
    fprintf(out, "<svg viewBox=\"0 0 %d %d\"><path class=\"grid\" d=\"", WIDTH, HEIGHT);
    for (int i = 0; i < axis_tick_count(axis); i++)
        fprintf(out, "M%ld 0v%d", lround(axis_place(axis, axis_tick(axis, i))), HEIGHT);
    fputs("\"/>", out);
    svg_line(out, "limit", axis_place(axis, 1), 0, axis_place(axis, 1), HEIGHT);
    double lane = fmin(7, (HEIGHT - 10.0) / timed->count);
    for (int i = 0; i < timed->count; i++) {
        double ratio = time_over_copy(record, case_find_row(record, timed->items[i].provider));
        if (!isnan(ratio))
            svg_marker(out, &timed->items[i], axis_place(axis, ratio),
                       HEIGHT / 2.0 + lane * (i - (timed->count - 1) / 2.0), NULL);
    }
    fputs("</svg>", out);
}

static void put_outcome(FILE *out, const struct case_result *record) {
    const struct row *winner = case_winner(record);
    size_t ok = 0;
    for (size_t i = 0; i < record->row_count; i++)
        ok += record->rows[i].status == ROW_OK;
    fputs("<span>", out);
    if (winner)
        xml_print(out, "%s, %s µs, %s", winner->provider,
                  figure_text(FIGURE_TIME, row_ranked_time(winner)).text,
                  figure_text(FIGURE_RATIO, time_over_copy(record, winner)).text);
    else
        fprintf(out, "%zu of %zu ok", ok, record->row_count);
    if (record->mismatch)
        fputs("<small class=\"bad\">⚠ the expected file is wrong</small>", out);
    if (record->expected_matches)
        fputs("<small>the expected file matches</small>", out);
    for (const struct row *row = record->rows; row < record->rows + record->row_count; row++) {
        char *marks = row->status == ROW_OK ? phrase_marks(row) : NULL;
        if (row->status == ROW_OK && !marks)
            continue;
        fputs(row_is_faulty(row) ? "<small class=\"bad\">⚠ " : "<small>", out);
        xml_print(out, "%s %s", row->provider, marks ? marks : row_status_name(row->status));
        fputs("</small>", out);
        free(marks);
    }
    fputs("</span>", out);
}

/* The terminal's table, as one piece of text: cells for every case would take a browser minutes. */
static bool put_table(FILE *out, const struct case_result *record) {
    char *text = NULL;
    size_t size;
    struct page page = {.out = open_memstream(&text, &size)};
    if (!page.out)
        return false;
    table_case(&page, record);
    for (const struct row *row = record->rows; row < record->rows + record->row_count; row++)
        if (row->detail)
            page_paragraph(&page, STYLE_PLAIN, 4, "%s: %s", row->provider, row->detail);
    bool ok = fclose(page.out) == 0;
    fputs("<pre>", out);
    escape_write(out, LANGUAGE_XML, ok ? text + 1 : NULL); /* past its empty first line */
    fputs("</pre>", out);
    free(text);
    return ok;
}

static bool put_case(FILE *out, const struct axis *axis, const struct case_result *record,
                     const struct series_set *timed) {
    fputs("<details class=\"case\"><summary class=\"line\"><span>", out);
    escape_write(out, LANGUAGE_XML, case_text(record, "id"));
    fputs("<small class=\"name\">", out);
    escape_write(out, LANGUAGE_XML, case_text(record, "name"));
    fputs("</small></span>", out);
    if (timed->count)
        draw_strip(out, axis, record, timed);
    put_outcome(out, record);
    fputs("</summary>", out);
    bool ok = put_table(out, record);
    fputs("</details>\n", out);
    return ok;
}

bool chart_cases(struct document *doc, const struct result *result,
                 const struct series_set *timed) {
    if (!result->case_count)
        return true;
    struct axis axis = common_axis(result);
    doc_put(doc, PART_HEADING, "Each case%s", timed->count ? " against the copy" : "");
    doc_put(doc, PART_NOTE, "%sOpen a case for its figures.",
            timed->count ? "Each correct provider's time over that of a plain copy of the same "
                           "bytes: further left is faster. "
                         : "");
    fputs("<div class=\"cases\"><p class=\"filter\" hidden><input type=\"search\" "
          "aria-label=\"Filter the cases\" placeholder=\"Filter: fp16 nhwc, wrong, …\"> "
          "<output></output></p>\n",
          doc->out);
    if (timed->count)
        draw_scale(doc->out, &axis, timed);
    bool ok = true;
    for (size_t first = 0; first < result->case_count; first += BLOCK_CASES) {
        fputs(result->case_count > BLOCK_CASES ? "<div class=\"block\">" : "<div>", doc->out);
        for (size_t i = first; i < first + BLOCK_CASES && i < result->case_count; i++)
            ok = ok && put_case(doc->out, &axis, &result->cases[i], timed);
        fputs("</div>", doc->out);
    }
    fputs("</div>\n", doc->out);
    return ok;
}
