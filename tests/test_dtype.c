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

static int encode(double value, innorm_dtype dtype) {
    uint16_t stored;
    dtype_store(dtype, &stored, 0, value);
    return stored;
}

static double decode(int bits, innorm_dtype dtype) {
    return dtype_load(dtype, &(uint16_t){(uint16_t)bits}, 0);
}

static void every_16_bit_value_and_tie(void **state) {
    (void)state;
    for (innorm_dtype dtype = INNORM_FP16; dtype <= INNORM_BF16; dtype++) {
        int infinity = encode(INFINITY, dtype);
        double step = 0;
        for (int bits = 0; bits < infinity; bits++) {
            double value = decode(bits, dtype);
            int fraction = dtype == INNORM_FP16 ? 10 : 7, exponent = bits >> fraction;
            int digits = (bits & ((1 << fraction) - 1)) + (exponent ? 1 << fraction : 0);
            int lowest = dtype == INNORM_FP16 ? -24 : -133;
            assert_true(value == ldexp(digits, lowest + (exponent ? exponent - 1 : 0)));
            if (bits + 1 < infinity)
                step = decode(bits + 1, dtype) - value;
            double tie = value + step / 2;
            assert_int_equal(encode(value, dtype), bits);
            assert_int_equal(encode(-value, dtype), bits | 0x8000);
            assert_int_equal(encode(nextafter(tie, 0), dtype), bits);
            assert_int_equal(encode(tie, dtype), bits + (bits & 1));
            assert_int_equal(encode(nextafter(tie, INFINITY), dtype), bits + 1);
        }
        assert_int_equal(encode(1e300, dtype), infinity);
        assert_int_equal(encode(1e-320, dtype), 0);
        assert_true(isnan(decode(encode(NAN, dtype), dtype)));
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
