/* libinnorm's CPU backend through its public API, on every instruction set that this machine has.
 */
#include "check/judge.h"
#include "config/case.h"
#include "support/testing.h"
#include "tensor/dtype.h"

#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (int)(sizeof(array) / sizeof(array)[0])

enum { ERROR_UNITS = 4, POISON = 0x7b, STREAMING_ALIGNMENT = 64 };

struct shape {
    int64_t n, c, spatial;
};

static const innorm_dtype conversions[][2] = {
    {INNORM_FP32, INNORM_FP32},  {INNORM_FP16, INNORM_FP16},   {INNORM_BF16, INNORM_BF16},
    {INNORM_INT8, INNORM_INT8},  {INNORM_UINT8, INNORM_UINT8}, {INNORM_FP16, INNORM_INT8},
    {INNORM_FP16, INNORM_UINT8}, {INNORM_INT8, INNORM_FP16},   {INNORM_UINT8, INNORM_FP16},
};

static char tunings[8][64];
static int tuning_count;

static struct bench_case case_of(struct shape shape, int conversion, innorm_format format) {
    struct bench_case c;
    case_init(&c);
    c.problem.n = shape.n;
    c.problem.c = shape.c;
    c.w = shape.spatial;
    c.problem.dtype = conversions[conversion][0];
    c.problem.output_dtype = conversions[conversion][1];
    c.problem.format = format;
    return c;
}

static innorm_status plan_for(const innorm_problem *problem, const char *tuning, int threads,
                              innorm_plan **plan) {
    innorm_options options = {sizeof options, INNORM_CPU, threads, tuning};
    return innorm_plan_create(problem, &options, plan, NULL);
}

/* Each array ends where its allocation does, so that a sanitizer sees any access beyond it. */
struct outputs {
    char *allocation, *y;
    float *mean, *rstd;
};

static struct outputs run(const struct inputs *in, const char *tuning, int threads) {
    const innorm_problem *p = &in->problem;
    size_t bytes = stored_output_bytes(p);
    size_t offset = in->of->offset * innorm_dtype_bytes(p->output_dtype);
    void *allocation;
    assert_int_equal(posix_memalign(&allocation, STREAMING_ALIGNMENT, offset + bytes), 0);
    struct outputs out = {allocation, NULL, malloc(p->n * p->c * sizeof(float)),
                          malloc(p->n * p->c * sizeof(float))};
    out.y = memset(out.allocation + offset, POISON, bytes);
    if (in->of->in_place)
        memcpy(out.y, in->x, bytes);

    innorm_plan *plan;
    assert_int_equal(plan_for(p, tuning, threads, &plan), INNORM_OK);
    innorm_tensors t = {
        .size = sizeof t,
        .x = in->of->in_place ? out.y : in->x,
        .y = out.y,
        .scale = in->scale,
        .bias = in->bias,
        .residual = in->residual,
        .mean = out.mean,
        .rstd = out.rstd,
        .workspace = calloc(1, innorm_workspace_size(plan)),
    };
    assert_int_equal(innorm_run(plan, &t, NULL, NULL), INNORM_OK);
    free(t.workspace);
    innorm_plan_destroy(plan);
    return out;
}

static void free_outputs(struct outputs *out) {
    free(out->allocation);
    free(out->mean);
    free(out->rstd);
}

static struct inputs inputs_of(struct bench_case *c) {
    struct inputs in;
    struct error err;
    case_finish(c);
    assert_true(inputs_make(&in, c, &err));
    return in;
}

/* Frees the inputs. */
static void expect_right(struct inputs *in, int threads) {
    struct reference reference;
    struct error err;
    assert_true(reference_make(&reference, in, &err));
    for (int i = 0; i < tuning_count; i++) {
        struct outputs out = run(in, tunings[i], threads);
        struct output output = {
            .y = out.y, .mean = out.mean, .rstd = out.rstd, .tolerance = ERROR_UNITS};
        struct verdict verdict;
        judge_output(&reference, &output, &verdict);
        if (!verdict.ok)
            fail_msg("%s, %s, %d threads: %s", in->of->id, tunings[i], threads, verdict.reason);
        free_outputs(&out);
    }
    reference_free(&reference);
    inputs_free(in);
}

static void expect_case_right(struct bench_case c, int threads) {
    struct inputs in = inputs_of(&c);
    expect_right(&in, threads);
}

