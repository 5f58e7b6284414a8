/* Seeded random cases through the real runner. INNORM_RANDOM_CASES sets how many, and an argument
 * names the one test to run. */
#include "problem.h"
#include "support/runs.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROVIDERS_SIZE = 256, DEFAULT_CASES = 200, TIMED_CASES = 6 };

/* From 0 to count - 1. */
static int64_t below(unsigned short *seed, int64_t count) {
    return (int64_t)(erand48(seed) * (double)count);
}

static bool one_in(unsigned short *seed, int64_t count) {
    return below(seed, count) == 0;
}

/* From 1 to `most`, evenly by order of magnitude, and often at or beside a power of two. */
static int64_t extent(unsigned short *seed, int64_t most) {
    int64_t value = (int64_t)pow((double)most + 1, erand48(seed));
    if (one_in(seed, 2))
        value = (INT64_C(1) << ilogb((double)value)) + (one_in(seed, 3) ? below(seed, 3) - 1 : 0);
    return innorm_min(innorm_max(value, 1), innorm_max(most, 1));
}

/* A few are large enough that an instance spans many blocks or threads. */
static void draw_shape(unsigned short *seed, struct bench_case *c) {
    int64_t room = one_in(seed, 12) ? 1 << 22 : 1 << 17;
    c->problem.c = extent(seed, 600);
    c->problem.n = extent(seed, one_in(seed, 8) ? 100 : 4);
    room /= c->problem.n * innorm_max(c->problem.c, innorm_block_channels(&c->problem));
    int64_t spatial = one_in(seed, 3) ? room - below(seed, room / 2 + 1) : extent(seed, room);
    c->rank = 3 + (int)below(seed, 3);
    c->d = c->rank == 5 ? extent(seed, (int64_t)cbrt((double)spatial)) : 1;
    c->h = c->rank >= 4 ? extent(seed, (int64_t)sqrt((double)spatial)) : 1;
    c->w = innorm_max(spatial / (c->d * c->h), 1);
}

static void draw_types(unsigned short *seed, innorm_problem *problem) {
    problem->format = (innorm_format)below(seed, INNORM_CHW32 + 1);
    problem->dtype = problem->output_dtype = (innorm_dtype)below(seed, INNORM_UINT8 + 1);
    if (problem->dtype == INNORM_FP16 && one_in(seed, 3))
        problem->output_dtype = one_in(seed, 2) ? INNORM_INT8 : INNORM_UINT8;
    else if (innorm_is_8bit(problem->dtype) && one_in(seed, 3))
        problem->output_dtype = INNORM_FP16;
}

static void draw_epilogue(unsigned short *seed, struct bench_case *c) {
    static const double epsilons[] = {1e-5, 1e-5, 1e-5, 1e-6, 1e-3, 0};
    innorm_problem *problem = &c->problem;
    problem->epsilon = epsilons[below(seed, sizeof epsilons / sizeof *epsilons)];
    if (!one_in(seed, 4))
        problem->activation = (innorm_activation)below(seed, INNORM_GELU + 1);
    if (problem->activation == INNORM_LEAKY_RELU)
        problem->alpha = (float)(below(seed, 17) - 8) / 8;
    if (problem->activation == INNORM_CLAMP) {
        problem->min = (float)(below(seed, 9) - 6) / 4;
        problem->max = problem->min + (float)below(seed, 7);
    }
    c->affine = !one_in(seed, 4);
    c->residual = one_in(seed, 3);
    c->save_stats = one_in(seed, 3);
    c->in_place = one_in(seed, 4) && problem->dtype == problem->output_dtype;
    c->offset = one_in(seed, 4) ? below(seed, 18) : 0;
}

static void draw_data(unsigned short *seed, struct bench_case *c) {
    static const struct case_data moments[] = {
        {.std = 1},    {.std = 1},  {.mean = 3, .std = 1},      {.mean = -100, .std = 2},
        {.std = 0.01}, {.std = 30}, {.mean = 100, .std = 0.01},
    };
    c->data = moments[below(seed, sizeof moments / sizeof *moments)];
    c->data.kind = one_in(seed, 3) ? DATA_VARIED : (enum data_kind)below(seed, DATA_OUTLIER + 1);
    bool may_be_flat = c->data.kind != DATA_VARIED || c->data.mean != 0 || c->d * c->h * c->w < 9;
    if (may_be_flat && c->problem.epsilon == 0)
        c->problem.epsilon = 1e-12; /* or there might be nothing to judge */
    c->seed = (uint64_t)below(seed, 1 << 20);
}

static void draw_post_ops(unsigned short *seed, innorm_problem *problem) {
    for (int64_t i = below(seed, INNORM_MAX_POST_OPS); i >= 0; i--) {
        innorm_post_op *op = &problem->post_ops[i];
        op->step = (innorm_step)(1 + below(seed, INNORM_STEP_MAX));
        if (op->step == INNORM_STEP_ACTIVATION)
            op->activation = (innorm_activation)(1 + below(seed, INNORM_GELU));
        else
            op->operand = (innorm_operand)below(seed, INNORM_OPERAND_TENSOR + 1);
        if (op->step != INNORM_STEP_ACTIVATION && op->operand == INNORM_OPERAND_NUMBER)
            op->number = (float)below(seed, 8) - 3.5F;
    }
}

