#include "result/merge.h"

#include "result/conditions.h"
#include "result/shard.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool results_comparable(const struct result *a, const struct result *b, struct error *err) {
    static const char *const keys[] = {"device", "method"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strcmp(result_fact(a, keys[i]), result_fact(b, keys[i])) != 0)
            return FAIL(err, "the %s differs: \"%s\" and \"%s\"", keys[i], result_fact(a, keys[i]),
                        result_fact(b, keys[i]));
    const cJSON *left = cJSON_GetObjectItemCaseSensitive(a->environment, "threads");
    const cJSON *right = cJSON_GetObjectItemCaseSensitive(b->environment, "threads");
    if (cJSON_IsNumber(left) && cJSON_IsNumber(right) && left->valuedouble != right->valuedouble)
        return FAIL(err, "the threads differ: %g and %g", left->valuedouble, right->valuedouble);
    return true;
}

struct appearance {
    const char *id;
    struct case_result *record;
    const char *part;
    size_t order;
    size_t group, place; /* the first part of its sweep, or its own; and its number in that */
};

static int compare_sizes(size_t left, size_t right) {
    return (left > right) - (left < right);
}

static int by_group_then_place(const void *a, const void *b) {
    const struct appearance *left = a, *right = b;
    int difference = compare_sizes(left->group, right->group);
    return difference ? difference : compare_sizes(left->place, right->place);
}

static int by_id_then_order(const void *a, const void *b) {
    const struct appearance *left = a, *right = b;
    int difference = strcmp(left->id, right->id);
    return difference ? difference : compare_sizes(left->order, right->order);
}

