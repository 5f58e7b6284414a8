/* The search for launch shapes, with quirks for shapes; and pinning, saving and loading them. */
#include "result/file.h"
#include "support/quirks.h"
#include "support/runs.h"
#include "support/sandbox.h"

#include <stdlib.h>

#define SMALL " --device cpu --threads 1 --cache hot --shape 2x4x5x5 "

static const char *const *shapes; /* ends with NULL */

static void offer_shapes(const struct innorm_job *job, innorm_offer *offer, void *context) {
    (void)job;
    for (const char *const *shape = shapes; *shape; shape++)
        offer(*shape, context);
}

static struct result search(const char *const *offered) {
    struct innorm_provider provider = *quirky_providers.providers[0];
    provider.tunings = offer_shapes;
    shapes = offered;
    struct bench_case c;
    case_init(&c);
    c.problem.dtype = c.problem.output_dtype = INNORM_FP32;
    c.problem.c = 3;
    c.w = 50;
    c.save_stats = true;
    case_finish(&c);
    const struct innorm_provider *only = &provider;
    struct provider_list list;
    struct run_request request = {
        .options = {.device = {DEVICE_CPU, 0}, .threads = 1, .hot = true},
        .cases = &c,
        .case_count = 1,
        .providers = &list,
    };
    struct result result = {0};
    struct error err;
    int stop_signal;
    assert_true(provider_list_to_search(&list, &(struct provider_table){&only, 1}, &err));
    assert_true(run_collect(&request, &result, &stop_signal, &err));
    provider_list_free(&list);
    assert_int_equal(result.cases[0].rows[0].status, ROW_OK);
    assert_string_equal(result.cases[0].rows[1].provider, "ours:best");
    return result;
}

static const struct candidate_result *candidate(const struct row *row, const char *name) {
    for (size_t i = 0; i < row->candidate_count; i++)
        if (strcmp(row->candidates[i].name, name) == 0)
            return &row->candidates[i];
    fail_msg("no candidate %s", name);
    abort();
}

static void a_shape_that_the_tensors_rule_out_is_not_said_to_have_run(void **state) {
    (void)state;
    struct result result = search((const char *[]){"unpinned", "slow", NULL});
    assert_string_equal(result.cases[0].rows[1].tuning, "slow");
    assert_int_equal(candidate(&result.cases[0].rows[1], "unpinned")->status, ROW_UNSUPPORTED);
    result_free(&result);
    result = search((const char *[]){"unpinned", NULL});
    assert_int_equal(result.cases[0].rows[1].status, ROW_OK);
    assert_null(result.cases[0].rows[1].tuning);
    assert_contains(result.cases[0].rows[1].notes, "the planner's choice ran");
    result_free(&result);
}

static void every_shape_is_checked_and_the_winner_in_full(void **state) {
    (void)state;
    struct result result = search((const char *[]){"slow", "wrong", "plain", "wavers", "overruns",
                                                   "wrong-mean", "refuses", NULL});
    const struct row *best = &result.cases[0].rows[1];
    assert_int_equal(best->status, ROW_OK);
    assert_int_equal(best->candidate_count, 7);
    assert_string_equal(best->tuning, best->candidates[0].name);
    assert_true(best->error_units <= 16 && best->timing.sample_count >= 7);
    /* The runner-up differs from the planner's nudged bits, and passed without the host. */
    assert_int_equal(best->candidates[1].status, ROW_OK);
    assert_true(best->candidates[1].error_units <= 16);
    assert_contains(candidate(best, "wrong")->reason, "1 of 150 elements is wrong");
    assert_contains(candidate(best, "wavers")->reason, "different bits");
    assert_contains(candidate(best, "overruns")->reason, "past the end");
    assert_contains(candidate(best, "wrong-mean")->reason, "saved mean");
    assert_int_equal(candidate(best, "refuses")->status, ROW_UNSUPPORTED);
    assert_contains(best->notes, "4 of its 7 candidates failed");
    result_free(&result);
}

static void a_failed_search_names_its_shape(void **state) {
    (void)state;
    struct result result = search((const char *[]){"wrong", NULL});
    assert_int_equal(result.cases[0].rows[1].status, ROW_WRONG);
    assert_contains(result.cases[0].rows[1].reproduce, "--providers ours:wrong");
    result_free(&result);
    result = search((const char *[]){"plain", "crashes", NULL});
    assert_int_equal(result.cases[0].rows[1].status, ROW_CRASHED);
    assert_contains(result.cases[0].rows[1].reason, "crashes: while running");
    assert_contains(result.cases[0].rows[1].reproduce, "innorm-bench tune ");
    result_free(&result);
}

