/* A comparison, in the HTML and the Markdown. */
#ifndef REPORT_CHANGES_H
#define REPORT_CHANGES_H

#include "report/document.h"
#include "report/form.h"

/* These return false if memory runs out. */
bool section_changes(struct document *doc, const struct comparison *comparison);

/* The same, with the default threshold, if these are two runs of the same cases. */
bool section_changes_between(struct document *doc, const struct runs *runs);

/* The ratios and intervals of the first rows that have them. */
void chart_changes(struct document *doc, const struct comparison *comparison,
                   const struct compared_row *rows, size_t count);

/* The verdict after a sign, so that it stands out without colour. */
const char *change_label(enum change change);

#endif
