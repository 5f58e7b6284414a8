/* Shards, their merge, and the Slurm script against a stand-in sbatch. */
#include "result/file.h"
#include "support/sandbox.h"

#define FAST " --device cpu --threads 1 --cache hot --quiet"
#define RUN "bench --config c.json" FAST
#define IDS(file) "<(grep -o '{\"id\":\"[^\"]*' " file " | cut -c8-)"
#define IN_CONFIG_ORDER(file) "cmp " IDS(file) " <(bench list --config c.json | cut -d' ' -f1)"
#define SWEEP "PATH=$SOURCES/tests/stand_in:$PATH \"$SOURCES/scripts/slurm-sweep.sh\" c.json 3 "

static void write_config(void) {
    sandbox_write("c.json", "{\"C\": [7, 1, 5, 3, 2], \"W\": 9, \"dtype\": \"fp32\"}");
}

static void shards_deal_out_the_cases_and_merge_back_in_order(void **state) {
    (void)state;
    write_config();
    assert_string_equal(expect_exit(0, "bench list --config c.json --shard 1/3 | cut -c1-5")->out,
                        "1x1x9\n1x2x9\n");
    expect_exit(0, "for i in 0 1 2; do " RUN " --shard $i/3 --output $i.json || exit; done");
    expect_exit(0, "bench merge 2.json 0.json 1.json --output all.json");
    expect_exit(0, IN_CONFIG_ORDER("all.json"));
    expect_exit(0, "bench merge all.json --output all.json && grep '\"complete\": true' all.json");

    assert_contains(expect_exit(5, "bench merge 0.json 2.json --output no.json")->err,
                    "1 of its 3 shards is missing: 1/3");
    assert_contains(expect_exit(2, "cp 1.json b; bench merge [0-9].json b --output no.json")->err,
                    "1.json and b are both shard 1/3");
    expect_exit(0, RUN " --shard 1/3 --filter '1x[157]x*' --output b");
    assert_contains(expect_exit(5, "bench merge 0.json b 2.json --output no.json")->err,
                    "b has other cases");
    expect_exit(5, "sed 's/\"kernels_hash\":\"/&x/' 1.json > b;"
                   "bench merge 0.json b 2.json --output no.json");
    expect_exit(1, "test -e no.json");
    expect_exit(0, "bench merge --replace all.json 1.json --output all.json");
}

static void a_shard_may_be_empty_but_not_out_of_range(void **state) {
    (void)state;
    write_config();
    expect_exit(0, "for i in 0 1; do " RUN " --filter '1x7*' --providers cpu --shard $i/2"
                   " --output $i.json || exit; done; bench merge [0-9].json --output all.json");
    assert_contains(expect_exit(5, RUN " --filter '1x7*' --shard 1/2 --baseline all.json")->err,
                    "use fewer shards");
    expect_exit(0, "for s in 3/3 -1/3 1 1/0 0/ /2 0/2x a/b 0/-2 0/99999999999999999999; do " RUN
                   " --shard=$s; [ $? = 2 ] || exit 1; done");
}

#define FILE_OF(cases) "{\"schema\":1,\"complete\":true,\"environment\":{},\"cases\":[" cases "]}"
#define CASE(id, others, copy_us, rows)                                                            \
    "{\"id\":\"" id "\",\"conditions\":{\"other_gpu_processes\":" #others                          \
    "},\"copy\":{\"median_us\":" #copy_us "},\"results\":[" rows "]}"
#define ROW(name, us) "{\"provider\":\"" name "\",\"status\":\"ok\",\"median_us\":" #us "}"

static void replace_updates_part_of_a_baseline(void **state) {
    (void)state;
    sandbox_write("base", FILE_OF(CASE("a", 0, 10, ROW("p", 20) "," ROW("q", 30)) "," CASE(
                              "b", 1, 1, ROW("p", 2))));
    sandbox_write("new", FILE_OF(CASE("c", 0, 1, ROW("p", 4)) "," CASE(
                             "b", 0, 1, ROW("p", 3)) "," CASE("a", 0, 5, ROW("p", 15))));
    assert_contains(expect_exit(2, "bench merge base new --output base")->err, "--replace");
    expect_exit(0, "for i in 1 2; do bench merge base new --replace --output base || exit; done");
    struct result result;
    struct error err;
    assert_true(result_load(&result, "base", &err));
    assert_int_equal(result.case_count, 3);
    assert_string_equal(case_text(&result.cases[2], "id"), "c");
    assert_near(case_find_row(&result.cases[0], "p")->vs_copy, 3);
    assert_near(case_find_row(&result.cases[0], "q")->timing.median_us, 30);
    assert_near(case_find_row(&result.cases[1], "p")->timing.median_us, 3);
    assert_int_equal(cJSON_GetObjectItem(result.environment, "other_gpu_processes")->valueint, 0);
    assert_int_equal(cJSON_GetArraySize(cJSON_GetObjectItem(result.environment, "merged_from")), 3);
    result_free(&result);
}

static void a_sweep_runs_again_only_what_was_lost(void **state) {
    (void)state;
    write_config();
#define AWKWARD "'a b%j.json' --gpus=1 --" FAST " --set \"name=it's \\$x\""
    assert_contains(expect_exit(3, "STAND_IN_LOST_TASK=1 " SWEEP AWKWARD)->err,
                    "shards 1 did not finish");
    expect_exit(1, "test -e 'a b%j.json'");
    assert_contains(expect_exit(2, SWEEP AWKWARD " --dtype bf16")->err, "another command");
    assert_contains(expect_exit(0, SWEEP AWKWARD)->err, "runs shards 1 of 3");
    expect_exit(0, IN_CONFIG_ORDER("'a b%j.json'"));
    assert_contains(expect_exit(0, "bench report 'a b%j.json'")->out, "it's $x");
    assert_string_equal(expect_exit(0, "ls -A")->out, "a b%j.json\nc.json\n");
}

static void a_sweep_passes_failures_on(void **state) {
    (void)state;
    write_config();
    expect_exit(1, SWEEP "r.json --" FAST " --set tolerance=1e-9");
    assert_contains(expect_exit(0, "bench report r.json")->out, "wrong");
    assert_contains(expect_exit(2, SWEEP "s.json -- --provders cpu")->err, "--providers");
    assert_contains(expect_exit(3, SWEEP "s.json --partition=none --" FAST)->err, "did not take");
    expect_exit(0, SWEEP "s.json --" FAST " --dtype bf16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(shards_deal_out_the_cases_and_merge_back_in_order),
        SANDBOXED(a_shard_may_be_empty_but_not_out_of_range),
        SANDBOXED(replace_updates_part_of_a_baseline),
        SANDBOXED(a_sweep_runs_again_only_what_was_lost),
        SANDBOXED(a_sweep_passes_failures_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