static void winners_are_saved_and_loaded(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(
        0, "bench tune" SMALL "--dtype fp32,fp16,int8 --output r.json --save-tunings t.json");
    assert_contains(run->out, "cpu:best");
    assert_contains(run->out, "Planner over best, in 3 cases");
    assert_contains(expect_exit(0, "bench report r.json")->out, "Planner over best, in 3 cases");
    run = expect_exit(0, "sed -i 's/isa=[a-z0-9:=]*/isa=portable/' t.json; bench check" SMALL
                         "--dtype fp32,bf16 --tunings t.json --output -");
    assert_contains(run->out, "\"detail\":\"portable");
    assert_contains(run->out, "ran the saved shape isa=portable");
    assert_contains(run->out, "no shape is saved");
    assert_contains(run->err, "ran in 1 of 2 cases");

    run = expect_exit(0, "sed s/portable/gone/ t.json > u.json; bench check" SMALL
                         "--tunings u.json --quiet --output -");
    assert_contains(run->out, "the saved shape no longer fits (");
    assert_contains(run->err, "no longer fits in 1 case");
    run = expect_exit(3, "sed '/\"device\"/s/:.*/: \"Other\",/' t.json > u.json; bench check" SMALL
                         "--tunings u.json");
    assert_contains(run->err, "tuned on Other");
    run = expect_exit(2, "bench check" SMALL "--tunings t.json --providers cpu:isa=portable");
    assert_contains(run->err, "not among the providers");
    assert_contains(expect_exit(2, "bench" SMALL "--tunings r.json")->err, "not a tunings file");
    expect_exit(2, "bench" SMALL "--tunings t.json --output t.json");
    expect_exit(2, "bench tune" SMALL "--save-tunings v.json --output v.json");
    expect_exit(3, "bench tune" SMALL "--save-tunings no/such/folder.json --output v.json");
}

static void every_gpu_shape_passes(void **state) {
    (void)state;
    skip_without_gpu();
    expect_exit(0, "bench tune --device cuda --cache hot --shape 4x32x24x24 --dtype fp32,fp16,int8 "
                   "--format nchw,nhwc --output r.json");
    struct result result;
    struct error err;
    assert_true(result_load(&result, "r.json", &err));
    for (size_t i = 0; i < result.case_count; i++) {
        const struct row *best = case_find_row(&result.cases[i], "tuned:best");
        assert_int_equal(best->status, ROW_OK);
        assert_true(best->candidate_count > 1);
        assert_true(best->candidates[1].error_units <= 16);
    }
    result_free(&result);
}

static void a_misspelt_key_is_a_usage_error(void **state) {
    (void)state;
    assert_contains(expect_exit(2, "bench" SMALL "--providers tuned:thraeds=64")->err,
                    "unknown key \"thraeds\"");
    assert_contains(expect_exit(2, "bench" SMALL "--providers cpu:iza=avx2")->err, "isa=portable");
}

static void a_profile_launches_once(void **state) {
    (void)state;
    struct bench_case c;
    case_init(&c);
    c.problem.dtype = c.problem.output_dtype = INNORM_FP32;
    c.w = 9;
    case_finish(&c);
    struct run_options options = {
        .device = {DEVICE_CPU, 0}, .threads = 1, .check_only = true, .profile = true};
    /* `wavers` would fail on a second call. */
    struct result result =
        run_providers(&quirky_providers, "ours:wavers,choice:plain+aborts", options, &c, 1);
    assert_int_equal(result.cases[0].rows[0].status, ROW_OK);
    assert_int_equal(result.cases[0].rows[1].status, ROW_OK);
    result_free(&result);
    assert_lacks(expect_exit(0, "bench" SMALL "--profile --output -")->out, "median_us");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shape_that_the_tensors_rule_out_is_not_said_to_have_run),
        cmocka_unit_test(every_shape_is_checked_and_the_winner_in_full),
        cmocka_unit_test(a_failed_search_names_its_shape),
        SANDBOXED(winners_are_saved_and_loaded),
        SANDBOXED(every_gpu_shape_passes),
        SANDBOXED(a_misspelt_key_is_a_usage_error),
        SANDBOXED(a_profile_launches_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
