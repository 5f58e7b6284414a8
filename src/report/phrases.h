/* What several forms say in the same words. Each text is from malloc, or NULL if there is none. */
#ifndef REPORT_PHRASES_H
#define REPORT_PHRASES_H

#include "result/summary.h"

#define PHRASE_MATCHES "The expected output matches the reference"
#define PHRASE_NO_TOTAL "The run is a merge of different configs, so it has no model total."

/* "fragile on large-mean, outlier", "implausible: ..." or both. `row` may be NULL. */
char *phrase_marks(const struct row *row);

/* "11 ok (2 fragile), 1 wrong". */
char *phrase_counts(const struct row_counts *counts);

/* A plugin's headline: its name, its rows and its speed. `times` follows each ratio. */
char *phrase_plugin(const struct plugin_summary *plugin, const char *times);

#endif
