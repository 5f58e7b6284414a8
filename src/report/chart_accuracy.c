/* The sweeps of the `accuracy` command, as curves. */
#include "report/charts.h"
#include "report/plot.h"
#include "report/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct point {
    const struct case_result *record;
    char *sweep; /* the keys that its whole sweep shares */
    double x;
};

/* Leaves `sweep` NULL for a case of no sweep. False if memory runs out. */
static bool read_point(struct point *point, const struct case_result *record) {
    bool of_mean = strcmp(case_text(record, "name"), SWEEP_OF_MEAN) == 0;
    if (!of_mean && strcmp(case_text(record, "name"), SWEEP_OF_SIZE) != 0)
        return true;
    cJSON *keys = cJSON_Duplicate(record->keys, true);
    cJSON *swept = of_mean ? cJSON_DetachItemFromObject(cJSON_GetObjectItem(keys, "data"), "mean")
                           : cJSON_DetachItemFromObject(keys, "W");
    cJSON_DeleteItemFromObject(keys, "id");
    *point = (struct point){record, cJSON_PrintUnformatted(keys), cJSON_GetNumberValue(swept)};
    cJSON_Delete(swept);
    cJSON_Delete(keys);
    return point->sweep;
}

static int by_sweep_and_x(const void *first, const void *second) {
    const struct point *a = first, *b = second;
    int order = strcmp(case_text(b->record, "name"), case_text(a->record, "name"));
    order = order ? order : strcmp(a->sweep, b->sweep);
    return order ? order : (a->x > b->x) - (a->x < b->x);
}

static double error_of(const struct row *row, bool in_units) {
    return !row ? NAN : in_units ? row->error_units : row->max_abs_error;
}

static void draw_curve(FILE *out, const struct plot *plot, const struct point *points, size_t count,
                       const struct series *series, bool in_units) {
    double last_x = NAN, last_y = NAN;
    char *tip = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct row *row = case_find_row(points[i].record, series->provider);
        double error = error_of(row, in_units);
        if (!row || isnan(error)) {
            last_x = NAN;
            continue;
        }
        double x = axis_place(&plot->x, points[i].x), y = axis_place(&plot->y, error);
        if (!isnan(last_x))
            svg_line(out, svg_class("curve", series).text, last_x, last_y, x, y);
        text_set(&tip, "%s at %g: %.3g, %s", series->provider, points[i].x, error,
                 row_status_name(row->status));
        svg_marker(out, series, x, y, tip);
        if (row->status == ROW_WRONG)
            svg_text(out, "bold", x + 7, y - 3, "!");
        last_x = x;
        last_y = y;
    }
    free(tip);
}

static void draw_panel(FILE *out, const struct point *points, size_t count,
                       const struct series_set *checked, bool in_units) {
    const struct case_result *first = points->record;
    char from[128];
    snprintf(from, sizeof from, "from %s", case_text(first, "id"));
    struct plot plot = {AXIS_EMPTY(10), AXIS_EMPTY(10), case_text(first, "name"), from, false};
    double tolerance = in_units ? case_number(first, "tolerance", NAN) : NAN;
    axis_cover(&plot.y, tolerance);
    for (size_t i = 0; i < count; i++) {
        axis_cover(&plot.x, points[i].x);
        for (size_t j = 0; j < points[i].record->row_count; j++)
            axis_cover(&plot.y, error_of(&points[i].record->rows[j], in_units));
    }
    plot_open(out, &plot, in_units ? "Error units" : "Largest absolute error");
    if (!isnan(tolerance))
        svg_line(out, "limit", plot.x.from, axis_place(&plot.y, tolerance), plot.x.to,
                 axis_place(&plot.y, tolerance));
    for (int s = checked->count; s-- > 0;)
        draw_curve(out, &plot, points, count, &checked->items[s], in_units);
    svg_close(out);
}

static void draw_sweeps(struct document *doc, const struct result *result, struct point *points,
                        size_t count) {
    struct series_set checked;
    series_collect(&checked, result, SERIES_ALL);
    qsort(points, count, sizeof *points, by_sweep_and_x);
    doc_put(doc, PART_HEADING, "Accuracy");
    doc_put(
        doc, PART_NOTE,
        "The worst element's error against a float64 reference; lower is better, and ! is a "
        "wrong result. An error of zero is drawn at the bottom and an infinite one at the top.");
    svg_legend(doc->out, &checked, "the tolerance");
    fputs("<div class=\"panels accuracy\">", doc->out);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(points[end].sweep, points[first].sweep) == 0)
            end++;
        draw_panel(doc->out, points + first, end - first, &checked, true);
        draw_panel(doc->out, points + first, end - first, &checked, false);
    }
    fputs("</div>\n", doc->out);
}

bool chart_accuracy(struct document *doc, const struct result *result) {
    struct point *points = calloc(result->case_count + 1, sizeof *points);
    size_t count = 0;
    bool ok = points;
    for (size_t i = 0; ok && i < result->case_count; i++) {
        ok = read_point(&points[count], &result->cases[i]);
        count += points[count].sweep != NULL;
    }
    if (ok && count)
        draw_sweeps(doc, result, points, count);
    for (size_t i = 0; i < count; i++)
        cJSON_free(points[i].sweep);
    free(points);
    return ok;
}
