#include "report/svg.h"

#include "report/escape.h"

#include <math.h>

/* The first hues follow Okabe and Ito's, which stay apart under common colour blindness. */
static const struct {
    const char *light, *dark;
    const char *shape; /* a path from the marker's centre */
} looks[] = {
    {"#0072b2", "#56b4e9", "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"},
    {"#d08c00", "#f0b030", "m-3.7-3.7h7.4v7.4h-7.4z"},
    {"#009e73", "#2fc79b", "m0-5l5 9h-10z"},
    {"#c0679b", "#e59cc6", "m0-5.3l5.3 5.3-5.3 5.3-5.3-5.3z"},
    {"#3f9fd6", "#a5d8f7", "m0 5l5-9h-10z"},
    {"#d55e00", "#ff8a45", "m-4-4h8v8h-8z"},
    {"#6b4fbb", "#b7a2f5", "m0-5.3l5.3 5.3-5.3 5.3-5.3-5.3z"},
    {"#4d555e", "#c9d1d9", "m-1.7-5h3.4v3.3h3.3v3.4h-3.3v3.3h-3.4v-3.3h-3.3v-3.4h3.3z"},
    {"#8a6d00", "#f0e442", "m0-6l1.6 4 4.2.2-3.2 2.7 1 4.1-3.6-2.3-3.6 2.3 1-4.1-3.2-2.7 4.2-.2z"},
    {"#882255", "#ee7799", "m-4.5-4.5h9l-9 9h9z"},
    {"#00767a", "#66d9d9", "m5 0l-9 5v-10z"},
};
enum { LOOK_COUNT = sizeof looks / sizeof *looks };

static const char STYLE[] =
    ":root{--paper:#fff;--ink:#1f2328;--dim:#59636e;--rule:#dde2e7;--wash:#f5f7f9;--bad:#b34700}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#0d1117;--ink:#e6edf3;--dim:#9ba5b0;"
    "--rule:#2d343d;--wash:#161c24;--bad:#ff9d5c}}\n"
    "svg{font:13px system-ui,'Segoe UI',Helvetica,Arial,sans-serif}\n"
    "text{fill:var(--ink)}text.dim{fill:var(--dim);font-size:12px}\n"
    ".mid{text-anchor:middle}.end{text-anchor:end}.bold{font-weight:600}.big{font-size:17px}\n"
    ".paper,.reverse{fill:var(--paper)}.wash{fill:var(--wash)}.grid{stroke:var(--rule)}\n"
    ".limit{fill:none;stroke:var(--ink);stroke-width:1.4;stroke-dasharray:5 3}\n"
    ".solid{fill:var(--c)}.hollow{fill:none;stroke:var(--c);stroke-width:1.6}\n"
    ".band{fill:var(--dim);fill-opacity:.14;rx:0}\n"
    ".tint{fill:var(--c);fill-opacity:.22}.curve{stroke:var(--c);stroke-width:1.6}\n";

void svg_style(FILE *out) {
    fputs(STYLE, out);
    for (int i = 0; i < LOOK_COUNT; i++)
        fprintf(out, ".c%d{--c:%s}@media(prefers-color-scheme:dark){.c%d{--c:%s}}\n", i,
                looks[i].light, i, looks[i].dark);
}

void svg_open(FILE *out, double width, double height, const char *label) {
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
            "viewBox=\"0 0 %.0f %.0f\" role=\"img\" aria-label=\"",
            width, height, width, height);
    escape_write(out, LANGUAGE_XML, label);
    fputs("\">", out);
}

void svg_close(FILE *out) {
    fputs("</svg>\n", out);
}

void svg_line(FILE *out, const char *class, double x1, double y1, double x2, double y2) {
    fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>", class, x1, y1, x2, y2);
}

void svg_box(FILE *out, const char *class, double x, double y, double width, double height) {
    fprintf(out,
            "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"3\"/>",
            class, x, y, width, height);
}

void svg_text(FILE *out, const char *class, double x, double y, const char *format, ...) {
    fprintf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
    va_list arguments;
    va_start(arguments, format);
    escape_vprint(out, LANGUAGE_XML, format, arguments);
    va_end(arguments);
    fputs("</text>\n", out);
}

struct svg_class svg_class(const char *more, const struct series *series) {
    struct svg_class class;
    snprintf(class.text, sizeof class.text, "%s c%d", more, series->look % LOOK_COUNT);
    return class;
}

void svg_marker(FILE *out, const struct series *series, double x, double y, const char *tip) {
    /* Once the colours run out, they come round again with other shapes. */
    int shape = (series->look + 2 * (series->look / LOOK_COUNT)) % LOOK_COUNT;
    fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1f%s\">",
            svg_class(series->peer ? "hollow" : "solid", series).text, x, y, looks[shape].shape);
    if (tip) {
        fputs("<title>", out);
        escape_write(out, LANGUAGE_XML, tip);
        fputs("</title>", out);
    }
    fputs("</path>", out);
}

void svg_legend(FILE *out, const struct series_set *set, const char *line) {
    fputs("<div class=\"legend\">", out);
    for (int i = 0; i < set->count; i++) {
        fputs("<span><svg width=\"14\" height=\"14\">", out);
        svg_marker(out, &set->items[i], 7, 7, NULL);
        fputs("</svg>", out);
        xml_print(out, "%s%s", set->items[i].provider, set->items[i].peer ? " (peer)" : "");
        fputs("</span>", out);
    }
    if (line) {
        fputs("<span><svg width=\"22\" height=\"14\">", out);
        svg_line(out, "limit", 0, 7, 22, 7);
        fprintf(out, "</svg>%s</span>", line);
    }
    fputs("</div>\n", out);
}

void axis_cover(struct axis *axis, double value) {
    /* Held well inside a double's range, so that rounding the ends cannot overflow. */
    if (value > 0 && isfinite(value)) {
        value = fmin(fmax(value, 1e-30), 1e30);
        axis->low = fmin(axis->low, value);
        axis->high = fmax(axis->high, value);
    }
}

void axis_settle(struct axis *axis, int steps, double from, double to) {
    if (axis->high == 0)
        axis_cover(axis, 1);
    axis->from = from;
    axis->to = to;
    if (axis->base == 0) {
        double rough = axis->high / steps, decade = pow(10, floor(log10(rough)));
        axis->step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
        axis->low = 0;
        axis->high = ceil(axis->high / axis->step) * axis->step;
        return;
    }
    double first = floor(log(axis->low) / log(axis->base) + 1e-9);
    double powers = fmax(1, ceil(log(axis->high) / log(axis->base) - 1e-9) - first);
    double stride = ceil(powers / steps);
    axis->step = pow(axis->base, stride);
    axis->low = pow(axis->base, first);
    axis->high = axis->low * pow(axis->step, ceil(powers / stride));
}

double axis_place(const struct axis *axis, double value) {
    value = fmin(fmax(value, axis->low), axis->high);
    double share =
        axis->base == 0 ? value / axis->high : log(value / axis->low) / log(axis->high / axis->low);
    return axis->from + share * (axis->to - axis->from);
}

int axis_tick_count(const struct axis *axis) {
    return 1 + (int)lround(axis->base == 0 ? axis->high / axis->step
                                           : log(axis->high / axis->low) / log(axis->step));
}

double axis_tick(const struct axis *axis, int index) {
    return axis->base == 0 ? index * axis->step : axis->low * pow(axis->step, index);
}