static void every_tail_in_every_dtype(void **state) {
    (void)state;
    for (int conversion = 0; conversion < COUNT(conversions); conversion++)
        for (int size = 1; size <= 33; size++) {
            expect_case_right(case_of((struct shape){2, 3, size}, conversion, INNORM_NCHW), 1);
            expect_case_right(case_of((struct shape){3, 7, 100 + size}, conversion, INNORM_NCHW),
                              1);
            expect_case_right(case_of((struct shape){2, 4 * size, 67}, conversion, INNORM_NHWC), 1);
            expect_case_right(case_of((struct shape){2, size, 5}, conversion, INNORM_NHWC), 1);
        }
}

static void every_epilogue_in_every_dtype_and_format(void **state) {
    (void)state;
    for (int conversion = 0; conversion < COUNT(conversions); conversion++)
        for (innorm_format format = 0; format <= INNORM_CHW32; format++)
            for (int variant = 0; variant < 2 * (INNORM_GELU + 1); variant++) {
                struct bench_case c = case_of((struct shape){2, 35, 49}, conversion, format);
                c.problem.activation = variant / 2;
                c.problem.alpha = format % 2 ? -0.5F : 0.01F;
                c.problem.min = 0.25F;
                c.problem.max = 1.5F;
                c.residual = variant % 2;
                c.affine = variant % 3;
                c.offset = variant % 5;
                c.in_place = c.problem.dtype == c.problem.output_dtype && (variant + format) % 2;
                expect_case_right(c, 1);
            }
}

static void hard_data_keeps_its_accuracy(void **state) {
    (void)state;
    static const struct case_data offsets[] = {
        {.mean = 0, .std = 1}, {.mean = 100, .std = 0.01}, {.mean = 0.1, .std = 3e12}};
    for (enum data_kind kind = 0; kind <= DATA_OUTLIER; kind++)
        for (int i = 0; i < COUNT(offsets); i++)
            for (innorm_format format = INNORM_NCHW; format <= INNORM_NHWC; format++) {
                struct bench_case c = case_of((struct shape){1, 3, 20011}, 0, format);
                c.data = (struct case_data){kind, offsets[i].mean, offsets[i].std};
                expect_case_right(c, 1);
            }
}

static void activations_hold_far_from_zero(void **state) {
    (void)state;
    for (innorm_activation activation = INNORM_SIGMOID; activation <= INNORM_GELU; activation++) {
        struct bench_case c = case_of((struct shape){1, 2001, 4}, 0, INNORM_NHWC);
        c.problem.activation = activation;
        struct inputs in = inputs_of(&c);
        for (int i = 0; i < 2001; i++) {
            in.scale[i] = 1e-3F;
            in.bias[i] = sinhf((float)(i - 1000) / 100) / 10;
        }
        expect_right(&in, 1);
    }
}

/* Many small instances, one long one, folded rows with a remainder, several runs of columns, and
 * more than one wave of shared slabs; then slabs whose width follows the threads. */
static const struct shape schedules[] = {{700, 5, 4},    {1, 1, 70001}, {1, 3, 9001},
                                         {1, 1030, 300}, {5, 24, 6007}, {1, 320, 70},
                                         {3, 50, 333},   {5, 1, 300001}};

/* Frees `other`. */
static void expect_same_bits(const innorm_problem *p, struct outputs one, struct outputs other) {
    size_t stats = p->n * (p->groups ? p->groups : p->c) * sizeof(float);
    assert_memory_equal(one.y, other.y, stored_output_bytes(p));
    assert_memory_equal(one.mean, other.mean, stats);
    assert_memory_equal(one.rstd, other.rstd, stats);
    free_outputs(&other);
}

static void bits_do_not_depend_on_the_thread_count(void **state) {
    (void)state;
    for (int i = 0; i < COUNT(schedules); i++)
        for (innorm_format format = INNORM_NCHW; format <= INNORM_HWC8; format++) {
            struct bench_case c = case_of(schedules[i], 0, format);
            c.in_place = true;
            struct inputs in = inputs_of(&c);
            struct outputs one = run(&in, NULL, 1);
            for (int threads = 2; threads <= 7; threads += 5)
                expect_same_bits(&in.problem, one, run(&in, NULL, threads));
            free_outputs(&one);
            expect_right(&in, 3);
        }
}

