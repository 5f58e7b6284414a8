#include "classic/classic.h"
#include "classic/variants.h"
#include "emulator.h"
#include "support/testing.h"
#include "tensor/dtype.h"
#include "trial.h"

#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const VARIANTS[] = {CLASSIC_VARIANTS(CLASSIC_NAME)};

static innorm_status run(const void *plan, const innorm_tensors *tensors, innorm_message *why) {
    return classic_run(plan, tensors, NULL, why);
}

/* The plan's description must have these `words`. "to a" alone stands for several to a slab. */
static void try_variant(const struct host_case *h, const char *variant, const char *words,
                        innorm_status (*runner)(const void *, const innorm_tensors *,
                                                innorm_message *)) {
    static const _Alignas(16) char memory[64];
    classic_plan *plan;
    innorm_message why;
    if (classic_plan_create(variant, &h->inputs.problem, &plan, &why) != INNORM_OK)
        fail_msg("%s, %s: %s", h->inputs.of->id, variant, why.text);
    char label[200];
    int used = snprintf(label, sizeof label, "%s with ", variant);
    size_t offset = (size_t)h->inputs.of->offset * innorm_dtype_bytes(h->inputs.problem.dtype);
    classic_plan_describe(plan, &(innorm_tensors){.x = memory + offset}, label + used,
                          sizeof label - used);
    if (!strstr(label, words) || (strstr(words, "to a") == words && strstr(label, " 1 to a")))
        fail_msg("%s, %s: no \"%s\"", h->inputs.of->id, label, words);
    run_trial(h, &(struct planned){label, runner, plan, classic_workspace_size(plan)});
    classic_plan_destroy(plan);
}

static void try_variants(const struct host_case *h) {
    for (size_t v = 0; v < COUNT(VARIANTS); v++)
        try_variant(h, VARIANTS[v], "", run);
}

static void every_kind_of_slab_takes_every_option(void **state) {
    (void)state;
    static const struct {
        const char *shape, *format, *words;
    } kinds[] = {
        {"61x35x7", "hwc8", "four instances a thread"},
        {"45x19x13", "nhwc", "1 to a gathered slab"},
        {"9x35x70", "nhwc", "1 to a gathered slab"},
        {"33x17x11", "hwc8", "1 to a gathered slab"},
        {"131x11x49", "nchw", "1 to a gathered run"},
        {"767x2x23", "nhwc", "1 to a gathered run"},
        {"3x21x4001", "nhwc", "to a gathered slab"},
        {"1x3x40001", "nhwc", "to a slab"},
        {"5x5x4201", "nchw", "1 to a slab"},
    };
    static const char *const options[] = {
        "'dtype': 'int8', 'activation': 'gelu', 'in_place': true, 'save_stats': true",
        "'dtype': 'fp32', 'activation': 'sigmoid', 'residual': true, 'affine': 'sample'",
        "'stats': 'given', 'pre_bias': true, 'save_stats': true, 'in_place': true",
        "'output_dtype': 'uint8', 'residual': true, 'affine': false",
    };
    emulator_reset();
    for (size_t i = 0; i < COUNT(kinds) * COUNT(options); i++) {
        size_t k = i / COUNT(options);
        struct host_case *h =
            host_case_open("{'shape': '%s', 'format': '%s', 'offset': 1, %s}", kinds[k].shape,
                           kinds[k].format, options[i % COUNT(options)]);
        for (size_t v = 0; v < COUNT(VARIANTS); v++)
            try_variant(h, VARIANTS[v], kinds[k].words, run);
        host_case_close(h);
    }
}

enum { SHARED_BYTES = 3 * 40 * 3001 * 2 };

static innorm_status run_after_an_unaligned_call(const void *plan, const innorm_tensors *tensors,
                                                 innorm_message *why) {
    static _Alignas(16) char memory[SHARED_BYTES + 2];
    innorm_tensors other = *tensors;
    other.x = other.y = memory + 2;
    char aligned[200], unaligned[200];
    classic_plan_describe(plan, tensors, aligned, sizeof aligned);
    classic_plan_describe(plan, &other, unaligned, sizeof unaligned);
    assert_string_not_equal(aligned, unaligned);
    assert_null(strstr(unaligned, " 1 to a"));
    assert_int_equal(run(plan, &other, why), INNORM_OK);
    return run(plan, tensors, why);
}

static void aligned_and_unaligned_calls_share_a_workspace(void **state) {
    (void)state;
    emulator_reset();
    emulated_device.sms = 20;
    struct host_case *h = host_case_open("{'shape': '3x40x3001', 'format': 'nhwc'}");
    try_variant(h, "16x2", "to a slab", run_after_an_unaligned_call);
    try_variant(h, "8x4", "to a slab", run_after_an_unaligned_call);
    host_case_close(h);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_slab_takes_every_option),
        cmocka_unit_test(aligned_and_unaligned_calls_share_a_workspace),
    };
    return run_trial_groups("classic", try_variants) +
           cmocka_run_group_tests_name("classic slabs", tests, NULL, NULL);
}
