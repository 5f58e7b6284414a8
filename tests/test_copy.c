/* A copy that skipped some bytes would flatter the limit. */
#include "device/device.h"
#include "providers/registry.h"
#include "support/testing.h"

#include <stdlib.h>

enum { MOST = 300007, GUARD = 256, POISON = 0xff };

struct bench {
    struct device device;
    innorm_tensors tensors;
    innorm_problem problem;
    struct innorm_job job;
    unsigned char *source;
    int candidates;
};

static void expect_exact_copy(const char *candidate, void *context) {
    struct bench *b = context;
    const struct innorm_provider *copy = b->job.provider;
    size_t bytes = (size_t)b->problem.spatial;
    struct device_span target = {b->tensors.y, bytes + GUARD};
    b->device.ops->fill(&b->device, target, POISON);

    struct innorm_setup setup = {.size = sizeof setup};
    b->job.candidate = candidate;
    assert_int_equal(copy->prepare(&b->job, &setup, NULL), INNORM_OK);
    assert_int_equal(copy->run(setup.state, &b->tensors, b->device.stream, NULL), INNORM_OK);
    struct error err;
    const unsigned char *y = b->device.ops->view(&b->device, target, &err);
    copy->release(setup.state);

    assert_non_null(y);
    assert_memory_equal(y, b->source, bytes);
    for (size_t i = bytes; i < target.bytes; i++)
        assert_int_equal(y[i], POISON);
    b->candidates++;
}

static void every_candidate_copies_exactly(enum device_wanted wanted) {
    struct bench b = {0};
    struct error err;
    if (!device_open(&b.device, (struct device_request){.wanted = wanted}, 3, &err)) {
        assert_int_equal(wanted, DEVICE_CUDA);
        skip();
        return;
    }
    const struct device_ops *ops = b.device.ops;
    b.source = malloc(MOST);
    for (int i = 0; i < MOST; i++)
        b.source[i] = i % 251;
    void *x = ops->allocate(&b.device, MOST), *y = ops->allocate(&b.device, MOST + GUARD);
    ops->copy(&b.device, (struct device_span){x, MOST}, b.source);
    void *second = ops->allocate(&b.device, MOST);
    ops->fill(&b.device, (struct device_span){second, MOST}, POISON);
    b.tensors = (innorm_tensors){.size = sizeof b.tensors, .x = x, .y = y};
    b.problem = (innorm_problem){.size = sizeof b.problem,
                                 .n = 1,
                                 .c = 1,
                                 .dtype = INNORM_UINT8,
                                 .output_dtype = INNORM_UINT8};
    b.job = (struct innorm_job){.size = sizeof b.job,
                                .provider = provider_copy_limit(b.device.kind),
                                .problem = &b.problem,
                                .tensors = &b.tensors,
                                .stream = b.device.stream,
                                .threads = b.device.threads};

    static const int64_t sizes[] = {1, 16, 63, 4097, 65536, MOST};
    for (size_t i = 0; i < 2 * sizeof sizes / sizeof sizes[0]; i++) {
        b.problem.spatial = sizes[i / 2];
        b.problem.c = 1 + (int64_t)i % 2; /* the tensors that are read */
        b.tensors.residual = i % 2 ? second : NULL;
        b.candidates = 0;
        b.job.provider->candidates(&b.job, expect_exact_copy, &b);
        assert_true(b.candidates > 0);
    }
    ops->release(&b.device, x);
    ops->release(&b.device, y);
    ops->release(&b.device, second);
    ops->close(&b.device);
    free(b.source);
}

static void on_the_cpu(void **state) {
    (void)state;
    every_candidate_copies_exactly(DEVICE_CPU);
}

static void on_the_gpu(void **state) {
    (void)state;
    every_candidate_copies_exactly(DEVICE_CUDA);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_the_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
