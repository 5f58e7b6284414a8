/* --plugin with a .c or .cu file. */
#include "support/sandbox.h"

/* A compiler that counts its calls. */
#define SETTINGS "export XDG_CACHE_HOME=\"$PWD/it's a cache\" CC=\"sh $PWD/counting\" CFLAGS=; "
#define CHECK SETTINGS "bench check --device cpu --shape 2x3x50 --dtype fp32 --providers my-cpu "
#define MINE "--plugin 'my $kernels #1/mine.c' "
#define IN_FOLDER "cd 'my $kernels #1' && "

static void write_plugin(void) {
    sandbox_write("counting", "echo >>calls; exec cc \"$@\"\n");
    expect_exit(0, "mkdir 'my $kernels #1' && " IN_FOLDER "echo '#define EXTRA 0' >'my extra.h' && "
                   "sed -e '1i #include \"my extra.h\"' -e 's/gain + bias/& + EXTRA/' "
                   "\"$SOURCES/examples/plugin_cpu.c\" >mine.c");
}

static void assert_compilations(const char *count) {
    assert_string_equal(expect_exit(0, "wc -l <calls")->out, count);
}

static void it_compiles_again_only_after_a_change(void **state) {
    (void)state;
    write_plugin();
    expect_exit(0, CHECK MINE);
    expect_exit(0, "touch my*/*; " CHECK MINE);
    assert_compilations("1\n");
    expect_exit(0, IN_FOLDER "echo '#define EXTRA 1' >'my extra.h'");
    assert_contains(expect_exit(1, CHECK MINE)->out, "mine.c");
    expect_exit(0, IN_FOLDER "sed -i 's/+ EXTRA//' mine.c");
    expect_exit(0, CHECK MINE);
    assert_compilations("3\n");
    expect_exit(0, SETTINGS "CFLAGS='-O1 -g' bench list " MINE);
    assert_compilations("4\n");
}

static void the_compilers_errors_are_shown(void **state) {
    (void)state;
    write_plugin();
    expect_exit(0, CHECK MINE);
    expect_exit(0, IN_FOLDER "echo 'int broken = undeclared;' >>mine.c");
    for (int i = 0; i < 2; i++) {
        const char *said = expect_exit(2, CHECK MINE)->err;
        assert_contains(said, "undeclared");
        assert_contains(said, "it does not compile with");
    }
    assert_contains(expect_exit(2, SETTINGS "CC=no-such-cc bench list " MINE)->err,
                    "there is no compiler");
    assert_contains(expect_exit(2, "XDG_CACHE_HOME=/dev/null bench list " MINE)->err,
                    "XDG_CACHE_HOME");
}

static void cuda_source_goes_to_nvcc(void **state) {
    (void)state;
    if (*expect_exit(0, "command -v nvcc || true")->out == '\0')
        skip();
    assert_contains(
        expect_exit(0, SETTINGS "bench list --plugin \"$SOURCES/examples/plugin_cuda.cu\"")->out,
        "my-cuda");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(it_compiles_again_only_after_a_change),
        SANDBOXED(the_compilers_errors_are_shown),
        SANDBOXED(cuda_source_goes_to_nvcc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
