/* What innorm.h promises on every device, tried on the CPU. */
#include "innorm.h"
#include "support/host_case.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const innorm_problem PAIR = {.size = sizeof PAIR, .n = 1, .c = 1, .spatial = 2};
static const innorm_options CPU = {.size = sizeof CPU, .device = INNORM_CPU, .threads = 2};

static innorm_plan *plan_of(const innorm_problem *problem, const innorm_options *options) {
    innorm_plan *plan;
    innorm_message why;
    if (innorm_plan_create(problem, options, &plan, &why) != INNORM_OK)
        fail_msg("%s", why.text);
    return plan;
}

static void expect_no_plan(const innorm_problem *problem, const innorm_options *options,
                           innorm_status status, const char *reason) {
    innorm_message why;
    innorm_plan *plan = (innorm_plan *)&why;
    assert_int_equal(innorm_plan_create(problem, options, &plan, &why), status);
    assert_null(plan);
    assert_contains(why.text, reason);
}

/* Built programs hold these numbers. A struct ends without padding, which an old program would have
 * left unset where a new field came to lie. */
static void the_layout_is_frozen(void **state) {
    (void)state;
    const size_t facts[][2] = {
        {offsetof(innorm_problem, epsilon), 32},
        {offsetof(innorm_problem, format), 48},
        {offsetof(innorm_problem, alpha), 56},
        {offsetof(innorm_problem, reserved), 76},
        {offsetof(innorm_problem, groups), 80},
        {offsetof(innorm_problem, post_ops), 96},
        {sizeof(innorm_problem), 160},
        {offsetof(innorm_options, tuning), 16},
        {sizeof(innorm_options), 24},
        {offsetof(innorm_tensors, residual), 40},
        {offsetof(innorm_tensors, workspace), 64},
        {offsetof(innorm_tensors, pre_bias), 72},
        {offsetof(innorm_tensors, operands), 96},
        {offsetof(innorm_tensors, dy), 128},
        {sizeof(innorm_tensors), 176},
        {sizeof(innorm_message), 256},
        {INNORM_DEVICE_ERROR, 4},
        {INNORM_CUDA, 1},
        {INNORM_UINT8, 4},
        {INNORM_CHW32, 3},
        {INNORM_GELU, 7},
        {INNORM_STEP_MAX, 7},
        {INNORM_OPERAND_TENSOR, 2},
    };
    for (size_t i = 0; i < COUNT(facts); i++)
        assert_int_equal(facts[i][0], facts[i][1]);
}

static void a_newer_program_runs_unless_it_sets_a_new_field(void **state) {
    (void)state;
    float x[] = {1, 5}, y[2];
    struct {
        innorm_problem known;
        int64_t added;
    } problem = {PAIR, 0};
    struct {
        innorm_tensors known;
        void *added;
    } tensors = {{.size = sizeof tensors, .x = x, .y = y}, NULL};
    problem.known.size = sizeof problem;
    innorm_plan *plan = plan_of(&problem.known, &CPU);
    assert_int_equal(innorm_run(plan, &tensors.known, NULL, NULL), INNORM_OK);
    assert_true(y[0] == -1 && y[1] == 1);

    problem.added = 1;
    tensors.added = x;
    expect_no_plan(&problem.known, &CPU, INNORM_UNSUPPORTED, "needs a newer libinnorm");
    assert_int_equal(innorm_run(plan, &tensors.known, NULL, NULL), INNORM_UNSUPPORTED);
    innorm_plan_destroy(plan);
}

