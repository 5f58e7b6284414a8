#include "emulator.h"
#include "pins.h"
#include "support/testing.h"
#include "tensor/dtype.h"
#include "tuned/parameters.h"

/* Flat sheets, wide ones and runs; lone blocks, clusters, boards and tallies; all in the slots, and
 * read again. Samples of an odd size begin at every skew. */
static void words(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'dtype': 'int8', 'save_stats': true, 'affine': 'sample', 'activation': 'gelu'",
        "'dtype': 'int8', 'activation': 'silu', 'in_place': true, 'offset': 2",
        "'dtype': 'int8', 'activation': 'wsilu', 'residual': true, 'offset': 1",
        "'dtype': 'uint8', 'activation': 'gelu', 'residual': true, 'in_place': true",
        "'dtype': 'uint8', 'activation': 'relu', 'residual': true, 'offset': 3, 'pre_bias': true",
        "'dtype': 'uint8', 'activation': 'sigmoid', 'save_stats': true, 'affine': false",
        "'dtype': 'int8', 'activation': 'silu', 'output_scale': 0.001, 'residual': true",
    };
    static const char *const trials[][2] = {
        {"4x3x333", "threads=96"},
        {"3x2x1001", "threads=64:parts=3"},
        {"4x35x77", "threads=96:parts=2:cooperative=1"},
        {"3x35x211", "threads=64:parts=8"},
        {"3x100x21", "threads=32"},
        {"3x127x45", "threads=32:parts=4"},
        {"3x101x99", "threads=64:parts=3:cooperative=1"},
        {"2x75x150", "threads=32:parts=20:cooperative=1"},
        {"3x24x333", "threads=32:parts=5"},
        {"2x64x50", "threads=64:channels=24"},
        {"2x23x70", "threads=64:channels=5"},
        {"4x67x45", "threads=96:channels=33:parts=2"},
        {"2x130x31", "threads=160:channels=61"},
        {"3x19x999", "threads=32:per_sm=32"},
        {"2x71x1203", "threads=64:channels=25:parts=2:per_sm=16"},
        {"1x3x70001", "threads=128:parts=9:per_sm=8:cooperative=1"},
    };
    emulator_reset();
    emulated_device.sms = 8;
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            char pin[80];
            snprintf(pin, sizeof pin, "path=words:%s", trials[i][1]);
            try_pin(pin,
                    host_case_open("{'shape': '%s', 'format': 'nhwc', %s}", trials[i][0], keys[k]));
            if (!strstr(keys[k], "in_place") && !strstr(keys[k], "output_scale"))
                try_pin(pin, host_case_open(
                                 "{'shape': '%s', 'format': 'nhwc', 'output_dtype': 'fp16', %s}",
                                 trials[i][0], keys[k]));
        }
    for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
        try_pin("path=words:threads=64:parts=2",
                host_case_open("{'shape': '2x70x99', 'format': 'chw32', %s}", keys[k]));
        try_pin("path=words:threads=64:channels=20",
                host_case_open("{'shape': '3x35x99', 'format': 'hwc8', %s}", keys[k]));
    }
}

/* Too many parts, too few threads to share out the columns, and no room for an inbox. */
static void words_that_make_no_cluster_cooperate(void **state) {
    (void)state;
    static const char *const trials[][2] = {
        {"1x3x9001", "path=words:threads=32:parts=17"},
        {"2x62x99", "path=words:threads=32:channels=31:parts=3"},
        {"1x256x1792", "path=words:threads=1024:parts=2"},
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
        struct host_case *h =
            host_case_open("{'shape': '%s', 'format': 'nhwc', 'dtype': 'int8'}", trials[i][0]);
        innorm_plan *plan = plan_for(h, trials[i][1]);
        char detail[256];
        innorm_plan_describe(plan, NULL, detail, sizeof detail);
        assert_contains(detail, "cooperative=1");
        try_plan(h, plan);
        innorm_plan_destroy(plan);
        host_case_close(h);
    }
}

/* Whole sectors would take more slots than there are; and a block has the most of some columns. */
static void flat_words_fit_at_their_limits(void **state) {
    (void)state;
    emulator_reset();
    try_pin("path=words:threads=416",
            host_case_open("{'shape': '1x86x2300', 'format': 'nhwc', 'dtype': 'int8'}"));
    enum { PIXELS = 528000 };
    struct host_case *h = host_case_open(
        "{'shape': '1x3x%d', 'dtype': 'uint8', 'format': 'nhwc', 'save_stats': true}", PIXELS);
    for (int i = 0; i < 3 * PIXELS; i++)
        ((uint8_t *)h->inputs.x)[i] = (uint8_t)(127 + i % 2);
    try_pin_anew("path=words:threads=256:per_sm=1", h);
}

/* Plain 8-bit kernels fold the slope and the output's scale into other constants. */
static void folded_activations_at_their_limits(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'dtype': 'int8', 'activation': 'leaky_relu', 'alpha': -1",
        "'dtype': 'int8', 'activation': 'leaky_relu', 'alpha': -0.9999",
        "'dtype': 'int8', 'activation': 'leaky_relu', 'alpha': 0",
        "'dtype': 'int8', 'activation': 'leaky_relu', 'alpha': 1, 'output_scale': 0.001",
        "'dtype': 'uint8', 'activation': 'leaky_relu', 'alpha': -0.5, 'residual': true",
        "'dtype': 'uint8', 'activation': 'gelu', 'output_scale': 1e-6",
        "'dtype': 'uint8', 'activation': 'gelu', 'output_scale': 1e-9",
        "'dtype': 'int8', 'activation': 'gelu', 'output_scale': 1e9",
        "'dtype': 'uint8', 'activation': 'sigmoid', 'output_scale': 1e-6",
        "'dtype': 'uint8', 'activation': 'sigmoid', 'output_scale': 1e-20",
        "'dtype': 'int8', 'activation': 'sigmoid', 'output_scale': 0.01, 'residual': true",
    };
    static const char *const pins[] = {"path=words:threads=96",
                                       "path=tile:threads=32:instance_lanes=2:channels=35"};
    emulator_reset();
    for (size_t i = 0; i < sizeof pins / sizeof *pins; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++)
            try_pin(pins[i], host_case_open("{'shape': '3x35x77', 'format': 'nhwc', %s}", keys[k]));
}

