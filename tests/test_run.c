/* The runner on the CPU device, with providers that go wrong in each way that it must survive. */
#include "device/host.h"
#include "support/quirks.h"
#include "support/runs.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

static const struct run_options checking = {
    .device = {DEVICE_CPU, 0}, .threads = 1, .check_only = true};
static const struct run_options timing = {.device = {DEVICE_CPU, 0}, .threads = 1};

static struct result result;

static struct bench_case small_case(int64_t channels) {
    struct bench_case c;
    case_init(&c);
    c.problem.dtype = c.problem.output_dtype = INNORM_FP32;
    c.problem.n = 2;
    c.problem.c = channels;
    c.w = 7;
    case_finish(&c);
    return c;
}

static const struct row *run_case(const char *names, struct run_options options,
                                  struct bench_case c) {
    result_free(&result);
    result = run_providers(&quirky_providers, names, options, &c, 1);
    return result.cases[0].rows;
}

static void assert_row(const struct row *row, enum row_status status, const char *reason) {
    if (row->status != status)
        fail_msg("%s is %s: %s", row->provider, row_status_name(row->status), row->reason);
    if (reason)
        assert_contains(row->reason, reason);
}

static int no_worker_is_left(void **state) {
    (void)state;
    result_free(&result);
    return waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD ? 0 : -1;
}

static void each_fault_costs_its_own_row_only(void **state) {
    (void)state;
    static const struct {
        const char *names;
        enum row_status status;
        const char *reason;
    } faults[] = {
        {"ours:wrong,cpu", ROW_WRONG, "expected"},
        {"ours:wrong-mean,cpu", ROW_WRONG, "mean"},
        {"ours:overruns,cpu", ROW_WRONG, "wrote past the end of its output"},
        {"ours:underruns,cpu", ROW_WRONG, "wrote before the start of its output"},
        {"ours:overruns-workspace,cpu", ROW_WRONG, "wrote past the end of its workspace"},
        {"ours:scribbles,cpu", ROW_WRONG, "changed its input x"},
        {"ours:wavers,cpu", ROW_WRONG, "on a repeated call: the same input gave different bits"},
        {"peer:wavers,cpu", ROW_OK, NULL},
        {"ours:wrong-late,cpu", ROW_WRONG, "probe timed: "},
        {"ours:keeps-pointers,cpu", ROW_WRONG, "probe timed: "},
        {"ours:unpinned,cpu", ROW_UNSUPPORTED, "does not suit these tensors"},
        {"ours:refuses,cpu", ROW_UNSUPPORTED, "not today"},
        {"absent,cpu", ROW_UNSUPPORTED, "built without it"},
        {"elsewhere,cpu", ROW_UNSUPPORTED, "--device cuda"},
        {"ours:greedy,cpu", ROW_SKIPPED, "workspace"},
        {"ours:fails,cpu", ROW_CRASHED, "launch failed"},
        {"ours:aborts,cpu", ROW_CRASHED, "while preparing: Aborted"},
        {"ours:crashes,cpu", ROW_CRASHED, "while running: Segmentation fault"},
        {"ours:crashes-late,cpu", ROW_CRASHED, "while being timed"},
        {"ours:exits,cpu", ROW_CRASHED, "exited with status 0"},
    };
    struct bench_case c = small_case(3);
    c.save_stats = true;
    c.offset = 1;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const struct row *rows = run_case(faults[i].names, timing, c);
        assert_row(&rows[0], faults[i].status, faults[i].reason);
        assert_row(&rows[1], ROW_OK, NULL);
        assert_true(rows[1].vs_copy > 0);
    }
}

