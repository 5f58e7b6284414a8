/* The program as its users meet it: exit codes, the two streams, and files. */
#include "cli/verdict.h"
#include "result/file.h"
#include "support/sample_result.h"
#include "support/sandbox.h"

#define SMALL " --device cpu --threads 1 --cache hot --shape 2x4x5x5 "

static void load(struct result *result, const char *path) {
    struct error err;
    if (!result_load(result, path, &err))
        fail_msg("%s", err.text);
}

static void help_and_version(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(0, "bench --help");
    assert_contains(run->out, "--providers");
    assert_contains(run->out, "activation");
    assert_string_equal(expect_exit(0, "bench --help | awk 'length > 100'")->out, "");
    assert_lacks(expect_exit(0, "bench report --help")->out, "--providers");
    assert_contains(expect_exit(0, "bench --version")->out, "innorm-bench ");
    assert_contains(expect_exit(2, "bench")->err, "Usage");
    assert_string_equal(expect_exit(2, "bench 2>&1 | wc -l")->out, "12\n");
    assert_string_equal(expect_exit(2, "bench 2>&1 | grep -c '^  innorm-bench '")->out, "3\n");
}

static void bad_usage_is_2_and_leaves_nothing(void **state) {
    (void)state;
    static const char *const mistakes[][2] = {
        {"bench --confg x", "did you mean \"--config\""},
        {"bench chekc", "did you mean \"check\""},
        {"bench a.json", "after --config"},
        {"bench check a.json", "after --config"},
        {"bench check", "give --config"},
        {"bench --config", "needs a value"},
        {"bench --config --strict", "needs a value"},
        {"bench --strict=yes", "takes no value"},
        {"bench --config a --config b", "takes one FILE"},
        {"bench --config absent.json", "absent.json"},
        {"bench --shape 2x3x4 --device tpu", "--device"},
        {"bench" SMALL "--threads 0", "--threads"},
        {"bench" SMALL "--timeout nan", "--timeout"},
        {"bench" SMALL "--cache warm", "cold|hot"},
        {"bench" SMALL "--dtype fp17", "fp16"},
        {"bench" SMALL "--providers tund", "tuned"},
        {"bench" SMALL "--filter nothing", "matches no case"},
        {"bench" SMALL "--json", "not an option of a timed run"},
        {"bench" SMALL "--set $'\\e=1'", "innorm-bench: "},
        {"bench accuracy --robust", "not an option of accuracy"},
        {"bench report", "needs a result file"},
        {"bench report absent.json", "absent.json"},
        {"bench report /dev/null", "empty"},
        {"bench report x --as tabel", "table"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        const struct outcome *run = expect_exit(2, mistakes[i][0]);
        assert_contains(run->err, mistakes[i][1]);
        assert_lacks(run->err, "\033");
        assert_string_equal(run->out, "");
    }
    assert_string_equal(expect_exit(0, "ls -A")->out, "");
}

static void a_timed_run_prints_and_saves(void **state) {
    (void)state;
    const struct outcome *run =
        expect_exit(0, "bench" SMALL "--dtype fp32 --providers cpu --output r.json | tee t");
    assert_contains(run->out, "  * cpu ");
    assert_contains(run->out, "Summary of fp32 nchw");
    assert_string_equal(run->err, "innorm-bench: wrote r.json\n");

    struct result result;
    load(&result, "r.json");
    assert_true(result.complete);
    assert_contains(cJSON_GetStringValue(cJSON_GetObjectItem(result.environment, "command_line")),
                    "--dtype fp32");
    assert_near(case_number(result.cases, "H", 0), 5);
    const struct row *cpu = case_find_row(result.cases, "cpu");
    assert_int_equal(cpu->status, ROW_OK);
    assert_true(cpu->timing.sample_count > 0 && cpu->vs_copy > 0 && cpu->error_units <= 16);
    result_free(&result);

    expect_exit(0, "bench report r.json --as table --output again && cmp t again");
    expect_exit(2, "bench report r.json --output ./r.json");
}

static void standard_output_can_be_the_json_alone(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(0, "bench" SMALL "--output - --quiet");
    assert_string_equal(run->err, "");
    struct result result;
    struct error err;
    assert_true(result_parse(&result, run->out, strlen(run->out), &err));
    result_free(&result);
    assert_string_equal(expect_exit(0, "bench check" SMALL ">/dev/null; ls -A")->out, "");
}

static void a_default_name_never_replaces_a_file(void **state) {
    (void)state;
    expect_exit(0, "mkdir results; for s in $(seq 0 60); do"
                   " echo old > results/shape-$(date -d \"$s sec\" +%Y%m%d-%H%M%S).json; done");
    assert_contains(expect_exit(0, "bench" SMALL)->err, "-2.json");
    expect_exit(0, "test $(grep -L old results/* | wc -l) = 1 && bench report results/*-2.json");
}

static void outputs_go_through_links_and_survive_a_closed_pipe(void **state) {
    (void)state;
    expect_exit(0, "echo old > real; ln -s real link; bench" SMALL "--output link | true");
    expect_exit(0, "test -L link && bench report real");
    expect_exit(0, "mkfifo pipe; cat pipe > piped & bench" SMALL "--output pipe; wait;"
                   "test -p pipe && bench report piped");
}

static void what_the_machine_cannot_do_is_3(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(3, "bench" SMALL "--output no/such/folder/r.json");
    assert_contains(run->err, "cannot write no/such/folder/r.json");
    assert_string_equal(run->out, "");
    expect_exit(3, "bench" SMALL "--output .");
    expect_exit(3, "bench check --shape 2x3x4 --device cuda:99");
    assert_contains(expect_exit(3, "bench check" SMALL "--providers cpu,tuned")->err, "tuned");
    assert_contains(expect_exit(3, "bench check --device cpu --shape 1024x1024x1024x512")->out,
                    "skipped");
}

static void results_that_cannot_be_written_are_rescued(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(3, "TMPDIR=. bench" SMALL "--output /dev/full");
    assert_contains(run->err, "No space");
    expect_exit(0, "bench report innorm-bench-*.json");
}

static void a_wrong_row_is_1_even_beside_a_3(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(
        1, "bench check" SMALL "--dtype fp32 --set tolerance=1e-9 --providers cpu,tuned --quiet");
    assert_contains(run->out, "wrong");
    expect_exit(1, "bench check" SMALL "--dtype fp32 --set tolerance=1e-9 --providers cpu > t;"
                   "sed -n '/to reproduce:/,/^$/p' t | tail -n +2 | bash");
}

static void a_config_is_listed_filtered_and_run_anywhere(void **state) {
    (void)state;
    sandbox_write("c.json", "{\"providers\": [\"16x2\"], \"defaults\": {\"W\": 6}, \"cases\": ["
                            "{\"name\": \"a[0]\", \"C\": [2, 3]}, {\"name\": \"b\", \"C\": 4}]}");
    assert_string_equal(expect_exit(0, "bench list --config c.json | wc -l")->out, "3\n");
    assert_string_equal(expect_exit(0, "bench list --config c.json --filter 'a[0]' | wc -l")->out,
                        "2\n");
    cJSON *list = cJSON_Parse(
        expect_exit(0, "bench list --config c.json --filter 'b*' --dtype bf16 --json")->out);
    assert_int_equal(cJSON_GetArraySize(list), 1);
    assert_contains(cJSON_GetStringValue(cJSON_GetObjectItem(list->child, "id")), "bf16");
    cJSON_Delete(list);

    const struct outcome *run = expect_exit(0, "bench check --config c.json --device cpu");
    assert_contains(run->err, "do not run on a CPU");
    assert_contains(run->out, "3 cases; rows: ");
    assert_lacks(run->out, "16x2");
    expect_exit(2, "bench --config c.json --output c.json");
}

static void a_layer_written_for_two_dtypes_counts_once(void **state) {
    (void)state;
    sandbox_write("c.json", "{\"defaults\": {\"shape\": \"1x2x3\", \"name\": \"a\"}, \"cases\": ["
                            "{\"count\": 4}, {\"count\": 4, \"dtype\": \"int8\"}, {\"count\": 2},"
                            "{\"name\": \"b\", \"dtype\": \"int8\"}]}");
    assert_contains(expect_exit(0, "bench list --config c.json --dtype fp32 --json")->out,
                    "\"count\":7");
}

static void a_case_that_an_override_makes_impossible_is_left_out(void **state) {
    (void)state;
    const struct outcome *run = expect_exit(0, "bench list --config edge --dtype fp32");
    assert_contains(run->err, "left out 12 cases");
    assert_contains(run->err, "to 8 bits");
    assert_contains(run->out, "sums kept in fp16");
    assert_lacks(run->out, "8 bits");

    sandbox_write("c.json", "[{\"seed\": 1}, {\"output_dtype\": \"int8\"}]");
    run = expect_exit(0, "bench list --config c.json --shape 2x3x4 --set in_place=true");
    assert_contains(run->err, "left out 1 case ");
    assert_contains(run->err, "one width");
    run = expect_exit(2, "bench list --config smoke --dtype fp32 --set output_dtype=int8");
    assert_contains(run->err, "output_dtype must be");
    expect_exit(2, "bench list --shape 2x3x4 --dtype fp16,fp32 --set output_dtype=int8");
    sandbox_write("c.json", "[{\"seed\": 1}, {\"output_dtype\": \"fp32\"}]");
    expect_exit(2, "bench list --config c.json --shape 2x3x4 --set in_place=true");
}

#define FRAGILE(peer)                                                                              \
    "{\"schema\":1,\"complete\":true,\"environment\":{},\"cases\":[{\"id\":\"a\",\"results\":["    \
    "{\"provider\":\"p\",\"status\":\"ok\",\"peer\":" #peer ",\"fragile\":[\"outlier\"]}]}]}"

static void robust_counts_a_fragile_row_as_a_wrong_one(void **state) {
    struct result *result = *state;
    result->case_count = 2;
    struct case_result *record = &result->cases[1];
    struct options options = {.robust = true};
    struct provider_list none = {0};
    struct error why;
    text_set(&record->rows[3].fragile, "outlier");
    assert_int_equal(verdict_of_run(result, &none, &options, &why), EXIT_OK);
    options.strict = true;
    assert_int_equal(verdict_of_case(record, &options), EXIT_FAULT);
    text_set(&record->rows[2].fragile, "large-mean, outlier");
    options.robust = false;
    assert_int_equal(verdict_of_case(record, &options), EXIT_OK);
    options = (struct options){.robust = true};
    assert_int_equal(verdict_of_run(result, &none, &options, &why), EXIT_FAULT);
    assert_string_equal(why.text, "b: tuned: fragile on large-mean, outlier (--robust)");
    result->case_count = 3;
}

static void compare_takes_robust(void **state) {
    (void)state;
    sandbox_write("own.json", FRAGILE(false));
    sandbox_write("peer.json", FRAGILE(true));
    expect_exit(5, "bench compare own.json own.json");
    assert_contains(expect_exit(1, "bench compare own.json own.json --robust --quiet")->err,
                    "a: p: fragile on outlier");
    expect_exit(5, "bench compare own.json own.json --robust --filter b");
    expect_exit(5, "bench compare own.json peer.json --robust");
    expect_exit(1, "bench compare own.json peer.json --robust --strict");
}

static void providers_are_listed(void **state) {
    (void)state;
    assert_contains(expect_exit(0, "bench list")->out, "cudnn-bn");
    assert_contains(expect_exit(0, "bench list --json | grep '\"name\":\"cpu\"'")->out,
                    "\"available\":true");
    const char *onednn = expect_exit(0, "bench list --json | grep '\"name\":\"onednn\"'")->out;
    bool installed = strstr(onednn, "\"available\":true");
    assert_contains(onednn, installed ? "\"default\":true" : "\"default\":false");
    assert_true(installed || strstr(onednn, "\"reason\":"));
    assert_int_equal(strstr(expect_exit(0, "bench check" SMALL)->out, "  onednn ") != NULL,
                     installed);
}

static void a_lost_table_is_3_and_the_file_is_saved(void **state) {
    (void)state;
    assert_contains(expect_exit(3, "bench" SMALL "--output r.json > /dev/full")->err,
                    "standard output");
    assert_contains(expect_exit(0, "bench report r.json")->out, "Device: CPU, ");
}

static void unknown_providers_in_a_config_name_the_file(void **state) {
    (void)state;
    sandbox_write("a.json", "{\"providers\": \"tund\", \"cases\": {\"shape\": \"1x2x3\"}}");
    sandbox_write("b.json", "{\"shape\": \"1x2x3\", \"tolerance\": {\"tund\": 1}}");
    assert_contains(expect_exit(2, "bench list --config a.json")->err, "a.json: ");
    assert_contains(expect_exit(2, "bench list --config b.json")->err, "b.json: ");
}

static void expected_needs_no_scale_or_bias(void **state) {
    (void)state;
    expect_exit(0, "bench check" SMALL "--set affine=false --dump d && mv d/*/*.npy .");
#define OWN_FILES "bench check --device cpu --set x=x.npy --set expected=reference.npy"
    expect_exit(0, OWN_FILES);
    assert_contains(expect_exit(1, OWN_FILES " --set epsilon=0.1")->err,
                    "\"expected\" file reference.npy is not the reference");
}

static void colour_and_progress_need_a_terminal(void **state) {
    (void)state;
#define ON_TERMINAL " TERM=xterm script -qec '\"$INNORM_BENCH\" check" SMALL "' /dev/null"
    const struct outcome *run = expect_exit(0, "NO_COLOR=" ON_TERMINAL);
    assert_contains(run->out, "\033[0;1m");
    assert_contains(run->out, "[1/1]");
    assert_lacks(expect_exit(0, "NO_COLOR=1" ON_TERMINAL)->out, "\033[0");
}

static void a_terminal_gets_a_line_to_each_case(void **state) {
    (void)state;
#define AT_80(arguments)                                                                           \
    "NO_COLOR=1 TERM=xterm script -qec 'stty cols 80; \"$INNORM_BENCH\" " arguments "' /dev/null"
#define TWO SMALL "--dtype fp16,fp32 --providers cpu --output r.json"
    const struct outcome *run = expect_exit(0, AT_80(TWO));
    assert_contains(run->out, " cpu    copy\r\n2x4x5x5-fp16-nchw ");
    assert_contains(run->out, "Summary of fp32 nchw");
    assert_lacks(run->out, "error units");
    assert_contains(expect_exit(0, AT_80(TWO " --details"))->out, "error units");
    assert_contains(expect_exit(0, AT_80("report r.json --details"))->out, "error units");
    expect_exit(0, AT_80("report \"$SOURCES\"/results/h100/resnet.json") " | tr -d '\\r' > t");
    assert_string_equal(expect_exit(0, "grep -c '^32x' t; awk 'length > 80' t")->out, "40\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(help_and_version),
        SANDBOXED(bad_usage_is_2_and_leaves_nothing),
        SANDBOXED(a_timed_run_prints_and_saves),
        SANDBOXED(standard_output_can_be_the_json_alone),
        SANDBOXED(a_default_name_never_replaces_a_file),
        SANDBOXED(outputs_go_through_links_and_survive_a_closed_pipe),
        SANDBOXED(what_the_machine_cannot_do_is_3),
        SANDBOXED(results_that_cannot_be_written_are_rescued),
        SANDBOXED(a_wrong_row_is_1_even_beside_a_3),
        SANDBOXED(a_config_is_listed_filtered_and_run_anywhere),
        SANDBOXED(a_layer_written_for_two_dtypes_counts_once),
        SANDBOXED(a_case_that_an_override_makes_impossible_is_left_out),
        WITH_SAMPLE(robust_counts_a_fragile_row_as_a_wrong_one),
        SANDBOXED(compare_takes_robust),
        SANDBOXED(a_terminal_gets_a_line_to_each_case),
        SANDBOXED(providers_are_listed),
        SANDBOXED(a_lost_table_is_3_and_the_file_is_saved),
        SANDBOXED(unknown_providers_in_a_config_name_the_file),
        SANDBOXED(expected_needs_no_scale_or_bias),
        SANDBOXED(colour_and_progress_need_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
