/* The reference and the error rule, on values worked by hand and against a naive computation. */
#include "support/host_case.h"
#include "support/sandbox.h"
#include "tensor/dtype.h"

#include <omp.h>

/* x is 1 and 3: the mean is 2, r is 1 and x^ is -1 and 1. So a unit at y = +-1 is 5 * 2^-24. */
static struct host_case *open_pair(const char *keys) {
    write_npy("x.npy", NPY_FLOAT32, 1, (const double[]){1, 3}, 2);
    struct host_case *h = host_case_open("{'x': 'x.npy', 'epsilon': 0, %s}", keys);
    host_case_solve(h);
    return h;
}

static struct verdict judge_as(const struct host_case *h, struct output output) {
    struct verdict verdict;
    output.y = h->y;
    output.tolerance = 128;
    judge_output(&h->reference, &output, &verdict);
    return verdict;
}

static void units_follow_the_formula(void **state) {
    (void)state;
    struct host_case *h = open_pair("'affine': false");
    assert_true(h->reference.instances->mean == 2 && h->reference.instances->rstd == 1);
    assert_true(host_case_judge(h).error_units == 0);
    host_case_set_y(h, 0, 0, 1, 1 + 640 * 0x1p-24);
    struct verdict v = host_case_judge(h);
    assert_true(v.ok && v.max_abs_error == 640 * 0x1p-24);
    assert_near(v.error_units, (640 - 1) / 5.);
    host_case_set_y(h, 0, 0, 1, 1 + 642 * 0x1p-24);
    assert_string_equal(
        host_case_judge(h).reason,
        "1 of 2 elements is wrong; worst at n=0 c=0 d=0 h=0 w=1: got 1.00003827, expected 1");
    host_case_close(h);
}

static void the_unit_counts_scale_bias_and_residual(void **state) {
    (void)state;
    write_npy("scale.npy", NPY_FLOAT32, 1, (const double[]){-2}, 1);
    write_npy("bias.npy", NPY_FLOAT32, 1, (const double[]){0.5}, 1);
    write_npy("residual.npy", NPY_FLOAT32, 1, (const double[]){0, -3}, 2);
    struct host_case *h =
        open_pair("'scale': 'scale.npy', 'bias': 'bias.npy', 'residual': 'residual.npy'");
    host_case_set_y(h, 0, 0, 1, -4.5 + 800 * 0x1p-24);
    assert_near(host_case_judge(h).error_units, (800 - 4) / (2 * (1 + 1 + 2) + 0.5 + 3 + 4.5));
    host_case_close(h);
}

static void an_intermediate_earns_its_half_steps(void **state) {
    (void)state;
    struct host_case *h = open_pair("'affine': false, 'dtype': 'fp16'");
    host_case_set_y(h, 0, 0, 1, 1 + 0x1p-10);
    assert_near(host_case_judge(h).error_units, 0x1p-11 / (5 * 0x1p-24));
    struct output staged = {.has_intermediate = true, .intermediate = INNORM_FP16};
    assert_true(judge_as(h, staged).error_units == 0);
    host_case_set_y(h, 0, 0, 1, 1 + 0x1p-9);
    assert_near(judge_as(h, staged).error_units, (4 - 2.13) * 0x1p-11 / (5 * 0x1p-24));
    host_case_close(h);
}

/* The reference is just under 1, and the first rounding can carry it to just over. */
static void an_intermediate_may_carry_past_a_power_of_two(void **state) {
    (void)state;
    write_npy("x.npy", NPY_FLOAT32, 1, (const double[]){1, 3}, 2);
    struct host_case *h =
        host_case_open("{'x': 'x.npy', 'affine': false, 'dtype': 'fp16', 'epsilon': 1e-4}");
    host_case_solve(h);
    double expected = 1 / sqrt(1 + 1e-4);
    struct output staged = {.has_intermediate = true, .intermediate = INNORM_FP16};
    host_case_set_y(h, 0, 0, 1, 1 + 0x1p-10);
    double excess = 1 + 0x1p-10 - expected - 1.13 * 0x1p-12 - 0x1p-11;
    assert_near(judge_as(h, staged).error_units, excess / (0x1p-24 * (1 + 4 * expected)));
    host_case_close(h);
}

static void only_a_peer_may_saturate_at_minus_128(void **state) {
    (void)state;
    struct host_case *h = open_pair(
        "'affine': false, 'dtype': 'fp16', 'output_dtype': 'int8', 'output_scale': 0.001");
    int8_t *y = h->y;
    assert_true(y[0] == -127 && y[1] == 127 && host_case_judge(h).ok);
    assert_true(judge_as(h, (struct output){.peer = true}).ok);
    y[0] = -128;
    assert_false(host_case_judge(h).ok);
    assert_true(judge_as(h, (struct output){.peer = true}).ok);
    host_case_close(h);

    h = open_pair("'affine': false, 'dtype': 'fp16', 'output_dtype': 'int8'");
    *(int8_t *)h->y = -128; /* the fitted scale puts the reference at -127 */
    assert_false(judge_as(h, (struct output){.peer = true}).ok);
    host_case_close(h);
}

