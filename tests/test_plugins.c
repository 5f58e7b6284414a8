/* --plugin, from the command line, with CPU plugins. */
#include "support/plugins.h"

#include <stdio.h>

#define ON_CPU " --device cpu --threads 2 --output r.json "
#define SMALL ON_CPU "--shape 2x3x50 --dtype fp32 "
#define TIME "bench --cache hot" SMALL
#define CHECK "bench check" SMALL

static bool has_row(const char *provider) {
    return case_find_row(saved_result()->cases, provider);
}

static void the_example_gets_a_timed_row(void **state) {
    (void)state;
    assert_contains(expect_exit(0, TIME "--plugin libcpu.so --plugin ./libcpu.so")->out, "my-cpu");
    assert_null(expect_row("cpu", ROW_OK)->plugin);
    const struct row *row = expect_row("my-cpu", ROW_OK);
    assert_string_equal(row->plugin, "libcpu.so");
    assert_true(row->error_units <= 16 && row->timing.sample_count > 0 && !row->notes);

    expect_exit(0, CHECK "--plugin libcpu.so --in-process --set in_place=true,false "
                         "--set affine=true,false --set offset=1");
    expect_row("my-cpu", ROW_OK);
    assert_contains(expect_exit(3, CHECK "--plugin libcpu.so --set activation=relu")->err,
                    "--plugin libcpu.so ran no case: my-cpu: only fp32");
    assert_contains(expect_row("my-cpu", ROW_UNSUPPORTED)->reason, "only fp32");
}

static void every_command_takes_plugins(void **state) {
    (void)state;
    assert_contains(expect_exit(0, "bench list --plugin libcpu.so")->out, "from libcpu.so");
    assert_contains(expect_exit(0, "bench list --json --plugin libcpu.so")->out,
                    "\"plugin\":\"libcpu.so\"");
    expect_exit(0, "bench accuracy --plugin libcpu.so --set N=1 --set C=1" ON_CPU);
    expect_row("my-cpu", ROW_OK);
    assert_contains(expect_exit(0, TIME "--plugin libcpu.so --versus my-cpu,cpu")->out,
                    "my-cpu wins");

    expect_exit(0, "bench tune --cache hot --plugin libfaulty.so --save-tunings t.json" SMALL);
    expect_row("older", ROW_OK);
    assert_int_equal(expect_row("faulty:best", ROW_OK)->candidate_count, 2);
    expect_exit(0, CHECK "--plugin libfaulty.so --tunings t.json");
    assert_contains(expect_row("faulty", ROW_OK)->tuning, "tile=");
}

static void plugins_join_a_config_but_not_a_named_list(void **state) {
    (void)state;
    sandbox_write("c.json",
                  "{\"providers\": [\"tuned\", \"cpu\"], \"cases\": [{\"C\": 2, \"W\": 9, "
                  "\"dtype\": \"fp32\"}]}");
    expect_exit(0, "bench check --config c.json --plugin libcpu.so --plugin libfaulty.so" ON_CPU);
    assert_true(has_row("cpu") && has_row("my-cpu") && has_row("faulty") && !has_row("newer"));
    assert_contains(expect_exit(3, CHECK "--plugin libcpu.so --providers cpu")->err,
                    "libcpu.so has no row");
    assert_false(has_row("my-cpu"));
}

static void a_plugin_meets_only_what_it_understands(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"groups=1", "groups"},
                                           {"affine=bias", "a bias alone"},
                                           {"affine=sample", "each sample"},
                                           {"pre_bias=true", "pre_bias"},
                                           {"stats=given", "given statistics"},
                                           {"post_ops=relu", "post-ops"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char command[256];
        snprintf(command, sizeof command, CHECK "--plugin libcpu.so --set %s", cases[i][0]);
        expect_exit(3, command);
        assert_contains(expect_row("my-cpu", ROW_UNSUPPORTED)->reason, cases[i][1]);
    }
    expect_exit(0, CHECK "--plugin libcpu.so --set groups=3");
}

static void a_plugin_may_refuse_some_cases_but_not_all(void **state) {
    (void)state;
#define SOME CHECK "--plugin libcpu.so --dtype fp16,fp32,bf16 "
    assert_contains(expect_exit(0, SOME)->err, "my-cpu refused 2 of 3 cases: only fp32");
    const struct outcome *run = expect_exit(0, SOME "--providers my-cpu --quiet");
    assert_contains(run->err, "my-cpu refused 2 of 3 cases");
    assert_string_equal(run->out, "");
    expect_exit(3, SOME "--providers my-cpu --format nhwc");
    expect_exit(0, CHECK "--plugin libfaulty.so --providers older");
    expect_exit(3, CHECK "--plugin libfaulty.so --plugin libcpu.so --providers older");
}

