/* The backward pass of `tuned` and the classics, on the pretend GPU. */
#include "backward/calls.h"
#include "classic/classic.h"
#include "emulator.h"
#include "support/testing.h"
#include "tensor/dtype.h"
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each case tries about this many of its shapes, and successive cases try different ones. */
enum { SHAPES_TRIED = 4 };

static const char *const FORMATS[] = {"nchw", "nhwc", "hwc8", "chw32"};

static innorm_status run_tuned(const void *plan, const innorm_tensors *t, innorm_message *why) {
    return innorm_run(plan, t, NULL, why);
}

static innorm_status run_classic(const void *plan, const innorm_tensors *t, innorm_message *why) {
    return classic_run(plan, t, NULL, why);
}

static innorm_status plan_with(const innorm_problem *problem, const char *tuning,
                               innorm_plan **plan, innorm_message *why) {
    innorm_options options = {.size = sizeof options, .device = INNORM_CUDA, .tuning = tuning};
    return innorm_plan_create(problem, &options, plan, why);
}

static void try_tuning(const struct host_case *h, const char *tuning) {
    innorm_plan *plan;
    innorm_message why;
    if (plan_with(&h->inputs.problem, tuning, &plan, &why) != INNORM_OK)
        fail_msg("%s: %s", h->inputs.of->id, why.text);
    char label[256];
    innorm_plan_describe(plan, NULL, label, sizeof label);
    run_trial(h, &(struct planned){label, run_tuned, plan, innorm_workspace_size(plan)});
    innorm_plan_destroy(plan);
}

struct sweep {
    const struct host_case *h;
    int stride;
};

static void count_shape(const struct backward_launch *launch, void *count) {
    (void)launch;
    ++*(int *)count;
}

static void try_shape(const struct backward_launch *launch, void *context) {
    static int seen;
    const struct sweep *sweep = context;
    const struct backward_shape *s = &launch->shape;
    char tuning[160];
    snprintf(tuning, sizeof tuning, "threads=%d:channels=%d:held=%d:parts=%d:cooperative=%d",
             s->threads, s->channels, s->held, s->parts, s->cooperative);
    if (seen++ % sweep->stride == 0)
        try_tuning(sweep->h, tuning);
}

static void try_classic(const struct host_case *h, const char *variant) {
    classic_plan *plan;
    innorm_message why;
    if (classic_plan_create(variant, &h->inputs.problem, &plan, &why) != INNORM_OK)
        fail_msg("%s, %s: %s", h->inputs.of->id, variant, why.text);
    run_trial(h, &(struct planned){variant, run_classic, plan, classic_workspace_size(plan)});
    classic_plan_destroy(plan);
}

/* The planners' choices, and some of tuned's candidates however they are rated. */
static void try_all(struct host_case *h) {
    struct backward_calls calls;
    int count = 0;
    try_tuning(h, NULL);
    assert_int_equal(
        backward_plan(&calls, &h->inputs.problem, tuned_backward_kernels(), NULL, NULL, NULL),
        INNORM_OK);
    backward_candidates(&calls.task, count_shape, &count);
    struct sweep sweep = {h, getenv("INNORM_ALL_TUNINGS") ? 1 : count / SHAPES_TRIED + 1};
    backward_candidates(&calls.task, try_shape, &sweep);
    if (innorm_group_channels(&h->inputs.problem) == 1) {
        try_classic(h, "16x2");
        try_classic(h, "8x4");
    }
    host_case_close(h);
}

static struct host_case *open_case(const char *shape, const char *format, const char *keys) {
    return host_case_open("{'pass': 'backward', 'shape': '%s', 'format': '%s', %s}", shape, format,
                          keys);
}

static void try_formats(const char *shape, const char *keys, size_t formats) {
    for (size_t i = 0; i < formats; i++)
        try_all(open_case(shape, FORMATS[i], keys));
}

static void odd_shapes(void **state) {
    (void)state;
    static const char *const shapes[] = {"2x3x1",  "1x1x9",    "2x8x49", "3x35x2",
                                         "4x6x33", "1x8x1031", "37x8x3"};
    for (size_t i = 0; i < COUNT(shapes); i++)
        try_formats(shapes[i], i % 2 ? "'dtype': 'fp32'" : "'in_place': true", COUNT(FORMATS));
    try_formats("600x8x2", "'dtype': 'fp32', 'dy_mean': 3", 2);
    try_formats("2x144x196", "'dtype': 'bf16'", 2);
    try_formats("3x104x49", "'activation': 'leaky_relu', 'in_place': true", 1);
    try_formats("2x40x37", "'offset': 3, 'residual': true, 'activation': 'relu'", COUNT(FORMATS));
}

