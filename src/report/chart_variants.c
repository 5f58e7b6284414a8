/* Which classic reduction variant is fastest, over channels and instance size. */
#include "report/charts.h"
#include "report/svg.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double TIE = 1.02; /* a lead under this is not called a win */

enum { BIN_LIMIT = 12 };
enum { LEFT = 62, TOP = 44, FOOT = 44, CELL_WIDTH = 72, CELL_HEIGHT = 42, GAP = 3 };

/* One side of the map: each value that occurs, or where those are too many, ranges of them. */
struct bins {
    double starts[BIN_LIMIT];
    int count;
    bool ranges;
    double low, high;
};

struct map {
    const struct group_summary *group;
    const struct series *variants[SERIES_LIMIT]; /* those that the group timed */
    int variant_count;
    struct bins channels, sizes;
    struct geomean times[BIN_LIMIT][BIN_LIMIT][SERIES_LIMIT];
};

/* The last bin that starts at or under `value`, or -1. */
static int bin_of(const struct bins *bins, double value) {
    int index = bins->count - 1;
    while (index >= 0 && bins->starts[index] > value)
        index--;
    return index;
}

static void bins_add(struct bins *bins, double value) {
    bins->low = bins->count ? fmin(bins->low, value) : value;
    bins->high = fmax(bins->high, value);
    int at = bin_of(bins, value) + 1;
    if (at > 0 && bins->starts[at - 1] == value)
        return;
    if (bins->count == BIN_LIMIT) {
        bins->ranges = true;
        return;
    }
    memmove(bins->starts + at + 1, bins->starts + at, (size_t)(bins->count++ - at) * sizeof value);
    bins->starts[at] = value;
}

static void bins_settle(struct bins *bins) {
    if (!bins->ranges)
        return;
    int first = ilogb(bins->low), last = ilogb(bins->high), stride = (last - first) / BIN_LIMIT + 1;
    bins->count = 0;
    for (int power = first; power <= last; power += stride)
        bins->starts[bins->count++] = ldexp(1, power);
}

static double instance_size(const struct case_result *record) {
    return case_number(record, "D", 1) * case_number(record, "H", 1) * case_number(record, "W", 1);
}

/* Only a case that every variant ran is a fair contest. */
static bool on_map(const struct map *map, const struct case_result *record) {
    double channels = case_number(record, "C", 0), size = instance_size(record);
    bool fair =
        group_holds(map->group, record) && channels >= 1 && size >= 1 && isfinite(channels * size);
    for (int v = 0; v < map->variant_count; v++)
        fair = fair && isfinite(row_ranked_time(case_find_row(record, map->variants[v]->provider)));
    return fair;
}

static void find_variants(struct map *map, const struct series_set *timed) {
    for (const struct series *series = timed->items; series < timed->items + timed->count;
         series++) {
        bool is_variant = series->role == ROLE_RIVAL || series->role == ROLE_VARIANT;
        for (size_t i = 0; i < map->group->provider_count && is_variant; i++) {
            const struct provider_summary *entry = &map->group->providers[i];
            if (entry->cases && strcmp(entry->provider, series->provider) == 0)
                map->variants[map->variant_count++] = series;
        }
    }
}

static void fill_map(struct map *map, const struct result *result) {
    for (size_t i = 0; i < result->case_count; i++) {
        if (on_map(map, &result->cases[i])) {
            bins_add(&map->channels, case_number(&result->cases[i], "C", 0));
            bins_add(&map->sizes, instance_size(&result->cases[i]));
        }
    }
    bins_settle(&map->channels);
    bins_settle(&map->sizes);
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        if (!on_map(map, record))
            continue;
        struct geomean *times = map->times[bin_of(&map->channels, case_number(record, "C", 0))]
                                          [bin_of(&map->sizes, instance_size(record))];
        for (int v = 0; v < map->variant_count; v++)
            geomean_add(&times[v],
                        row_ranked_time(case_find_row(record, map->variants[v]->provider)));
    }
}

static void draw_cell(FILE *out, const struct map *map, const struct geomean *times, double x,
                      double y) {
    double width = CELL_WIDTH - GAP, height = CELL_HEIGHT - GAP, middle = x + width / 2;
    if (!times->count) {
        svg_text(out, "dim mid", middle, y + 24, "·");
        return;
    }
    int best = 0;
    for (int v = 1; v < map->variant_count; v++)
        best = times[v].log_sum < times[best].log_sum ? v : best;
    double lead = INFINITY;
    for (int v = 0; v < map->variant_count; v++)
        if (v != best)
            lead = fmin(lead, geomean_value(&times[v]) / geomean_value(&times[best]));
    const struct series *winner = map->variants[best];
    svg_box(out, lead < TIE ? "wash" : svg_class("tint", winner).text, x, y, width, height);
    svg_text(out, lead < TIE ? "mid" : "bold mid", middle, y + 17, "%s%s", lead < TIE ? "≈ " : "",
             winner->provider);
    svg_text(out, "dim mid", middle, y + 32, "%s", figure_text(FIGURE_RATIO, lead).text);
}

static void draw_map(FILE *out, const struct map *map) {
    const struct bins *channels = &map->channels, *sizes = &map->sizes;
    double bottom = TOP + channels->count * CELL_HEIGHT;
    svg_open(out, LEFT + fmax(sizes->count, 3) * CELL_WIDTH, bottom + FOOT, "The fastest variant");
    svg_text(out, "bold", 0, 16, "%s %s", map->group->dtype, map->group->format);
    svg_text(out, "dim", 0, 35, "channels");
    svg_text(out, "dim", LEFT, bottom + 34, "values in an instance (D·H·W)");
    for (int s = 0; s < sizes->count; s++)
        svg_text(out, "dim mid", LEFT + (s + 0.5) * CELL_WIDTH, bottom + 14, "%.8g%s",
                 sizes->starts[s], sizes->ranges ? "+" : "");
    for (int c = 0; c < channels->count; c++) {
        double y = bottom - (c + 1) * CELL_HEIGHT;
        svg_text(out, "dim end", LEFT - 9, y + 24, "%g%s", channels->starts[c],
                 channels->ranges ? "+" : "");
        for (int s = 0; s < sizes->count; s++)
            draw_cell(out, map, map->times[c][s], LEFT + s * CELL_WIDTH, y);
    }
    svg_close(out);
}

void chart_variants(struct document *doc, const struct result *result,
                    const struct summary *summary, const struct series_set *timed) {
    size_t drawn = 0;
    for (size_t i = 0; i < summary->group_count; i++) {
        struct map map = {.group = &summary->groups[i]};
        find_variants(&map, timed);
        if (map.variant_count > 1)
            fill_map(&map, result);
        if (!map.channels.count)
            continue;
        if (drawn++ == 0) {
            doc_put(doc, PART_HEADING, "Which reduction variant wins");
            doc_put(doc, PART_NOTE,
                    "The fastest classic variant, and its lead over the next. ≈ marks a lead under "
                    "%.0f%%. Cases that share a cell enter by their geometric mean.",
                    100 * (TIE - 1));
            fputs("<div class=\"panels variants\">", doc->out);
        }
        draw_map(doc->out, &map);
    }
    if (drawn)
        fputs("</div>\n", doc->out);
}