static void impossible_structs_are_named(void **state) {
    (void)state;
    innorm_problem problem = PAIR;
    expect_no_plan(NULL, &CPU, INNORM_INVALID, "innorm_problem must not be NULL");
    expect_no_plan(&PAIR, &(innorm_options){0}, INNORM_INVALID, "innorm_options.size");
    expect_no_plan(&PAIR, &(innorm_options){.size = sizeof CPU, .device = 2}, INNORM_INVALID,
                   "unknown device");
    problem.reserved = 1;
    expect_no_plan(&problem, &CPU, INNORM_INVALID, "reserved");
    problem.size = SIZE_MAX;
    expect_no_plan(&problem, &CPU, INNORM_INVALID, "innorm_problem.size");

    char text[16];
    innorm_plan_describe(NULL, NULL, text, sizeof text);
    assert_string_equal(text, "no plan");
    assert_int_equal(innorm_workspace_size(NULL), 0);
    assert_int_equal(innorm_run(NULL, NULL, NULL, NULL), INNORM_INVALID);
}

static void a_call_has_what_its_problem_declares(void **state) {
    (void)state;
    float x[] = {1, 3}, y[2], shifts[] = {0, 2}, factors[] = {10, 100};
    innorm_problem problem = {.size = sizeof problem,
                              .n = 1,
                              .c = 2,
                              .spatial = 1,
                              .groups = 1,
                              .flags = INNORM_PRE_BIAS,
                              .post_ops = {{INNORM_STEP_ADD, .number = 2},
                                           {INNORM_STEP_MUL, .operand = INNORM_OPERAND_CHANNEL}}};
    innorm_tensors whole = {
        .size = sizeof whole, .x = x, .y = y, .pre_bias = shifts, .operands = {factors}};
    innorm_plan *plan = plan_of(&problem, &CPU);
    assert_int_equal(innorm_run(plan, &whole, NULL, NULL), INNORM_OK);
    assert_true(y[0] == 10 && y[1] == 300);
    innorm_tensors faulty[] = {whole, whole, whole};
    const char *reasons[] = {"pre_bias must be set", "given_mean", "one array for each post-op"};
    faulty[0].pre_bias = NULL;
    faulty[1].given_mean = shifts;
    faulty[2].operands[1] = factors;
    for (size_t i = 0; i < COUNT(faulty); i++) {
        innorm_message why;
        assert_int_equal(innorm_run(plan, &faulty[i], NULL, &why), INNORM_INVALID);
        assert_contains(why.text, reasons[i]);
    }
    innorm_plan_destroy(plan);

    problem.post_ops[0].step = INNORM_STEP_NONE;
    expect_no_plan(&problem, &CPU, INNORM_INVALID, "must come first");
    problem.groups = 3;
    expect_no_plan(&problem, &CPU, INNORM_INVALID, "groups must divide c");
    problem.flags = 1 << 20;
    expect_no_plan(&problem, &CPU, INNORM_UNSUPPORTED, "needs a newer libinnorm");
}

static void impossible_tensors_are_named_and_left_alone(void **state) {
    (void)state;
    float x[] = {1, 5}, y[] = {7, 7};
    void *odd = (char *)x + 1;
    const size_t size = sizeof(innorm_tensors);
    const struct {
        innorm_tensors tensors;
        const char *reason;
    } cases[] = {
        {{.x = x, .y = y}, "innorm_tensors.size"},
        {{.size = size, .y = y}, "must not be NULL"},
        {{.size = size, .x = odd, .y = y}, "x, y and residual must be aligned"},
        {{.size = size, .x = x, .y = y, .mean = odd}, "rstd must be aligned"},
        {{.size = size, .x = x, .y = y, .residual = y}, "must not be the residual"},
    };
    innorm_plan *plan = plan_of(&PAIR, &CPU);
    for (size_t i = 0; i < COUNT(cases); i++) {
        innorm_message why;
        assert_int_equal(innorm_run(plan, &cases[i].tensors, NULL, &why), INNORM_INVALID);
        assert_contains(why.text, cases[i].reason);
        assert_true(y[0] == 7 && y[1] == 7);
    }
    innorm_plan_destroy(plan);
}