static void an_infinity_passes_only_where_the_reference_rounds_to_it(void **state) {
    (void)state;
    const double scales[] = {1e6, 65519.5, 65500};
    write_npy("bias.npy", NPY_FLOAT32, 1, (const double[]){0}, 1);
    for (int i = 0; i < 3; i++) {
        write_npy("scale.npy", NPY_FLOAT32, 1, &scales[i], 1);
        struct host_case *h =
            open_pair("'dtype': 'fp16', 'scale': 'scale.npy', 'bias': 'bias.npy'");
        host_case_set_y(h, 0, 0, 1, INFINITY);
        assert_int_equal(host_case_judge(h).ok, i < 2);
        host_case_set_y(h, 0, 0, 1, -INFINITY);
        assert_false(host_case_judge(h).ok);
        host_case_close(h);
    }
}

static void a_nan_belongs_exactly_where_the_reference_has_one(void **state) {
    (void)state;
    write_npy("x.npy", NPY_FLOAT16, 3, (const double[]){1, NAN, 1, 3, INFINITY, 0}, 6);
    const char *outputs[] = {"fp16", "int8"};
    for (int i = 0; i < 2; i++) {
        struct host_case *h = host_case_open(
            "{'x': 'x.npy', 'activation': 'relu', 'output_dtype': '%s'}", outputs[i]);
        host_case_solve(h);
        struct verdict v = host_case_judge(h);
        assert_true(v.ok && isfinite(v.max_abs_error));
        assert_string_equal(v.notes, "x holds a NaN or an infinity in 2 of 3 instances");
        host_case_set_y(h, 0, 2, 1, 1);
        assert_int_equal(host_case_judge(h).wrong, 1);
        host_case_close(h);
    }
    struct host_case *h = open_pair("'affine': false");
    host_case_set_y(h, 0, 0, 0, -NAN);
    assert_true(isinf(host_case_judge(h).error_units) && !host_case_judge(h).ok);
    host_case_close(h);
}

static void saved_statistics_have_their_own_units(void **state) {
    (void)state;
    struct host_case *h = open_pair("'affine': false, 'save_stats': true");
    float mean = 2 + 32 * 0x1p-24F, rstd = 1;
    struct output saved = {.mean = &mean, .rstd = &rstd};
    assert_near(judge_as(h, saved).error_units, (32 - 2) / 3.);
    rstd = 1 + 64 * 0x1p-24F;
    assert_near(judge_as(h, saved).error_units, (64 - 1) / 3.);
    rstd = NAN;
    assert_false(judge_as(h, saved).ok);
    assert_contains(judge_as(h, saved).reason, "the saved rstd is wrong in 1 of 1 instances");
    host_case_close(h);
}

static void only_our_padding_is_judged(void **state) {
    (void)state;
    struct host_case *h = open_pair("'format': 'hwc8'");
    ((float *)h->y)[15] = NAN;
    assert_string_equal(host_case_judge(h).reason, "the padding is not zero in 1 of its elements");
    assert_true(judge_as(h, (struct output){.peer = true}).ok);
    host_case_close(h);
}

static void assert_notes(const char *keys, const char *notes) {
    struct host_case *h =
        host_case_open("{'C': 2, 'W': 64, 'dtype': 'fp32', 'affine': false, %s}", keys);
    host_case_solve(h);
    assert_true(host_case_judge(h).ok);
    assert_string_equal(host_case_judge(h).notes, notes);
    host_case_close(h);
}

static void notes_say_where_the_check_cannot_see(void **state) {
    (void)state;
    assert_notes("'data': {'kind': 'checkerboard', 'mean': 1300}", "");
    assert_notes("'data': {'kind': 'checkerboard', 'mean': 1e4}",
                 "weak check: the allowance reaches 7.63% of |scale|");
    assert_notes("'data': {'kind': 'checkerboard', 'std': 1e18}",
                 "not judged: 2 of 2 instances, beyond fp32");
    assert_notes("'data': {'kind': 'constant', 'mean': 3}, 'epsilon': 0",
                 "not judged: 2 of 2 instances, beyond fp32");
}

static void assert_gathers(const int from[3], const int to[3], const char *words) {
    struct host_case *h = host_case_open("{'shape': '3x5x2x3x4', 'format': 'nhwc'}");
    host_case_solve(h);
    for (int n = from[0]; n <= to[0]; n++)
        for (int c = from[1]; c <= to[1]; c++)
            for (int s = from[2]; s <= to[2]; s++)
                host_case_set_y(h, n, c, s, NAN);
    assert_contains(host_case_judge(h).reason, words);
    host_case_close(h);
}

static void the_reason_says_where_wrong_elements_gather(void **state) {
    (void)state;
    assert_gathers((int[]){1, 0, 0}, (int[]){1, 4, 23},
                   "120 of 360 elements are wrong (120 NaN or unwritten), all in sample 1;");
    assert_gathers((int[]){0, 3, 0}, (int[]){2, 4, 23}, "all in channels 3 to 4;");
    assert_gathers((int[]){2, 1, 21}, (int[]){2, 1, 23},
                   "all in sample 2, channel 1, the tail (the last 3 of 24 positions); worst at "
                   "n=2 c=1 d=1 h=2 w=1: got nan");
    assert_gathers((int[]){0, 0, 0}, (int[]){2, 4, 23}, "across the tensor; worst at n=0 c=0");
}

