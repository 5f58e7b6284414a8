/* Probes and the verdicts around them, from the command line. test_selftest.c has their faults. */
#include "support/plugins.h"

#define ON_CPU " --device cpu --threads 2 --output r.json --dtype fp32 "
#define CHECK "bench check" ON_CPU
#define TIME "bench --cache hot --plugin libcpu.so" ON_CPU
#define ALL "fresh, nudged, epsilon, edges, timed, large-mean, large-values, outlier"

static void auto_spares_a_timed_builtin_most_probes(void **state) {
    (void)state;
    expect_exit(0, CHECK "--shape 2x3x50");
    assert_string_equal(expect_row("cpu", ROW_OK)->probes, ALL);
    expect_exit(0, TIME "--shape 2x3x50");
    assert_string_equal(expect_row("cpu", ROW_OK)->probes, "fresh, timed");
    assert_string_equal(expect_row("my-cpu", ROW_OK)->probes, ALL);
    expect_exit(0, TIME "--shape 2x3x50 --probes all");
    assert_string_equal(expect_row("cpu", ROW_OK)->probes, ALL);
    expect_exit(0, TIME "--shape 2x3x50 --probes none && grep -q '\"probes\":\\[\\]' r.json");
}

static void a_probe_that_cannot_be_made_is_left_out(void **state) {
    (void)state;
    expect_exit(0, CHECK "--shape 2x3x1");
    assert_string_equal(expect_row("cpu", ROW_OK)->probes, "fresh, timed");
    expect_exit(0, CHECK "--shape 2x3x50 --set epsilon=0");
    assert_lacks(expect_row("cpu", ROW_OK)->probes, "epsilon");
    expect_exit(0, CHECK "--shape 2x3x50 --dtype int8 --set input_scale=1");
    assert_lacks(expect_row("cpu", ROW_OK)->probes, "epsilon");
}

static void epsilon_is_probed_near_the_limits_of_a_dtype(void **state) {
    (void)state;
    expect_exit(0, CHECK "--shape 2x3x50 --dtype int8");
    assert_contains(expect_row("cpu", ROW_OK)->probes, "epsilon");
    expect_exit(0, CHECK "--shape 2x3x50 --dtype fp16 --set epsilon=1e-12");
    assert_contains(expect_row("cpu", ROW_OK)->probes, "epsilon");
}

static void a_row_with_nothing_to_judge_is_skipped(void **state) {
    (void)state;
    expect_exit(3, CHECK "--shape 2x3x50 --set data.std=1e30");
    assert_contains(expect_row("cpu", ROW_SKIPPED)->reason, "up to 1e37");
    expect_exit(3, CHECK "--shape 2x3x50 --set data.std=1e9 --dtype fp16");
    assert_contains(expect_row("cpu", ROW_SKIPPED)->reason, "overflows its dtype");
}

static void an_expected_file_may_have_few_decimals(void **state) {
    (void)state;
    expect_exit(0, CHECK "--shape 1x2x50 --set affine=false --dump a && " CHECK
                         "--shape 1x2x50 --set affine=false --dump b --set epsilon=2e-5");
#define EXPECT(folder)                                                                             \
    CHECK "--set affine=false --set x=$(echo a/*/x.npy) --set expected=$(echo " folder             \
          "/*/reference.npy) "
    assert_contains(expect_exit(0, EXPECT("a"))->out, "matches");
    assert_true(saved_result()->cases->expected_matches);
    expect_exit(1, EXPECT("b") "--set epsilon=1e-4");
    assert_false(saved_result()->cases->expected_matches);
    expect_exit(0, EXPECT("b") "--set epsilon=1e-4 --set expected_tolerance=1e-3");
    assert_true(saved_result()->cases->expected_matches);
}

static void generated_uint8_fills_its_range(void **state) {
    (void)state;
    expect_exit(0, CHECK "--shape 4x4x1000 --dtype uint8 --dump d && "
                         "[ $(tail -c 16000 d/*/x.npy | tr -cd '\\0' | wc -c) -lt 160 ]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PLUGINS(auto_spares_a_timed_builtin_most_probes),
        WITH_PLUGINS(a_probe_that_cannot_be_made_is_left_out),
        WITH_PLUGINS(epsilon_is_probed_near_the_limits_of_a_dtype),
        WITH_PLUGINS(a_row_with_nothing_to_judge_is_skipped),
        WITH_PLUGINS(an_expected_file_may_have_few_decimals),
        WITH_PLUGINS(generated_uint8_fills_its_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