static void a_death_is_noticed_though_the_provider_had_forked(void **state) {
    (void)state;
#define SOON "timeout 10 \"$INNORM_BENCH\" check" SMALL "--plugin libfaulty.so --providers cpu,"
    expect_exit(1, SOON "faulty:detaches");
    assert_contains(expect_row("faulty:detaches", ROW_CRASHED)->reason, "signal 11");
    expect_row("cpu", ROW_OK);
    /* Its child does not outlive it, to keep the reader of a pipe waiting. */
    expect_exit(0, SOON "faulty:forks 2>&1 | timeout 10 cat; test ${PIPESTATUS[1]} = 0");
    expect_row("faulty:forks", ROW_CRASHED);
}

static void tables_of_other_sizes_work(void **state) {
    (void)state;
    expect_exit(0, CHECK "--plugin libfaulty.so --providers all");
    expect_row("older", ROW_OK);
    expect_row("newer", ROW_OK);
    assert_string_equal(expect_row("faulty", ROW_OK)->detail, "its own table");
    const cJSON *facts =
        cJSON_GetObjectItem(cJSON_GetObjectItem(saved_result()->environment, "plugins"), "faulty");
    assert_contains(cJSON_GetStringValue(cJSON_GetObjectItem(facts, "path")),
                    "/plugins/libfaulty.so");
    assert_contains(cJSON_GetStringValue(cJSON_GetObjectItem(facts, "library_version")), "4.5");
}

