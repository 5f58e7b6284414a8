/* A run's cases on a terminal: a line to each with the providers across, then whatever failed. */
#ifndef REPORT_GRID_H
#define REPORT_GRID_H

#include "report/page.h"
#include "report/series.h"

/* Starts as all zeros. It borrows the providers' names. */
struct grid {
    struct series_set providers;
    int id_width;
    bool timed, shows_copy;
};

/* For the id of each case to come, before the grid begins. */
void grid_allow_for(struct grid *grid, const char *id);

bool grid_has_times(const struct result *result);

/* Prints the titles, for the providers that `result` has so far. It prints nothing and is false
 * where only the full table will do: off a terminal, on too narrow a one, and for a search. */
bool grid_begin(struct grid *grid, const struct page *page, const struct result *result,
                bool timed);

void grid_case(const struct grid *grid, const struct page *page, const struct case_result *record);

/* The legend, and all that a cell has no room for. False if memory runs out. */
bool grid_end(const struct grid *grid, const struct page *page, const struct result *result);

#endif
