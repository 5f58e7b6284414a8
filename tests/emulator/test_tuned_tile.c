#include "emulator.h"
#include "pins.h"
#include "support/testing.h"

/* Tiles of several sheets and of runs, with one lane to a quad and with several. */
static void tiles(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'format': 'nhwc', 'dtype': 'int8', 'save_stats': true, 'offset': 1, 'activation': 'gelu'",
        "'format': 'nhwc', 'dtype': 'uint8', 'residual': true, 'in_place': true",
        "'format': 'nhwc', 'dtype': 'fp32', 'activation': 'silu', 'in_place': true",
        "'format': 'nhwc', 'dtype': 'fp32', 'in_place': true, 'data': {'kind': 'outlier'}",
        "'format': 'nhwc', 'activation': 'sigmoid', 'residual': true, 'output_dtype': 'uint8'",
        "'format': 'nhwc', 'dtype': 'int8', 'output_dtype': 'fp16', 'offset': 11",
        "'format': 'nhwc', 'output_dtype': 'int8', 'activation': 'gelu', 'offset': 3",
        "'format': 'nhwc', 'output_dtype': 'uint8', 'data': 'outlier', 'save_stats': true",
        "'format': 'nhwc', 'dtype': 'int8', 'activation': 'silu', 'residual': true, 'offset': 2",
        "'format': 'hwc8', 'dtype': 'uint8', 'activation': 'sigmoid', 'affine': 'sample'",
        "'format': 'hwc8', 'output_dtype': 'int8', 'activation': 'sigmoid', 'offset': 5",
        "'format': 'hwc8', 'activation': 'sigmoid', 'affine': 'sample', 'save_stats': true",
        "'format': 'hwc8', 'dtype': 'bf16', 'offset': 1, 'activation': 'silu'",
    };
    /* The channels of a tile are a whole number of samples with padding, and without. */
    static const struct {
        const char *shape;
        int lanes, channels, turns;
    } trials[] = {{"700x3x1", 1, 480, 2}, {"333x3x2", 1, 360, 2}, {"99x2x64", 2, 40, 0},
                  {"21x5x45", 4, 40, 2},  {"99x5x3", 1, 200, 3},  {"7x136x4", 1, 136, 3},
                  {"9x3x999", 32, 3, 2},  {"5x131x5", 1, 66, 2},  {"2x67x50", 8, 5, 0},
                  {"5x96x33", 2, 64, 4},  {"3x19x6", 1, 7, 1},    {"9x40x7", 1, 80, 2},
                  {"4x67x10", 1, 34, 0},  {"3x37x99", 16, 36, 2}};
    emulator_reset();
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++) {
            char pin[80];
            snprintf(pin, sizeof pin,
                     "path=tile:threads=160:instance_lanes=%d:channels=%d:turns=%d",
                     trials[i].lanes, trials[i].channels, trials[i].turns);
            try_pin(pin, host_case_open("{'shape': '%s', %s}", trials[i].shape, keys[k]));
        }
    try_pin("path=tile:threads=64:instance_lanes=2:channels=96",
            host_case_open("{'shape': '9x40x25', 'format': 'chw32', 'dtype': 'int8', "
                           "'output_dtype': 'fp16', 'epsilon': 0, 'save_stats': true}"));
    try_pin(
        "path=tile:threads=64:instance_lanes=1:channels=250",
        host_case_open("{'shape': '99x7x9', 'dtype': 'int8', 'offset': 3, 'save_stats': true}"));
}

/* The residual stays aligned, or moves with x at an offset of 3; see trial.c. */
static void tiles_fetch_a_residual_at_any_skew(void **state) {
    (void)state;
    static const char *const types[] = {
        "'dtype': 'int8', 'activation': 'sigmoid'", "'dtype': 'fp32'",
        "'dtype': 'fp16', 'output_dtype': 'int8', 'activation': 'silu', 'output_scale': 0.03",
        "'dtype': 'uint8', 'output_dtype': 'fp16', 'activation': 'gelu'"};
    static const char *const trials[][3] = {
        {"9x128x5", "nhwc", "threads=32:instance_lanes=1:channels=128:turns=2"},
        {"3x256x7", "nhwc", "threads=32:instance_lanes=1:channels=128"},
        {"5x67x19", "nhwc", "threads=32:instance_lanes=2:channels=23:turns=2"},
        {"7x11x9", "nchw", "threads=32:instance_lanes=1:channels=30"},
    };
    emulator_reset();
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        for (size_t k = 0; k < sizeof types / sizeof *types; k++)
            for (int offset = 0; offset <= 15; offset += 3) {
                char pin[80];
                snprintf(pin, sizeof pin, "path=tile:%s", trials[i][2]);
                try_pin(pin,
                        host_case_open(
                            "{'shape': '%s', 'format': '%s', 'residual': true, 'offset': %d, %s}",
                            trials[i][0], trials[i][1], offset, types[k]));
            }
}

/* The last run of a sample is short, and so is the last tile. */
static void turns_go_from_sample_to_sample(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'format': 'nchw', 'dtype': 'int8', 'activation': 'gelu', 'save_stats': true",
        "'format': 'nchw', 'dtype': 'uint8', 'offset': 5, 'residual': true, 'in_place': true",
        "'format': 'chw32', 'dtype': 'int8', 'activation': 'sigmoid', 'save_stats': true",
        "'format': 'chw32', 'dtype': 'int8', 'offset': 3, 'activation': 'silu', 'residual': true",
    };
    emulator_reset();
    for (int pixels = 2; pixels <= 3; pixels++)
        for (size_t k = 0; k < sizeof keys / sizeof *keys; k++)
            try_pin("path=tile:threads=32:instance_lanes=1:channels=128:turns=3",
                    host_case_open("{'shape': '14x301x%d', %s}", pixels, keys[k]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles),
        cmocka_unit_test(turns_go_from_sample_to_sample),
        cmocka_unit_test(tiles_fetch_a_residual_at_any_skew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
