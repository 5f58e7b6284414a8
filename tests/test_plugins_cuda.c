/* --plugin on a GPU. */
#include "support/plugins.h"
#include "support/runs.h"

#include <stdlib.h>

#define TIME "bench --device cuda --output r.json --shape 4x32x56x56 "

static void a_bad_address_costs_only_its_own_row(void **state) {
    (void)state;
    skip_without_gpu();
    expect_exit(1, TIME "--dtype fp16,fp32 --plugin libgpu.so --plugin libbad_address.so "
                        "--providers 8x4,bad-address,my-cuda,tuned");
    assert_contains(expect_row("bad-address", ROW_CRASHED)->reason, "illegal memory access");
    assert_true(expect_row("8x4", ROW_OK)->vs_copy > 0);
    assert_true(expect_row("tuned", ROW_OK)->vs_copy > 0);
    const struct row *example = expect_row("my-cuda", ROW_OK);
    assert_true(example->vs_copy > 0 && example->error_units <= 16);
    assert_null(example->notes);
}

static void work_outside_a_graph_is_timed_and_marked(void **state) {
    (void)state;
    /* `least_us` is what the plugin spins for on its own stream. */
    static const struct {
        const char *provider, *cause;
        double least_us;
    } ways[] = {
        {"awkward:synchronizes", "may synchronize", 0}, {"awkward:allocates", "may synchronize", 0},
        {"awkward:legacy", "may synchronize", 0},       {"awkward:aborts", "it crashed", 0},
        {"awkward:smuggles", "another stream", 0},      {"awkward:strays", "another stream", 100},
        {"awkward:lingers", "another stream", 100},
    };
    skip_without_gpu();
    char *command = NULL;
    text_set(&command, TIME "--dtype fp32 --plugin libawkward.so --providers tuned,awkward");
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        text_append(&command, ",", ways[i].provider);
    expect_exit(0, command);
    free(command);
    assert_null(expect_row("tuned", ROW_OK)->notes);
    assert_null(expect_row("awkward", ROW_OK)->notes);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        const struct row *row = expect_row(ways[i].provider, ROW_OK);
        assert_contains(row->notes, "not captured in a graph");
        assert_contains(row->notes, ways[i].cause);
        assert_true(row->timing.median_us > ways[i].least_us);
    }
}

static void what_a_kernel_keeps_between_calls_is_caught(void **state) {
    (void)state;
    static const char *const ways[][2] = {{"caching:stale", "fresh"},
                                          {"caching:repeat", "fresh"},
                                          {"caching:fingerprint", "nudged"},
                                          {"caching:idle", "timed"},
                                          {"caching:tired", "timed"}};
    skip_without_gpu();
    expect_exit(1, TIME "--dtype fp32 --plugin libcaching.so --providers caching:pinned,caching,"
                        "caching:stale,caching:repeat,caching:fingerprint,caching:idle,"
                        "caching:tired");
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        assert_string_equal(expect_row(ways[i][0], ROW_WRONG)->probe, ways[i][1]);
    assert_null(expect_row("caching:pinned", ROW_OK)->notes);
    assert_null(expect_row("caching", ROW_OK)->notes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PLUGINS(a_bad_address_costs_only_its_own_row),
        WITH_PLUGINS(work_outside_a_graph_is_timed_and_marked),
        WITH_PLUGINS(what_a_kernel_keeps_between_calls_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
