/* cuDNN is loaded at first use, which needs no GPU. */
#include "providers/builtin.h"
#include "providers/cudnn/library.h"
#include "providers/registry.h"
#include "support/sandbox.h"

static void loads_the_version_of_its_header(void **state) {
    (void)state;
    assert_null(provider_unavailable(&provider_cudnn_bn));
    assert_null(provider_unavailable(&provider_cudnn_graph));
    assert_int_equal(cudnn.GetVersion() / 10000, CUDNN_MAJOR);
    assert_string_equal(cudnn.GetErrorString(CUDNN_STATUS_BAD_PARAM), "CUDNN_STATUS_BAD_PARAM");
}

static void a_broken_library_costs_only_its_providers(void **state) {
    (void)state;
    sandbox_write("libcudnn.so.9", "");
    const char *row = expect_exit(0, "LD_LIBRARY_PATH=. bench list --json | grep cudnn-bn")->out;
    assert_contains(row, "libcudnn.so.9");
    assert_contains(row, "\"default\":true");
    expect_exit(0, "LD_LIBRARY_PATH=. bench check --shape 2x3x4 --device cpu --providers cpu");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_the_version_of_its_header),
        SANDBOXED(a_broken_library_costs_only_its_providers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
