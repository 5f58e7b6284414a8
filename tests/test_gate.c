/* `compare`, --baseline and --versus, end to end. */
#include "base/text.h"
#include "support/sandbox.h"

#include <stdio.h>
#include <stdlib.h>

#define RUN "bench --shape 2x8x64x64 --device cpu --threads 1 "

/* `run ID:PROVIDER:TIME...` prints a result with one steady row to each case. */
#define FILES                                                                                      \
    "run() { sep=; printf '{\"schema\": 1, \"complete\": true, \"environment\": {\"device\": "     \
    "\"%s\"}, \"cases\": [' \"${device:-card}\"; for row; do IFS=: read -r id who us <<<$row; "    \
    "printf '%s{\"id\": \"%s\", \"copy\": {\"median_us\": 9, \"samples_us\": [9, 9, 9]}, "         \
    "\"results\": [{\"provider\": \"%s\", \"status\": \"ok\", \"detail\": \"%s\", \"median_us\": " \
    "%s, \"samples_us\": [%s]}]}' \"$sep\" $id $who \"${detail:-plain}\" $us $us,$us,$us; sep=,; " \
    "done; echo ']}'; }; run a:tuned:100 b:8x4:100 > base.json; "

static void compare_exits_by_its_verdict(void **state) {
    (void)state;
    expect_exit(0, FILES "run b:8x4:101 a:tuned:50 > new.json; bench compare base.json new.json");
    expect_exit(6,
                FILES "run a:tuned:105.5 b:8x4:100 > new.json; bench compare base.json new.json");
    const struct outcome *got =
        expect_exit(4, FILES "detail='\\u001b[2J' run a:tuned:120 b:8x4:100 > new.json; bench "
                             "compare base.json new.json");
    assert_contains(got->out, "1.200x");
    assert_contains(got->out, "detail was \"plain\", and is \"\\x1b[2J\"");
    assert_contains(got->err, "regression: 1 row is slower: tuned on a at 1.2x");
    expect_exit(0, "bench compare base.json new.json --threshold 25%");
    expect_exit(0, "bench compare base.json new.json --filter b");
    expect_exit(0, "bench compare base.json new.json --providers ' 8X4'");
    expect_exit(4, "bench compare base.json new.json --providers all --output out.txt");
    expect_exit(0, "grep -q slower out.txt");
}

static void missing_rows_and_unlike_runs_fail(void **state) {
    (void)state;
    expect_exit(4, FILES "run a:tuned:100 > new.json; bench compare base.json new.json");
    expect_exit(0, "bench compare base.json new.json --allow-missing");
    expect_exit(5, "bench compare base.json new.json --filter c");
    expect_exit(5,
                FILES "run c:tuned:1 > new.json; bench compare base.json new.json --allow-missing");
    expect_exit(5, FILES "run a:tuned:1 a:tuned:2 > new.json; bench compare base.json new.json");
    const struct outcome *got = expect_exit(
        5, FILES
        "device=other run a:tuned:100 b:8x4:100 > new.json; bench compare base.json new.json");
    assert_contains(got->out, "device: card -> other");
    expect_exit(0, "bench compare base.json new.json --by vs_copy");
}

static void bad_usage_is_refused(void **state) {
    (void)state;
    expect_exit(2, FILES "bench compare base.json");
    expect_exit(2, "bench compare base.json absent.json");
    expect_exit(2, "bench compare base.json base.json --threshold -1");
    expect_exit(2, "bench compare base.json base.json --threshold nan");
    expect_exit(2, "bench compare base.json base.json --providers tuned,8x5");
    expect_exit(2, "bench compare base.json base.json --output base.json");
    expect_exit(2, "bench compare base.json --versus tuned");
    expect_exit(2, "bench compare base.json --versus tuned,8x4,16x2");
    expect_exit(2, RUN "--allow-missing");
    assert_contains(expect_exit(2, RUN "--threshold 3")->err, "needs --baseline or --versus");
    expect_exit(0, RUN "--threshold 3 --versus cpu,cpu:isa=portable --cache hot --output two.json");
    expect_exit(0, "bench compare two.json --versus cpu,cpu:isa=portable --threshold 3");
    expect_exit(2, "bench compare two.json --versus cpu,cpu:isa=portable --by vs_copy");
    expect_exit(2, "bench compare two.json --versus cpu,cpu:isa=portable --allow-missing");
}

