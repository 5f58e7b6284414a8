/* A panel with two axes. */
#ifndef REPORT_PLOT_H
#define REPORT_PLOT_H

#include "report/svg.h"

enum { PLOT_WIDTH = 500, PLOT_HEIGHT = 310 };

struct plot {
    struct axis x, y; /* covering the data; plot_open() settles them */
    const char *x_title, *subtitle;
    bool x_in_bytes;
};

/* Draws all but the data. End it with svg_close(). */
void plot_open(FILE *out, struct plot *plot, const char *title);

#endif
