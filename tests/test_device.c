#include "support/runs.h"
#include "support/sandbox.h"

#include <stdlib.h>

static void requests_are_parsed(void **state) {
    (void)state;
    static const char *const bad[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"};
    struct device_request request;
    struct error err;
    assert_true(device_request_parse(&request, "CUDA:3", &err));
    assert_true(request.wanted == DEVICE_CUDA && request.index == 3);
    assert_true(device_request_parse(&request, "cpu", &err));
    assert_int_equal(request.wanted, DEVICE_CPU);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(device_request_parse(&request, bad[i], &err));
}

static void hidden_gpus_leave_the_cpu(void **state) {
    (void)state;
    const struct outcome *outcome =
        expect_exit(0, "CUDA_VISIBLE_DEVICES= bench check --shape 2x3x5 --in-process");
    assert_contains(outcome->out, "CUDA_VISIBLE_DEVICES hides every GPU");
    outcome = expect_exit(3, "CUDA_VISIBLE_DEVICES=-1 bench check --shape 2x3x5 --device cuda");
    assert_contains(outcome->err, "CUDA_VISIBLE_DEVICES hides every GPU");
    expect_exit(3, "bench check --shape 2x3x5 --device cuda:4096");
}

/* An unaligned span: each byte within it counts, and none outside it. */
static void check_digests(enum device_wanted wanted) {
    enum { SIZE = 1 << 20, FIRST = 3, END = SIZE - 2 };
    static const size_t places[] = {0, FIRST - 1, FIRST, 8, SIZE / 2, END - 1, END};
    struct device device;
    struct error err;
    if (!device_open(&device, (struct device_request){wanted, 0}, 2, &err))
        fail_msg("%s", err.text);
    char *data = device.ops->allocate(&device, SIZE);
    assert_non_null(data);
    struct device_span spans[] = {{data + FIRST, END - FIRST}, {NULL, 0}};
    uint64_t plain[2];
    uint64_t changed[2];
    device.ops->fill(&device, (struct device_span){data, SIZE}, 7);
    assert_true(device.ops->digest(&device, spans, 2, plain, &err));
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        struct device_span byte = {data + places[i], 1};
        device.ops->copy(&device, byte, "x");
        assert_memory_equal(device.ops->view(&device, byte, &err), "x", 1);
        assert_true(device.ops->digest(&device, spans, 2, changed, &err));
        assert_int_equal(changed[0] != plain[0], places[i] >= FIRST && places[i] < END);
        assert_int_equal(changed[1], 0);
        device.ops->fill(&device, byte, 7);
    }
    device.ops->release(&device, data);
    device.ops->close(&device);
}

static void digests_on_the_cpu(void **state) {
    (void)state;
    check_digests(DEVICE_CPU);
}

static void digests_on_the_gpu(void **state) {
    (void)state;
    skip_without_gpu();
    check_digests(DEVICE_CUDA);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_are_parsed),
        SANDBOXED(hidden_gpus_leave_the_cpu),
        cmocka_unit_test(digests_on_the_cpu),
        cmocka_unit_test(digests_on_the_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
