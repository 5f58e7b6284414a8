#include "base/printable.h"
#include "report/changes.h"
#include "report/svg.h"

#include <math.h>

enum {
    WIDTH = 1000,
    LEFT = 400,
    RIGHT = 830,
    TOP = 28,
    LINE = 22,
    LINE_LIMIT = 24,
    ID_COLUMNS = 40
};

/* Rows that are the same only fill a short chart up to this. */
enum { SHORT_CHART = 10 };

static bool has_ratio(const struct compared_row *row) {
    return row->ratio > 0 && isfinite(row->ratio);
}

static void draw_row(FILE *out, const struct axis *axis, const struct compared_row *row, double y) {
    static const int looks[CHANGE_COUNT] = {
        [CHANGE_BROKEN] = 5, [CHANGE_SLOWER] = 5, [CHANGE_NOISY] = 3, [CHANGE_SAME] = 7};
    struct series series = {.peer = row->peer, .look = looks[row->change]};
    double edge = 1 + row->threshold / 100;
    if (edge > 1)
        svg_box(out, "band", axis_place(axis, 1 / edge), y - LINE / 2.0,
                axis_place(axis, edge) - axis_place(axis, 1 / edge), LINE);
    size_t shown = printable_fit(row->id, ID_COLUMNS);
    svg_text(out, "end", LEFT - 20, y + 4, "%.*s%s, %s", (int)shown, row->id,
             row->id[shown] ? "…" : "", row->provider);
    if (!isnan(row->low))
        svg_line(out, svg_class("curve", &series).text, axis_place(axis, row->low), y,
                 axis_place(axis, row->high), y);
    svg_marker(out, &series, axis_place(axis, row->ratio), y, NULL);
    svg_text(out, row->fails ? "bold end" : "end", RIGHT + 66, y + 4, "%+.1f%%",
             100 * (row->ratio - 1));
    svg_text(out, row->fails ? "bold" : "", RIGHT + 78, y + 4, "%s", change_label(row->change));
}

void chart_changes(struct document *doc, const struct comparison *comparison,
                   const struct compared_row *rows, size_t count) {
    const struct compared_row *shown[LINE_LIMIT];
    int lines = 0;
    double reach = 1.1;
    for (size_t i = 0; i < count && lines < LINE_LIMIT; i++) {
        if (has_ratio(&rows[i]) && (rows[i].change != CHANGE_SAME || lines < SHORT_CHART)) {
            shown[lines++] = &rows[i];
            reach = fmax(reach, fmax(rows[i].ratio, 1 / rows[i].ratio));
        }
    }
    if (!lines)
        return;
    reach = pow(fmin(reach, 1e6), 1.15); /* room for the intervals */
    struct axis axis = {.low = 1 / reach, .high = reach, .base = 2, .from = LEFT, .to = RIGHT};
    double bottom = TOP + lines * LINE;
    svg_open(doc->out, WIDTH, bottom + 24, "New time over base time, with confidence intervals");
    svg_text(doc->out, "dim", LEFT, 14, "← faster");
    svg_text(doc->out, "dim end", RIGHT, 14, "slower →");
    for (int tick = -2; tick <= 2; tick++) {
        double ratio = pow(reach, tick / 2.0), x = axis_place(&axis, ratio);
        svg_line(doc->out, tick ? "grid" : "limit", x, TOP - 6, x, bottom);
        svg_text(doc->out, "dim mid", x, bottom + 16, "%s", figure_text(FIGURE_RATIO, ratio).text);
    }
    for (int i = 0; i < lines; i++)
        draw_row(doc->out, &axis, shown[i], TOP + (i + 0.5) * LINE);
    svg_close(doc->out);
    doc_put(doc, PART_NOTE,
            "The %d of %zu rows that matter most. A line is the ratio's confidence interval, the "
            "shading is the threshold, and a hollow marker is a peer.",
            lines, comparison->row_count);
}
