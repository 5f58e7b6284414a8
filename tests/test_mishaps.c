/* Signals, kills and a full disk: no finished case is lost, no earlier file is damaged, and no
 * worker is left behind. */
#include "result/file.h"
#include "support/sandbox.h"

#define SMALL " --device cpu --providers cpu --threads 1 --cache hot --shape 2x4x5x5 "

/* Leaves a long run going as $run, with its worker as $worker, once it has printed two cases. Job
 * control, because otherwise a background job ignores SIGINT. */
#define UNDER_WAY(output)                                                                          \
    "set -m; : > t; \"$INNORM_BENCH\"" SMALL "--set seed=$(seq -s, 5000) " output " > t & run=$!;" \
    "until [ $(grep -c verdict t) -ge 2 ] || ! kill -0 $run; do sleep 0.02; done;"                 \
    "worker=$(grep -ls \"^PPid:.$run$\" /proc/[0-9]*/status | cut -d/ -f3); [ $worker ] || exit "  \
    "9;"
#define ENDED                                                                                      \
    "; wait $run; status=$?; for i in $(seq 500); do"                                              \
    " grep -qs '^State:.[^ZX]' /proc/$worker/status || exit $status; sleep 0.02; done; exit 8"

static size_t cases_in(const char *path, bool complete) {
    struct result result;
    struct error err;
    if (!result_load(&result, path, &err))
        fail_msg("%s", err.text);
    assert_int_equal(result.complete, complete);
    size_t count = result.case_count;
    result_free(&result);
    return count;
}

static void assert_holds_what_was_printed(const char *path) {
    size_t printed = strlen(expect_exit(0, "grep verdict t | tr -cd '\\n'")->out);
    assert_in_range(cases_in(path, false), printed, printed + 1);
}

static void a_signal_saves_the_finished_cases_and_keeps_the_earlier_file(void **state) {
    (void)state;
    static const struct {
        const char *command;
        int status;
    } stops[] = {
        {UNDER_WAY("--output r.json") "kill -INT -- -$run" ENDED, 130},
        {UNDER_WAY("--output r.json") "kill -TERM $run" ENDED, 143},
        {UNDER_WAY("--output r.json") "kill -HUP -- -$run" ENDED, 129},
    };
    sandbox_write("r.json", "first");
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        expect_exit(stops[i].status, stops[i].command);
        assert_holds_what_was_printed("r.json");
    }
    assert_string_equal(expect_exit(0, "cat r.json.earlier; LC_ALL=C ls -A | xargs")->out,
                        "firstr.json r.json.earlier r.json.earlier-2 r.json.earlier-3 t\n");
}

static void a_killed_run_leaves_its_cases_and_no_worker(void **state) {
    (void)state;
    sandbox_write("r.json", "first");
    /* Stopped first, as a kill within the one write of a case could cut that short. */
    expect_exit(137, UNDER_WAY("--output r.json") "kill -STOP $run; wait $run; kill -KILL $run;"
                                                  "while kill -0 $run; do sleep 0.02; done" ENDED);
    assert_holds_what_was_printed("r.json.partial");
    assert_string_equal(expect_exit(0, "cat r.json")->out, "first");
    expect_exit(0, "cp r.json.partial p; bench" SMALL "--output r.json && cmp p r.json.partial");
    expect_exit(1, "test -e r.json.partial-2");
}

static void a_killed_worker_costs_one_case_at_most(void **state) {
    (void)state;
    expect_exit(143, UNDER_WAY("--output r.json") "kill -KILL $worker; n=$(grep -c verdict t);"
                                                  "until [ $(grep -c verdict t) -ge $((n + 3)) ] ||"
                                                  " ! kill -0 $run; do sleep 0.02; done;"
                                                  "kill $run" ENDED);
    assert_holds_what_was_printed("r.json");
    expect_exit(0, "[ $(grep -c '\"provider\":\"cpu\",\"status\":\"[^o]' r.json) -le 1 ]");
}

#define LIMITED(kib, arguments) "(ulimit -f " #kib "; TMPDIR=. bench " arguments ") 2>&1 | cat"

static void a_full_disk_is_found_before_the_run(void **state) {
    (void)state;
    sandbox_write("r.json", "first");
    const struct outcome *run = expect_exit(3, LIMITED(0, SMALL "--output r.json"));
    assert_string_equal(run->out, "innorm-bench: cannot write r.json: File too large\n");
    assert_string_equal(expect_exit(0, "cat r.json; ls -A")->out, "firstr.json\n");
}

static void a_disk_that_fills_keeps_the_cases_that_fit(void **state) {
    (void)state;
    sandbox_write("r.json", "first");
    const struct outcome *run =
        expect_exit(3, LIMITED(8, SMALL "--set seed=$(seq -s, 20) --output r.json"));
    assert_contains(run->out, "20 cases; rows: 20 ok");
    assert_contains(run->out, "r.json.partial holds");
    assert_in_range(cases_in("r.json.partial", false), 2, 19);
    assert_string_equal(expect_exit(0, "cat r.json; ls -A")->out, "firstr.json\nr.json.partial\n");
    expect_exit(3, LIMITED(1, "merge r.json.partial --output r.json"));
    assert_string_equal(expect_exit(0, "cat r.json; ls -A")->out, "firstr.json\nr.json.partial\n");
}

static void results_for_a_full_standard_output_are_rescued(void **state) {
    (void)state;
    expect_exit(3, "TMPDIR=. bench" SMALL "--output - > /dev/full");
    expect_exit(0, "mv innorm-bench-*.json r.json");
    assert_int_equal(cases_in("r.json", true), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_signal_saves_the_finished_cases_and_keeps_the_earlier_file),
        SANDBOXED(a_killed_run_leaves_its_cases_and_no_worker),
        SANDBOXED(a_killed_worker_costs_one_case_at_most),
        SANDBOXED(a_full_disk_is_found_before_the_run),
        SANDBOXED(a_disk_that_fills_keeps_the_cases_that_fit),
        SANDBOXED(results_for_a_full_standard_output_are_rescued),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
