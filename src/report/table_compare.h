/* A comparison as a table for a terminal. */
#ifndef REPORT_TABLE_COMPARE_H
#define REPORT_TABLE_COMPARE_H

#include "gate/compare.h"

#include <stdio.h>

bool table_comparison(FILE *out, const struct comparison *comparison);

#endif