static void a_failure_gives_the_command_that_shows_it(void **state) {
    (void)state;
    const struct row *rows = run_case("ours:wrong,ours:wrong-late,cpu", timing, small_case(3));
    assert_contains(rows[0].reproduce, "innorm-bench check --shape 2x3x");
    assert_contains(rows[0].reproduce, " --device cpu --providers ours:wrong --threads 1");
    assert_int_equal(rows[0].timing.sample_count, 0);
    assert_true(fabs(rows[0].max_abs_error - 1) < 1e-4);
    assert_contains(rows[1].reproduce, "innorm-bench --shape");
    assert_string_equal(rows[1].probe, "timed");
    assert_null(rows[2].reproduce);
}

static void a_hang_times_out(void **state) {
    (void)state;
    struct run_options options = checking;
    options.timeout_s = 0.5;
    const struct row *rows = run_case("cpu,ours:hangs,ours:aborts", options, small_case(3));
    assert_row(&rows[0], ROW_OK, NULL);
    assert_row(&rows[1], ROW_TIMEOUT, "while running: no answer in 0.5 s");
    assert_row(&rows[2], ROW_CRASHED, "while preparing");
}

static void a_provider_that_crashed_runs_the_next_case(void **state) {
    (void)state;
    struct bench_case cases[] = {small_case(2), small_case(3), small_case(4)};
    result = run_providers(&quirky_providers, "ours:crashes", checking, cases, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(case_text(&result.cases[i], "id"), cases[i].id);
        assert_row(result.cases[i].rows, i == 1 ? ROW_CRASHED : ROW_OK, NULL);
    }
}

static void a_signal_keeps_the_finished_cases(void **state) {
    (void)state;
    struct bench_case cases[] = {small_case(2), small_case(3), small_case(4), small_case(5)};
    struct provider_list list;
    struct error err;
    int stop_signal;
    assert_true(provider_list_parse(&list, &quirky_providers, "ours:interrupts", &err));
    struct run_request request = {
        .options = checking, .cases = cases, .case_count = 4, .providers = &list};
    assert_false(run_collect(&request, &result, &stop_signal, &err));
    assert_int_equal(stop_signal, SIGTERM);
    assert_int_equal(result.case_count, 2);
    assert_false(result.complete);
    provider_list_free(&list);
}

static void the_fastest_correct_candidate_stands(void **state) {
    (void)state;
    const struct row *row = run_case("choice:refuses+slow+wrong+sound", timing, small_case(3));
    assert_row(row, ROW_OK, NULL);
    assert_string_equal(row->detail, "sound");
    assert_contains(row->notes, "1 of its 4 candidates failed");
    assert_int_equal(row->candidate_count, 4);
    assert_int_equal(row->candidates[0].status, ROW_UNSUPPORTED);
    assert_true(row->candidates[1].median_us > row->candidates[3].median_us);
    assert_int_equal(row->candidates[2].status, ROW_WRONG);

    assert_string_equal(run_case("choice:wrong+slow+sound", checking, small_case(3))->detail,
                        "slow");
    assert_row(run_case("choice:refuses+overruns", checking, small_case(3)), ROW_WRONG, "past");
}

static void our_outputs_are_compared_with_the_baseline(void **state) {
    (void)state;
    const struct row *rows =
        run_case("cpu,ours:nudged,peer:sound,baseline", checking, small_case(3));
    assert_true(fabs(rows[0].max_diff_vs_cudnn / 0x1p-20 - 1) < 0.3);
    assert_true(rows[1].max_diff_vs_cudnn == 0);
    assert_true(isnan(rows[2].max_diff_vs_cudnn));
    assert_true(isnan(run_case("cpu", checking, small_case(3))->max_diff_vs_cudnn));
}

