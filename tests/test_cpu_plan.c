/* What the CPU backend plans: instruction set, stores, and each thread's share. */
#include "cpu/moments.h"
#include "support/testing.h"

#include <stdio.h>

#define COUNT(array) (int)(sizeof(array) / sizeof(array)[0])

static const innorm_problem small = {.size = sizeof small, .n = 1, .c = 1, .spatial = 8};

static innorm_status plan_for(const innorm_problem *problem, const char *tuning, int threads,
                              innorm_plan **plan) {
    innorm_options options = {sizeof options, INNORM_CPU, threads, tuning};
    return innorm_plan_create(problem, &options, plan, NULL);
}

static const char *description(const innorm_problem *problem, const char *tuning,
                               const innorm_tensors *tensors) {
    static char text[128];
    innorm_plan *plan;
    assert_int_equal(plan_for(problem, tuning, 2, &plan), INNORM_OK);
    innorm_plan_describe(plan, tensors, text, sizeof text);
    innorm_plan_destroy(plan);
    return text;
}

static void expect_obeyed(const char *tuning, void *count) {
    char isa[16], stores[16];
    assert_int_equal(sscanf(tuning, "isa=%15[^:]:stores=%15s", isa, stores), 2);
    assert_contains(description(&small, tuning, NULL), isa);
    assert_contains(description(&small, tuning, NULL), stores);
    ++*(int *)count;
}

static void every_offered_tuning_is_obeyed(void **state) {
    (void)state;
    innorm_plan *plan;
    int count = 0;
    assert_int_equal(plan_for(&small, NULL, 1, &plan), INNORM_OK);
    innorm_plan_tunings(plan, expect_obeyed, &count);
    innorm_plan_destroy(plan);
    assert_true(count > 0);
    assert_contains(description(&small, "isa=portable", NULL), "portable");
}

static void impossible_options_are_refused(void **state) {
    (void)state;
    innorm_plan *plan;
    assert_int_equal(plan_for(&small, "isa=mmx", 1, &plan), INNORM_INVALID);
    assert_int_equal(plan_for(&small, "isa=portable:isa=portable", 1, &plan), INNORM_INVALID);
    assert_int_equal(plan_for(&small, "stores=streaming:isa=portable", 1, &plan),
                     INNORM_UNSUPPORTED);
    assert_int_equal(plan_for(&small, NULL, -1, &plan), INNORM_INVALID);
}

static void large_or_shared_rows_are_streamed_if_aligned(void **state) {
    (void)state;
    if (strstr(description(&small, NULL, NULL), "portable"))
        skip();
    _Alignas(LINE_BYTES) static char x[8], y[8];
    innorm_problem large = small;
    large.spatial = 1 << 20;
    innorm_tensors t = {.size = sizeof t, .x = x, .y = y};
    assert_contains(description(&large, NULL, &t), "streaming");
    assert_contains(description(&small, NULL, &t), "ordinary");
    innorm_problem shared = {
        .size = sizeof shared, .n = 1, .c = 256, .spatial = 64, .format = INNORM_NHWC};
    assert_contains(description(&shared, NULL, &t), "128-channel slabs, streaming");
    t.y = y + 4;
    assert_contains(description(&large, NULL, &t), "ordinary");
    t.y = x;
    assert_contains(description(&large, NULL, &t), "ordinary");
}

static int64_t parts_of_busiest_thread(const struct cpu_plan *plan) {
    if (!plan->wave)
        return innorm_ceil_div(plan->slabs, plan->threads) * plan->parts;
    int64_t parts = 0;
    for (int64_t left = plan->slabs; left > 0; left -= plan->wave)
        parts += innorm_ceil_div(innorm_min(left, plan->wave) * plan->parts, plan->threads);
    return parts;
}

static void no_thread_has_a_quarter_more_than_its_share(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {
        {1024, 64, 16}, {1, 1, 1 << 24}, {3, 32, 1 << 18}, {33, 64, 12544}};
    static const int teams[] = {2, 3, 12, 16, 56};
    const struct cpu_isa isa = {.kernels = &innorm_cpu_portable};
    for (int i = 0; i < COUNT(shapes); i++)
        for (int team = 0; team < COUNT(teams); team++)
            for (innorm_format format = INNORM_NCHW; format <= INNORM_NHWC; format++) {
                struct cpu_plan plan = {
                    .problem = {.n = shapes[i][0],
                                .c = shapes[i][1],
                                .spatial = shapes[i][2],
                                .format = format},
                    .isa = &isa,
                    .threads = teams[team],
                };
                innorm_cpu_divide(&plan);
                assert_int_equal(plan.threads, teams[team]);
                assert_in_range(4 * parts_of_busiest_thread(&plan) * teams[team], 0,
                                5 * plan.slabs * plan.parts);
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_offered_tuning_is_obeyed),
        cmocka_unit_test(impossible_options_are_refused),
        cmocka_unit_test(large_or_shared_rows_are_streamed_if_aligned),
        cmocka_unit_test(no_thread_has_a_quarter_more_than_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