static bool same_number(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static bool same_names(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

/* The same measurement, as when a file is merged with a merge of itself. */
static bool same_row(const struct row *a, const struct row *b) {
    bool same = a->status == b->status && same_names(a->fragile, b->fragile) &&
                a->implausible == b->implausible && same_number(a->error_units, b->error_units) &&
                same_number(a->timing.median_us, b->timing.median_us) &&
                a->timing.sample_count == b->timing.sample_count;
    for (size_t i = 0; same && i < a->timing.sample_count; i++)
        same = a->timing.samples_us[i] == b->timing.samples_us[i];
    return same;
}

static void swap_rows(struct row *a, struct row *b) {
    struct row kept = *a;
    *a = *b;
    *b = kept;
}

static void swap_json(cJSON **a, cJSON **b) {
    cJSON *kept = *a;
    *a = *b;
    *b = kept;
}

/* A case has one limit, and every ratio in it is to that one: the first that was timed, or the one
 * that came with rows which replaced others. */
static void join_figures(struct case_result *into, struct case_result *from, bool replaced) {
    if (isnan(into->copy.timing.median_us) || (replaced && !isnan(from->copy.timing.median_us)))
        swap_rows(&into->copy, &from->copy);
    if (isnan(into->bytes))
        into->bytes = from->bytes;
    if (!into->mismatch && from->mismatch)
        text_set(&into->mismatch, "%s", from->mismatch);
    into->expected_matches = (into->expected_matches || from->expected_matches) && !into->mismatch;
    for (struct row *row = into->rows; row < into->rows + into->row_count; row++)
        if (into->copy.timing.median_us > 0)
            row->vs_copy = row->timing.median_us / into->copy.timing.median_us;
}

static bool join_case(struct case_result *into, const struct appearance *from, bool replace,
                      struct error *err) {
    size_t replaced = 0, had = into->row_count;
    for (size_t i = 0; i < from->record->row_count; i++) {
        struct row *row = &from->record->rows[i];
        struct row *place = (struct row *)case_find_row(into, row->provider);
        if (place && same_row(place, row))
            continue;
        if (place && !replace)
            return FAIL(err,
                        "%s: %s: its row for %s conflicts with an earlier one; --replace takes "
                        "the later",
                        from->part, from->id, row->provider);
        replaced += place != NULL;
        place = place ? place : case_result_add_row(into, row->provider, row->peer);
        if (!place)
            return FAIL(err, "out of memory");
        swap_rows(place, row);
    }
    join_figures(into, from->record, replaced > 0);
    /* The earlier conditions matter for as long as a row timed under them stays. */
    if (!into->conditions || replaced == had)
        swap_json(&into->conditions, &from->record->conditions);
    else
        conditions_fold(into->conditions, from->record->conditions);
    return true;
}

/* Leaves each case at its first appearance; the later ones lose their keys. */
static bool join_cases(struct appearance *all, size_t count, bool replace, struct error *err) {
    qsort(all, count, sizeof *all, by_id_then_order);
    for (size_t first = 0, i = 1; i < count; i++) {
        if (strcmp(all[i].id, all[first].id) != 0)
            first = i;
        else if (join_case(all[first].record, &all[i], replace, err))
            case_result_free(all[i].record);
        else
            return false;
    }
    return true;
}

static bool gather_cases(struct result *merged, struct appearance *all, size_t count) {
    qsort(all, count, sizeof *all, by_group_then_place);
    for (size_t i = 0; i < count; i++)
        if (all[i].record->keys && !result_add_case(merged, all[i].record))
            return false;
    return true;
}

/* A merge of merges lists the original runs, so that updating a baseline does not nest deeper. */
static void take_sources(cJSON *sources, struct result *part) {
    cJSON *earlier = cJSON_GetObjectItemCaseSensitive(part->environment, "merged_from");
    if (!cJSON_IsArray(earlier)) {
        cJSON_AddItemToArray(sources, part->environment);
        part->environment = NULL;
        return;
    }
    while (earlier->child)
        cJSON_AddItemToArray(sources, cJSON_DetachItemFromArray(earlier, 0));
}

static bool gather_environments(struct result *merged, struct result *parts, size_t count,
                                bool replace) {
    merged->complete = true;
    merged->environment = cJSON_Duplicate(parts->environment, true);
    shard_unstamp(merged->environment);
    cJSON_DeleteItemFromObjectCaseSensitive(merged->environment, "merged_from");
    cJSON *sources = cJSON_AddArrayToObject(merged->environment, "merged_from");
    for (struct result *part = parts; sources && part < parts + count; part++) {
        merged->complete &= part->complete;
        conditions_fold(merged->environment, part->environment);
        take_sources(sources, part);
    }
    if (replace)
        conditions_sum_up(merged);
    return sources;
}

static void list_appearances(struct appearance *all, struct result *parts, char *const *names,
                             size_t count) {
    for (size_t i = 0, order = 0; i < count; i++) {
        struct shard shard = shard_of(&parts[i]);
        size_t group = shard.count ? 0 : i;
        while (group < i && !shard_same_sweep(shard, shard_of(&parts[group])))
            group++;
        for (size_t j = 0; j < parts[i].case_count; j++, order++) {
            struct case_result *record = &parts[i].cases[j];
            size_t place = shard.count ? j * shard.count + shard.index : j;
            all[order] =
                (struct appearance){case_text(record, "id"), record, names[i], order, group, place};
        }
    }
}

bool results_merge(struct result *merged, struct result *parts, char *const *names, size_t count,
                   bool replace, struct error *err) {
    *merged = (struct result){0};
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += parts[i].case_count;
    struct appearance *all = calloc(total + 1, sizeof *all);
    if (!all)
        return FAIL(err, "out of memory");
    list_appearances(all, parts, names, count);
    bool ok =
        join_cases(all, total, replace, err) &&
        ((gather_cases(merged, all, total) && gather_environments(merged, parts, count, replace)) ||
         FAIL(err, "out of memory"));
    free(all);
    return ok;
}

const cJSON *merged_sources(const struct result *result) {
    const cJSON *sources = cJSON_GetObjectItemCaseSensitive(result->environment, "merged_from");
    return cJSON_IsArray(sources) ? sources : NULL;
}

struct config_name {
    char text[256];
};

/* Another program may give the file where this one gives the name. */
static struct config_name config_of(const cJSON *environment) {
    const char *given = cJSON_GetStringValue(cJSON_GetObjectItem(environment, "config"));
    const char *ending = given ? strrchr(given, '.') : NULL;
    bool is_file = ending && strcmp(ending, ".json") == 0;
    struct config_name name;
    snprintf(name.text, sizeof name.text, "%s", is_file ? basename(given) : given ? given : "");
    if (is_file && strrchr(name.text, '.'))
        *strrchr(name.text, '.') = '\0';
    return name;
}

size_t merged_configs(const struct result *result, char **names) {
    const cJSON *sources = merged_sources(result), *source;
    size_t count = 0;
    cJSON_ArrayForEach(source, sources) {
        struct config_name name = config_of(source);
        const cJSON *first = sources->child;
        while (strcmp(config_of(first).text, name.text) != 0)
            first = first->next;
        if (first != source || !name.text[0])
            continue;
        count++;
        if (names)
            text_append(names, " + ", name.text);
    }
    return count;
}