static void draw_family(unsigned short *seed, struct bench_case *c) {
    static const int64_t common[] = {4, 10, 30, 80, 8, 16, 20, 2, 3};
    innorm_problem *problem = &c->problem;
    int64_t size = one_in(seed, 2) ? common[below(seed, sizeof common / sizeof *common)]
                                   : extent(seed, problem->c);
    if (!one_in(seed, 4)) {
        problem->groups = innorm_ceil_div(problem->c, size);
        problem->c = problem->groups * size;
        c->w = innorm_max(innorm_min(c->w, (1 << 23) / (problem->n * problem->c * c->d * c->h)), 1);
    }
    c->affine = (enum affine)below(seed, AFFINE_SAMPLE + 1);
    c->pre_bias = one_in(seed, 2);
    c->pre_bias_mean = c->pre_bias && one_in(seed, 4) ? 100 : 0;
    c->stats = one_in(seed, 5) ? STATS_GIVEN : STATS_COMPUTED;
    c->data.kind = one_in(seed, 8) ? DATA_APART : c->data.kind;
    if (one_in(seed, 4))
        draw_post_ops(seed, problem);
    /* Half are as models have them, which the fastest kernels are for. */
    if (one_in(seed, 2)) {
        c->residual = false;
        c->offset = 0;
        problem->output_dtype = problem->dtype;
        problem->activation = one_in(seed, 2) ? INNORM_SILU : INNORM_IDENTITY;
        c->w = innorm_ceil_div(c->w, 8) * 8;
    }
}

static void turn_backward(unsigned short *seed, struct bench_case *c) {
    c->pass = PASS_BACKWARD;
    c->problem.dtype = c->problem.output_dtype = (innorm_dtype)below(seed, INNORM_BF16 + 1);
    c->stats = STATS_COMPUTED;
    c->save_stats = false;
    c->dy_data.mean = one_in(seed, 4) ? 5 : 0;
    memset(c->problem.post_ops, 0, sizeof c->problem.post_ops);
}

enum scope { INSTANCE_NORM, FAMILY, BACKWARD };

static void run_random(enum scope scope, const char *providers, struct run_options options,
                       size_t count) {
    unsigned short seed[3] = {0x1b + scope, options.hot, options.check_only};
    struct bench_case *cases = calloc(count, sizeof *cases);
    assert_non_null(cases);
    for (struct bench_case *c = cases; c < cases + count; c++) {
        case_init(c);
        draw_types(seed, &c->problem);
        draw_shape(seed, c);
        draw_epilogue(seed, c);
        draw_data(seed, c);
        if (scope == FAMILY || (scope == BACKWARD && !one_in(seed, 3)))
            draw_family(seed, c);
        if (scope == BACKWARD)
            turn_backward(seed, c);
        c->tolerance.units = 16;
        case_finish(c);
    }
    struct result result = run_providers(&provider_builtins, providers, options, cases, count);
    free(cases);
    assert_all_accurate(&result);
    result_free(&result);
}

static size_t case_count(void) {
    const char *text = getenv("INNORM_RANDOM_CASES");
    long count = text ? strtol(text, NULL, 10) : DEFAULT_CASES;
    if (count < 1)
        fail_msg("INNORM_RANDOM_CASES must be a number from 1, not \"%s\"", text);
    return (size_t)count;
}

static void add_cpu_tuning(const char *tuning, void *providers) {
    size_t used = strlen(providers);
    snprintf((char *)providers + used, PROVIDERS_SIZE - used, ",cpu:%s", tuning);
}

/* With every instruction set and kind of store that the processor has. */
static void checked_on_the_cpu(void **state) {
    (void)state;
    char providers[PROVIDERS_SIZE] = "cpu";
    innorm_problem any = {.size = sizeof any, .n = 1, .c = 1, .spatial = 1};
    innorm_plan *plan;
    assert_int_equal(
        innorm_plan_create(&any, &(innorm_options){.size = sizeof(innorm_options)}, &plan, NULL),
        INNORM_OK);
    innorm_plan_tunings(plan, add_cpu_tuning, providers);
    innorm_plan_destroy(plan);
    print_message("# testing %s\n", providers);
    for (enum scope scope = INSTANCE_NORM; scope <= BACKWARD; scope++)
        run_random(scope, providers,
                   (struct run_options){.device = {DEVICE_CPU, 0}, .check_only = true},
                   case_count());
}

static void check_on_the_gpu(enum scope scope, const char *providers) {
    skip_without_gpu();
    run_random(scope, providers,
               (struct run_options){.device = {DEVICE_CUDA, 0}, .check_only = true}, case_count());
}

static void instance_norms_on_the_gpu(void **state) {
    (void)state;
    check_on_the_gpu(INSTANCE_NORM, OUR_GPU_PROVIDERS);
}

static void the_family_on_the_gpu(void **state) {
    (void)state;
    check_on_the_gpu(FAMILY, "tuned");
}

static void gradients_on_the_gpu(void **state) {
    (void)state;
    check_on_the_gpu(BACKWARD, "tuned");
}

/* Timing adds graph capture, thousands of launches on one workspace, and the second check. */
static void timed_on_the_gpu(void **state) {
    (void)state;
    skip_without_gpu();
    struct run_options options = {.device = {DEVICE_CUDA, 0}};
    run_random(INSTANCE_NORM, OUR_GPU_PROVIDERS, options, TIMED_CASES);
    run_random(FAMILY, "tuned", options, TIMED_CASES);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checked_on_the_cpu),    cmocka_unit_test(instance_norms_on_the_gpu),
        cmocka_unit_test(the_family_on_the_gpu), cmocka_unit_test(gradients_on_the_gpu),
        cmocka_unit_test(timed_on_the_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
