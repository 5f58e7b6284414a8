/* The table for a terminal, in three parts so that a run can print each case as it finishes. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "report/page.h"
#include "result/result.h"

/* The columns that a provider's name and the mark before it take. */
enum { TABLE_LABEL_WIDTH = 18 };

void table_heading(const struct page *page, const cJSON *environment);
void table_case(const struct page *page, const struct case_result *record);

/* False if memory runs out. */
bool table_summary(const struct page *page, const struct result *result);

/* What those two add where the launch shapes were searched. */
void table_case_tuning(const struct page *page, const struct case_result *record);
void table_summary_tuning(const struct page *page, const struct result *result);

/* All three parts, for each result in turn. A terminal gets the grid, unless `details` is set. */
bool table_report(const struct page *page, const struct result *results, size_t count,
                  bool details);

#endif