/* The most values for one tally and for two, which fill one field or the other. */
static void tallies_hold_the_longest_instances(void **state) {
    (void)state;
    emulator_reset();
    emulated_device.sms = 9;
    for (int pixels = TUNED_ONE_TALLY; pixels <= 1 << 23; pixels <<= 7) {
        struct host_case *h = host_case_open(
            "{'shape': '1x2x%d', 'dtype': 'uint8', 'format': 'nhwc', 'save_stats': true}", pixels);
        for (int i = 0; i < 2 * pixels; i++)
            ((uint8_t *)h->inputs.x)[i] = (uint8_t)((i % 2 ? 255 : 128) - i % 3);
        try_pin_anew("path=words:threads=128:parts=33:per_sm=4:cooperative=1", h);
    }
}

/* Whichever part a channel's ends and last pixels fall in, its moments must count them. */
static void words_of_fp16(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'output_dtype': 'int8', 'activation': 'gelu', 'affine': 'sample'",
        "'output_dtype': 'uint8', 'activation': 'sigmoid', 'offset': 1, 'data': 'outlier'",
        "'output_dtype': 'int8', 'activation': 'silu', 'residual': true, 'offset': 6",
        "'output_dtype': 'uint8', 'residual': true, 'offset': 3, 'pre_bias': true",
        "'output_dtype': 'int8', 'activation': 'leaky_relu', 'offset': 13, 'data': 'apart'",
    };
    static const char *const trials[][3] = {
        {"4x3x333", "nhwc", "threads=96"},
        {"3x2x1001", "nhwc", "threads=64:parts=3"},
        {"4x35x77", "nhwc", "threads=96:parts=2:cooperative=1"},
        {"3x35x211", "nhwc", "threads=64:parts=8"},
        {"3x24x333", "nhwc", "threads=32:parts=5"},
        {"1x7x9001", "nhwc", "threads=32:parts=70:cooperative=1"},
        {"2x61x999", "nhwc", "threads=64:parts=20:cooperative=1"},
        {"2x61x999", "nhwc", "threads=64:parts=7:cooperative=1:relay=1"},
        {"1x7x19001", "nhwc", "threads=32:parts=133:cooperative=1:relay=1"},
        {"2x130x131", "nhwc", "threads=160:channels=61:parts=5:cooperative=1:relay=1"},
        {"2x23x70", "nhwc", "threads=64:channels=5"},
        {"4x67x45", "nhwc", "threads=96:channels=33:parts=2"},
        {"2x130x131", "nhwc", "threads=160:channels=61:parts=5:cooperative=1"},
        {"3x19x999", "nhwc", "threads=32:per_sm=32"},
        {"2x71x1203", "nhwc", "threads=64:channels=25:parts=2:per_sm=16"},
        {"2x70x99", "chw32", "threads=64:parts=2"},
        {"3x35x99", "hwc8", "threads=64:channels=20"},
    };
    emulator_reset();
    emulated_device.sms = 8;
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            char pin[80];
            snprintf(pin, sizeof pin, "path=words:%s", trials[i][2]);
            try_pin(pin, host_case_open("{'shape': '%s', 'format': '%s', 'save_stats': true, %s}",
                                        trials[i][0], trials[i][1], keys[k]));
        }
}

/* In a sheet's first end, in a word, and in its last end. The last channel is a constant. */
static void an_infinity_spoils_only_its_own_instance(void **state) {
    (void)state;
    static const char *const activations[] = {"none", "relu", "sigmoid", "silu", "gelu"};
    static const char *const pins[] = {"path=words:threads=64:parts=2",
                                       "path=words:threads=32:channels=4",
                                       "path=tile:threads=32:instance_lanes=8:channels=7"};
    enum { CHANNELS = 7, PIXELS = 151 };
    emulator_reset();
    for (size_t i = 0; i < sizeof pins / sizeof *pins; i++)
        for (size_t k = 0; k < sizeof activations / sizeof *activations; k++) {
            struct host_case *h =
                host_case_open("{'shape': '2x%dx%d', 'format': 'nhwc', 'output_dtype': 'int8', "
                               "'offset': 1, 'save_stats': true, 'activation': '%s'}",
                               CHANNELS, PIXELS, activations[k]);
            for (int pixel = 0; pixel < PIXELS; pixel++)
                dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 6, pixel), 1001);
            dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 1, 0), INFINITY);
            dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 3, 70), NAN);
            dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 1, 6, PIXELS - 1), -INFINITY);
            try_pin_anew(pins[i], h);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words),
        cmocka_unit_test(words_that_make_no_cluster_cooperate),
        cmocka_unit_test(flat_words_fit_at_their_limits),
        cmocka_unit_test(folded_activations_at_their_limits),
        cmocka_unit_test(tallies_hold_the_longest_instances),
        cmocka_unit_test(words_of_fp16),
        cmocka_unit_test(an_infinity_spoils_only_its_own_instance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
