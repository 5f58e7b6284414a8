/* The cases that every GPU provider runs in the emulator. With so few SMs, small tensors reach the
 * paths that take megabytes on a real GPU. */
#include "emulator.h"
#include "support/testing.h"
#include "tensor/dtype.h"
#include "trial.h"

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const FORMATS[] = {"nchw", "nhwc", "hwc8", "chw32"};

static void (*provider)(const struct host_case *h);

static void try_case(const char *shape, const char *format, const char *keys) {
    struct host_case *h =
        host_case_open("{'shape': '%s', 'format': '%s', %s}", shape, format, keys);
    provider(h);
    host_case_close(h);
}

static void odd_shapes(void **state) {
    (void)state;
    static const char *const shapes[] = {"2x3x1",  "1x1x9",    "2x5x49",
                                         "1x35x2", "1x3x1031", "1x6x260"};
    for (size_t i = 0; i < COUNT(FORMATS) * COUNT(shapes); i++)
        try_case(shapes[i / COUNT(FORMATS)], FORMATS[i % COUNT(FORMATS)],
                 "'dtype': 'fp32', 'save_stats': true");
    try_case("2x130x19", "nhwc", "'dtype': 'fp16'");
    try_case("2x70x19", "chw32", "'dtype': 'fp16'");
    try_case("3x517x11", "nhwc", "'dtype': 'fp16', 'save_stats': true, 'in_place': true");
    try_case("2x67x150", "nhwc", "'dtype': 'int8', 'residual': true");
    try_case("21x9x196", "nchw", "'dtype': 'fp16', 'save_stats': true");
    try_case("50x3x5", "nhwc", "'dtype': 'fp16', 'save_stats': true");
    try_case("70x3x2", "nchw", "'dtype': 'int8', 'save_stats': true");
    try_case("90x7x3", "nchw",
             "'dtype': 'fp16', 'offset': 3, 'residual': true, 'activation': 'silu'");
    try_case("2x33x203", "nhwc", "'dtype': 'fp16', 'save_stats': true");
}

/* Such cases take the plain kernels. */
static void whole_vectors(void **state) {
    (void)state;
    static const char *const types[] = {"'dtype': 'fp32'", "'dtype': 'bf16'", "'dtype': 'int8'"};
    for (size_t i = 0; i < COUNT(types); i++) {
        try_case("2x144x3", "nhwc", types[i]);
        try_case("2x80x49", "nhwc", types[i]);
        try_case("1x32x1500", "nhwc", types[i]);
        try_case("3x5x196", "nchw", types[i]);
        try_case("1x2x20000", "nchw", types[i]);
    }
}

static void every_phase(void **state) {
    (void)state;
    for (int offset = 1; offset < 8; offset++) {
        char keys[96];
        snprintf(keys, sizeof keys, "'offset': %d, '%s': true", offset,
                 offset % 2 ? "residual" : "in_place");
        try_case("2x72x37", "nhwc", keys);
        try_case("2x3x333", "nhwc", keys);
        try_case("5x7x5", "nchw", keys);
        try_case("1x3x1024", "nchw", keys);
    }
}

static void every_dtype_pair(void **state) {
    (void)state;
    static const char *const pairs[] = {
        "'dtype': 'fp16'",
        "'dtype': 'bf16', 'residual': true",
        "'dtype': 'int8', 'save_stats': true",
        "'dtype': 'uint8', 'residual': true",
        "'dtype': 'int8', 'activation': 'silu', 'offset': 5",
        "'dtype': 'uint8', 'activation': 'wsilu'",
        "'dtype': 'fp16', 'output_dtype': 'int8'",
        "'dtype': 'fp16', 'output_dtype': 'uint8', 'offset': 1",
        "'dtype': 'int8', 'output_dtype': 'fp16', 'offset': 2",
        "'dtype': 'uint8', 'output_dtype': 'fp16'",
    };
    for (size_t i = 0; i < COUNT(pairs); i++) {
        try_case("1x2x1104", "nchw", pairs[i]);
        try_case("1x2x131", "nchw", pairs[i]);
        try_case("1x7x600", "nhwc", pairs[i]);
        try_case("1x37x300", "chw32", pairs[i]);
    }
}

static void every_epilogue(void **state) {
    (void)state;
    static const char *const epilogues[] = {
        "'activation': 'relu', 'in_place': true",
        "'activation': 'leaky_relu', 'alpha': -0.3, 'affine': false",
        "'activation': 'clamp', 'min': 0.25, 'max': 1.5",
        "'activation': 'sigmoid'",
        "'activation': 'silu', 'residual': true, 'in_place': true, 'offset': 3",
        "'activation': 'wsilu', 'epsilon': 0",
        "'dtype': 'fp32', 'activation': 'gelu', 'residual': true",
    };
    for (size_t i = 0; i < COUNT(epilogues); i++) {
        try_case("1x3x200", "nchw", epilogues[i]);
        try_case("2x13x300", "hwc8", epilogues[i]);
    }
}

