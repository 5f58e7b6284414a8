/* The gate's verdicts, on samples recorded on an H100 and then changed in known ways. */
#include "gate/compare.h"
#include "gate/simulation.h"
#include "gate/spread.h"
#include "result/file.h"
#include "result/stats.h"
#include "support/testing.h"

#include <stdlib.h>

/* Places in the recording. The largest case takes 51 us, and the smallest 4.9 us. */
enum { LARGEST = 0, SMALLEST = 7, CASES = 10 };
enum { COPY = -1, OURS = 0, PEER = 2, ROWS = 3 };

static struct result before, after;
static struct compare_options options;
static struct comparison comparison;
static unsigned short seed[3];

static void load(struct result *run) {
    struct error err;
    result_free(run);
    if (!result_load(run, "tests/recorded/h100.json", &err))
        fail_msg("%s", err.text);
}

static struct row *row_at(struct result *run, int place, int row) {
    return row == COPY ? &run->cases[place].copy : &run->cases[place].rows[row];
}

/* Changes `count` of the samples, or all that there are. */
static void change_some(struct row *row, size_t count, double scale, double offset_us) {
    struct timing *timing = &row->timing;
    for (size_t i = 0; i < count && i < timing->sample_count; i++)
        timing->samples_us[i] = timing->samples_us[i] * scale + offset_us;
    timing->median_us = stats_median(timing->samples_us, timing->sample_count);
}

static void slow(int place, int row, double scale) {
    change_some(row_at(&after, place, row), SIZE_MAX, scale, 0);
}

static void change_machine(struct result *run, double scale, double offset_us) {
    for (int place = 0; place < CASES; place++)
        for (int row = COPY; row < ROWS; row++)
            change_some(row_at(run, place, row), SIZE_MAX, scale, offset_us);
}

/* Another process of the same binary: every row drifts by up to 0.85%, which makes a deviation of
 * 0.7% between two, and half have slow launches. */
static void rerun(struct result *run) {
    load(run);
    for (int place = 0; place < CASES; place++)
        for (int row = COPY; row < ROWS; row++)
            change_some(row_at(run, place, row), SIZE_MAX, 0.9915 + 0.017 * erand48(seed), 0);
    change_machine(run, 1, erand48(seed) < 0.5 ? 0.35 : 0);
}

static int set_up(void **state) {
    (void)state;
    memset(seed, 1, sizeof seed);
    options = (struct compare_options){"a.json", "b.json", .threshold = COMPARE_DEFAULT_THRESHOLD};
    load(&before);
    load(&after);
    change_machine(&after, 1.0001, 0);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    comparison_free(&comparison);
    result_free(&before);
    result_free(&after);
    return 0;
}

static enum outcome gate(void) {
    comparison_free(&comparison);
    assert_true(compare_runs(&comparison, &before, &after, &options));
    return comparison.outcome;
}

static const struct compared_row *judged(int place, int row) {
    return &comparison.rows[place * ROWS + row];
}

static void set_fact(struct result *run, const char *key, const char *json) {
    cJSON_DeleteItemFromObject(run->environment, key);
    cJSON_AddItemToObject(run->environment, key, cJSON_Parse(json));
}

#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(every_pair_of_ten_runs_of_one_binary_passes) {
    for (int first = 0; first < 10; first++) {
        for (int second = first + 1; second < 10; second++) {
            memset(seed, first, sizeof seed);
            rerun(&before);
            memset(seed, second, sizeof seed);
            rerun(&after);
            assert_int_equal(gate(), OUTCOME_PASS);
            assert_int_equal(comparison.counts[CHANGE_SAME], CASES * ROWS);
        }
    }
}

TEST(ten_percent_is_caught) {
    for (int place = 0; place < CASES; place++) {
        load(&before);
        load(&after);
        change_machine(&after, 1, place % 2 ? 0.35 : 0);
        slow(place, OURS, place == SMALLEST ? 1.12 : 1.1);
        assert_int_equal(gate(), OUTCOME_REGRESSED);
        assert_int_equal(comparison.counts[CHANGE_SLOWER], 1);
        assert_true(judged(place, OURS)->low < 1.1 && judged(place, OURS)->high > 1.1);
    }
}

