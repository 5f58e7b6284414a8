/* What the HTML and the Markdown both say about a run. */
#ifndef REPORT_SECTIONS_H
#define REPORT_SECTIONS_H

#include "report/document.h"
#include "result/summary.h"

/* The config's name, those of a merge, or failing that a word for any run. From malloc. */
char *run_name(const struct result *result);

/* The config and the device, the tally of rows, and how the plugins or `tuned` fare.
 * `file`, which may be NULL, tells the run from others. */
void section_opening(struct document *doc, const struct result *result,
                     const struct summary *summary, const char *file);

/* The rows that were wrong, crashed or timed out, and those with a mark, if any. */
void section_faults(struct document *doc, const struct result *result);

/* Each provider's figures for each dtype and format, if anything was timed. */
void section_groups(struct document *doc, const struct summary *summary);

void section_environment(struct document *doc, const struct result *result);

#endif
