#include "emulator.h"
#include "pins.h"
#include "support/testing.h"
#include "tensor/dtype.h"
#include "trial.h"
#include "tuned/device.h"
#include "tuned/plan/candidates.h"

#include <stdlib.h>
#include <string.h>

/* Each case tries about this many of its tunings, and successive cases try different ones. */
enum { TUNINGS_TRIED = 4 };

struct sweep {
    const struct host_case *h;
    int stride;
};

static void count_shape(const struct tuned_launch *launch, void *count) {
    (void)launch;
    ++*(int *)count;
}

static void try_shape(const struct tuned_launch *launch, void *context) {
    static int seen;
    const struct sweep *sweep = context;
    char tuning[160];
    shape_format(&launch->shape, tuning, sizeof tuning);
    if (seen++ % sweep->stride)
        return;
    innorm_plan *plan = plan_for(sweep->h, tuning);
    try_plan(sweep->h, plan);
    innorm_plan_destroy(plan);
}

/* The planner's choice, and its candidates however it rates them. */
static void try_tuned(const struct host_case *h) {
    innorm_plan *plan = plan_for(h, NULL);
    try_plan(h, plan);
    innorm_plan_destroy(plan);
    struct tuned_task task;
    int count = 0;
    assert_int_equal(task_open(&task, &h->inputs.problem, NULL), INNORM_OK);
    candidates_visit(&task, count_shape, &count);
    struct sweep sweep = {h, getenv("INNORM_ALL_TUNINGS") ? 1 : count / TUNINGS_TRIED + 1};
    candidates_visit(&task, try_shape, &sweep);
}

/* Thread 124 has a vector in the first slab of its block, and none in the second. */
static void a_nan_stays_out_of_a_blocks_next_slab(void **state) {
    (void)state;
    emulator_reset();
    struct host_case *h = host_case_open("{'shape': '1x12x1001'}");
    dtype_store(INNORM_FP16, h->inputs.x, 995, NAN);
    try_pin_anew("path=ring:threads=256:held=4:per_sm=1", h);
}

/* Each instance has a large value at another place, so that some are among the pivot's samples. */
static void a_poor_pivot_is_made_good(void **state) {
    (void)state;
    static const char *const pins[] = {
        "path=resident:threads=256:pixel_vectors=4:held=8",
        "path=resident:threads=64:pixel_vectors=4:held=16:parts=3",
        "path=resident:threads=96:pixel_vectors=8:held=8:parts=6",
        "path=resident:threads=256:pixel_vectors=8:held=4:parts=5:cooperative=1",
        "path=resident:threads=256:pixel_vectors=12:held=8:parts=5:cooperative=1:relay=1",
    };
    enum { SIZE = 512 };
    emulator_reset();
    emulated_device.sms = 8;
    for (size_t i = 0; i < sizeof pins / sizeof *pins; i++) {
        struct host_case *h = host_case_open(
            "{'shape': '1x128x%d', 'dtype': 'fp32', 'format': 'nhwc', 'save_stats': true}", SIZE);
        for (int c = 0; c < 128; c++)
            dtype_store(INNORM_FP32, h->inputs.x, host_case_offset(h, 0, c, c), 1e3 * c);
        try_pin_anew(pins[i], h);
    }
}

/* SiLU's values share a reciprocal, and a skewed row's ends hold some that are not its own. */
static void foreign_elements_leave_no_trace(void **state) {
    (void)state;
    emulator_reset();
    struct host_case *h = host_case_open("{'shape': '2x19x100', 'dtype': 'fp32', 'format': 'nhwc', "
                                         "'activation': 'silu', 'in_place': true}");
    try_pin("path=resident:threads=128:pixel_vectors=4:held=4", h);
}

/* Rows of one slab or several, with a channel's columns in one slab or across them. */
static void wrapped_sheets(void **state) {
    (void)state;
    static const struct {
        const char *shape, *pin;
    } sheets[] = {
        {"2x3x1001", "row_pixels=32:parts=2:cooperative=1"},
        {"3x5x333", "row_pixels=16:cooperative=1"},
        {"2x16x301", "row_pixels=2:parts=3"},
        {"2x16x100", "row_pixels=1:parts=2:cooperative=1"},
        {"2x19x203", "row_pixels=16:cooperative=1"},
        {"2x35x999", "row_pixels=32:parts=2:cooperative=1"},
        {"1x67x32", "row_pixels=16:cooperative=1"},
        {"3x48x61", "row_pixels=1"},
        {"2x64x200", "row_pixels=1:parts=4"},
    };
    static const char *const keys[] = {
        "'format': 'nhwc', 'dtype': 'int8', 'save_stats': true",
        "'format': 'nhwc', 'dtype': 'fp32', 'activation': 'silu', 'in_place': true, 'offset': 3",
        "'format': 'nhwc', 'activation': 'gelu', 'residual': true, 'offset': 1",
        "'format': 'nhwc', 'output_dtype': 'uint8', 'affine': 'sample', 'save_stats': true",
        "'format': 'hwc8', 'dtype': 'bf16', 'offset': 7",
        "'format': 'chw32', 'dtype': 'int8', 'offset': 5, 'in_place': true",
    };
    emulator_reset();
    emulated_device.sms = 32;
    for (size_t i = 0; i < sizeof sheets / sizeof *sheets; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            char pin[128];
            bool entwines = strstr(keys[k], "chw32") && strcmp(sheets[i].pin, "row_pixels=1") != 0;
            snprintf(pin, sizeof pin, "path=resident:threads=96:held=8:%s%s", sheets[i].pin,
                     entwines ? ":cooperative=1" : "");
            try_pin(pin, host_case_open("{'shape': '%s', %s}", sheets[i].shape, keys[k]));
        }
}