TEST(verdicts_follow_the_ratio) {
    static const struct {
        double scale;
        enum change change;
        enum outcome outcome;
    } steps[] = {{0.8, CHANGE_FASTER, OUTCOME_PASS},      {0.96, CHANGE_SAME, OUTCOME_PASS},
                 {1.03, CHANGE_SAME, OUTCOME_PASS},       {1.043, CHANGE_NOISY, OUTCOME_UNDECIDED},
                 {1.06, CHANGE_NOISY, OUTCOME_UNDECIDED}, {1.08, CHANGE_SLOWER, OUTCOME_REGRESSED}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        load(&after);
        slow(LARGEST, OURS, steps[i].scale);
        assert_int_equal(gate(), steps[i].outcome);
        assert_int_equal(judged(LARGEST, OURS)->change, steps[i].change);
        assert_near(judged(LARGEST, OURS)->ratio, steps[i].scale);
    }
}

TEST(the_floor_and_the_thresholds_apply) {
    options.threshold = 3;
    slow(SMALLEST, OURS, 1.06);
    assert_int_equal(gate(), OUTCOME_PASS);
    assert_contains(judged(SMALLEST, OURS)->note, "0.4 us");
    slow(LARGEST, OURS, 1.06);
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    cJSON_AddNumberToObject(after.cases[LARGEST].keys, "threshold", 9);
    assert_int_equal(gate(), OUTCOME_PASS);
    slow(SMALLEST, OURS, 1.02); /* 0.4 us in all */
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
}

TEST(a_threshold_under_the_drift_is_undecided) {
    options.threshold = 1;
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_contains(judged(LARGEST, OURS)->note, "the noise alone");
}

TEST(a_slowdown_at_the_threshold_seldom_passes) {
    for (enum procedure procedure = BY_COMPARE; procedure <= BY_ROUNDS; procedure++)
        for (int machine = 0; machine <= 10; machine += 5)
            assert_true(simulate((struct scenario){procedure, 1, 5, machine}, 2000).pass < 0.05);
    assert_true(simulate((struct scenario){BY_BASELINE, 40, 5, 0}, 500).pass < 0.05);
}

TEST(unchanged_code_passes_and_ten_percent_fails) {
    assert_true(simulate((struct scenario){BY_COMPARE, 40, 0, 0}, 200).pass > 0.95);
    assert_true(simulate((struct scenario){BY_COMPARE, 40, 10, 0}, 200).regressed > 0.95);
}

/* The last case was measured again, in a process whose launches differ from the first one's. */
TEST(slow_launches_hide_no_slowdown) {
    for (int sign = -1; sign <= 1; sign += 2) {
        load(&after);
        slow(CASES - 1, OURS, 1.05);
        change_machine(&after, 1, sign < 0 ? 0.35 : 0);
        for (int row = COPY; row < ROWS; row++)
            change_some(row_at(&after, CASES - 1, row), SIZE_MAX, 1, sign * 0.35);
        assert_int_equal(gate(), OUTCOME_UNDECIDED);
    }
}

TEST(a_faster_machine_hides_no_slowdown) {
    change_machine(&after, 0.9, 0);
    slow(LARGEST, OURS, 1.05);
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_contains(judged(LARGEST, OURS)->note, "machine is faster");
}

TEST(a_cpu_copy_that_jumps_excuses_nothing) {
    set_fact(&before, "device_kind", "\"cpu\"");
    set_fact(&after, "device_kind", "\"cpu\"");
    change_machine(&after, 3, 0);
    assert_int_equal(gate(), OUTCOME_PASS);
    slow(LARGEST, COPY, 1.4);
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_contains(judged(LARGEST, OURS)->note, "does not explain");
}

