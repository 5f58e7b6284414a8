/* The providers of a report, each with a colour and a shape that it keeps in every chart. */
#ifndef REPORT_SERIES_H
#define REPORT_SERIES_H

#include "result/result.h"

enum { SERIES_LIMIT = 24 };

struct series {
    const char *provider;
    bool peer;
    int look; /* under SERIES_LIMIT, and no other series' */
    bool plugin;
    enum row_role role;
};

/* The lead comes first, then variants, vendors and the rest. Any past the limit are left out. */
struct series_set {
    struct series items[SERIES_LIMIT];
    int count;
};

/* The providers with any row, or only those with a correct, timed one. */
enum series_kind { SERIES_ALL, SERIES_TIMED };
void series_collect(struct series_set *set, const struct result *result, enum series_kind kind);

/* -1 if it is not there. */
int series_index(const struct series_set *set, const char *provider);

#endif