/* Only the blocks of a channel with a poor pivot sum again, while the others end. */
static void a_wrapped_sheet_makes_good_a_poor_pivot(void **state) {
    (void)state;
    static const int widths[] = {3, 20, 45, 131};
    emulator_reset();
    emulated_device.sms = 32;
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        struct host_case *h = host_case_open(
            "{'shape': '2x%dx137', 'dtype': 'fp32', 'format': 'nhwc', 'in_place': true}",
            widths[i]);
        for (int n = 0; n < 2; n++)
            for (int pixel = 17; pixel < 137; pixel += 17)
                dtype_store(INNORM_FP32, h->inputs.x, host_case_offset(h, n, 2 * n, pixel), 1e4);
        try_pin_anew("path=resident:threads=64:row_pixels=8:held=4:parts=2:cooperative=1", h);
    }
}

/* The planner's choices here are wrapped, or tiles, and take no such keys. */
static void keys_overrule_the_best_shape_that_takes_them(void **state) {
    (void)state;
    emulator_reset();
    emulated_device.sms = 32;
    try_pin("lanes=4", host_case_open("{'shape': '1x67x2000', 'format': 'nhwc'}"));
    try_pin("held=8", host_case_open("{'shape': '3000x3x20', 'format': 'nhwc'}"));
}

static void a_retired_pin_says_what_ran_in_its_place(void **state) {
    (void)state;
    emulator_reset();
    struct host_case *h = host_case_open("{'shape': '9x9x3', 'format': 'nchw'}");
    innorm_plan *plan = plan_for(h, "path=batch:threads=64:group=2");
    char text[256];
    innorm_plan_describe(plan, NULL, text, sizeof text);
    assert_contains(text, "path=batch:threads=64:instance_lanes=1");
    assert_contains(text, "in place of the pinned shape");
    try_plan(h, plan);
    innorm_plan_destroy(plan);
    host_case_close(h);
}

/* The last block lacks instances, and a few lanes lack a vector. */
static void instances_within_a_warp(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'dtype': 'fp16', 'save_stats': true, 'activation': 'silu'",
        "'dtype': 'fp32', 'in_place': true, 'data': 'outlier', 'affine': 'sample'",
        "'dtype': 'int8', 'activation': 'gelu', 'save_stats': true",
        "'dtype': 'fp16', 'output_dtype': 'uint8', 'activation': 'sigmoid'",
    };
    static const char *const trials[][2] = {
        {"3x7x16", "instance_lanes=1:held=4"},
        {"3x7x48", "instance_lanes=32:held=4"},
        {"3x7x208", "instance_lanes=8:held=8"},
        {"3x7x784", "instance_lanes=16:held=16"},
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            char pin[80];
            snprintf(pin, sizeof pin, "path=resident:threads=64:%s", trials[i][1]);
            try_pin(pin, host_case_open("{'shape': '%s', %s}", trials[i][0], keys[k]));
        }
}

/* Five channels make the weights of some quads wrap round. */
static void quads_of_tiny_instances(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'dtype': 'fp16', 'save_stats': true",
        "'dtype': 'bf16', 'residual': true, 'activation': 'gelu', 'in_place': true",
        "'dtype': 'fp16', 'output_dtype': 'uint8', 'affine': 'sample'",
        "'dtype': 'fp16', 'affine': false",
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        for (int pixels = 2; pixels <= TUNED_QUAD_PIXELS; pixels++)
            try_pin("path=thread:threads=64:held=4",
                    host_case_open("{'shape': '300x5x%d', %s}", pixels, keys[i]));
}

