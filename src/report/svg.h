/* The pieces that every chart is drawn from. Colours are classes, which svg_style() defines. */
#ifndef REPORT_SVG_H
#define REPORT_SVG_H

#include "report/series.h"

#include <stdio.h>

/* CSS for light and dark, without the element around it. */
void svg_style(FILE *out);

/* `label` is for those who cannot see it. */
void svg_open(FILE *out, double width, double height, const char *label);
void svg_close(FILE *out);

void svg_line(FILE *out, const char *class, double x1, double y1, double x2, double y2);
void svg_box(FILE *out, const char *class, double x, double y, double width, double height);

/* Escaped. The classes "mid" and "end" anchor it; "dim", "bold" and "big" style it. */
void svg_text(FILE *out, const char *class, double x, double y, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* A peer's is hollow. `tip`, which may be NULL, shows under the pointer. */
void svg_marker(FILE *out, const struct series *series, double x, double y, const char *tip);

/* The class that sets a series' colour, after `more`. */
struct svg_class {
    char text[32];
};
struct svg_class svg_class(const char *more, const struct series *series);

/* In HTML. `line`, which may be NULL, names the dashed line. */
void svg_legend(FILE *out, const struct series_set *set, const char *line);

/* Values along a length. Start with AXIS_EMPTY, cover the values, then settle it. */
struct axis {
    double low, high;
    double base;     /* of a logarithmic axis; 0 for a linear one from zero */
    double step;     /* between ticks: a factor, or on a linear axis a difference */
    double from, to; /* where `low` and `high` are drawn */
};
#define AXIS_EMPTY(log_base) ((struct axis){.low = INFINITY, .base = (log_base)})

/* Ignores what is not positive and finite. */
void axis_cover(struct axis *axis, double value);

/* Widens it to round ends, with at most about `steps` steps between them. */
void axis_settle(struct axis *axis, int steps, double from, double to);

/* Values past an end are drawn at that end. */
double axis_place(const struct axis *axis, double value);

int axis_tick_count(const struct axis *axis);
double axis_tick(const struct axis *axis, int index);

#endif
