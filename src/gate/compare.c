/* Joins the rows of a comparison. change.c judges each, and outcome.c the whole. */
#include "gate/compare.h"

#include "gate/change.h"
#include "gate/facts.h"
#include "gate/outcome.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool selected(const struct compare_options *options, const struct case_result *record,
                     const char *provider) {
    return !options->selects || options->selects(options->context, record, provider);
}

struct indexed_case {
    const char *id;
    const struct case_result *record;
};

static int by_id(const void *a, const void *b) {
    return strcmp(((const struct indexed_case *)a)->id, ((const struct indexed_case *)b)->id);
}

/* Sorted by id, or NULL. Sets *repeated to an id that two cases have, if there is one. */
static struct indexed_case *index_cases(const struct result *run, const char **repeated) {
    struct indexed_case *index = calloc(run->case_count + 1, sizeof *index);
    if (!index)
        return NULL;
    for (size_t i = 0; i < run->case_count; i++)
        index[i] = (struct indexed_case){case_text(&run->cases[i], "id"), &run->cases[i]};
    qsort(index, run->case_count, sizeof *index, by_id);
    for (size_t i = 1; i < run->case_count; i++)
        if (by_id(&index[i - 1], &index[i]) == 0)
            *repeated = index[i].id;
    return index;
}

static const struct case_result *find_case(const struct indexed_case *index, size_t count,
                                           const struct case_result *like) {
    struct indexed_case key = {.id = case_text(like, "id")};
    const struct indexed_case *found = bsearch(&key, index, count, sizeof *index, by_id);
    return found ? found->record : NULL;
}

struct join {
    struct case_pair *pairs;
    size_t count;
    const char *repeated_id;
};

static bool join_cases(struct join *join, const struct result *base_run,
                       const struct result *new_run, const struct compare_options *options) {
    struct indexed_case *before = index_cases(base_run, &join->repeated_id);
    struct indexed_case *after = index_cases(new_run, &join->repeated_id);
    join->pairs = calloc(base_run->case_count + new_run->case_count + 1, sizeof *join->pairs);
    bool ok = before && after && join->pairs;
    for (size_t i = 0; ok && i < base_run->case_count; i++) {
        const struct case_result *record = &base_run->cases[i];
        const struct case_result *match = find_case(after, new_run->case_count, record);
        /* A filter may know the case by only one of its two names. */
        if (selected(options, record, NULL) || (match && selected(options, match, NULL)))
            join->pairs[join->count++] = (struct case_pair){record, match};
    }
    for (size_t i = 0; ok && i < new_run->case_count; i++) {
        const struct case_result *record = &new_run->cases[i];
        if (selected(options, record, NULL) && !find_case(before, base_run->case_count, record))
            join->pairs[join->count++] = (struct case_pair){NULL, record};
    }
    free(before);
    free(after);
    return ok;
}

/* There is room for it. A row that neither side timed says nothing, unless it failed. */
static void add_row(struct comparison *comparison, struct case_pair pair,
                    const struct row *base_row, const struct row *new_row,
                    const struct compare_options *options) {
    const struct case_result *record = pair.new_case ? pair.new_case : pair.base_case;
    const struct row *either = new_row ? new_row : base_row;
    if (!either || (isnan(row_time(base_row)) && isnan(row_time(new_row)) &&
                    !(new_row && row_is_faulty(new_row))))
        return;
    double inherited = pair.base_case ? case_number(pair.base_case, "threshold", options->threshold)
                                      : options->threshold;
    comparison->rows[comparison->row_count++] = (struct compared_row){
        .id = case_text(record, "id"),
        .name = case_text(record, "name"),
        .provider = comparison->versus ? comparison->new_label : either->provider,
        .base_case = pair.base_case,
        .new_case = pair.new_case,
        .base_row = base_row,
        .new_row = new_row,
        .peer = either->peer,
        .base_us = row_time(base_row),
        .new_us = row_time(new_row),
        .threshold = fmax(case_number(record, "threshold", inherited), 0),
    };
}

