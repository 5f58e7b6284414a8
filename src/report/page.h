/* Text on a page of 100 columns. On a terminal it has colour, and may be narrower. */
#ifndef REPORT_PAGE_H
#define REPORT_PAGE_H

#include <stdbool.h>
#include <stdio.h>

enum { PAGE_WIDTH = 100 };

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

struct page {
    FILE *out;
    bool colour;
    int columns; /* of its terminal; 0 for a file or a pipe */
};

/* Whether `out` is a terminal that understands escape sequences. */
bool page_is_terminal(FILE *out);

struct page page_on(FILE *out);

/* Holds until page_end_line(). */
void page_style(const struct page *page, enum style style);
void page_end_line(const struct page *page);

/* Whole lines, wrapped at spaces, with control characters escaped. */
void page_paragraph(const struct page *page, enum style style, int indent, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* A shell command, wrapped so that it can still be pasted. */
void page_command(const struct page *page, int indent, const char *command);

/* A name at the start of a line, padded to `width`. A longer one takes a line to itself. */
void page_label(const struct page *page, const char *mark, const char *name, int width);

enum figure {
    FIGURE_PLAIN, /* three digits or more */
    FIGURE_TIME,  /* microseconds, to four digits or more */
    FIGURE_RATIO,
    FIGURE_SMALL /* two digits, at any magnitude */
};

/* Right-aligned in `width` columns; NAN is a dash. */
void page_figure(const struct page *page, enum figure kind, double value, int width);

struct figure_text {
    char text[32];
};

/* The same text, under `width` columns. */
struct figure_text page_figure_text(enum figure kind, double value, int width);

/* The same digits, for a document. */
struct figure_text figure_text(enum figure kind, double value);

/* "s" unless `count` is 1. */
const char *plural(size_t count);

#endif
