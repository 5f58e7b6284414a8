/* What comes with the program: configs by name, the man page and the completion. */
#include "base/text.h"
#include "support/sandbox.h"

#include <stdlib.h>

#define ONE_CASE "{\"shape\": \"2x3x4\", \"name\": \"mine\"}"

static void a_shipped_config_is_found_from_any_folder(void **state) {
    (void)state;
    assert_string_equal(expect_exit(0, "bench list --config smoke | wc -l")->out, "4\n");
    expect_exit(0, "bench list --config smoke.json");
    expect_exit(0, "ln -s \"$INNORM_BENCH\" linked && ./linked list --config smoke");
    expect_exit(0, "mkdir smoke && bench list --config smoke");
}

static void a_file_in_the_current_folder_wins(void **state) {
    (void)state;
    sandbox_write("smoke.json", ONE_CASE);
    sandbox_write("resnet", ONE_CASE);
    assert_contains(expect_exit(0, "bench list --config smoke")->out, "mine");
    assert_contains(expect_exit(0, "bench list --config resnet")->out, "mine");
    expect_exit(2, "bench check --config smoke --device cpu --output smoke.json");
    assert_string_equal(expect_exit(0, "cat smoke.json")->out, ONE_CASE);
}

static void what_a_run_wrote_hides_no_shipped_config(void **state) {
    (void)state;
#define SMOKE "bench check --config smoke --device cpu --providers cpu --shard 0/4 "
    expect_exit(0, SMOKE "--output - > smoke.json && " SMOKE "--output smoke.json");
    assert_string_equal(expect_exit(0, "bench list --config smoke.json | wc -l")->out, "4\n");
    assert_contains(expect_exit(2, "bench list --config ./smoke.json")->err, "a result file");
    assert_contains(expect_exit(2, "cp smoke.json r.json; bench list --config r")->err,
                    "r.json is not a config");
    sandbox_write("edge.json", "{\"tunings_schema\": 1}");
    expect_exit(0, "bench list --config edge");
    sandbox_write("edge.json", "{\"shap\": 1}");
    assert_contains(expect_exit(2, "bench list --config edge")->err, "hides the shipped config");
}

static void an_unknown_name_lists_the_shipped_ones(void **state) {
    (void)state;
    assert_contains(expect_exit(2, "bench --config resnt")->err, "resnet, smoke");
    assert_contains(expect_exit(2, "bench --config configs/smoke.json")->err, "need no path");
}

static void the_man_page_renders_cleanly(void **state) {
    (void)state;
    expect_exit(2, "bench generate mna");
    if (!*expect_exit(0, "command -v groff || true")->out)
        skip();
    const struct outcome *run =
        expect_exit(0, "bench generate man | groff -man -ww -Tutf8 -P-cbou");
    assert_string_equal(run->err, "");
    assert_contains(run->out, "innorm-bench compare BASE.json NEW.json");
    assert_contains(run->out, "--cache cold|hot");
    assert_contains(run->out, "leaky_relu's slope");
    assert_contains(run->out, "resnet, smoke");
}

/* The words are split as bash splits them, and the last is the one being typed. */
static void bash_completes(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"ch", "check"},
        {"--thr", "--threads --threshold"},
        {"report --", "--output --as --details --quiet --help --version"},
        {"report --as h", "html"},
        {"report re", "recent.json"},
        {"--quiet check --config re", "resnet recent.json"},
        {"--dtype fp16,b", "fp16,bf16"},
        {"--format = nh", "nhwc"},
        {"--cache ''", "cold hot"},
        {"--providers tuned,cudnn-g", "tuned,cudnn-graph"},
        {"--set act", "activation="},
        {"--set activation = si", "sigmoid silu"},
        {"--set affine =", "false true scale bias sample"},
        {"--threads ''", ""},
        {"generate ''", "man bash schema"},
    };
    expect_exit(0, "bench generate bash >completion && touch recent.json");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        char *command = NULL;
        text_set(
            &command,
            ". ./completion; COMP_WORDS=(innorm-bench %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
            "_innorm_bench innorm-bench \"${COMP_WORDS[-1]#=}\"; printf %%s \"${COMPREPLY[*]}\"",
            rows[i][0]);
        assert_string_equal(expect_exit(0, command)->out, rows[i][1]);
        free(command);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_shipped_config_is_found_from_any_folder),
        SANDBOXED(a_file_in_the_current_folder_wins),
        SANDBOXED(what_a_run_wrote_hides_no_shipped_config),
        SANDBOXED(an_unknown_name_lists_the_shipped_ones),
        SANDBOXED(the_man_page_renders_cleanly),
        SANDBOXED(bash_completes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
