#include "device/nearness.h"
#include "support/testing.h"
#include "tensor/dtype.h"

static void values_decode_as_the_check_decodes_them(void **state) {
    (void)state;
    for (innorm_dtype dtype = INNORM_FP16; dtype <= INNORM_UINT8; dtype++) {
        for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
            uint16_t stored = (uint16_t)bits;
            double expected = dtype_load(dtype, &stored, 0);
            double got = nearness_value(dtype, nearness_bits(dtype, &stored, 0));
            assert_true(got == expected || (isnan(got) && isnan(expected)));
        }
    }
}

static void near_is_a_step_or_the_allowance(void **state) {
    (void)state;
    static const struct {
        innorm_dtype dtype;
        bool near;
        double known, got;
    } pairs[] = {
        {INNORM_FP16, true, 1, 1 + 0x1p-10},  {INNORM_FP16, false, 1, 1 + 0x1p-9},
        {INNORM_FP16, true, -1e-6, 2e-6},     {INNORM_FP16, false, 65504, INFINITY},
        {INNORM_BF16, true, -2, -2 + 0x1p-7}, {INNORM_BF16, false, 2, -2},
        {INNORM_FP32, true, 100, 100.0001},   {INNORM_FP32, false, 1, 1.0001},
        {INNORM_FP32, true, NAN, -NAN},       {INNORM_FP32, false, 1, NAN},
        {INNORM_FP32, false, NAN, 1},         {INNORM_FP32, false, INFINITY, 1},
        {INNORM_INT8, true, 0, -1},           {INNORM_INT8, false, 5, 7},
        {INNORM_UINT8, false, 0, 255},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        void *known = test_calloc(1, sizeof(float)), *got = test_calloc(1, sizeof(float));
        dtype_store(pairs[i].dtype, known, 0, pairs[i].known);
        dtype_store(pairs[i].dtype, got, 0, pairs[i].got);
        struct device_nearness rule = {known, 1, pairs[i].dtype, 4e-6F, 8e-6F};
        if (nearness_holds(rule, got, 0) != pairs[i].near)
            fail_msg("pair %zu", i);
        test_free(known);
        test_free(got);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_decode_as_the_check_decodes_them),
        cmocka_unit_test(near_is_a_step_or_the_allowance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