TEST(an_implausible_time_decides_nothing) {
    slow(LARGEST, OURS, 0.01);
    row_at(&after, LARGEST, OURS)->implausible = true;
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_int_equal(judged(LARGEST, OURS)->change, CHANGE_NOISY);
    assert_contains(judged(LARGEST, OURS)->note, "faster than memory allows");
    assert_contains(comparison.summary, "faster than memory allows");
    assert_float_equal(comparison.geomean, 1, 1e-3);
    row_fail(row_at(&before, LARGEST, OURS), ROW_UNSUPPORTED, "not yet");
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    for (int swap = 0; swap < 2; swap++) {
        options.base_label = swap ? "8x4" : "16x2";
        options.new_label = swap ? "16x2" : "8x4";
        comparison_free(&comparison);
        assert_true(compare_providers(&comparison, &after, &options));
        assert_int_equal(comparison.rows[LARGEST].change, CHANGE_NOISY);
    }
}

static bool first_case_only(const void *context, const struct case_result *record,
                            const char *provider) {
    (void)context;
    return provider ? strcmp(provider, "16x2") == 0 : record == before.cases;
}

TEST(more_rows_ask_for_more_evidence) {
    assert_float_equal(normal_quantile(0.025), 1.95996, 1e-4);
    slow(LARGEST, OURS, 1.068);
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    options.selects = first_case_only;
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    assert_int_equal(comparison.row_count, 1);
}

TEST(slow_launches_are_not_slower_code) {
    change_machine(&after, 1, 0.35);
    assert_int_equal(gate(), OUTCOME_PASS);
    assert_float_equal(judged(SMALLEST, OURS)->ratio, 1, 1e-3);
    assert_contains(comparison.machine, "0.35 us longer");
}

TEST(a_slower_machine_is_not_slower_code) {
    change_machine(&after, 1.3, 0);
    assert_int_equal(gate(), OUTCOME_PASS);
    assert_contains(comparison.machine, "machine is slower: the copy takes 1.30x");
    slow(LARGEST, OURS, 1.1);
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    assert_float_equal(judged(LARGEST, OURS)->ratio, 1.1, 1e-3);
}

TEST(an_uncertain_machine_decides_nothing) {
    slow(LARGEST, COPY, 1.3);
    slow(LARGEST, OURS, 1.3);
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_contains(judged(LARGEST, OURS)->note, "no peer");
    load(&after);
    change_machine(&after, 0.8, 0);
    assert_int_equal(gate(), OUTCOME_PASS);
    slow(LARGEST, OURS, 1.25);
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
}

TEST(slower_code_everywhere_is_not_the_machine) {
    for (int place = 0; place < CASES; place++)
        for (int row = 0; row < ROWS; row++)
            slow(place, row, 1.2);
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    assert_null(comparison.machine);
}

/* It starts partway through the run, and delays some share of the samples of each timing. */
TEST(a_second_process_is_never_a_regression) {
    for (int i = 0; i < 100; i++) {
        rerun(&after);
        for (int place = i % (CASES - 2); place < CASES; place++)
            for (int row = COPY; row < ROWS; row++)
                change_some(row_at(&after, place, row), (size_t)(25 * erand48(seed)), 2.5, 0);
        if (gate() == OUTCOME_REGRESSED)
            fail_msg("trial %d: %s", i, comparison.summary);
    }
}

TEST(what_nvml_saw_withholds_a_regression) {
    slow(LARGEST, OURS, 2);
    set_fact(&after, "other_gpu_processes", "1");
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_contains(comparison.machine, "another process");
    set_fact(&after, "other_gpu_processes", "0");
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    after.cases[LARGEST].conditions = cJSON_Parse("{\"throttling\": [\"power\"]}");
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    before.cases[LARGEST].conditions = cJSON_Duplicate(after.cases[LARGEST].conditions, true);
    assert_int_equal(gate(), OUTCOME_REGRESSED);
}

TEST(scatter_or_few_samples_rule_nothing_out) {
    struct row *row = row_at(&after, LARGEST, OURS);
    change_some(row, 1, 5, 0);
    assert_int_equal(gate(), OUTCOME_PASS);
    change_some(row, 11, 1.5, 0);
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    row->timing.sample_count = 1;
    assert_int_equal(gate(), OUTCOME_UNDECIDED);
    assert_contains(judged(LARGEST, OURS)->note, "too few samples");
}

