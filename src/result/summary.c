#include "result/summary.h"

#include "result/merge.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool group_holds(const struct group_summary *group, const struct case_result *record) {
    return strcmp(group->dtype, case_text(record, "dtype")) == 0 &&
           strcmp(group->format, case_text(record, "format")) == 0;
}

static struct group_summary *group_for(struct summary *summary, const struct case_result *record) {
    const char *dtype = case_text(record, "dtype");
    const char *format = case_text(record, "format");
    struct group_summary *groups = summary->groups;
    for (size_t i = 0; i < summary->group_count; i++)
        if (group_holds(&groups[i], record))
            return &groups[i];
    groups = reallocarray(groups, summary->group_count + 1, sizeof *groups);
    if (!groups)
        return NULL;
    summary->groups = groups;
    groups[summary->group_count] = (struct group_summary){.dtype = dtype, .format = format};
    return &groups[summary->group_count++];
}

static struct provider_summary *entry_for(struct group_summary *group, const char *provider) {
    struct provider_summary *entries = group->providers;
    for (size_t i = 0; i < group->provider_count; i++)
        if (strcmp(entries[i].provider, provider) == 0)
            return &entries[i];
    entries = reallocarray(entries, group->provider_count + 1, sizeof *entries);
    if (!entries)
        return NULL;
    group->providers = entries;
    entries[group->provider_count] = (struct provider_summary){.provider = provider};
    return &entries[group->provider_count++];
}

static void add_rivals(struct group_summary *group, const struct case_result *record) {
    const char **rivals = group->rivals;
    for (const struct row *row = record->rows; row < record->rows + record->row_count; row++)
        if (row->role == ROLE_RIVAL && !rivals[1] &&
            !(rivals[0] && strcmp(rivals[0], row->provider) == 0))
            rivals[rivals[0] != NULL] = row->provider;
    if (!rivals[1])
        return;
    double ratio = row_ranked_time(case_find_row(record, rivals[0])) /
                   row_ranked_time(case_find_row(record, rivals[1]));
    geomean_add(&group->rival_ratio, ratio);
    group->rival_wins[0] += ratio < 1;
    group->rival_wins[1] += ratio > 1;
}

static bool add_case(struct group_summary *group, const struct case_result *record) {
    double count = case_number(record, "count", 1);
    group->cases++;
    group->copy_total_us += count * record->copy.timing.median_us;

    add_rivals(group, record);
    for (size_t i = 0; i < record->row_count; i++) {
        const struct row *row = &record->rows[i];
        struct provider_summary *entry = entry_for(group, row->provider);
        if (!entry)
            return false;
        if (isnan(row_ranked_time(row)))
            continue;
        entry->cases++;
        entry->wins += row == case_winner(record);
        entry->total_us += count * row_ranked_time(row);
        geomean_add(&entry->vs_copy, row->vs_copy);
        geomean_add(&entry->speedup, case_speedup(record, row));
    }
    return true;
}

static void add_duel(struct peer_duel *duel, const struct case_result *record,
                     const char *subject) {
    const struct row *own = case_find_row(record, subject);
    const struct row *peer = case_best_peer(record);
    double speedup = row_ranked_time(peer) / row_ranked_time(own);
    if (!own || !peer || isnan(speedup))
        return;
    geomean_add(&duel->speedup, speedup);
    geomean_add(&duel->own_vs_copy, own->vs_copy);
    geomean_add(&duel->peer_vs_copy, peer->vs_copy);
    duel->wins += speedup > 1;
    if (!duel->least_id || speedup < duel->least_speedup) {
        duel->least_speedup = speedup;
        duel->least_id = case_text(record, "id");
    }
}

static void count_row(struct row_counts *counts, const struct row *row) {
    counts->of[row->status]++;
    counts->fragile += row_is_fragile(row);
    counts->implausible += row->status == ROW_OK && row->implausible;
}

static bool add_plugin_row(struct summary *summary, const struct case_result *record,
                           const struct row *row) {
    size_t at = 0;
    while (at < summary->plugin_count && strcmp(summary->plugins[at].provider, row->provider) != 0)
        at++;
    if (at == summary->plugin_count) {
        struct plugin_summary *plugins = reallocarray(summary->plugins, at + 1, sizeof *plugins);
        if (!plugins)
            return false;
        summary->plugins = plugins;
        plugins[summary->plugin_count++] = (struct plugin_summary){.provider = row->provider};
    }
    struct plugin_summary *plugin = &summary->plugins[at];
    count_row(&plugin->rows, row);
    if (isnan(row_ranked_time(row)))
        return true;
    geomean_add(&plugin->vs_copy, row->vs_copy);
    geomean_add(&plugin->speedup, row_time(case_best_built_in(record)) / row_time(row));
    return true;
}

static const char *subject_of(const struct result *result) {
    const char *lead = "";
    for (const struct case_result *c = result->cases; c < result->cases + result->case_count; c++)
        for (const struct row *row = c->rows; row < c->rows + c->row_count; row++) {
            if (row->plugin && !isnan(row_ranked_time(row)))
                return row->provider;
            if (row->role == ROLE_LEAD && !isnan(row_ranked_time(row)))
                lead = row->provider;
        }
    return lead;
}

bool summary_make(struct summary *summary, const struct result *result) {
    *summary = (struct summary){.subject = subject_of(result),
                                .several_models = merged_configs(result, NULL) > 1};
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        struct group_summary *group = group_for(summary, record);
        if (!group || !add_case(group, record))
            return false;
        summary->mismatches += record->mismatch != NULL;
        summary->matches += record->expected_matches;
        add_duel(&group->peers, record, summary->subject);
        add_duel(&summary->peers, record, summary->subject);
        size_t peers = 0;
        for (size_t j = 0; j < record->row_count; j++) {
            count_row(&summary->rows, &record->rows[j]);
            if (record->rows[j].plugin && !add_plugin_row(summary, record, &record->rows[j]))
                return false;
            peers += record->rows[j].peer;
        }
        summary->several_peers |= peers > 1;
    }
    /* A total with a layer missing would look like a fast one. */
    for (size_t i = 0; i < summary->group_count; i++) {
        struct group_summary *group = &summary->groups[i];
        if (summary->several_models)
            group->copy_total_us = NAN;
        for (size_t j = 0; j < group->provider_count; j++)
            if (group->providers[j].cases != group->cases || summary->several_models)
                group->providers[j].total_us = NAN;
    }
    return true;
}

const struct provider_summary *group_best_total(const struct group_summary *group) {
    const struct provider_summary *best = NULL;
    for (size_t i = 0; i < group->provider_count; i++)
        if (group->providers[i].total_us < (best ? best->total_us : INFINITY))
            best = &group->providers[i];
    return best;
}

bool group_was_timed(const struct group_summary *group) {
    for (size_t i = 0; i < group->provider_count; i++)
        if (group->providers[i].cases)
            return true;
    return false;
}

bool summary_has_faults(const struct summary *summary) {
    const size_t *rows = summary->rows.of;
    return rows[ROW_WRONG] || rows[ROW_CRASHED] || rows[ROW_TIMEOUT] || summary->mismatches;
}

bool summary_has_speedups(const struct summary *summary) {
    for (size_t i = 0; i < summary->group_count; i++)
        for (size_t j = 0; j < summary->groups[i].provider_count; j++)
            if (summary->groups[i].providers[j].speedup.count)
                return true;
    return false;
}

void summary_free(struct summary *summary) {
    for (size_t i = 0; i < summary->group_count; i++)
        free(summary->groups[i].providers);
    free(summary->groups);
    free(summary->plugins);
}