/* The list has each instruction set's streaming stores right after its ordinary ones. */
static void expect_streaming_keeps_bits(const struct inputs *in, int threads) {
    for (int i = 1; i < tuning_count; i++)
        if (strstr(tunings[i], "streaming")) {
            struct outputs ordinary = run(in, tunings[i - 1], 1);
            expect_same_bits(&in->problem, ordinary, run(in, tunings[i], threads));
            free_outputs(&ordinary);
        }
}

/* Several rounds to a thread, so that streamed fp32 is written in steps. They end within instances,
 * rows and groups; the widest groups' totals are in the workspace. */
static void interleaved_steps_resume_anywhere(void **state) {
    (void)state;
    static const struct shape shapes[] = {{61, 66, 5},  {21, 66, 9},   {21, 66, 37}, {9, 66, 97},
                                          {5, 18, 255}, {5, 18, 257},  {3, 6, 4099}, {7, 24, 301},
                                          {5, 256, 67}, {5, 1040, 67}, {3, 2, 70001}};
    for (int i = 0; i < COUNT(shapes); i++)
        for (innorm_format format = INNORM_NCHW; format <= INNORM_CHW32; format++)
            for (int threads = 1; threads <= 3; threads++) {
                struct bench_case c = case_of(shapes[i], 0, format);
                c.problem.groups = (i + threads) % 3;
                c.residual = (i + format) % 2;
                struct inputs in = inputs_of(&c);
                expect_streaming_keeps_bits(&in, threads);
                expect_right(&in, threads);
            }
}

/* 255 parts of 8,256 pixels, and one of 3 that begins off a vector in the second instance. */
static void a_last_part_may_be_shorter_than_a_vector(void **state) {
    (void)state;
    expect_case_right(case_of((struct shape){1, 2, 255 * 8256 + 3}, 0, INNORM_NCHW), 2);
}

/* With more threads than parts, a block is cut into runs of columns, which may hold no channel. */
static void a_slab_may_be_all_padding(void **state) {
    (void)state;
    for (int channels = 3; channels <= 35; channels += 32)
        expect_case_right(case_of((struct shape){1, channels, 300}, 0, INNORM_CHW32), 4);
}

/* By the bytes: the whole range of such an output is within the check's allowance. */
static void a_tiny_output_scale_saturates(void **state) {
    (void)state;
    static const float scales[] = {1e-9F, 1e-30F, 1e-38F, 1e-44F};
    static const int8_t x[] = {-5, 0, 5, 7, 7, 7}, expected[] = {-127, 0, 127, 127, 127, 127};
    struct bench_case c = case_of((struct shape){1, 2, 3}, 3, INNORM_NCHW);
    struct inputs in = inputs_of(&c);
    memcpy(in.x, x, sizeof x);
    in.problem.input_scale = in.scale[0] = in.scale[1] = in.bias[1] = 1;
    in.bias[0] = 0;
    for (int i = 0; i < COUNT(scales) * tuning_count; i++) {
        in.problem.output_scale = scales[i / tuning_count];
        struct outputs out = run(&in, tunings[i % tuning_count], 1);
        assert_memory_equal(out.y, expected, sizeof expected);
        free_outputs(&out);
    }
    inputs_free(&in);
}

/* The first chunk's centre is the mean of every other vector, which these make unlike
 * the rest. */
static void an_unlucky_sample_keeps_its_accuracy(void **state) {
    (void)state;
    for (int variant = 0; variant < 10; variant++)
        for (innorm_format format = INNORM_NCHW; format <= INNORM_NHWC; format++) {
            struct bench_case c = case_of((struct shape){1, 64, format ? 32 : 512}, 0, format);
            struct inputs in = inputs_of(&c);
            struct layout layout = layout_of(&in.problem);
            for (int at = 0; at < 64 * c.w; at++) {
                bool sampled = (at / 64 >> variant / 2) % (variant % 2 ? 2 : 4) == 0;
                dtype_store(INNORM_FP32, in.x, layout_offset(&layout, 0, at % 64, at / 64),
                            (sampled ? 3.3F : -1.1F) + (float)(at % 61) / 64);
            }
            expect_right(&in, 1);
        }
}

