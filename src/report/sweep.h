/* Each provider's error along a series of cases that differ in one key. */
#ifndef REPORT_SWEEP_H
#define REPORT_SWEEP_H

#include "report/page.h"
#include "result/result.h"

enum { SWEEP_POINTS = 6 };

/* The axes. A sweep's cases are named after theirs, which is how a report finds them. */
#define SWEEP_OF_MEAN "mean / deviation"
#define SWEEP_OF_SIZE "instance size"

struct sweep_table {
    const char *axis;         /* what changes */
    const char *const *ticks; /* its value in each case */
    const struct case_result *cases[SWEEP_POINTS];
};

void sweep_print(const struct page *page, const struct sweep_table *table);

/* How to read the tables. */
void sweep_legend(const struct page *page);

#endif
