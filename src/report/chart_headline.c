#include "report/charts.h"
#include "report/svg.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDTH = 860,
    MARGIN = 20,
    LEFT = 150,
    RIGHT = 700,
    TOP = 92,
    BAND = 54,
    BAR = 18,
    FOOT = 58
};

/* Speeds as shares of the copy's. Where there is a peer, both are over the cases that have one. */
struct band {
    const struct group_summary *group;
    struct geomean ours, peer;
    size_t fragile; /* of our rows */
    bool peer_failed;
};

static double share_of_copy(const struct case_result *record, const struct row *row) {
    return row_ranked_time(&record->copy) / row_ranked_time(row);
}

static bool has_share(const struct result *result, const char *provider) {
    for (size_t i = 0; i < result->case_count; i++)
        if (share_of_copy(&result->cases[i], case_find_row(&result->cases[i], provider)) > 0)
            return true;
    return false;
}

const struct series *headline_subject(const struct series_set *timed, const struct result *result) {
    const struct series *subject = NULL;
    for (const struct series *series = timed->items; series < timed->items + timed->count; series++)
        if (!series->peer && (!subject || (series->plugin && !subject->plugin)) &&
            has_share(result, series->provider))
            subject = series;
    return subject;
}

static struct band measure_band(const struct result *result, const struct group_summary *group,
                                const char *provider) {
    struct band band = {.group = group};
    struct geomean all = {0};
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        if (!group_holds(group, record))
            continue;
        double ours = share_of_copy(record, case_find_row(record, provider));
        double peer = share_of_copy(record, case_best_peer(record));
        geomean_add(&all, ours);
        band.fragile += ours > 0 && row_is_fragile(case_find_row(record, provider));
        for (size_t j = 0; ours > 0 && j < record->row_count; j++)
            band.peer_failed |= record->rows[j].peer && row_is_faulty(&record->rows[j]);
        if (ours > 0 && peer > 0) {
            geomean_add(&band.ours, ours);
            geomean_add(&band.peer, peer);
        }
    }
    if (!band.ours.count)
        band.ours = all;
    return band;
}

static void draw_bar(FILE *out, const struct axis *axis, const struct series *series, double share,
                     double y) {
    double end = axis_place(axis, share), limit = axis_place(axis, 1);
    svg_box(out, svg_class(series->peer ? "tint" : "solid", series).text, LEFT, y, end - LEFT, BAR);
    if (series->peer)
        svg_box(out, svg_class("hollow", series).text, LEFT, y, end - LEFT, BAR);
    /* A label that the copy's line could cross goes inside its bar. */
    bool inside = end > limit - 130 && limit > LEFT + 260;
    const char *const classes[2][2] = {{"bold", "bold end reverse"}, {"", "end"}};
    svg_text(out, classes[series->peer][inside], inside ? fmin(end, limit) - 7 : end + 7, y + 13.5,
             "%.0f%% %s", 100 * share, series->provider);
}

static void draw_band(FILE *out, const struct axis *axis, const struct band *band,
                      const struct series *subject, double y) {
    static const struct series peer = {"best peer", true, .look = 5};
    double ours = geomean_value(&band->ours), theirs = geomean_value(&band->peer);
    svg_text(out, "bold", MARGIN, y + 17, "%s %s", band->group->dtype, band->group->format);
    svg_text(out, "dim", MARGIN, y + 33, "%zu case%s", band->ours.count, plural(band->ours.count));
    if (band->fragile)
        svg_text(out, "bold", MARGIN, y + 47, "fragile on %zu", band->fragile);
    draw_bar(out, axis, subject, ours, y);
    if (isnan(theirs)) {
        svg_text(out, "dim", LEFT + 7, y + BAR + 17,
                 band->peer_failed ? "no peer ran these correctly" : "no peer to compare with");
        return;
    }
    draw_bar(out, axis, &peer, theirs, y + BAR + 4);
    svg_text(out, "bold big end", WIDTH - MARGIN, y + 26, "%s",
             figure_text(FIGURE_RATIO, ours / theirs).text);
}

static void draw_frame(FILE *out, const struct axis *axis, const struct result *result,
                       const struct series_set *timed, double bottom) {
    char *peers = NULL;
    for (int i = 0; i < timed->count; i++)
        if (timed->items[i].peer)
            text_append(&peers, ", ", timed->items[i].provider);
    svg_text(out, "bold big", MARGIN, 30, "Instance norm, as a share of a plain copy's speed");
    svg_text(out, "dim", MARGIN, 50, "%s%sLonger is faster. Geometric means over the cases.",
             result_fact(result, "device"), *result_fact(result, "device") ? ". " : "");
    for (int quarter = 0; quarter <= 4; quarter++) {
        double x = axis_place(axis, quarter / 4.0);
        svg_line(out, quarter == 4 ? "limit" : "grid", x, quarter % 4 ? bottom - 5 : TOP - 8, x,
                 bottom);
        svg_text(out, "dim mid", x, bottom + 16, "%d%%", 25 * quarter);
    }
    svg_line(out, "grid", LEFT, bottom, RIGHT, bottom);
    svg_text(out, "bold mid", axis_place(axis, 1), TOP - 14, "copy");
    if (peers) {
        svg_text(out, "dim end", WIDTH - MARGIN, TOP - 14, "over best peer");
        svg_text(out, "dim", MARGIN, bottom + 42,
                 "The best peer is each case's fastest correct one, of: %s.", peers);
    }
    free(peers);
}

bool chart_headline(FILE *out, const struct result *result, const struct summary *summary,
                    bool alone) {
    struct series_set timed;
    series_collect(&timed, result, SERIES_TIMED);
    const struct series *subject = headline_subject(&timed, result);
    if (!subject)
        return true;
    struct band *bands = calloc(summary->group_count, sizeof *bands);
    if (!bands)
        return false;
    struct axis axis = {.high = 1, .from = LEFT, .to = RIGHT};
    size_t count = 0;
    for (size_t i = 0; i < summary->group_count; i++) {
        struct band band = measure_band(result, &summary->groups[i], subject->provider);
        axis.high = fmax(axis.high, fmax(geomean_value(&band.ours), geomean_value(&band.peer)));
        if (band.ours.count)
            bands[count++] = band;
    }
    double bottom = TOP + (double)count * BAND;
    svg_open(out, WIDTH, bottom + FOOT, "Speed as a share of a plain copy's, by dtype and format");
    if (alone) {
        fputs("<style>\n", out);
        svg_style(out);
        fputs("</style>\n", out);
        /* A page's theme need not be the system's, which is the one that an image follows. */
        svg_box(out, "paper", 0, 0, WIDTH, bottom + FOOT);
    }
    for (size_t i = 0; i < count; i++)
        draw_band(out, &axis, &bands[i], subject, TOP + (double)i * BAND);
    draw_frame(out, &axis, result, &timed, bottom);
    svg_close(out);
    free(bands);
    return true;
}
