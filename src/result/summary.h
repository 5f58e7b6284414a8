/* A run boiled down, for each dtype and format. Only correct, timed rows enter its figures. */
#ifndef RESULT_SUMMARY_H
#define RESULT_SUMMARY_H

#include "result/result.h"
#include "result/stats.h"

struct provider_summary {
    const char *provider;
    size_t cases, wins;
    struct geomean vs_copy, speedup;
    double total_us; /* weighted by count; NAN unless it has a time for every case of the group */
};

struct group_summary {
    const char *dtype, *format;
    size_t cases;
    double copy_total_us;
    struct provider_summary *providers;
    size_t provider_count;
    struct geomean classic_ratio; /* 16x2's time over 8x4's */
    size_t wins_16x2, wins_8x4;   /* of one over the other */
};

/* Its strings are the result's. */
struct summary {
    struct group_summary *groups; /* in order of appearance */
    size_t group_count;
    size_t rows[ROW_STATUS_COUNT];
    size_t mismatches;
};

/* False if memory runs out. Free the summary either way. */
bool summary_make(struct summary *summary, const struct result *result);
void summary_free(struct summary *summary);

#endif
