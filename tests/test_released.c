/* What users of a release have still works: its plugins, programs, configs, results and tunings. */
#include "innorm.h"
#include "support/runs.h"
#include "support/sandbox.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RELEASED(test) cmocka_unit_test_setup_teardown(test, enter, sandbox_leave)

static int enter(void **state) {
    char *program = realpath("/proc/self/exe", NULL);
    int failed = !program || setenv("TEST_FOLDER", dirname(program), 1) || sandbox_enter(state);
    free(program);
    if (!failed)
        expect_exit(0, "ln -s \"$SOURCES\"/tests/released/v0.1.0/* \"$TEST_FOLDER\"/released/* .");
    return failed;
}

static void the_cpu_plugin_is_checked_and_timed(void **state) {
    (void)state;
    expect_exit(0,
                "bench --shape 2x8x9x9 --dtype fp32 --device cpu --cache hot --plugin ./libcpu.so"
                " --providers my-cpu --output r.json && grep -q "
                "'my-cpu.*\"status\":\"ok\".*median_us' r.json");
}

static void the_cuda_plugin_loads(void **state) {
    (void)state;
    if (access("libgpu.so", F_OK) != 0)
        skip();
    assert_contains(expect_exit(0, "bench list --plugin ./libgpu.so")->out, "my-cuda");
}

static void the_cuda_plugin_is_checked_and_timed(void **state) {
    (void)state;
    skip_without_gpu();
    expect_exit(0, "bench --shape 4x32x56x56 --dtype fp16,fp32 --device cuda --plugin ./libgpu.so"
                   " --providers my-cuda --output r.json &&"
                   "test $(grep -c 'my-cuda.*\"status\":\"ok\".*median_us' r.json) = 2");
}

static void the_library_example_runs(void **state) {
    (void)state;
    assert_contains(expect_exit(0, "./normalize")->out, "\n0 of 13824 values are wrong");
}

/* Baselines and tunings find a case by its id. */
static void a_config_gives_the_same_ids_and_passes(void **state) {
    (void)state;
    expect_exit(0, "bench list --config keys.json | diff -b - keys.txt");
    expect_exit(0, "bench check --config keys.json --device cpu --output r.json &&"
                   "test $(grep -c '\"cpu\".*\"status\":\"ok\"' r.json) = $(wc -l < keys.txt)");
}

/* The CSV may gain columns at its end. */
static void results_read_as_they_did(void **state) {
    (void)state;
    expect_exit(0,
                "set -ex; for run in cpu h100; do bench report $run.json --as csv > now.csv;"
                "awk 'NR == FNR { was[++n] = $0; next } index($0, was[++m]) != 1 { print; bad = 1 }"
                "     END { exit bad || m != n }' $run.csv now.csv;"
                "for form in table html markdown junit github; do"
                "  bench report $run.json --as $form > report; grep -q -e -nchw -e -nhwc report; "
                "done; done");
}

static void a_result_is_still_a_baseline(void **state) {
    (void)state;
    expect_exit(0,
                "bench merge h100.json --output again.json && bench compare h100.json again.json");
    /* A 9 before each of tuned's times makes it far slower. */
    expect_exit(4, "sed -E '/\"provider\":\"tuned\"/ s/([[,]|_us\":)([0-9]+\\.)/\\19\\2/g' "
                   "again.json > slow.json &&"
                   "bench compare h100.json slow.json");
}

/* The file is given this processor's name, and the instruction set that every one has. */
static void cpu_tunings_are_followed(void **state) {
    (void)state;
    assert_int_equal(innorm_tuning_check(INNORM_CPU, "isa=avx512:stores=ordinary", NULL),
                     INNORM_OK);
    const struct outcome *outcome = expect_exit(
        0, "check() { bench check --shape 2x8x9x9 --dtype fp32 --format nchw,nhwc --device cpu"
           " --providers cpu \"$@\"; };"
           "device=$(check --quiet --output - | grep -o '\"device\":\"[^\"]*\"');"
           "sed \"s|\\\"device\\\":.*|$device,|; s/avx512/portable/\" cpu-tunings.json > here.json;"
           "check --tunings here.json");
    assert_contains(outcome->err, "a saved shape ran in 2 of 2 cases");
}

static void gpu_launch_shapes_still_parse(void **state) {
    (void)state;
    char shapes[2048];
    /* The planner never chose `lead`, so no result has it. */
    snprintf(shapes, sizeof shapes, "%spath=ring:lead=3\n",
             expect_exit(0, "grep -o 'path=[^\"]*' h100-tunings.json")->out);
    int count = 0;
    for (char *shape = strtok(shapes, "\n"); shape; shape = strtok(NULL, "\n"), count++) {
        innorm_message why;
        if (innorm_tuning_check(INNORM_CUDA, shape, &why) != INNORM_OK)
            fail_msg("%s: %s", shape, why.text);
        char command[256];
        snprintf(command, sizeof command,
                 "bench check --shape 2x3x4 --device cpu --providers tuned:%s", shape);
        assert_contains(expect_exit(3, command)->err, "ran nothing"); /* misspelt would be 2 */
    }
    assert_int_equal(count, 14);
    const struct outcome *outcome = expect_exit(
        3,
        "bench check --shape 2x3x4 --device cpu --providers cpu,tuned --tunings h100-tunings.json");
    assert_contains(outcome->err, "tuned on NVIDIA H100 80GB HBM3");
}

static void gpu_tunings_are_followed_on_their_card(void **state) {
    (void)state;
    skip_without_gpu();
    if (!strstr(expect_exit(0, "bench check --shape 2x3x4 --device cuda --providers tuned")->out,
                "H100 80GB HBM3"))
        skip();
    const struct outcome *outcome =
        expect_exit(0, "bench check --config h100-cases.json --device cuda --providers tuned "
                       "--probes none --tunings h100-tunings.json");
    assert_contains(outcome->err, "a saved shape ran in 13 of 13 cases");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RELEASED(the_cpu_plugin_is_checked_and_timed),
        RELEASED(the_cuda_plugin_loads),
        RELEASED(the_cuda_plugin_is_checked_and_timed),
        RELEASED(the_library_example_runs),
        RELEASED(a_config_gives_the_same_ids_and_passes),
        RELEASED(results_read_as_they_did),
        RELEASED(a_result_is_still_a_baseline),
        RELEASED(cpu_tunings_are_followed),
        RELEASED(gpu_launch_shapes_still_parse),
        RELEASED(gpu_tunings_are_followed_on_their_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
