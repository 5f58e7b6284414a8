#include "cli/verdict.h"
#include "result/file.h"
#include "result/rank.h"
#include "result/summary.h"
#include "support/sample_result.h"
#include "support/testing.h"

#include <stdlib.h>

static char *printed(const struct result *result) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_true(result_print(out, result));
    fclose(out);
    return text;
}

static void medians_and_geometric_means(void **state) {
    (void)state;
    assert_near(stats_median((double[]){9, 1, 4}, 3), 4);
    assert_near(stats_median((double[]){9, 1, 4, 2}, 4), 3);
    assert_true(isnan(stats_median(NULL, 0)));
    struct geomean mean = {0};
    assert_true(isnan(geomean_value(&mean)));
    const double values[] = {2, NAN, 0, INFINITY, 8};
    for (int i = 0; i < 5; i++)
        geomean_add(&mean, values[i]);
    assert_near(geomean_value(&mean), 4);
}

static void figures_follow_from_the_samples(void **state) {
    const struct result *result = *state;
    const struct row *tuned = case_find_row(&result->cases[0], "tuned");
    assert_near(tuned->timing.median_us, 12);
    assert_near(tuned->vs_copy, 1.2);
    assert_near(tuned->gb_per_s, 2000);
}

static void a_wrong_row_never_wins_or_stands_for_cudnn(void **state) {
    const struct case_result *cases = ((const struct result *)*state)->cases;
    assert_string_equal(case_winner(&cases[2])->provider, "tuned");
    assert_near(case_speedup(&cases[0], case_winner(&cases[0])), 10);
    assert_near(case_speedup(&cases[1], case_winner(&cases[1])), 2);
    assert_true(isnan(case_speedup(&cases[2], case_winner(&cases[2]))));
}

static void the_summary_weighs_by_count(void **state) {
    struct summary summary;
    assert_true(summary_make(&summary, *state));
    assert_int_equal(summary.group_count, 2);
    const struct group_summary *nhwc = &summary.groups[0];
    const struct provider_summary *tuned = &nhwc->providers[2], *graph = &nhwc->providers[4];
    assert_near(nhwc->copy_total_us, 130);
    assert_near(tuned->total_us, 186);
    assert_near(geomean_value(&tuned->vs_copy), sqrt(1.2 * 1.5));
    assert_near(geomean_value(&tuned->speedup), sqrt(20));
    assert_int_equal(tuned->wins, 2);
    assert_true(isnan(graph->total_us));
    assert_near(geomean_value(&graph->vs_copy), 3);
    assert_near(geomean_value(&nhwc->rival_ratio), 1);
    assert_int_equal(summary.groups[1].rival_ratio.count, 0);
    summary_free(&summary);
}

static void a_file_reads_back_the_same(void **state) {
    struct result *result = *state;
    struct row *row = &result->cases[0].rows[0];
    row->error_units = INFINITY;
    row->timing.samples_us[0] = 123.456789;
    row_add_note(row, "one");
    row_add_note(row, "two \"\n\xff");
    row_add_candidate(row, "mode")->median_us = 7;
    char *text = printed(result);
    assert_contains(text, "\"samples_us\":[123.46,20,40]");

    struct result again;
    struct error err;
    assert_true(result_parse(&again, text, strlen(text), &err));
    char *text_again = printed(&again);
    assert_string_equal(text, text_again);
    row = &again.cases[0].rows[0];
    assert_true(isinf(row->error_units) && isnan(row->max_abs_error));
    assert_string_equal(row->notes, "one; two \"\n?");
    assert_near(row->candidates[0].median_us, 7);
    result_free(&again);

    for (size_t size = 0; size < strlen(text) - 1; size += 37)
        assert_false(result_parse(&again, text, size, &err));
    free(text_again);
    free(text);
}

#define WITH_CASE(fields)                                                                          \
    "{\"schema\":1,\"complete\":true,\"environment\":{},\"new\":1,\"cases\":[{" fields "}]}"
#define WITH_ROW(fields) WITH_CASE("\"id\":\"a\",\"results\":[{" fields "}]")

static void bad_files_are_refused_with_the_place(void **state) {
    (void)state;
    static const char *const files[][2] = {
        {"{\"C\":3}", "not a result file"},
        {"{\"schema\":2}", "schema is 2"},
        {"{}\n\nx", "line 3"},
        {WITH_CASE("\"results\":[]"), "case 1: \"id\""},
        {WITH_CASE("\"id\":\"a\""), "case 1: \"results\""},
        {WITH_ROW("\"provider\":\"p\""), "row 1: \"status\""},
        {WITH_ROW("\"status\":\"ok\""), "row 1: \"provider\""},
        {WITH_ROW("\"provider\":\"p\",\"status\":\"ok\",\"samples_us\":[-1]"), "\"samples_us\""},
    };
    struct result result;
    struct error err;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        assert_false(result_parse(&result, files[i][0], strlen(files[i][0]), &err));
        assert_contains(err.text, files[i][1]);
    }
    const char *newer = WITH_ROW("\"provider\":\"p\",\"status\":\"ok\",\"new\":[],\"detail\":null");
    assert_true(result_parse(&result, newer, strlen(newer), &err));
    result_free(&result);
}

static void exit_codes_come_in_order(void **state) {
    struct result *result = *state;
    struct provider_choice graph = {.name = "cudnn-graph", .named = true};
    const struct provider_list none = {0}, named = {&graph, 1};
    const struct options plain = {0}, strict = {.strict = true};
    struct error why;
    assert_int_equal(verdict_of_case(&result->cases[0], &plain), EXIT_OK);
    assert_int_equal(verdict_of_case(&result->cases[0], &strict), EXIT_FAULT);

    struct result last = {.cases = &result->cases[2], .case_count = 1};
    struct row *rows = last.cases->rows;
    assert_int_equal(verdict_of_run(&last, &named, &plain, &why), EXIT_FAULT);
    assert_string_equal(why.text, "c: 8x4: wrong");
    rows[1].status = ROW_OK;
    assert_int_equal(verdict_of_run(&last, &none, &plain, &why), EXIT_OK);
    assert_int_equal(verdict_of_run(&last, &none, &strict, &why), EXIT_FAULT);
    assert_int_equal(verdict_of_run(&last, &named, &plain, &why), EXIT_MACHINE);
    assert_int_equal(verdict_of_run(result, &named, &plain, &why), EXIT_OK);
    rows[0].status = rows[1].status = rows[2].status = ROW_SKIPPED;
    assert_int_equal(verdict_of_run(result, &none, &plain, &why), EXIT_MACHINE);
    text_set(&result->cases[1].mismatch, "differs");
    assert_int_equal(verdict_of_run(result, &none, &plain, &why), EXIT_FAULT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(medians_and_geometric_means),
        WITH_SAMPLE(figures_follow_from_the_samples),
        WITH_SAMPLE(a_wrong_row_never_wins_or_stands_for_cudnn),
        WITH_SAMPLE(the_summary_weighs_by_count),
        WITH_SAMPLE(a_file_reads_back_the_same),
        cmocka_unit_test(bad_files_are_refused_with_the_place),
        WITH_SAMPLE(exit_codes_come_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
