/* Headings, paragraphs and tables, written once for HTML and Markdown. All text is escaped. */
#ifndef REPORT_DOCUMENT_H
#define REPORT_DOCUMENT_H

#include "report/page.h"

enum part {
    PART_TITLE,
    PART_HEADING,
    PART_PARAGRAPH,
    PART_NOTE,
    PART_ALERT,
    PART_COLUMN, /* a table's first row is of these two */
    PART_NUMBER_COLUMN,
    PART_CELL,
    PART_STRONG_CELL,
    PART_NUMBER,
    PART_STRONG_NUMBER,
    PART_COUNT
};

struct document {
    FILE *out;
    bool html;
    size_t row_limit; /* what a list that grows with the cases may take */
    char *rule;       /* Markdown's line under the columns, while they are being written */
    bool in_row;
};

void doc_put(struct document *doc, enum part part, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void doc_figure(struct document *doc, enum figure kind, double value);

/* `columns`, which may be NULL, is titles with '|' between them and '>' before one of numbers. */
void doc_table(struct document *doc, const char *columns);
void doc_end_row(struct document *doc);

/* `rows` is how many there were to show, which may be over the limit. */
void doc_end_table(struct document *doc, size_t rows);

/* What lies between these is hidden until the reader asks. */
void doc_fold(struct document *doc, const char *label);
void doc_end_fold(struct document *doc);

#endif
