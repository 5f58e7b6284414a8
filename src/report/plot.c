#include "report/plot.h"

#include "report/page.h"

#include <math.h>

enum { LEFT = 56, RIGHT = PLOT_WIDTH - 28, TOP = 50, BOTTOM = PLOT_HEIGHT - 46 };

static struct figure_text tick_text(double value, bool bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct figure_text out;
    size_t unit = 0;
    if (!bytes && value > 0 && (value < 1e-3 || value >= 1e5)) {
        int power = (int)floor(log10(value) + 1e-9);
        snprintf(out.text, sizeof out.text, "%.3ge%d", value / pow(10, power), power);
        return out;
    }
    for (; bytes && value >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        value /= 1024;
    snprintf(out.text, sizeof out.text, "%g%s%s", value, bytes ? " " : "",
             bytes ? units[unit] : "");
    return out;
}

void plot_open(FILE *out, struct plot *plot, const char *title) {
    axis_settle(&plot->x, 7, LEFT, RIGHT);
    axis_settle(&plot->y, 7, BOTTOM, TOP);
    svg_open(out, PLOT_WIDTH, PLOT_HEIGHT, title);
    svg_text(out, "bold", 0, 16, "%s", title);
    svg_text(out, "dim", 0, 35, "%s", plot->subtitle);
    svg_text(out, "dim mid", (LEFT + RIGHT) / 2.0, BOTTOM + 37, "%s", plot->x_title);
    for (int i = 0; i < axis_tick_count(&plot->x); i++) {
        double value = axis_tick(&plot->x, i), x = axis_place(&plot->x, value);
        svg_line(out, "grid", x, TOP, x, BOTTOM);
        svg_text(out, "dim mid", x, BOTTOM + 19, "%s", tick_text(value, plot->x_in_bytes).text);
    }
    for (int i = 0; i < axis_tick_count(&plot->y); i++) {
        double value = axis_tick(&plot->y, i), y = axis_place(&plot->y, value);
        svg_line(out, "grid", LEFT, y, RIGHT, y);
        svg_text(out, "dim end", LEFT - 9, y + 4, "%s", tick_text(value, false).text);
    }
}
