#include "report/series.h"

#include "result/rank.h"

#include <math.h>
#include <string.h>

/* Providers of different devices never meet, so they can share a look. */
static const struct {
    const char *provider;
    int look;
} built_in[] = {
    {"tuned", 0}, {"cpu", 0},      {"16x2", 1},   {"8x4", 2},         {"tree16", 3},
    {"tree8", 4}, {"cudnn-bn", 5}, {"onednn", 5}, {"cudnn-graph", 6},
};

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
                    (struct series){row->provider, row->peer, 0, row->plugin != NULL};
        }
    }
    bool taken[SERIES_LIMIT] = {0};
    set->count = 0;
    for (size_t i = 0; i < sizeof built_in / sizeof *built_in; i++) {
        int index = series_index(&met, built_in[i].provider);
        if (index >= 0)
            add_with_look(set, met.items[index], built_in[i].look, taken);
    }
    for (int i = 0; i < met.count; i++)
        if (series_index(set, met.items[i].provider) < 0)
            add_with_look(set, met.items[i], 7, taken);
}