static void a_constant_instance_gives_exactly_its_bias(void **state) {
    (void)state;
    static const int lengths[] = {3, 49, 9001};
    for (int variant = 0; variant < COUNT(lengths) * (INNORM_CHW32 + 1); variant++) {
        int pixels = lengths[variant % COUNT(lengths)];
        innorm_format format = variant / COUNT(lengths);
        struct bench_case c = case_of((struct shape){1, 3, pixels}, 0, format);
        c.data = (struct case_data){DATA_CONSTANT, 100.3, 1};
        struct inputs in = inputs_of(&c);
        struct layout layout = layout_of(&in.problem);
        for (int i = 0; i < tuning_count; i++) {
            struct outputs out = run(&in, tunings[i], 2);
            for (int at = 0; at < 3 * pixels; at++)
                assert_true(
                    dtype_load(INNORM_FP32, out.y, layout_offset(&layout, 0, at % 3, at / 3)) ==
                    in.bias[at % 3]);
            free_outputs(&out);
        }
        inputs_free(&in);
    }
}

static void nan_and_infinity_spoil_only_their_instance(void **state) {
    (void)state;
    for (int conversion = 0; conversion < COUNT(conversions); conversion++)
        for (int variant = 0; variant < 2 * (INNORM_GELU + 1); variant++) {
            if (innorm_is_8bit(conversions[conversion][0]))
                continue;
            struct bench_case c = case_of((struct shape){2, 5, 37}, conversion, variant % 2);
            c.problem.activation = variant / 2;
            c.problem.min = 0.25F;
            c.problem.max = 1.5F;
            struct inputs in = inputs_of(&c);
            struct layout layout = layout_of(&in.problem);
            dtype_store(c.problem.dtype, in.x, layout_offset(&layout, 0, 1, 0), NAN);
            dtype_store(c.problem.dtype, in.x, layout_offset(&layout, 1, 4, 36), INFINITY);
            expect_right(&in, 1);
        }
}

static void sixteen_bit_outputs_round_as_the_type_does(void **state) {
    (void)state;
    static const float values[] = {0x1p-25F,   0x1.8p-24F, -0x1.ffcp-15F, 0x1.002p0F,
                                   0x1.006p0F, 0x1.01p0F,  0x1.03p0F,     65519.996F,
                                   65520,      -1e30F,     INFINITY,      0x1.fffffep127F};
    for (int conversion = 1; conversion <= 2; conversion++) {
        struct bench_case c = case_of((struct shape){1, COUNT(values), 1}, conversion, INNORM_NHWC);
        struct inputs in = inputs_of(&c);
        uint16_t expected[COUNT(values)];
        for (int i = 0; i < COUNT(values); i++) {
            in.bias[i] = values[i];
            dtype_store(c.problem.dtype, expected, i, values[i]);
        }
        for (int i = 0; i < tuning_count; i++) {
            struct outputs out = run(&in, tunings[i], 1);
            assert_memory_equal(out.y, expected, sizeof expected);
            free_outputs(&out);
        }
        inputs_free(&in);
    }
}

static innorm_problem small_problem(void) {
    return (innorm_problem){.size = sizeof(innorm_problem), .n = 1, .c = 1, .spatial = 8};
}

static void remember(const char *tuning, void *context) {
    (void)context;
    assert_true(tuning_count < COUNT(tunings));
    snprintf(tunings[tuning_count++], sizeof tunings[0], "%s", tuning);
    print_message("# testing %s\n", tuning);
}

static int list_tunings(void **state) {
    (void)state;
    innorm_problem problem = small_problem();
    innorm_plan *plan;
    if (plan_for(&problem, NULL, 1, &plan) != INNORM_OK)
        return -1;
    innorm_plan_tunings(plan, remember, NULL);
    innorm_plan_destroy(plan);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tail_in_every_dtype),
        cmocka_unit_test(every_epilogue_in_every_dtype_and_format),
        cmocka_unit_test(hard_data_keeps_its_accuracy),
        cmocka_unit_test(activations_hold_far_from_zero),
        cmocka_unit_test(bits_do_not_depend_on_the_thread_count),
        cmocka_unit_test(interleaved_steps_resume_anywhere),
        cmocka_unit_test(a_last_part_may_be_shorter_than_a_vector),
        cmocka_unit_test(a_tiny_output_scale_saturates),
        cmocka_unit_test(a_slab_may_be_all_padding),
        cmocka_unit_test(an_unlucky_sample_keeps_its_accuracy),
        cmocka_unit_test(a_constant_instance_gives_exactly_its_bias),
        cmocka_unit_test(nan_and_infinity_spoil_only_their_instance),
        cmocka_unit_test(sixteen_bit_outputs_round_as_the_type_does),
    };
    return cmocka_run_group_tests(tests, list_tunings, NULL);
}
