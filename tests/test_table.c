#include "base/printable.h"
#include "base/shell.h"
#include "report/table.h"
#include "support/sample_result.h"
#include "support/testing.h"

#include <stdlib.h>

/* Lasts until the next call. No line may be wider than the page. */
static const char *table_on(int columns, const struct result *result) {
    static char text[1 << 15];
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_true(table_report(&(struct page){.out = out, .columns = columns}, result, 1, false));
    fclose(out);
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
        assert_in_range(printable_width(line, strcspn(line, "\n")), 0,
                        columns ? columns : PAGE_WIDTH);
    return text;
}

static const char *table_of(const struct result *result) {
    return table_on(0, result);
}

static void a_case_shows_every_figure_and_the_winner(void **state) {
    const char *text = table_of(*state);
    assert_contains(text, "a  stem  (3 in the model)\n"
                          "    provider       time (us)     GB/s   vs copy  speed-up  error units  "
                          "diff vs cuDNN  verdict\n"
                          "    16x2               40.00      600     4.00x     3.00x         0.75  "
                          "       0.0039  ok\n"
                          "    8x4                20.00     1200     2.00x     6.00x         0.75  "
                          "       0.0039  ok\n"
                          "  * tuned              12.00     2000     1.20x     10.0x         0.75  "
                          "       0.0039  ok\n"
                          "    cudnn-bn           120.0      200     12.0x     1.00x         0.75  "
                          "            -  ok\n"
                          "    cudnn-graph        60.00      400     6.00x         -         4096  "
                          "            -  wrong\n"
                          "        why cudnn-graph is not ok\n"
                          "    copy (limit)       10.00     2400\n");
    assert_contains(text, "Device: Some GPU");
    assert_lacks(text, "\033");
}

static void the_summary_follows(void **state) {
    struct result *result = *state;
    result->complete = false;
    result->cases[1].rows[1].timing.median_us = 160;
    const char *text = table_of(result);
    assert_contains(
        text, "  * tuned                2/2        2     1.34x     4.47x             186.0\n");
    assert_contains(text, "8x4 is 1.58x as fast overall; 16x2 wins 0 cases and 8x4 wins 2");
    assert_contains(text, "3 cases; rows: 11 ok, 2 wrong, 1 unsupported, 1 crashed");
    assert_contains(text, "incomplete");
}

static void tuned_meets_the_best_peer_of_each_case(void **state) {
    const char *text = table_of(*state);
    assert_contains(text, "Overall\n    tuned against each case's best peer: 4.47x as fast, and "
                          "ahead in 2 of 2\n    at its worst: 2.00x as fast (b)\n"
                          "    vs copy: tuned 1.34x, the best peer 6.00x\n");
}

static void mark_rows(const struct result *result) {
    text_set(&result->cases[0].rows[2].fragile, "large-mean, outlier");
    result->cases[1].rows[2].implausible = result->cases[1].rows[4].implausible = true;
    result->cases[1].expected_matches = true;
}

static void a_fragile_row_is_ranked_and_an_implausible_one_is_not(void **state) {
    mark_rows(*state);
    const char *text = table_of(*state);
    assert_contains(text, "  * tuned              12.00");
    assert_contains(text, "ok\n        fragile on large-mean, outlier\n");
    assert_contains(text, "  * 16x2               200.0");
    assert_contains(text, "    tuned              150.0");
    assert_contains(text, "ok\n        implausible: faster than memory allows\n");
    assert_contains(text,
                    "tuned                1/2        1     1.20x     10.0x                 -");
    assert_contains(text, "10.00x as fast, and ahead in 1 of 1");
    assert_contains(text, "11 ok (1 fragile, 2 implausible), 2 wrong");
    assert_contains(text, "b\n    The expected output matches the reference.\n");
}

static void a_terminal_gets_the_grid_and_then_the_failures(void **state) {
    mark_rows(*state);
    const char *text = table_on(80, *state);
    assert_contains(text, "case   tuned    16x2     8x4 cudnn-bn cudnn-graph    copy\n"
                          "a    *~12.00   40.00   20.00    120.0       wrong   10.00\n"
                          "b     ?150.0  *200.0   400.0    600.0      ?300.0   100.0\n"
                          "c      *8.00   10.00   wrong  crashed           -    5.00\n");
    assert_contains(text, "cudnn-bn: crashed on c\n    why cudnn-bn is not ok\n");
    assert_contains(text, "tuned: fragile on large-mean, outlier\n    a\n");
    assert_contains(text, "matches the reference in 1 case.");
    assert_true(strstr(text, "8x4: wrong on c") < strstr(text, "Summary of"));
}

static void the_headline_names_a_plugin(void **state) {
    const struct result *result = *state;
    for (size_t i = 0; i < result->case_count; i++)
        text_set(&result->cases[i].rows[1].plugin, "libmine.so");
    assert_contains(table_of(result),
                    "Overall\n    8x4: 2 ok, 1 wrong; 2.83x the copy's time; 0.47x as fast as the "
                    "best built-in\n    8x4 against each case's best peer: 2.12x as fast");
}

static void any_text_stays_text_and_fits(void **state) {
    const struct result *result = *state;
    struct row *row = &result->cases[0].rows[0];
    cJSON_ReplaceItemInObject(result->cases[0].keys, "name",
                              cJSON_CreateString("\033[2J%s\n\xc2\x9b\xff caf\xc3\xa9"));
    text_set(&row->provider, "%0150d", 1);
    text_set(&row->reason, "%0300d", 2);
    for (int i = 0; i < 60; i++)
        row_add_note(row, "\xe5\xb1\xa4\t");
    shell_append(&row->reproduce, "innorm-bench");
    for (int i = 0; i < 9; i++) {
        shell_append(&row->reproduce, "--set");
        shell_append(&row->reproduce, "name=it's --odd");
    }
    row->error_units = row->timing.median_us = row->vs_copy = 1.5e300;
    const char *text = table_of(result);
    assert_contains(text, "\\x1b[2J%s\\x0a\\xc2\\x9b\\xff caf\xc3\xa9");
    assert_contains(text, "--set 'name=it'\\''s --odd' \\\n");
    assert_contains(text, " 1.5e+300x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SAMPLE(a_case_shows_every_figure_and_the_winner),
        WITH_SAMPLE(the_summary_follows),
        WITH_SAMPLE(tuned_meets_the_best_peer_of_each_case),
        WITH_SAMPLE(a_fragile_row_is_ranked_and_an_implausible_one_is_not),
        WITH_SAMPLE(a_terminal_gets_the_grid_and_then_the_failures),
        WITH_SAMPLE(the_headline_names_a_plugin),
        WITH_SAMPLE(any_text_stays_text_and_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
