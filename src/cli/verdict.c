#include "cli/verdict.h"

#include "providers/plugin/plugin.h"
#include "result/rank.h"

#include <string.h>

static bool ran(const struct row *row) {
    return row->status == ROW_OK || row->status == ROW_WRONG;
}

/* A launch shape of ours that is wrong is a fault, even where another one stands. */
static const struct candidate_result *faulty_shape(const struct row *row) {
    for (size_t i = 0; !row->peer && i < row->candidate_count; i++)
        if (candidate_is_faulty(&row->candidates[i]))
            return &row->candidates[i];
    return NULL;
}

bool verdict_is_too_fragile(const struct row *row, const struct options *options) {
    return options->robust && row_is_fragile(row) && (options->strict || !row->peer);
}

static const struct row *first_fault(const struct case_result *record,
                                     const struct options *options) {
    for (const struct row *row = record->rows; row < record->rows + record->row_count; row++)
        if ((row_is_faulty(row) && (options->strict || !row->peer)) || faulty_shape(row) ||
            verdict_is_too_fragile(row, options))
            return row;
    return NULL;
}

static bool any_ran(const struct case_result *record) {
    for (size_t i = 0; i < record->row_count; i++)
        if (ran(&record->rows[i]))
            return true;
    return false;
}

static const struct row *first_taker(const struct case_result *record) {
    for (size_t i = 0; record->rows && i < record->row_count; i++)
        if (record->rows[i].status != ROW_UNSUPPORTED)
            return &record->rows[i];
    return NULL;
}

enum exit_code verdict_of_case(const struct case_result *record, const struct options *options) {
    if (record->mismatch || first_fault(record, options))
        return EXIT_FAULT;
    return any_ran(record) || !first_taker(record) ? EXIT_OK : EXIT_MACHINE;
}

static const char *reason_of(const struct row *row) {
    return row && row->reason ? row->reason : "it has no row";
}

static void explain_case(const struct case_result *record, const struct options *options,
                         struct error *why) {
    const struct row *fault = first_fault(record, options), *taker = first_taker(record);
    const struct candidate_result *shape = fault ? faulty_shape(fault) : NULL;
    if (shape)
        error_set(why, "the launch shape %s: %s", shape->name, row_status_name(shape->status));
    else if (fault && row_is_fragile(fault))
        error_set(why, "%s: fragile on %s (--robust)", fault->provider, fault->fragile);
    else if (fault)
        error_set(why, "%s: %s", fault->provider, row_status_name(fault->status));
    else if (record->mismatch)
        error_set(why, "%s", record->mismatch);
    else
        error_set(why, "nothing ran: %s",
                  reason_of(taker || !record->row_count ? taker : record->rows));
    error_prefix(why, "%s", case_text(record, "id"));
}

static bool any_case_is(enum exit_code code, const struct result *result,
                        const struct options *options, struct error *why) {
    size_t count = 0;
    for (size_t i = 0; i < result->case_count; i++)
        if (verdict_of_case(&result->cases[i], options) == code && count++ == 0)
            explain_case(&result->cases[i], options, why);
    if (count > 1)
        error_prefix(why, "the first of %zu cases", count);
    return count > 0;
}

static bool ran_nothing(const char *provider, const struct result *result, struct error *why) {
    const struct row *row = NULL;
    for (size_t i = 0; i < result->case_count; i++) {
        row = case_find_row(&result->cases[i], provider);
        if (row && ran(row))
            return false;
    }
    error_set(why, "%s was asked for, but ran nothing: %s", provider, reason_of(row));
    return true;
}

/* Such a config cannot be read without the library, even to run other providers. */
static bool tolerance_names(const struct result *result, const char *provider) {
    for (size_t i = 0; i < result->case_count; i++)
        if (cJSON_HasObjectItem(cJSON_GetObjectItem(result->cases[i].keys, "tolerance"), provider))
            return true;
    return false;
}

/* A library may hold providers for other devices and dtypes, so any one of them will do. */
static bool library_is_idle(const char *given, const struct result *result,
                            const struct options *options, struct error *why) {
    const struct row *first = NULL;
    for (const struct case_result *c = result->cases; c < result->cases + result->case_count; c++) {
        for (const struct row *row = c->rows; row < c->rows + c->row_count; row++) {
            if (!row->plugin || strcmp(row->plugin, given) != 0)
                continue;
            if (ran(row))
                return false;
            first = first ? first : row;
        }
    }
    const struct provider_table *table = plugins_table();
    for (size_t i = 0; !first && options->providers && i < table->count; i++) {
        const struct plugin *plugin = plugin_of(table->providers[i]);
        if (plugin && plugin->given == given && tolerance_names(result, plugin->facts.name))
            return false;
    }
    error_set(why, "--plugin %s ran no case: %s%s%s", given, first ? first->provider : "",
              first ? ": " : "", reason_of(first));
    return true;
}

static bool any_is_idle(const struct result *result, const struct provider_list *providers,
                        const struct options *options, struct error *why) {
    for (size_t i = 0; i < providers->count; i++)
        if (providers->choices[i].named && ran_nothing(providers->choices[i].name, result, why))
            return true;
    const struct provider_table *table = plugins_table();
    for (size_t i = 0; i < table->count; i++) {
        const struct plugin *plugin = plugin_of(table->providers[i]);
        if (plugin && library_is_idle(plugin->given, result, options, why))
            return true;
    }
    return false;
}

static size_t cases_run(const struct result *result) {
    size_t count = 0;
    for (size_t i = 0; i < result->case_count; i++)
        count += any_ran(&result->cases[i]);
    return count;
}

enum exit_code verdict_of_run(const struct result *result, const struct provider_list *providers,
                              const struct options *options, struct error *why) {
    if (result->case_count == 0)
        return EXIT_OK;
    if (any_case_is(EXIT_FAULT, result, options, why))
        return EXIT_FAULT;
    if (any_is_idle(result, providers, options, why) ||
        any_case_is(EXIT_MACHINE, result, options, why))
        return EXIT_MACHINE;
    if (cases_run(result) > 0)
        return EXIT_OK;
    explain_case(result->cases, options, why);
    return EXIT_MACHINE;
}

void verdict_count_refusals(const struct result *result, const struct provider_list *providers,
                            const struct options *options) {
    bool gaps = cases_run(result) < result->case_count;
    for (size_t p = 0; p < providers->count && (gaps || !options->quiet); p++) {
        const struct provider_choice *choice = &providers->choices[p];
        const struct row *first = NULL;
        size_t refused = 0;
        for (size_t i = 0; i < result->case_count; i++) {
            const struct row *row = case_find_row(&result->cases[i], choice->name);
            if (row && row->status == ROW_UNSUPPORTED && refused++ == 0)
                first = row;
        }
        if (first && refused < result->case_count &&
            (gaps || choice->named || plugin_of(choice->provider)))
            cli_say("%s refused %zu of %zu cases: %s", choice->name, refused, result->case_count,
                    reason_of(first));
    }
}
