/* The `svg` form: the headline chart alone, over the cases of all the runs. */
#include "report/charts.h"
#include "report/form.h"
#include "result/merge.h"

#include <stdlib.h>

static bool accepts(const struct runs *runs, struct error *err) {
    bool drawable = false;
    for (size_t i = 0; i < runs->count; i++) {
        if (!results_comparable(runs->results, &runs->results[i], err))
            return FAIL_IN(err, "%s and %s cannot share a chart", runs->labels[0], runs->labels[i]);
        struct series_set timed;
        series_collect(&timed, &runs->results[i], SERIES_TIMED);
        drawable |= headline_subject(&timed, &runs->results[i]) != NULL;
    }
    return drawable || FAIL(err, "nothing to chart: none of this project's providers has a correct "
                                 "row, timed beside a copy");
}

static bool print_runs(FILE *out, const struct runs *runs) {
    size_t total = 0;
    for (size_t i = 0; i < runs->count; i++)
        total += runs->results[i].case_count;
    /* It borrows all but the array. */
    struct result all = {.environment = runs->results->environment,
                         .cases = calloc(total + 1, sizeof *all.cases)};
    if (!all.cases)
        return false;
    for (size_t i = 0; i < runs->count; i++)
        for (size_t j = 0; j < runs->results[i].case_count; j++)
            all.cases[all.case_count++] = runs->results[i].cases[j];
    struct summary summary;
    bool ok = summary_make(&summary, &all) && chart_headline(out, &all, &summary, true);
    summary_free(&summary);
    free(all.cases);
    return ok;
}

const struct report_form svg_form = {"svg", print_runs, NULL, accepts};
