/* The charts of a run, one file each. One that has nothing to show prints nothing, not even its
 * heading. Those that return false have run out of memory. */
#ifndef REPORT_CHARTS_H
#define REPORT_CHARTS_H

#include "report/document.h"
#include "report/series.h"
#include "result/summary.h"

/* Our leading provider and the best peer against the copy, for each dtype and format. If `alone`,
 * it carries its own style and background. */
bool chart_headline(FILE *out, const struct result *result, const struct summary *summary,
                    bool alone);

/* The provider that the headline is about: a plugin's before ours, of those timed beside a copy.
 * NULL if there is none. */
const struct series *headline_subject(const struct series_set *timed, const struct result *result);

bool chart_cases(struct document *doc, const struct result *result, const struct series_set *timed);
void chart_bandwidth(struct document *doc, const struct result *result,
                     const struct summary *summary, const struct series_set *timed);
void chart_variants(struct document *doc, const struct result *result,
                    const struct summary *summary, const struct series_set *timed);
bool chart_accuracy(struct document *doc, const struct result *result);

#endif
