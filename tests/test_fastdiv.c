#include "cuda/fastdiv.h"
#include "support/testing.h"

#include <stdlib.h>

static void expect_division(uint32_t n, struct fastdiv by) {
    if (n > INT32_MAX)
        return;
    assert_int_equal(fast_quotient(n, by), n / by.divisor);
    assert_int_equal(fast_remainder(n, by), n % by.divisor);
}

/* A wrong multiplier shows first beside the largest multiples. */
static void expect_divisor(uint32_t divisor) {
    struct fastdiv by = fastdiv_by(divisor);
    uint32_t last = INT32_MAX / divisor * divisor;
    const uint32_t hard[] = {0, 1, divisor - 1, divisor, divisor + 1, last - 1, last, INT32_MAX};
    for (size_t i = 0; i < sizeof hard / sizeof *hard; i++)
        expect_division(hard[i], by);
    for (int i = 0; i < 8; i++)
        expect_division((uint32_t)lrand48(), by);
}

static void small_divisors(void **state) {
    (void)state;
    for (uint32_t divisor = 1; divisor <= 20000; divisor++)
        expect_divisor(divisor);
}

static void divisors_beside_powers_of_two(void **state) {
    (void)state;
    for (int shift = 1; shift < 31; shift++)
        for (uint32_t nudge = 0; nudge < 3; nudge++)
            expect_divisor((1U << shift) + nudge - 1);
    expect_divisor(INT32_MAX);
}

static void random_divisors(void **state) {
    (void)state;
    for (int i = 0; i < 50000; i++)
        expect_divisor((uint32_t)(lrand48() >> i % 31) | 1U << i % 5);
}

int main(void) {
    srand48(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_divisors),
        cmocka_unit_test(divisors_beside_powers_of_two),
        cmocka_unit_test(random_divisors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
