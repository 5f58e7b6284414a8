/* `selftest`: shows that the check passes a sound provider and catches each broken one. */
#include "selftest/selftest.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/table.h"
#include "result/rank.h"

enum { NAME_WIDTH = 23, VERDICT_WIDTH = 8, REASON_INDENT = 2 + NAME_WIDTH + VERDICT_WIDTH };

struct score {
    size_t broken, caught;
    size_t controls, passed;
    size_t not_run;
};

/* A crash is not a catch: it says nothing about the check. */
static void score_row(struct score *score, const struct row *row, const struct page *page,
                      bool quiet) {
    bool control = selftest_is_sound(row->provider);
    bool good = selftest_foresaw(row);
    *(control ? &score->controls : &score->broken) += 1;
    *(control ? &score->passed : &score->caught) += good;
    score->not_run += row->status == ROW_SKIPPED;
    if (quiet && good)
        return;
    const char *verdict = control ? (good ? "ok" : "FAILED") : (good ? "caught" : "MISSED");
    page_style(page, good ? STYLE_PLAIN : STYLE_BAD);
    fprintf(page->out, "  %-*s%-*s%s", NAME_WIDTH, row->provider, VERDICT_WIDTH, verdict,
            selftest_fault_of(row->provider));
    page_end_line(page);
    if (row->reason)
        page_paragraph(page, STYLE_DIM, REASON_INDENT, "%s: %s", row_status_name(row->status),
                       row->reason);
    if (row_is_fragile(row))
        page_paragraph(page, STYLE_DIM, REASON_INDENT, "fragile: %s", row->fragile);
}

static void score_case(struct score *score, const struct case_result *record,
                       const struct page *page, bool quiet) {
    if (!quiet) {
        fputc('\n', page->out);
        page_paragraph(page, STYLE_BOLD, 0, "%s", case_text(record, "id"));
    }
    for (size_t i = 0; i < record->row_count; i++)
        score_row(score, &record->rows[i], page, quiet);
    fflush(page->out);
}

static int conclude(const struct score *score, const struct page *page, bool quiet) {
    size_t failures = score->broken - score->caught + score->controls - score->passed;
    if (!quiet || failures) {
        fputc('\n', page->out);
        page_paragraph(page, failures ? STYLE_BAD : STYLE_GOOD, 0,
                       "Caught %zu of %zu broken providers; the sound ones passed %zu of %zu runs.",
                       score->caught, score->broken, score->passed, score->controls);
    }
    return failures > score->not_run ? EXIT_FAULT : failures ? EXIT_MACHINE : EXIT_OK;
}

int command_selftest(const struct options *options) {
    struct run_options run;
    struct error err;
    if (!select_run_options(&run, options, &err))
        return cli_fail(EXIT_USAGE, &err);
    struct page page = page_on(stdout);
    struct score score = {0};
    for (size_t scene = 0; scene < selftest_scene_count; scene++) {
        struct result result = {0};
        int stop_signal;
        bool ran = selftest_run(scene, run, &result, &stop_signal, &err);
        if (ran && scene == 0 && !options->quiet)
            table_heading(&page, result.environment);
        if (ran)
            score_case(&score, result.cases, &page, options->quiet);
        result_free(&result);
        if (!ran)
            return stop_signal ? -stop_signal : cli_fail(EXIT_MACHINE, &err);
    }
    return conclude(&score, &page, options->quiet);
}
