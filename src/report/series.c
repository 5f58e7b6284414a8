#include "report/series.h"

#include "result/rank.h"

#include <math.h>
#include <string.h>

/* The order of the series, and the first look that each takes if it is free. */
static const struct {
    enum row_role role;
    int look;
} roles[] = {{ROLE_LEAD, 0},     {ROLE_RIVAL, 1},  {ROLE_VARIANT, 3},
             {ROLE_BASELINE, 5}, {ROLE_VENDOR, 6}, {ROLE_NONE, 7}};

int series_index(const struct series_set *set, const char *provider) {
    for (int i = 0; i < set->count; i++)
        if (strcmp(set->items[i].provider, provider) == 0)
            return i;
    return -1;
}

static void add_with_look(struct series_set *set, struct series series, int look,
                          bool taken[SERIES_LIMIT]) {
    while (taken[look])
        look = (look + 1) % SERIES_LIMIT;
    taken[look] = true;
    series.look = look;
    set->items[set->count++] = series;
}

void series_collect(struct series_set *set, const struct result *result, enum series_kind kind) {
    struct series_set met = {0};
    for (size_t i = 0; i < result->case_count; i++) {
        for (size_t j = 0; j < result->cases[i].row_count && met.count < SERIES_LIMIT; j++) {
            const struct row *row = &result->cases[i].rows[j];
            if ((kind == SERIES_ALL || !isnan(row_ranked_time(row))) &&
                series_index(&met, row->provider) < 0)
                met.items[met.count++] =
                    (struct series){row->provider, row->peer, 0, row->plugin != NULL, row->role};
        }
    }
    bool taken[SERIES_LIMIT] = {0};
    set->count = 0;
    for (size_t r = 0; r < sizeof roles / sizeof *roles; r++)
        for (int i = 0; i < met.count; i++)
            if (met.items[i].role == roles[r].role)
                add_with_look(set, met.items[i], roles[r].look, taken);
}