static void slabs_shared_between_blocks(void **state) {
    (void)state;
    try_case("1x1x100003", "nchw", "'in_place': true, 'save_stats': true");
    try_case("1x1x300000", "nchw", "'dtype': 'int8'");
    try_case("1x20x5001", "chw32", "'dtype': 'int8', 'activation': 'relu'");
    try_case("1x6x4099", "nhwc", "'dtype': 'fp32', 'residual': true, 'save_stats': true");
    emulated_device.sms = 1;
    try_case("5x8x3001", "nhwc", "'dtype': 'fp32', 'in_place': true");
    emulated_device.sms = 20;
    try_case("1x8x40000", "nhwc", "'dtype': 'fp16'");
}

static void a_device_with_little_shared_memory(void **state) {
    (void)state;
    emulated_device.shared_per_sm = 64 << 10;
    emulated_device.threads_per_sm = 1024;
    emulated_device.largest_cluster = 1;
    try_case("1x8x9000", "nhwc", "'dtype': 'fp16'");
    try_case("1x2x50000", "nchw", "'dtype': 'fp32'");
}

/* On one SM, a thread's run of values is as long as it gets on a real GPU. */
static void hard_data(void **state) {
    (void)state;
    static const char *const kinds[] = {
        "'dtype': 'fp32', 'save_stats': true, 'data': {'kind': 'outlier'}",
        "'dtype': 'fp32', 'save_stats': true, 'data': {'kind': 'normal', 'mean': 100, 'std': 0.01}",
        "'dtype': 'fp32', 'save_stats': true, 'data': {'kind': 'constant', 'mean': 100.3}",
        "'dtype': 'fp32', 'save_stats': true, 'data': {'kind': 'sparse'}",
        "'dtype': 'fp16', 'save_stats': true, 'data': {'kind': 'checkerboard', 'std': 512}",
    };
    emulated_device.sms = 1;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        try_case("1x2x67", "nchw", kinds[i]);
        try_case("1x1x200000", "nchw", kinds[i]);
        try_case("1x4x70001", "nhwc", kinds[i]);
        try_case("1x8x4096", "nhwc", kinds[i]);
    }
}

static void a_nan_spoils_only_its_instance(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(FORMATS); i++) {
        struct host_case *h = host_case_open(
            "{'shape': '1x3x3000', 'format': '%s', 'activation': 'relu'}", FORMATS[i]);
        dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 0, 2999), NAN);
        dtype_store(INNORM_FP16, h->inputs.x, host_case_offset(h, 0, 2, 0), INFINITY);
        struct error err;
        reference_free(&h->reference);
        assert_true(reference_make(&h->reference, &h->inputs, &err));
        provider(h);
        host_case_close(h);
    }
}

static void weights_and_statistics_of_each_sample(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'affine': 'sample', 'pre_bias': true, 'save_stats': true",
        "'affine': 'bias', 'dtype': 'int8', 'stats': 'given', 'pre_bias': true",
        "'affine': 'sample', 'stats': 'given', 'save_stats': true, 'activation': 'silu'",
    };
    static const char *const shapes[] = {"3x35x3", "3x5x49", "2x16x1200"};
    for (size_t i = 0; i < COUNT(keys) * COUNT(shapes); i++)
        for (size_t format = 0; format < COUNT(FORMATS); format++)
            try_case(shapes[i / COUNT(keys)], FORMATS[format], keys[i % COUNT(keys)]);
}

static int reset_device(void **state) {
    (void)state;
    emulator_reset();
    return 0;
}

int run_trial_groups(const char *name, void (*try_one)(const struct host_case *h)) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(odd_shapes, reset_device),
        cmocka_unit_test_setup(whole_vectors, reset_device),
        cmocka_unit_test_setup(every_phase, reset_device),
        cmocka_unit_test_setup(every_dtype_pair, reset_device),
        cmocka_unit_test_setup(every_epilogue, reset_device),
        cmocka_unit_test_setup(slabs_shared_between_blocks, reset_device),
        cmocka_unit_test_setup(a_device_with_little_shared_memory, reset_device),
        cmocka_unit_test_setup(hard_data, reset_device),
        cmocka_unit_test_setup(a_nan_spoils_only_its_instance, reset_device),
        cmocka_unit_test_setup(weights_and_statistics_of_each_sample, reset_device),
    };
    provider = try_one;
    return cmocka_run_group_tests_name(name, tests, NULL, NULL);
}