/* A last quad of 13 channels lacks an instance, and hwc8 pads them. */
static void spread_quads(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'format': 'nhwc', 'dtype': 'int8', 'save_stats': true, 'residual': true",
        "'format': 'nhwc', 'dtype': 'fp32', 'affine': 'sample', 'in_place': true",
        "'format': 'hwc8', 'offset': 1, 'activation': 'sigmoid', 'save_stats': true",
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        for (int held = 4; held <= (strstr(keys[i], "nhwc") ? TUNED_THREAD_PIXELS : 12);
             held += 8) {
            char pin[64];
            snprintf(pin, sizeof pin, "path=thread:threads=64:held=%d", held);
            try_pin(pin, host_case_open("{'shape': '30x13x%d', %s}", held - (int)i, keys[i]));
        }
}

static void halved_vectors(void **state) {
    (void)state;
    static const char *const trials[][2] = {
        {"resident:threads=128:held=16:parts=2",
         "'shape': '2x35x701', 'dtype': 'int8', 'format': 'nhwc', 'offset': 11"},
        {"resident:threads=96:pixel_vectors=6:held=8:parts=3",
         "'shape': '2x67x301', 'format': 'nhwc', 'activation': 'silu'"},
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
        char pin[96];
        snprintf(pin, sizeof pin, "path=%s:halved=1", trials[i][0]);
        try_pin(pin, host_case_open("{%s, 'save_stats': true}", trials[i][1]));
    }
}

/* With more columns than blocks, and fewer; flat, and skewed. */
static void relays(void **state) {
    (void)state;
    emulator_reset();
    emulated_device.sms = 12;
    static const char *const shapes[] = {"2x3x2001", "1x35x801"};
    static const char *const pins[] = {
        "path=resident:threads=128:held=8:parts=6:cooperative=1:relay=1",
        "path=ring:threads=128:held=4:parts=7:per_sm=1:relay=1"};
    for (size_t i = 0; i < 4; i++)
        try_pin(pins[i / 2], host_case_open("{'shape': '%s', 'format': 'nhwc', 'save_stats': true}",
                                            shapes[i % 2]));
    try_pin("path=resident:threads=128:pixel_vectors=8:held=8:parts=3:cooperative=1:relay=1",
            host_case_open("{'shape': '1x195x300', 'format': 'nhwc', 'residual': true}"));
}

/* A period longer than a block, with the last block short or idle, and channels for several rounds.
 */
static void flat_rings_of_wide_pixels(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'dtype': 'int8', 'offset': 5, 'activation': 'gelu'",
        "'dtype': 'int8', 'activation': 'gelu', 'output_scale': 0.0005",
        "'dtype': 'fp32', 'in_place': true, 'data': 'outlier'",
        "'post_ops': 'mul:channel', 'offset': 1, 'groups': 7",
    };
    static const char *const shapes[] = {"2x203x301", "3x147x9", "1x21x4001"};
    emulator_reset();
    emulated_device.sms = 24;
    for (size_t i = 0; i < 2 * sizeof shapes / sizeof *shapes; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++)
            try_pin(i % 2 ? "path=ring:threads=64:held=4:parts=23:per_sm=1:relay=1"
                          : "path=ring:threads=96:held=4:parts=5:per_sm=1",
                    host_case_open("{'shape': '%s', 'format': 'nhwc', 'save_stats': true, %s}",
                                   shapes[i / 2], keys[k]));
}

/* As many bytes as the resident path takes, which fill one half of the word or the other. */
static void byte_totals_hold_the_longest_instance(void **state) {
    (void)state;
    emulator_reset();
    emulated_device.sms = 34;
    struct host_case *h = host_case_open(
        "{'shape': '1x2x%d', 'dtype': 'uint8', 'format': 'nhwc', 'save_stats': true}",
        TUNED_MAX_BYTE_SUMS);
    for (int i = 0; i < 2 * TUNED_MAX_BYTE_SUMS; i++)
        ((uint8_t *)h->inputs.x)[i] = (uint8_t)((i % 2 ? 255 : 128) - i % 3);
    try_pin_anew("path=resident:threads=512:held=16:parts=33:cooperative=1", h);
}

static const char *const FORMATS[] = {"nchw", "nhwc", "hwc8", "chw32"};

static void try_case(const char *shape, const char *format, const char *keys) {
    struct host_case *h =
        host_case_open("{'shape': '%s', 'format': '%s', %s}", shape, format, keys);
    try_tuned(h);
    host_case_close(h);
}

static void try_in_both_formats(const char *shape, const char *keys) {
    try_case(shape, "nchw", keys);
    try_case(shape, "nhwc", keys);
}

/* In a plain kernel, unless there is padding, which the sigmoid would take to a half. */
static void a_sigmoid_to_bytes(void **state) {
    (void)state;
    emulator_reset();
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++) {
        try_case("2x35x301", FORMATS[i], "'dtype': 'uint8', 'activation': 'sigmoid'");
        try_case("2x32x301", FORMATS[i],
                 "'output_dtype': 'int8', 'activation': 'sigmoid', 'offset': 1");
    }
}

