#include "support/testing.h"
#include "tensor/dtype.h"

static void known_values(void **state) {
    (void)state;
    static const struct {
        innorm_dtype dtype;
        uint16_t stored;
        double value;
    } known[] = {
        {INNORM_FP16, 0x3c00, 1},         {INNORM_FP16, 0xc100, -2.5},
        {INNORM_FP16, 0x7bff, 65504},     {INNORM_FP16, 0x0001, 0x1p-24},
        {INNORM_FP16, 0x0400, 0x1p-14},   {INNORM_FP16, 0xfc00, -INFINITY},
        {INNORM_BF16, 0x3f80, 1},         {INNORM_BF16, 0x7f7f, 0x1.fep127},
        {INNORM_BF16, 0x8001, -0x1p-133},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        uint16_t stored[4] = {0};
        dtype_store(known[i].dtype, stored, 1, known[i].value);
        assert_int_equal(stored[1], known[i].stored);
        assert_true(dtype_load(known[i].dtype, stored, 1) == known[i].value);
    }
}

static void every_16_bit_value_and_tie(void **state) {
    (void)state;
    for (int fraction = 7; fraction <= 10; fraction += 3) {
        int infinity = float16_encode(INFINITY, fraction);
        double step = 0;
        for (int bits = 0; bits < infinity; bits++) {
            double value = float16_decode(bits, fraction);
            if (bits + 1 < infinity)
                step = float16_decode(bits + 1, fraction) - value;
            double tie = value + step / 2;
            assert_int_equal(float16_encode(value, fraction), bits);
            assert_int_equal(float16_encode(-value, fraction), bits | 0x8000);
            assert_int_equal(float16_encode(nextafter(tie, 0), fraction), bits);
            assert_int_equal(float16_encode(tie, fraction), bits + (bits & 1));
            assert_int_equal(float16_encode(nextafter(tie, INFINITY), fraction), bits + 1);
        }
        assert_int_equal(float16_encode(1e300, fraction), infinity);
        assert_int_equal(float16_encode(1e-320, fraction), 0);
        assert_true(isnan(float16_decode(float16_encode(NAN, fraction), fraction)));
    }
}

static void eight_bits_round_to_even_and_saturate(void **state) {
    (void)state;
    static const double rows[][3] = {{0.5, 0, 0},     {1.5, 2, 2},          {-2.5, -2, 0},
                                     {-128, -127, 0}, {INFINITY, 127, 255}, {NAN, 0, 0}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        uint8_t stored[2];
        dtype_store(INNORM_INT8, stored, 0, rows[i][0]);
        dtype_store(INNORM_UINT8, stored, 1, rows[i][0]);
        assert_true(dtype_load(INNORM_INT8, stored, 0) == rows[i][1]);
        assert_true(dtype_load(INNORM_UINT8, stored, 1) == rows[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_values),
        cmocka_unit_test(every_16_bit_value_and_tie),
        cmocka_unit_test(eight_bits_round_to_even_and_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
