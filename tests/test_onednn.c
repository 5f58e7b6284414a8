/* The `onednn` provider: that it is called rightly, on its fast code, and on our threads. */
#include "providers/builtin.h"
#include "support/configs.h"
#include "support/runs.h"
#include "support/sandbox.h"

static struct result result;

static int free_result(void **state) {
    (void)state;
    result_free(&result);
    return 0;
}

/* A program that was built with oneDNN may have been carried to a host without it. */
static void skip_without_library(void) {
    if (provider_unavailable(&provider_onednn))
        skip();
}

static void run_config(const char *text, bool check_only) {
    skip_without_library();
    const struct config *config = LOAD(text);
    struct run_options options = {
        .device = {DEVICE_CPU, 0}, .threads = 2, .check_only = check_only};
    result_free(&result);
    result =
        run_providers(&provider_builtins, "onednn", options, config->cases, config->case_count);
}

#define EVERY_FORMAT "\"format\": [\"nchw\", \"nhwc\", \"hwc8\", \"chw32\"]"

/* A large epsilon shows whether it is scaled with an 8-bit input. */
static void formats_scales_and_statistics_are_right(void **state) {
    (void)state;
    run_config(
        "{\"shape\": [\"2x35x9x3\", \"3x24x10\"], \"dtype\": [\"fp32\", \"int8\", \"uint8\"],"
        "\"epsilon\": 0.1, \"affine\": [true, false], \"save_stats\": true, " EVERY_FORMAT "}",
        true);
    assert_all_accurate(&result);
    assert_contains(cJSON_GetStringValue(cJSON_GetObjectItem(result.environment, "onednn")), "3.");
    assert_true(result.cases[0].rows[0].peer);
}

static void every_epilogue_is_right(void **state) {
    (void)state;
    run_config("{\"shape\": \"2x35x9\", \"dtype\": [\"fp32\", \"int8\"], \"format\": [\"nchw\", "
               "\"chw32\"],"
               "\"residual\": [false, true], \"min\": -0.5, \"max\": 1, \"activation\": [\"none\", "
               "\"relu\","
               "\"leaky_relu\", \"clamp\", \"sigmoid\", \"silu\", \"wsilu\", \"gelu\"]}",
               true);
    assert_all_accurate(&result);
}

static void the_backward_pass_is_right(void **state) {
    (void)state;
    run_config("{\"defaults\": {\"shape\": \"3x35x9\", \"dtype\": \"fp32\", \"pass\": \"backward\","
               "\"groups\": [35, 7], " EVERY_FORMAT "}, \"cases\": ["
               "{\"affine\": [true, false, \"scale\", \"bias\", \"sample\"]},"
               "{\"residual\": [false, true], \"activation\": [\"none\", \"relu\", \"silu\"],"
               "\"pre_bias\": true}, {\"activation\": \"gelu\", \"in_place\": true}]}",
               true);
    assert_all_accurate(&result);
    assert_contains(result.cases[0].rows[0].detail, "bnorm");
}

static void it_follows_tensors_that_move_while_timed(void **state) {
    (void)state;
    run_config(
        "{\"shape\": \"2x35x300\", \"dtype\": \"fp32\", \"format\": \"chw32\", \"offset\": 1,"
        "\"in_place\": true, \"residual\": true, \"save_stats\": true}",
        false);
    assert_all_accurate(&result);
    assert_true(result.cases[0].buffer_sets > 1 && result.cases[0].rows[0].timing.sample_count > 0);
}

/* Which of these oneDNN has depends on the processor. */
static void sixteen_bits_are_right_or_refused(void **state) {
    (void)state;
    run_config("{\"defaults\": {\"shape\": \"2x35x9\", \"activation\": \"relu\", " EVERY_FORMAT "},"
               "\"cases\": [{\"dtype\": [\"fp16\", \"bf16\"]}, {\"output_dtype\": \"uint8\"},"
               "{\"dtype\": \"int8\", \"output_dtype\": \"fp16\"}]}",
               true);
    for (size_t i = 0; i < result.case_count; i++) {
        const struct row *row = result.cases[i].rows;
        if (row->status == ROW_UNSUPPORTED)
            assert_contains(row->reason, "16");
        else
            assert_int_equal(row->status, ROW_OK);
    }
}

static void it_stays_off_the_reference_code(void **state) {
    (void)state;
    run_config("{\"shape\": \"2x35x9\", \"dtype\": \"fp32\", \"residual\": [false, true],"
               "\"activation\": [\"none\", \"relu\"], " EVERY_FORMAT "}",
               true);
#ifdef __x86_64__
    for (size_t i = 0; __builtin_cpu_supports("avx2") && i < result.case_count; i++)
        assert_lacks(result.cases[i].rows[0].detail, "ref");
#endif
    assert_contains(result.cases[0].rows[0].detail, "ncsp_gnorm");
}

#define CHECK "bench check --shape 2x8x9 --dtype fp32 --device cpu "

static void it_takes_the_thread_count(void **state) {
    (void)state;
    skip_without_library();
    assert_contains(expect_exit(0, "ONEDNN_VERBOSE=all " CHECK "--threads 3")->err, "nthr:3");
}

static void without_its_library_the_rest_still_runs(void **state) {
    (void)state;
    /* ASan's build puts its own search path before LD_LIBRARY_PATH. */
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
#define BROKEN "export LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH; "
    sandbox_write("libdnnl.so.3", "");
    assert_contains(expect_exit(0, BROKEN "bench list --json | grep onednn")->out, "libdnnl.so.3");
    assert_contains(expect_exit(0, BROKEN CHECK)->out, "rows: 1 ok\n");
    assert_contains(expect_exit(3, BROKEN CHECK "--providers onednn")->err, "LD_LIBRARY_PATH");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_scales_and_statistics_are_right),
        cmocka_unit_test(every_epilogue_is_right),
        cmocka_unit_test(the_backward_pass_is_right),
        cmocka_unit_test(it_follows_tensors_that_move_while_timed),
        cmocka_unit_test(sixteen_bits_are_right_or_refused),
        cmocka_unit_test(it_stays_off_the_reference_code),
        SANDBOXED(it_takes_the_thread_count),
        SANDBOXED(without_its_library_the_rest_still_runs),
    };
    return cmocka_run_group_tests(tests, NULL, free_result);
}
