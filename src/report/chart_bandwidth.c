/* Bandwidth against the bytes moved, a panel to each dtype and format. */
#include "report/charts.h"
#include "report/plot.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>

/* A provider gets one marker to a square of this size, which bounds a panel however many cases. */
enum { SQUARE = 5, COLUMNS = PLOT_WIDTH / SQUARE + 1, ROWS = PLOT_HEIGHT / SQUARE + 1 };
_Static_assert(SERIES_LIMIT <= 32, "a square has one bit to each series");

/* NAN unless it is correct and timed. */
static double bandwidth(const struct case_result *record, const struct row *row) {
    return record->bytes > 0 ? record->bytes / row_ranked_time(row) / 1e3 : NAN;
}

static void draw_copy(FILE *out, const struct plot *plot, const struct result *result,
                      const struct group_summary *group) {
    struct {
        struct geomean bytes, speed;
    } columns[COLUMNS] = {0};
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        if (isnan(bandwidth(record, &record->copy)) || !group_holds(group, record))
            continue;
        int column = (int)axis_place(&plot->x, record->bytes) / SQUARE;
        geomean_add(&columns[column].bytes, record->bytes);
        geomean_add(&columns[column].speed, bandwidth(record, &record->copy));
    }
    fputs("<path class=\"limit\" d=\"", out);
    int drawn = 0;
    for (int i = 0; i < COLUMNS; i++)
        if (columns[i].speed.count)
            fprintf(out, "%c%.1f %.1f", drawn++ ? 'L' : 'M',
                    axis_place(&plot->x, geomean_value(&columns[i].bytes)),
                    axis_place(&plot->y, geomean_value(&columns[i].speed)));
    fputs(drawn == 1 ? "m-12 0h24\"/>" : "\"/>", out);
}

static void draw_points(FILE *out, const struct plot *plot, const struct result *result,
                        const struct group_summary *group, const struct series_set *timed) {
    uint32_t marked[COLUMNS][ROWS] = {0};
    char *tip = NULL;
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        for (int s = group_holds(group, record) ? timed->count : 0; s-- > 0;) {
            double speed = bandwidth(record, case_find_row(record, timed->items[s].provider));
            double x = axis_place(&plot->x, record->bytes), y = axis_place(&plot->y, speed);
            uint32_t *square = &marked[(int)x / SQUARE][(int)y / SQUARE];
            if (isnan(speed) || *square >> s & 1)
                continue;
            *square |= 1U << s;
            text_set(&tip, "%s, %s: %s GB/s", case_text(record, "id"), timed->items[s].provider,
                     figure_text(FIGURE_PLAIN, speed).text);
            svg_marker(out, &timed->items[s], x, y, tip);
        }
    }
    free(tip);
}

void chart_bandwidth(struct document *doc, const struct result *result,
                     const struct summary *summary, const struct series_set *timed) {
    struct plot common = {AXIS_EMPTY(2), AXIS_EMPTY(0), "bytes read and written", "GB/s", true};
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        if (!case_winner(record))
            continue;
        axis_cover(&common.x, record->bytes);
        axis_cover(&common.y, bandwidth(record, case_winner(record)));
        axis_cover(&common.y, bandwidth(record, &record->copy));
    }
    if (common.y.high == 0)
        return;
    doc_put(doc, PART_HEADING, "Bandwidth against tensor size");
    doc_put(doc, PART_NOTE, "Higher is faster. Point at a marker for its case.");
    svg_legend(doc->out, timed, "the copy");
    fputs("<div class=\"panels bandwidth\">", doc->out);
    for (size_t i = 0; i < summary->group_count; i++) {
        const struct group_summary *group = &summary->groups[i];
        if (!group_was_timed(group))
            continue;
        char title[64];
        snprintf(title, sizeof title, "%s %s", group->dtype, group->format);
        struct plot plot = common;
        plot_open(doc->out, &plot, title);
        draw_points(doc->out, &plot, result, group, timed);
        draw_copy(doc->out, &plot, result, group);
        svg_close(doc->out);
    }
    fputs("</div>\n", doc->out);
}
