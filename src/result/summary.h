/* A run boiled down, for each dtype and format. Only rows with a rank enter its figures. */
#ifndef RESULT_SUMMARY_H
#define RESULT_SUMMARY_H

#include "result/result.h"
#include "result/stats.h"

struct provider_summary {
    const char *provider;
    size_t cases, wins;
    struct geomean vs_copy, speedup;
    double total_us; /* weighted by count; NAN unless it has a time for every case of one model */
};

/* The summary's subject against the best peer of each case, over the cases that have both. */
struct peer_duel {
    struct geomean speedup, own_vs_copy, peer_vs_copy;
    size_t wins;
    double least_speedup;
    const char *least_id;
};

struct group_summary {
    const char *dtype, *format;
    size_t cases;
    double copy_total_us;
    struct provider_summary *providers;
    size_t provider_count;
    const char *rivals[2];      /* the first two with that role */
    struct geomean rival_ratio; /* the first one's time over the second's */
    size_t rival_wins[2];       /* of one over the other */
    struct peer_duel peers;
};

struct row_counts {
    size_t of[ROW_STATUS_COUNT];
    size_t fragile, implausible; /* among those that are ok */
};

/* One provider of a plugin, over the whole run. */
struct plugin_summary {
    const char *provider;
    struct row_counts rows;
    struct geomean vs_copy, speedup; /* the latter over each case's best row of no plugin */
};

/* Its strings are the result's. */
struct summary {
    struct group_summary *groups; /* in order of appearance */
    size_t group_count;
    struct plugin_summary *plugins;
    size_t plugin_count;
    struct row_counts rows;
    size_t mismatches, matches; /* of `expected` files */
    const char *subject;        /* the first plugin with a rank, or else the lead */
    bool several_models;        /* it is a merge of different configs, and so has no totals */
    bool several_peers;         /* in some case */
    struct peer_duel peers;     /* over all the groups */
};

/* False if memory runs out. Free the summary either way. */
bool summary_make(struct summary *summary, const struct result *result);
void summary_free(struct summary *summary);

bool summary_has_faults(const struct summary *summary);
bool summary_has_speedups(const struct summary *summary);

bool group_was_timed(const struct group_summary *group);
bool group_holds(const struct group_summary *group, const struct case_result *record);

/* The provider with the lowest total, or NULL. */
const struct provider_summary *group_best_total(const struct group_summary *group);

#endif