static void a_fault_is_exit_1_even_in_a_peer(void **state) {
    (void)state;
    static const struct {
        const char *provider;
        enum row_status status;
        const char *reason;
    } faults[] = {
        {"faulty:is wrong", ROW_WRONG, "expected"},
        {"faulty:crashes", ROW_CRASHED, "signal 11"},
        {"faulty:exits", ROW_CRASHED, "exited with status 0"},
        {"faulty:hangs", ROW_TIMEOUT, "no answer"},
        {"faulty:straggles", ROW_CRASHED, "a thread of its own was still writing"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        char command[256];
        snprintf(command, sizeof command,
                 CHECK "--plugin libfaulty.so --timeout %d --providers '%s,cpu,older'",
                 faults[i].status == ROW_TIMEOUT ? 1 : 60, faults[i].provider);
        expect_exit(1, command);
        expect_row("cpu", ROW_OK);
        expect_row("older", ROW_OK);
        assert_contains(expect_row(faults[i].provider, faults[i].status)->reason, faults[i].reason);
    }
}

static void a_failure_is_reproduced_and_fails_the_gate(void **state) {
    (void)state;
    sandbox_write("c.json", "{\"C\": 2, \"W\": 9, \"dtype\": \"fp32\", "
                            "\"tolerance\": {\"my-cpu\": 20, \"faulty\": 1e6}}");
#define WRONG " --plugin 'my lib.so' --plugin libcpu.so --providers 'faulty:is wrong' --cache hot"
    expect_exit(0, "cp libfaulty.so 'my lib.so'; bench --config c.json" ON_CPU WRONG);
    expect_exit(1, "mv r.json base.json; sed -i s/1e6/30/ c.json; "
                   "bench --config c.json --baseline base.json" ON_CPU WRONG);
    const char *command = expect_row("faulty:is wrong", ROW_WRONG)->reproduce;
    assert_contains(expect_exit(1, command)->err, "faulty:is wrong: wrong");
    expect_exit(1, "bench compare base.json r.json");
    assert_contains(expect_exit(2, "bench check --config c.json")->err, "my-cpu");
}

static void a_bad_library_is_explained(void **state) {
    (void)state;
#define FAULTY CHECK "--plugin libfaulty.so"
    static const char *const cases[][2] = {
        {CHECK "--plugin libm.so.6", "--plugin libm.so.6: No such file"},
        {CHECK "--plugin .", "not a file"},
        {"echo text > t.so; " CHECK "--plugin t.so", "cannot load it as a shared library"},
        {CHECK "--plugin libunresolved.so", "undefined symbol: nobody_defines_this"},
        {CHECK "--plugin libno_entry.so", "does not export innorm_plugin_entry"},
        {"PLUGIN_FAULT=version " FAULTY, "version 2, and this tool takes version 1"},
        {"PLUGIN_FAULT=empty " FAULTY, "lists no provider"},
        {"PLUGIN_FAULT=no-name " FAULTY, "provider 1: it has no name"},
        {"PLUGIN_FAULT=no-run " FAULTY, "\"faulty\" has no `run`"},
        {"PLUGIN_FAULT=no-size " FAULTY, "`size` is 0"},
        {"PLUGIN_NAME=a:b " FAULTY, "\"a:b\" is not allowed"},
        {"PLUGIN_NAME=a,b " FAULTY, "\"a,b\" is not allowed"},
        {"PLUGIN_NAME=a/b " FAULTY, "\"a/b\" is not allowed"},
        {"PLUGIN_NAME=$'a\\eb' " FAULTY, "\"a\\x1bb\" is not allowed"},
        {"PLUGIN_NAME=reference " FAULTY, "is reserved"},
        {"PLUGIN_NAME=Tuned " FAULTY, "taken by a built-in"},
        {"PLUGIN_NAME=older " FAULTY, "taken by libfaulty.so"},
        {"cp libcpu.so b.so; " CHECK "--plugin libcpu.so --plugin b.so", "taken by libcpu.so"},
        {CHECK "--plugin b.so --output b.so", "would replace the input"},
        {FAULTY " --providers faulty:misspelt", "no such fault"},
        {FAULTY " --providers faulty:unreadable", "while checking the options"},
        {FAULTY " --providers older:x", "takes no options"},
        {FAULTY " --providers fualty", "did you mean \"faulty\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(expect_exit(2, cases[i][0])->err, cases[i][1]);
}

static void a_constructor_costs_only_its_own_row(void **state) {
    (void)state;
    static const struct {
        const char *command, *provider;
        enum row_status status;
    } cases[] = {
        {"PLUGIN_FAULT=crashes " FAULTY, "libfaulty.so", ROW_CRASHED},
        {"PLUGIN_FAULT=exits " FAULTY " --providers faulty,cpu", "libfaulty.so", ROW_CRASHED},
        {"PLUGIN_FAULT=hangs " FAULTY " --timeout 1", "libfaulty.so", ROW_TIMEOUT},
        {"PLUGIN_FAULT=crashes-in-worker " FAULTY " --set offset=0,1", "faulty", ROW_CRASHED},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_exit(1, cases[i].command);
        expect_row("cpu", ROW_OK);
        assert_contains(expect_row(cases[i].provider, cases[i].status)->reason, "while loading");
    }
    assert_contains(expect_exit(1, "PLUGIN_FAULT=crashes bench list --plugin libfaulty.so")->out,
                    "unavailable: while loading");
    const char *said =
        expect_exit(0, "PLUGIN_FAULT=meddles " FAULTY " --shape 4x8x9000 --output - > r.json")->err;
    assert_contains(said, "hello from a constructor");
    expect_row("cpu", ROW_OK);
    expect_row("faulty", ROW_OK);
}

static void a_sweep_takes_a_config_that_names_a_plugin(void **state) {
    (void)state;
    sandbox_write("c.json",
                  "{\"providers\": [\"my-cpu\"], \"cases\": [{\"C\": [2, 3], \"W\": 9}]}");
#define SWEEP                                                                                      \
    "PATH=$SOURCES/tests/stand_in:$PATH \"$SOURCES/scripts/slurm-sweep.sh\" c.json 2 r.json -- "   \
    "--device cpu --threads 1 --cache hot --dtype fp32 "
    expect_exit(3, "cp libcpu.so 'a b.so'; STAND_IN_LOST_TASK=1 " SWEEP "--plugin 'a b.so'");
    assert_contains(expect_exit(2, "echo >> 'a b.so'; " SWEEP "--plugin 'a b.so'")->err,
                    "plugin or build");
    expect_exit(0, "rm -r r.json.shards; " SWEEP "--plugin=libcpu.so");
    expect_row("my-cpu", ROW_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PLUGINS(the_example_gets_a_timed_row),
        WITH_PLUGINS(every_command_takes_plugins),
        WITH_PLUGINS(plugins_join_a_config_but_not_a_named_list),
        WITH_PLUGINS(a_sweep_takes_a_config_that_names_a_plugin),
        WITH_PLUGINS(a_plugin_meets_only_what_it_understands),
        WITH_PLUGINS(a_plugin_may_refuse_some_cases_but_not_all),
        WITH_PLUGINS(a_death_is_noticed_though_the_provider_had_forked),
        WITH_PLUGINS(tables_of_other_sizes_work),
        WITH_PLUGINS(a_fault_is_exit_1_even_in_a_peer),
        WITH_PLUGINS(a_failure_is_reproduced_and_fails_the_gate),
        WITH_PLUGINS(a_bad_library_is_explained),
        WITH_PLUGINS(a_constructor_costs_only_its_own_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