TEST(peers_inform) {
    slow(LARGEST, PEER, 2);
    row_fail(row_at(&after, 1, PEER), ROW_UNSUPPORTED, "no cuDNN");
    row_fail(row_at(&after, 2, PEER), ROW_WRONG, "off");
    assert_int_equal(gate(), OUTCOME_PASS);
    assert_int_equal(judged(LARGEST, PEER)->change, CHANGE_SLOWER);
    options.strict = true;
    assert_int_equal(gate(), OUTCOME_BROKEN);
}

TEST(rows_go_missing_appear_and_break) {
    row_fail(row_at(&before, 1, OURS), ROW_WRONG, "off");
    assert_int_equal(gate(), OUTCOME_PASS);
    assert_int_equal(judged(1, OURS)->change, CHANGE_NEW);
    row_fail(row_at(&after, 2, OURS), ROW_SKIPPED, "no memory");
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    assert_string_equal(judged(2, OURS)->note, "skipped: no memory");
    options.allow_missing = true;
    assert_int_equal(gate(), OUTCOME_PASS);
    row_fail(row_at(&after, 3, OURS), ROW_CRASHED, "SIGSEGV");
    after.complete = false;
    assert_int_equal(gate(), OUTCOME_BROKEN);
}

TEST(unlike_runs_are_refused) {
    set_fact(&after, "device", "\"another card\"");
    change_machine(&after, 2, 0);
    assert_int_equal(gate(), OUTCOME_INCOMPARABLE);
    assert_int_equal(comparison.row_count, 0);
    assert_string_equal(comparison.facts->new_value, "another card");
    options.by_vs_copy = true;
    assert_int_equal(gate(), OUTCOME_PASS);
    slow(LARGEST, OURS, 1.2);
    assert_int_equal(gate(), OUTCOME_REGRESSED);
    before.complete = false;
    assert_int_equal(gate(), OUTCOME_INCOMPARABLE);
}

TEST(a_join_of_only_peers_never_passes) {
    options.allow_missing = true;
    for (int place = 0; place < CASES; place++)
        for (int row = 0; row < PEER; row++)
            row_fail(row_at(&after, place, row), ROW_UNSUPPORTED, "gone");
    assert_int_equal(gate(), OUTCOME_INCOMPARABLE);
}

TEST(two_providers_get_the_same_verdicts) {
    options.base_label = "16x2";
    options.new_label = "8x4";
    assert_true(compare_providers(&comparison, &before, &options));
    assert_int_equal(comparison.outcome, OUTCOME_PASS);
    assert_int_equal(comparison.rows[1].change, CHANGE_FASTER); /* 12.88 and 10.36 us */
    assert_int_equal(comparison.rows[2].change, CHANGE_SAME);   /* 14.80 and 14.56 */
    assert_int_equal(comparison.rows[9].change, CHANGE_SLOWER); /* 17.58 and 31.31 */
}

#define RECORDED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        RECORDED(every_pair_of_ten_runs_of_one_binary_passes),
        RECORDED(ten_percent_is_caught),
        cmocka_unit_test(a_slowdown_at_the_threshold_seldom_passes),
        cmocka_unit_test(unchanged_code_passes_and_ten_percent_fails),
        RECORDED(slow_launches_hide_no_slowdown),
        RECORDED(a_faster_machine_hides_no_slowdown),
        RECORDED(a_cpu_copy_that_jumps_excuses_nothing),
        RECORDED(an_implausible_time_decides_nothing),
        RECORDED(verdicts_follow_the_ratio),
        RECORDED(the_floor_and_the_thresholds_apply),
        RECORDED(a_threshold_under_the_drift_is_undecided),
        RECORDED(more_rows_ask_for_more_evidence),
        RECORDED(slow_launches_are_not_slower_code),
        RECORDED(a_slower_machine_is_not_slower_code),
        RECORDED(an_uncertain_machine_decides_nothing),
        RECORDED(slower_code_everywhere_is_not_the_machine),
        RECORDED(a_second_process_is_never_a_regression),
        RECORDED(what_nvml_saw_withholds_a_regression),
        RECORDED(scatter_or_few_samples_rule_nothing_out),
        RECORDED(peers_inform),
        RECORDED(rows_go_missing_appear_and_break),
        RECORDED(unlike_runs_are_refused),
        RECORDED(a_join_of_only_peers_never_passes),
        RECORDED(two_providers_get_the_same_verdicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