static void nans_in_padding_become_zero_bytes(void **state) {
    (void)state;
    static const char *const activations[] = {"none", "relu", "leaky_relu", "silu", "gelu"};
    emulator_reset();
    for (size_t i = 0; i < sizeof activations / sizeof *activations; i++) {
        struct host_case *h = host_case_open("{'shape': '2x29x301', 'format': '%s', 'offset': %d, "
                                             "'output_dtype': 'int8', 'activation': '%s'}",
                                             i < 2 ? "hwc8" : "chw32", (int)i % 2, activations[i]);
        for (int pixel = 0; pixel < 2 * 301; pixel++) {
            dtype_store(INNORM_FP16, h->inputs.x, 32 * pixel + 29, NAN);
            dtype_store(INNORM_FP16, h->inputs.x, 32 * pixel + 30, INFINITY);
        }
        try_tuned(h);
        host_case_close(h);
    }
}

static void groups_as_models_have_them(void **state) {
    (void)state;
    emulator_reset();
    try_in_both_formats("2x80x256", "'groups': 8, 'pre_bias': true, 'activation': 'silu'");
    try_in_both_formats("1x120x512", "'groups': 4, 'dtype': 'bf16', 'save_stats': true");
    try_in_both_formats("2x160x16", "'groups': 2, 'affine': 'sample', 'in_place': true");
    try_in_both_formats("1x16x20000", "'groups': 4, 'pre_bias': true, 'save_stats': true");
    try_in_both_formats("2x40x4096", "'groups': 4, 'dtype': 'fp32', 'data': 'apart'");
    try_in_both_formats("2x24x196", "'groups': 1, 'pre_bias': true, 'pre_bias_mean': 100");
    try_in_both_formats("2x32x1000", "'groups': 2, 'dtype': 'fp32', 'data': 'outlier'");
}

static void awkward_groups(void **state) {
    (void)state;
    emulator_reset();
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++) {
        try_case("2x70x25", FORMATS[i], "'groups': 7, 'save_stats': true, 'pre_bias': true");
        try_case("1x48x301", FORMATS[i], "'groups': 16, 'dtype': 'int8', 'pre_bias': true");
        try_case("3x12x2", FORMATS[i], "'groups': 3, 'dtype': 'fp32', 'affine': 'scale'");
        try_case("1x36x3001", FORMATS[i], "'groups': 9, 'offset': 3, 'residual': true");
        try_case("1x35x1500", FORMATS[i], "'groups': 1, 'output_dtype': 'int8', 'offset': 1");
        try_case("2x35x77", FORMATS[i], "'groups': 5, 'stats': 'given', 'save_stats': true");
    }
}

static void every_post_op(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'post_ops': 'mul:channel relu add:tensor', 'groups': 5, 'offset': 1",
        "'post_ops': 'div:tensor sub:2 gelu max:channel', 'dtype': 'fp32', 'residual': true",
        "'post_ops': 'min:tensor sigmoid', 'dtype': 'int8', 'stats': 'given', 'offset': 3",
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        try_in_both_formats("2x35x203", keys[i]);
        try_case("2x5x3", "nchw", keys[i]);
        try_case("2x40x64", "chw32", keys[i]);
    }
}

int main(void) {
    const struct CMUnitTest pinned[] = {
        cmocka_unit_test(a_nan_stays_out_of_a_blocks_next_slab),
        cmocka_unit_test(a_poor_pivot_is_made_good),
        cmocka_unit_test(foreign_elements_leave_no_trace),
        cmocka_unit_test(wrapped_sheets),
        cmocka_unit_test(a_wrapped_sheet_makes_good_a_poor_pivot),
        cmocka_unit_test(keys_overrule_the_best_shape_that_takes_them),
        cmocka_unit_test(a_retired_pin_says_what_ran_in_its_place),
        cmocka_unit_test(instances_within_a_warp),
        cmocka_unit_test(quads_of_tiny_instances),
        cmocka_unit_test(spread_quads),
        cmocka_unit_test(halved_vectors),
        cmocka_unit_test(relays),
        cmocka_unit_test(flat_rings_of_wide_pixels),
        cmocka_unit_test(byte_totals_hold_the_longest_instance),
        cmocka_unit_test(a_sigmoid_to_bytes),
        cmocka_unit_test(nans_in_padding_become_zero_bytes),
        cmocka_unit_test(groups_as_models_have_them),
        cmocka_unit_test(awkward_groups),
        cmocka_unit_test(every_post_op)};
    return run_trial_groups("tuned", try_tuned) + cmocka_run_group_tests(pinned, NULL, NULL);
}