/* The script looks at the revision once it has the config, and before it builds anything. */
static void the_script_finds_a_config_by_name(void **state) {
    (void)state;
#define SCRIPT "\"$SOURCES/scripts/perf-gate.sh\" no-such-revision --config "
    assert_contains(expect_exit(2, SCRIPT "smoke")->err, "is not a commit");
    assert_contains(expect_exit(2, "touch mine.json; " SCRIPT "mine")->err, "is not a commit");
    assert_contains(expect_exit(2, SCRIPT "./smoke")->err, "cannot read ./smoke");
}

static void an_unusable_baseline_stops_the_run(void **state) {
    (void)state;
    expect_exit(2, RUN "--baseline absent.json");
    expect_exit(5, FILES RUN "--baseline base.json");
    expect_exit(0, RUN "--output base.json");
    expect_exit(2, RUN "--baseline base.json --output base.json");
    assert_contains(expect_exit(5, RUN "--baseline base.json --cache hot")->err, "method");
    expect_exit(5, "sed -i 's/\"complete\": true/\"complete\": false/' base.json; " RUN
                   "--baseline base.json");
    expect_exit(0, "[ -z \"$(ls results)\" ]");
}

/* The baseline's times, without a copy, are so far off that no load on this machine matters. */
static void write_baseline(const char *us) {
    char *command = NULL;
    text_set(&command,
             RUN "--providers cpu --output - | sed -E 's/\"copy\"/\"unknown\"/; "
                 "s/\"median_us\": *[^,}]*/\"median_us\": %s/g; "
                 "s/\"samples_us\": *[^]]*/\"samples_us\": [%s,%s,%s/' > base.json",
             us, us, us, us);
    expect_exit(0, command);
    free(command);
}

static void only_suspects_are_measured_again(void **state) {
    (void)state;
    write_baseline("1e9");
    const struct outcome *got = expect_exit(0, RUN "--baseline base.json");
    assert_contains(got->out, "1 faster");
    assert_lacks(got->err, "again");
    write_baseline("1e-9");
    got = expect_exit(0, RUN "--baseline base.json --output new.json; code=$?; bench compare "
                             "base.json new.json; [ $? = $code ] && [[ $code = [46] ]]");
    assert_contains(got->err, "measuring 1 suspect case again (2 of 2)");
}

static void versus_runs_its_two_providers(void **state) {
    (void)state;
    const struct outcome *got = expect_exit(0, RUN "--versus cpu,cpu:isa=portable --output r.json");
    assert_contains(got->out, "winner");
    assert_contains(got->out, "cpu:isa=portable wins");
    assert_contains(expect_exit(0, "bench compare r.json --versus cpu:isa=portable,cpu")->out,
                    "cpu wins");
    expect_exit(2, RUN "--versus cpu,tuned --providers cpu");
}

static void ten_thousand_cases_join(void **state) {
    (void)state;
    const struct outcome *got = expect_exit(
        4,
        FILES "run {1..10000}:tuned:100 > base.json; run 10000:tuned:150 {9999..1}:tuned:101 > "
              "new.json; bench compare base.json new.json > out; code=$?; tail -3 out; exit $code");
    assert_contains(got->out, "1 slower, 9999 same");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(compare_exits_by_its_verdict),
        SANDBOXED(missing_rows_and_unlike_runs_fail),
        SANDBOXED(bad_usage_is_refused),
        SANDBOXED(the_script_finds_a_config_by_name),
        SANDBOXED(an_unusable_baseline_stops_the_run),
        SANDBOXED(only_suspects_are_measured_again),
        SANDBOXED(versus_runs_its_two_providers),
        SANDBOXED(ten_thousand_cases_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