static void cold_launches_rotate_over_six_times_the_cache(void **state) {
    (void)state;
    struct bench_case c = small_case(4);
    c.w = 1 << 16;
    c.residual = true;
    case_finish(&c);
    const struct row *row = run_case("cpu", timing, c);
    const struct case_result *record = &result.cases[0];
    double bytes = 3.0 * 2 * 4 * 65536 * sizeof(float);
    double sets = fmin(fmax(ceil(6 * (double)host_cache_bytes() / bytes), 2), 256);
    assert_near(record->bytes, bytes);
    assert_true(record->buffer_sets >= fmin(sets, 200) && record->buffer_sets <= 1.5 * sets);
    assert_near(record->footprint_bytes, record->buffer_sets * bytes);
    assert_in_range(row->timing.sample_count, 7, 50);
    assert_in_range(record->copy.timing.sample_count, 7, 50);

    run_case("cpu", checking, c);
    assert_int_equal(result.cases[0].rows[0].timing.sample_count, 0);
}

/* The copy limit writes over y, and with unequal sides it reaches beyond the smaller. */
static void every_arrangement_of_buffers_survives_timing(void **state) {
    (void)state;
    struct bench_case cases[4];
    for (int i = 0; i < 4; i++) {
        cases[i] = small_case(5);
        cases[i].w = 3001;
        cases[i].residual = i % 2;
        cases[i].in_place = i < 2;
        cases[i].offset = i;
        cases[i].problem.dtype = i == 2 ? INNORM_INT8 : INNORM_FP16;
        cases[i].problem.output_dtype = i == 3 ? INNORM_UINT8 : INNORM_FP16;
        case_finish(&cases[i]);
    }
    struct run_options options = timing;
    for (int hot = 0; hot < 2; hot++) {
        options.hot = hot;
        result_free(&result);
        result = run_providers(&provider_builtins, "cpu", options, cases, 4);
        assert_all_accurate(&result);
        assert_int_equal(result.cases[0].row_count, 1);
        assert_int_equal(result.cases[0].buffer_sets == 1, hot);
    }
}

static void a_case_that_does_not_fit_is_skipped(void **state) {
    (void)state;
    struct bench_case cases[] = {small_case(512), small_case(3)};
    cases[0].w = 1 << 30;
    case_finish(&cases[0]);
    result = run_providers(&provider_builtins, "cpu", checking, cases, 2);
    assert_row(result.cases[0].rows, ROW_SKIPPED, "GiB are free");
    assert_row(result.cases[1].rows, ROW_OK, NULL);
}

static void provider_names_are_parsed(void **state) {
    (void)state;
    struct provider_list list;
    struct error err;
    assert_true(
        provider_list_parse(&list, &provider_builtins, " TUNED:threads=64:held=2 ,8x4,,8x4", &err));
    assert_int_equal(list.count, 2);
    assert_string_equal(list.choices[0].name, "tuned:threads=64:held=2");
    assert_string_equal(list.choices[0].options, "threads=64:held=2");
    assert_true(list.choices[1].named && !list.choices[1].options);
    provider_list_free(&list);

    assert_true(provider_list_parse(&list, &provider_builtins, "all", &err));
    assert_int_equal(list.count, provider_builtins.count - 2); /* without those that need Python */
    assert_false(list.choices[0].named);
    provider_list_free(&list);

    assert_false(provider_list_parse(&list, &provider_builtins, "cpu,tunde", &err));
    assert_contains(err.text, "did you mean \"tuned\"");
    assert_false(provider_list_parse(&list, &provider_builtins, "8x4:a=1", &err));
    assert_contains(err.text, "takes no options");
    assert_false(provider_list_parse(&list, &provider_builtins, ",", &err));
}

#define TEST(test) cmocka_unit_test_teardown(test, no_worker_is_left)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_fault_costs_its_own_row_only),
        TEST(a_failure_gives_the_command_that_shows_it),
        TEST(a_hang_times_out),
        TEST(a_provider_that_crashed_runs_the_next_case),
        TEST(a_signal_keeps_the_finished_cases),
        TEST(the_fastest_correct_candidate_stands),
        TEST(our_outputs_are_compared_with_the_baseline),
        TEST(cold_launches_rotate_over_six_times_the_cache),
        TEST(every_arrangement_of_buffers_survives_timing),
        TEST(a_case_that_does_not_fit_is_skipped),
        TEST(provider_names_are_parsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
