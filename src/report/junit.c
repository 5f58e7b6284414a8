/* JUnit XML. A test fails only for what would fail the command that made the results. */
#include "report/escape.h"
#include "report/form.h"
#include "report/phrases.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>

enum mark { MARK_PASS, MARK_FAILURE, MARK_ERROR, MARK_SKIPPED, MARK_COUNT };

struct test {
    const char *class_name, *name, *label; /* the label is the case's name */
    enum mark mark;
    const char *type, *message, *body;
    double time_us;
    const struct row *row; /* or NULL */
};

/* The counts come before the tests, so the tests are gone through twice. */
struct suite {
    FILE *out; /* NULL while counting */
    size_t marks[MARK_COUNT], tests;
};

static void put_attribute(FILE *out, const char *name, const char *text) {
    fprintf(out, " %s=\"", name);
    escape_write(out, LANGUAGE_XML, text);
    fputc('"', out);
}

static void put_reason(FILE *out, const struct test *test) {
    xml_print(out, "%s%s%s", test->type, test->message ? ": " : "",
              test->message ? test->message : "");
}

/* A test that passes has nowhere else for its row's marks. */
static void put_output(FILE *out, const struct test *test) {
    char *marks = phrase_marks(test->row), *text = NULL;
    const char *const lines[] = {
        test->label, marks,
        marks && test->row && test->mark == MARK_PASS ? test->row->reproduce : NULL};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (lines[i] && *lines[i])
            text_append(&text, "\n", lines[i]);
    if (text) {
        fputs("<system-out>", out);
        escape_write(out, LANGUAGE_XML, text);
        fputs("</system-out>", out);
    }
    free(marks);
    free(text);
}

static void add_test(struct suite *suite, struct test test) {
    static const char *const elements[] = {
        [MARK_FAILURE] = "failure", [MARK_ERROR] = "error", [MARK_SKIPPED] = "skipped"};
    FILE *out = suite->out;
    suite->marks[test.mark]++;
    suite->tests++;
    if (!out)
        return;
    fputs("    <testcase", out);
    put_attribute(out, "classname", test.class_name);
    put_attribute(out, "name", test.name);
    fprintf(out, " time=\"%.9f\">", isfinite(test.time_us) ? test.time_us / 1e6 : 0);
    if (test.mark != MARK_PASS) {
        fprintf(out, "<%s message=\"", elements[test.mark]);
        put_reason(out, &test);
        fputs("\">", out);
        put_reason(out, &test); /* some services show only the one, and some only the other */
        if (test.body && test.body != test.message)
            xml_print(out, "\n%s", test.body);
        fprintf(out, "</%s>", elements[test.mark]);
    }
    put_output(out, &test);
    fputs("</testcase>\n", out);
}

static void put_suite(FILE *out, const char *name, void (*add_tests)(struct suite *, const void *),
                      const void *subject) {
    struct suite counted = {0};
    add_tests(&counted, subject);
    fputs("  <testsuite", out);
    put_attribute(out, "name", name);
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n", counted.tests,
            counted.marks[MARK_FAILURE], counted.marks[MARK_ERROR], counted.marks[MARK_SKIPPED]);
    add_tests(&(struct suite){.out = out}, subject);
    fputs("  </testsuite>\n", out);
}

static enum mark mark_of(const struct row *row) {
    if (row->status == ROW_OK)
        return MARK_PASS;
    if (row->peer || !row_is_faulty(row))
        return MARK_SKIPPED;
    return row->status == ROW_WRONG ? MARK_FAILURE : MARK_ERROR;
}

static void add_rows(struct suite *suite, const void *subject) {
    const struct result *result = subject;
    if (!result->complete)
        add_test(suite, (struct test){"innorm-bench", "run", .mark = MARK_ERROR,
                                      .type = "the run was stopped early"});
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        const char *id = case_text(record, "id"), *name = case_text(record, "name");
        if (record->mismatch)
            add_test(suite, (struct test){id, "expected", name, MARK_FAILURE, "wrong",
                                          .message = record->mismatch});
        else if (record->expected_matches)
            add_test(suite, (struct test){id, "expected", name, .mark = MARK_PASS});
        for (const struct row *row = record->rows; row < record->rows + record->row_count; row++)
            add_test(suite, (struct test){id, row->provider, name, mark_of(row),
                                          row_status_name(row->status), row->reason, row->reproduce,
                                          row->timing.median_us, row});
    }
}

/* The outcome is a test too: runs that cannot be compared have no row to fail. */
static void add_compared_rows(struct suite *suite, const void *subject) {
    const struct comparison *comparison = subject;
    add_test(suite,
             (struct test){"innorm-bench", "outcome",
                           .mark = comparison->outcome == OUTCOME_PASS ? MARK_PASS : MARK_FAILURE,
                           .type = comparison->summary, .body = comparison->machine});
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct compared_row *row = &comparison->rows[i];
        char figures[128];
        snprintf(figures, sizeof figures, "%.5g us to %.5g us, ratio %.4g (%.4g to %.4g)",
                 row->base_us, row->new_us, row->ratio, row->low, row->high);
        enum mark mark = row->fails                    ? MARK_FAILURE
                         : row->change < CHANGE_FASTER ? MARK_SKIPPED
                                                       : MARK_PASS;
        add_test(suite,
                 (struct test){row->id, row->provider, row->name, mark, change_name(row->change),
                               isnan(row->ratio) ? row->note : figures, row->note, row->new_us,
                               row->new_row});
    }
}

static const char OPENING[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"innorm-bench\">\n";
static const char CLOSING[] = "</testsuites>\n";

static bool print_runs(FILE *out, const struct runs *runs) {
    fputs(OPENING, out);
    for (size_t i = 0; i < runs->count; i++)
        put_suite(out, runs->labels[i], add_rows, &runs->results[i]);
    fputs(CLOSING, out);
    return true;
}

static bool print_comparison(FILE *out, const struct comparison *comparison) {
    fputs(OPENING, out);
    put_suite(out, "compare", add_compared_rows, comparison);
    fputs(CLOSING, out);
    return true;
}

const struct report_form junit_form = {"junit", print_runs, print_comparison, NULL};
