/* The selftest and accuracy commands, end to end, on the CPU. */
#include "result/file.h"
#include "support/sandbox.h"

#include <stdio.h>

static void every_broken_provider_is_caught(void **state) {
    (void)state;
    const char *names[] = {"dropped-tail",
                           "s-minus-1",
                           "constant-statistics",
                           "neighbour-statistics",
                           "swapped-layout",
                           "fp16-sums",
                           "mean-of-squares",
                           "raised-epsilon",
                           "ignored-scale",
                           "padding-in-statistics",
                           "unwritten-element",
                           "one-nan",
                           "write-past-end",
                           "changed-input",
                           "first-time-only",
                           "wears-out",
                           "stale-statistics",
                           "fingerprint",
                           "fixed-epsilon",
                           "dropped-last",
                           "dropped-first",
                           "idles",
                           "cancels",
                           "squares-overflow",
                           "first-as-shift",
                           "group-boundaries",
                           "no-spread",
                           "group-dropped-last",
                           "channel-dropped-last",
                           "group-fixed-epsilon",
                           "lone-scale",
                           "first-sample-weights",
                           "pre-bias-uncounted",
                           "fp16-pre-bias",
                           "folded-pre-bias",
                           "given-ignored",
                           "given-deviation",
                           "post-op-order",
                           "one-operand",
                           "no-mean-term",
                           "no-projection",
                           "no-slope",
                           "one-sample-dscale",
                           "accumulates",
                           "fp16-gradient-sums",
                           "changing-order",
                           "stale-sums",
                           "dropped-last-dy"};
    const char *out =
        expect_exit(0, "bench selftest --device cpu | tr -s ' \\n' ' '; exit $PIPESTATUS")->out;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char line[64];
        snprintf(line, sizeof line, " %s caught ", names[i]);
        assert_contains(out, line);
    }
    assert_contains(out, "Caught 51 of 51 broken providers; the sound ones passed 26 of 26 runs.");
    assert_contains(out, " folded-weights ok ");
    const char *causes[] = {"the variance is divided by S - 1",
                            "it uses a neighbour's statistics",
                            "the scale is ignored",
                            "it uses the first sample's scale and bias for all",
                            "it uses an epsilon of 1e-06, and not 1e-05",
                            "it uses the statistics of an earlier call",
                            "the term mean(g) is missing",
                            "the term x^ * mean(g * x^) is missing"};
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        char line[96];
        snprintf(line, sizeof line, "likely cause: %s", causes[i]);
        assert_contains(out, line);
    }
}

static void selftest_passes_on_the_gpu(void **state) {
    (void)state;
    if (!*expect_exit(
              0,
              "bench check --shape 1x1x2 --device cuda >/dev/null 2>&1; [ $? = 3 ] || echo present")
              ->out)
        skip();
    expect_exit(0, "bench selftest --device cuda");
}

static void accuracy_prints_and_saves_both_sweeps(void **state) {
    (void)state;
    const char *out =
        expect_exit(
            0, "bench accuracy --device cpu --providers cpu --set N=1 --set C=1 --output a.json")
            ->out;
    assert_contains(out, "Error against mean / deviation");
    assert_contains(out, "Error against instance size");
    struct result result;
    struct error err;
    assert_true(result_load(&result, "a.json", &err));
    assert_true(result.complete);
    assert_int_equal(result.case_count, 12);
    assert_true(case_number(&result.cases[11], "W", 0) == 2097152);
    for (size_t i = 0; i < result.case_count; i++)
        assert_true(case_find_row(&result.cases[i], "cpu")->error_units <= 16);
    result_free(&result);
}

static void accuracy_refuses_cases_that_it_would_not_run(void **state) {
    (void)state;
    assert_contains(expect_exit(2, "bench accuracy --set shape=2x3x4")->err, "makes its own cases");
    assert_lacks(expect_exit(0, "bench accuracy --help")->out, "--config");
    assert_contains(expect_exit(2, "bench accuracy --dtype fp17")->err, "fp17");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(every_broken_provider_is_caught),
        SANDBOXED(selftest_passes_on_the_gpu),
        SANDBOXED(accuracy_prints_and_saves_both_sweeps),
        SANDBOXED(accuracy_refuses_cases_that_it_would_not_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