static void every_activation(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'activation': 'relu', 'in_place': true",
        "'activation': 'leaky_relu', 'alpha': -0.3, 'affine': false",
        "'activation': 'clamp', 'min': 0.25, 'max': 1.5, 'affine': 'bias'",
        "'activation': 'sigmoid', 'affine': 'scale'",
        "'activation': 'silu', 'affine': 'sample'",
        "'activation': 'wsilu', 'residual': true",
        "'activation': 'gelu', 'residual': true, 'pre_bias': true",
        "'residual': true",
    };
    for (size_t i = 0; i < COUNT(keys); i++) {
        char fp32[128];
        snprintf(fp32, sizeof fp32, "'dtype': 'fp32', %s", keys[i]);
        try_all(open_case("2x6x203", "nchw", fp32));
        try_all(open_case("2x13x150", "hwc8", keys[i]));
    }
}

static void groups(void **state) {
    (void)state;
    try_formats("2x80x256", "'groups': 8, 'pre_bias': true, 'activation': 'silu'", COUNT(FORMATS));
    try_formats("3x120x49", "'groups': 4, 'dtype': 'bf16', 'activation': 'silu'", COUNT(FORMATS));
    try_formats("2x16x3000", "'groups': 4, 'dtype': 'fp32', 'data': 'apart'", 2);
    try_formats("2x35x19", "'groups': 5, 'affine': 'sample'", COUNT(FORMATS));
    try_formats("2x600x5", "'groups': 1, 'dtype': 'fp32'", 2);
}

/* Some batches are kept in shared memory, some read twice, and their sums make several runs. */
static void slabs_larger_than_the_chip(void **state) {
    (void)state;
    emulated_device.sms = 1;
    try_formats("2x8x20001", "'dtype': 'fp32', 'in_place': true, 'dy_mean': 3", 2);
    emulated_device.shared_per_sm = 64 << 10;
    emulated_device.largest_cluster = 1;
    try_formats("1x8x70000", "'activation': 'relu', 'pre_bias': true", 2);
}

static void hard_data(void **state) {
    (void)state;
    static const char *const kinds[] = {
        "'dtype': 'fp32', 'pre_bias': true, 'data': {'kind': 'outlier'}",
        "'dtype': 'fp32', 'dy_mean': 5, 'data': {'kind': 'normal', 'mean': 100, 'std': 0.01}",
        "'dtype': 'fp32', 'pre_bias': true, 'data': {'kind': 'constant', 'mean': 100.3}",
        "'dtype': 'fp32', 'activation': 'silu', 'data': {'kind': 'normal', 'std': 1e12}",
    };
    emulated_device.sms = 1;
    for (size_t i = 0; i < COUNT(kinds); i++)
        try_formats("2x4x9001", kinds[i], 2);
    /* z is all rounding here, so some slopes are far from the reference's, which are near zero. */
    try_formats("1x2048x1",
                "'dtype': 'fp32', 'activation': 'silu', 'epsilon': 1e-12, 'residual': true, "
                "'data': {'kind': 'constant', 'mean': -100.3}",
                2);
}

static void a_nan_spoils_only_its_instance(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(FORMATS); i++) {
        struct host_case *h = open_case("1x8x301", FORMATS[i], "'activation': 'silu'");
        dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 0, 300), NAN);
        dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 2, 0), INFINITY);
        struct error err;
        reference_free(&h->reference);
        assert_true(reference_make(&h->reference, &h->inputs, &err));
        try_all(h);
    }
}

static void a_shape_of_the_other_pass_is_refused(void **state) {
    (void)state;
    struct host_case *h = open_case("2x8x64", "nhwc", "'dtype': 'fp16'");
    innorm_problem forward = h->inputs.problem;
    innorm_plan *plan;
    innorm_message why;
    forward.flags = 0;
    assert_int_equal(plan_with(&h->inputs.problem, "path=ring:threads=64:held=4", &plan, &why),
                     INNORM_UNSUPPORTED);
    assert_contains(why.text, "the backward pass has path=backward");
    assert_int_equal(plan_with(&h->inputs.problem, "channels=3", &plan, &why), INNORM_UNSUPPORTED);
    assert_contains(why.text, "whole vectors");
    assert_int_equal(plan_with(&forward, "path=backward:threads=64", &plan, &why),
                     INNORM_UNSUPPORTED);
    assert_contains(why.text, "a shape of the backward pass");
    host_case_close(h);
}

static int reset_device(void **state) {
    (void)state;
    emulator_reset();
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(odd_shapes, reset_device),
        cmocka_unit_test_setup(every_activation, reset_device),
        cmocka_unit_test_setup(groups, reset_device),
        cmocka_unit_test_setup(slabs_larger_than_the_chip, reset_device),
        cmocka_unit_test_setup(hard_data, reset_device),
        cmocka_unit_test_setup(a_nan_spoils_only_its_instance, reset_device),
        cmocka_unit_test_setup(a_shape_of_the_other_pass_is_refused, reset_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