/* It needs no device either, so a CUDA build tries both, GPU or not. */
static void an_empty_tensor_succeeds(void **state) {
    (void)state;
#ifdef INNORM_WITH_CUDA
    const innorm_device last = INNORM_CUDA;
#else
    const innorm_device last = INNORM_CPU;
#endif
    for (innorm_device device = INNORM_CPU; device <= last; device++)
        for (innorm_format format = INNORM_NCHW; format <= INNORM_CHW32; format++)
            for (int zero = 0; zero < 3; zero++) {
                innorm_problem problem = {.size = sizeof problem,
                                          .n = zero != 0,
                                          .c = zero != 1,
                                          .spatial = zero != 2,
                                          .format = format};
                innorm_options options = {.size = sizeof options, .device = device};
                innorm_tensors none = {.size = sizeof none};
                innorm_plan *plan = plan_of(&problem, &options);
                assert_int_equal(innorm_workspace_size(plan), 0);
                assert_int_equal(innorm_run(plan, &none, NULL, NULL), INNORM_OK);
                innorm_plan_destroy(plan);
            }
}

static void a_tuning_is_checked_without_its_device(void **state) {
    (void)state;
    innorm_message why;
    assert_int_equal(innorm_tuning_check(INNORM_CUDA, NULL, &why), INNORM_OK);
    assert_int_equal(innorm_tuning_check(INNORM_CUDA, "path=ring:held=4", &why), INNORM_OK);
    assert_int_equal(innorm_tuning_check(INNORM_CPU, "isa=portable", &why), INNORM_OK);
    assert_int_equal(innorm_tuning_check(INNORM_CUDA, "isa=portable", &why), INNORM_INVALID);
    assert_contains(why.text, "unknown key \"isa\"");
    assert_int_equal(innorm_tuning_check(INNORM_CPU, "path=ring", &why), INNORM_INVALID);
    assert_contains(why.text, "not \"path=ring\"");
}

struct caller {
    const innorm_plan *plan;
    struct host_case *h;
    int failures;
};

static void *call_repeatedly(void *argument) {
    enum { CALLS = 10 };
    struct caller *caller = argument;
    const struct inputs *in = &caller->h->inputs;
    innorm_tensors t = {
        .size = sizeof t, .x = in->x, .y = caller->h->y, .scale = in->scale, .bias = in->bias};
    t.workspace = calloc(1, innorm_workspace_size(caller->plan));
    for (int i = 0; i < CALLS; i++)
        caller->failures +=
            innorm_run(caller->plan, &t, NULL, NULL) != INNORM_OK || !host_case_judge(caller->h).ok;
    free(t.workspace);
    return NULL;
}

static void threads_share_a_plan(void **state) {
    (void)state;
    enum { CALLERS = 3 };
    struct caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        callers[i] = (struct caller){
            .h = host_case_open("{'shape': '1x1x200000', 'dtype': 'fp32', 'seed': %d}", i + 1)};
    innorm_plan *plan = plan_of(&callers[0].h->inputs.problem, &CPU);
    assert_true(innorm_workspace_size(plan) > 0);

    for (int i = 0; i < CALLERS; i++) {
        callers[i].plan = plan;
        assert_int_equal(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
#pragma omp parallel for num_threads(CALLERS)
    for (int i = 0; i < CALLERS; i++)
        call_repeatedly(&callers[i]);

    for (int i = 0; i < CALLERS; i++) {
        assert_int_equal(callers[i].failures, 0);
        host_case_close(callers[i].h);
    }
    innorm_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_is_frozen),
        cmocka_unit_test(a_newer_program_runs_unless_it_sets_a_new_field),
        cmocka_unit_test(impossible_structs_are_named),
        cmocka_unit_test(impossible_tensors_are_named_and_left_alone),
        cmocka_unit_test(a_call_has_what_its_problem_declares),
        cmocka_unit_test(an_empty_tensor_succeeds),
        cmocka_unit_test(a_tuning_is_checked_without_its_device),
        cmocka_unit_test(threads_share_a_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
