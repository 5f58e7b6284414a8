/* What make decides, given a made-up toolkit and made-up cards. Nothing is compiled. */
#include "support/sandbox.h"

#include <stdlib.h>

/* The toolkit is laid out as conda's is, and knows cards up to sm_90. */
#define MAKE                                                                                       \
    "unset MAKEFLAGS CUDA CUDA_ARCH CUDNN_HOME SANITIZE; PATH=$PWD/bin:$PATH;"                     \
    "make -s -C \"$SOURCES\" CUDA_HOME=$PWD CUDNN=0 BUILD=$PWD/build COMMIT=test "
#define SHOW(variable) MAKE "--eval 'show: ; @echo $(" variable ")' show"

static void have_cards(const char *capabilities) {
    if (system("command -v make >/dev/null") != 0)
        skip();
    setenv("STAND_IN_CARDS", capabilities, 1);
    expect_exit(
        0,
        "t=targets/$(uname -m)-linux; mkdir -p bin $t/include; touch $t/include/cuda_runtime_api.h;"
        "printf '#!/bin/sh\\necho sm_70 sm_75 sm_80 sm_86 sm_90' > bin/nvcc;"
        "printf '#!/bin/sh\\necho $STAND_IN_CARDS | xargs -n1' > bin/nvidia-smi; chmod +x bin/*");
}

static void the_default_is_the_cards_here_and_ptx(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"", "sm_90 compute_80\n"},
        {"9.0 8.0 9.0", "sm_80 sm_90 compute_90\n"},
        {"7.0 8.6", "sm_86 compute_86\n"},
        {"12.0 7.5", "sm_75 compute_90\n"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        have_cards(rows[i][0]);
        assert_string_equal(expect_exit(0, SHOW("CUDA_TARGETS"))->out, rows[i][1]);
    }
    assert_string_equal(expect_exit(0, SHOW("CUDA_TARGETS") " CUDA_ARCH=8.0,90a")->out,
                        "sm_80 sm_90a\n");
}

static void an_old_card_is_refused_in_words(void **state) {
    (void)state;
    have_cards("7.0");
    assert_contains(expect_exit(2, MAKE)->err,
                    "this machine's GPU is sm_70, and the kernels need sm_75");
    assert_contains(expect_exit(2, MAKE "CUDA_ARCH='61 100'")->err, "CUDA_ARCH names sm_61, and");
    expect_exit(0, MAKE "clean");
}

static void headers_are_found_under_targets(void **state) {
    (void)state;
    have_cards("9.0");
    assert_contains(expect_exit(0, SHOW("CUDA_INCLUDES"))->out, "-linux/include");
    assert_contains(expect_exit(0, SHOW("CUDA_DEFINES"))->out, "WITHOUT_NVTX");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(the_default_is_the_cards_here_and_ptx),
        SANDBOXED(an_old_card_is_refused_in_words),
        SANDBOXED(headers_are_found_under_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