static void join_rows(struct comparison *comparison, struct case_pair pair,
                      const struct compare_options *options) {
    for (size_t i = 0; pair.base_case && i < pair.base_case->row_count; i++) {
        const struct row *row = &pair.base_case->rows[i];
        if (selected(options, pair.base_case, row->provider))
            add_row(comparison, pair, row,
                    pair.new_case ? case_find_row(pair.new_case, row->provider) : NULL, options);
    }
    for (size_t i = 0; pair.new_case && i < pair.new_case->row_count; i++) {
        const struct row *row = &pair.new_case->rows[i];
        if (selected(options, pair.new_case, row->provider) &&
            !(pair.base_case && case_find_row(pair.base_case, row->provider)))
            add_row(comparison, pair, NULL, row, options);
    }
}

static void judge_rows(struct comparison *comparison, struct change_rule *rule) {
    struct compared_row *end = comparison->rows + comparison->row_count;
    size_t tested = 0;
    for (const struct compared_row *row = comparison->rows; row < end; row++)
        tested += (comparison->versus || !row->peer) && !isnan(row->base_us + row->new_us);
    change_rule_allow_for(rule, tested);
    for (struct compared_row *row = comparison->rows; row < end; row++)
        change_judge(row, rule);
}

static size_t count_rows(const struct result *run) {
    size_t count = 0;
    for (size_t i = 0; i < run->case_count; i++)
        count += run->cases[i].row_count;
    return count;
}

static bool begin(struct comparison *comparison, const struct result *base_run,
                  const struct result *new_run, const struct compare_options *options) {
    *comparison = (struct comparison){
        .base_run = base_run,
        .new_run = new_run,
        .base_label = options->base_label,
        .new_label = options->new_label,
        .rows = calloc(count_rows(base_run) + count_rows(new_run) + 1, sizeof *comparison->rows),
    };
    return comparison->rows;
}

bool compare_runs(struct comparison *comparison, const struct result *base_run,
                  const struct result *new_run, const struct compare_options *options) {
    struct join join = {0};
    struct change_rule rule = {.by_vs_copy = options->by_vs_copy};
    bool ok = begin(comparison, base_run, new_run, options) && facts_compare(comparison) &&
              join_cases(&join, base_run, new_run, options) &&
              machine_fit(&rule.machine, new_run, join.pairs, join.count);
    comparison->by_vs_copy = options->by_vs_copy;
    for (size_t i = 0; ok && i < join.count; i++)
        join_rows(comparison, join.pairs[i], options);
    free(join.pairs);
    if (!ok)
        return false;
    /* How far the copies of two devices disagree is no measure of noise. */
    if (options->by_vs_copy)
        rule.machine.drift = machine_unmoved.drift;
    judge_rows(comparison, &rule);
    struct error why;
    bool comparable = join.repeated_id ? FAIL(&why, "two cases have the id %s", join.repeated_id)
                                       : runs_can_be_compared(base_run, new_run, options, &why);
    if (comparable && !options->by_vs_copy)
        machine_describe(&comparison->machine, &rule.machine, base_run);
    return outcome_decide(comparison, options, comparable ? NULL : why.text);
}

static const struct row *find_row(const struct case_result *record, const char *provider) {
    for (size_t i = 0; i < record->row_count; i++)
        if (strcasecmp(record->rows[i].provider, provider) == 0)
            return &record->rows[i];
    return NULL;
}

bool compare_providers(struct comparison *comparison, const struct result *run,
                       const struct compare_options *options) {
    if (!begin(comparison, run, run, options))
        return false;
    comparison->versus = true;
    for (const struct case_result *c = run->cases; c < run->cases + run->case_count; c++)
        if (selected(options, c, NULL))
            add_row(comparison, (struct case_pair){c, c}, find_row(c, options->base_label),
                    find_row(c, options->new_label), options);
    judge_rows(comparison, &(struct change_rule){.machine = machine_unmoved, .versus = true});
    return outcome_decide(comparison, options, NULL);
}

bool compared_row_is_suspect(const struct compared_row *row) {
    return row->fails && (row->change == CHANGE_SLOWER || row->change == CHANGE_NOISY);
}

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->row_count; i++)
        free(comparison->rows[i].note);
    for (size_t i = 0; i < comparison->fact_count; i++) {
        free(comparison->facts[i].key);
        free(comparison->facts[i].base_value);
        free(comparison->facts[i].new_value);
    }
    free(comparison->rows);
    free(comparison->facts);
    free(comparison->machine);
    free(comparison->summary);
    *comparison = (struct comparison){0};
}