static void a_naive_computation_agrees_everywhere(void **state) {
    (void)state;
    const char *types[][2] = {{"fp32", "fp32"}, {"fp16", "fp16"},   {"bf16", "bf16"},
                              {"int8", "int8"}, {"uint8", "uint8"}, {"fp16", "int8"},
                              {"uint8", "fp16"}};
    const char *shapes[] = {"2x3x49", "1x35x5x7", "2x258x3", "3x2x1", "1x2x1100"};
    int turn = 0;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        for (innorm_format format = INNORM_NCHW; format <= INNORM_CHW32; format++) {
            for (innorm_activation a = INNORM_IDENTITY; a <= INNORM_GELU; a++, turn++) {
                struct host_case *h =
                    host_case_open("{'shape': '%s', 'dtype': '%s', 'output_dtype': '%s', 'format': "
                                   "'%s', 'activation': '%s', 'residual': %s%s}",
                                   shapes[turn % 5], types[t][0], types[t][1], format_name(format),
                                   activation_name(a), turn % 3 ? "false" : "true",
                                   a == INNORM_CLAMP ? ", 'min': -0.5, 'max': 1" : "");
                host_case_solve(h);
                struct verdict v = host_case_judge(h);
                if (!v.ok || v.error_units > 1e-3)
                    fail_msg("%s: %g units %s", h->config.cases->id, v.error_units, v.reason);
                host_case_close(h);
            }
        }
    }
}

static void threads_do_not_change_the_verdict(void **state) {
    (void)state;
    const char *cases[] = {"'shape': '1x1x100000'", "'shape': '20000x1x4'",
                           "'shape': '1x300x300', 'format': 'nhwc'"};
    for (int i = 0; i < 3; i++) {
        struct verdict v[2];
        for (int run = 0; run < 2; run++) {
            omp_set_num_threads(1 + 2 * run);
            struct host_case *h = host_case_open("{%s, 'dtype': 'fp32'}", cases[i]);
            v[run] = host_case_judge(h);
            host_case_solve(h);
            assert_true(host_case_judge(h).error_units < 1e-3);
            host_case_close(h);
        }
        assert_true(!v[0].ok && v[0].error_units == v[1].error_units);
        assert_string_equal(v[0].reason, v[1].reason);
    }
}

static void the_largest_difference_ignores_padding_and_shared_nans(void **state) {
    (void)state;
    struct host_case *h = open_pair("'format': 'hwc8'");
    float a[16] = {[0] = 1, [1] = 99, [8] = NAN}, b[16] = {[0] = 1.25F, [8] = NAN};
    assert_true(largest_difference(&h->reference, a, b) == 0.25);
    b[8] = 0;
    assert_true(isinf(largest_difference(&h->reference, a, b)));
    host_case_close(h);
}

static void expected_is_judged_against_the_file_unrounded(void **state) {
    (void)state;
    /* fp16 would round this x to a constant. */
    write_npy("x.npy", NPY_FLOAT64, 1, (const double[]){100 - 0x1p-7, 100 + 0x1p-7}, 2);
    for (int mistaken = 0; mistaken < 2; mistaken++) {
        write_npy("y.npy", NPY_FLOAT32, 1, (const double[]){-1, mistaken ? 0 : 1}, 2);
        struct host_case *h = host_case_open("{'x': 'x.npy', 'expected': 'y.npy', 'dtype': 'fp16', "
                                             "'format': 'chw32', 'affine': false, 'epsilon': 0}");
        struct verdict v;
        struct error err;
        assert_true(judge_expected(&h->reference, &v, &err));
        assert_int_equal(v.wrong, mistaken);
        host_case_close(h);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(units_follow_the_formula),
        SANDBOXED(the_unit_counts_scale_bias_and_residual),
        SANDBOXED(an_intermediate_earns_its_half_steps),
        SANDBOXED(an_intermediate_may_carry_past_a_power_of_two),
        SANDBOXED(only_a_peer_may_saturate_at_minus_128),
        SANDBOXED(an_infinity_passes_only_where_the_reference_rounds_to_it),
        SANDBOXED(a_nan_belongs_exactly_where_the_reference_has_one),
        SANDBOXED(saved_statistics_have_their_own_units),
        SANDBOXED(only_our_padding_is_judged),
        cmocka_unit_test(notes_say_where_the_check_cannot_see),
        cmocka_unit_test(the_reason_says_where_wrong_elements_gather),
        cmocka_unit_test(a_naive_computation_agrees_everywhere),
        cmocka_unit_test(threads_do_not_change_the_verdict),
        SANDBOXED(the_largest_difference_ignores_padding_and_shared_nans),
        SANDBOXED(expected_is_judged_against_the_file_unrounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
