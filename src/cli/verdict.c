#include "cli/verdict.h"

#include "result/standing.h"

static bool ran(const struct row *row) {
    return row && (row->status == ROW_OK || row->status == ROW_WRONG);
}

/* A launch shape of ours that is wrong is a fault, even where another one stands. */
static const struct candidate_result *faulty_shape(const struct row *row) {
    for (size_t i = 0; !row->peer && i < row->candidate_count; i++)
        if (candidate_is_faulty(&row->candidates[i]))
            return &row->candidates[i];
    return NULL;
}

static const struct row *first_fault(const struct case_result *record, bool strict) {
    for (size_t i = 0; i < record->row_count; i++)
        if ((row_is_faulty(&record->rows[i]) && (strict || !record->rows[i].peer)) ||
            faulty_shape(&record->rows[i]))
            return &record->rows[i];
    return NULL;
}

enum exit_code verdict_of_case(const struct case_result *record, bool strict) {
    if (record->mismatch || first_fault(record, strict))
        return EXIT_FAULT;
    for (size_t i = 0; i < record->row_count; i++)
        if (ran(&record->rows[i]))
            return EXIT_OK;
    return EXIT_MACHINE;
}

static const char *reason_of(const struct row *row) {
    return row && row->reason ? row->reason : "it has no row";
}

static void explain_case(const struct case_result *record, bool strict, struct error *why) {
    const struct row *fault = first_fault(record, strict);
    const struct candidate_result *shape = fault ? faulty_shape(fault) : NULL;
    if (shape)
        error_set(why, "the launch shape %s: %s", shape->name, row_status_name(shape->status));
    else if (fault)
        error_set(why, "%s: %s", fault->provider, row_status_name(fault->status));
    else if (record->mismatch)
        error_set(why, "%s", record->mismatch);
    else
        error_set(why, "nothing ran: %s", reason_of(record->row_count ? record->rows : NULL));
    error_prefix(why, "%s", case_text(record, "id"));
}

static bool any_case_is(enum exit_code code, const struct result *result, bool strict,
                        struct error *why) {
    size_t count = 0;
    for (size_t i = 0; i < result->case_count; i++)
        if (verdict_of_case(&result->cases[i], strict) == code && count++ == 0)
            explain_case(&result->cases[i], strict, why);
    if (count > 1)
        error_prefix(why, "the first of %zu cases", count);
    return count > 0;
}

static bool ran_nothing(const char *provider, const struct result *result, struct error *why) {
    const struct row *row = NULL;
    for (size_t i = 0; i < result->case_count && !ran(row); i++)
        row = case_find_row(&result->cases[i], provider);
    if (!ran(row))
        error_set(why, "%s was asked for, but ran nothing: %s", provider, reason_of(row));
    return !ran(row);
}

enum exit_code verdict_of_run(const struct result *result, const struct provider_list *providers,
                              bool strict, struct error *why) {
    if (any_case_is(EXIT_FAULT, result, strict, why))
        return EXIT_FAULT;
    for (size_t i = 0; result->case_count > 0 && i < providers->count; i++)
        if (providers->choices[i].named && ran_nothing(providers->choices[i].name, result, why))
            return EXIT_MACHINE;
    return any_case_is(EXIT_MACHINE, result, strict, why) ? EXIT_MACHINE : EXIT_OK;
}
