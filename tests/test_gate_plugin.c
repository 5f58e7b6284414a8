/* perf-gate.sh on a plugin in a user's repository. The builds and the checks are real; the times
 * are those that each plugin states. */
#include "support/sandbox.h"

#define IN_REPOSITORY                                                                              \
    "export TMPDIR=$PWD REAL_BENCH=$INNORM_BENCH INNORM_BENCH=$SOURCES/tests/gate/untimed.sh; "    \
    "commit() { git add . && git -c user.name=t -c user.email=t@localhost commit -qm more; }; "    \
    "gate() { \"$SOURCES/scripts/perf-gate.sh\" HEAD --device cpu --threads 1 --cache hot "        \
    "--shape 2x4x8x8 --dtype fp32 \"$@\"; }; "                                                     \
    "mkdir -p 'my repo/sub folder' && cd 'my repo/sub folder' && "
#define GATE "gate --build 'make -s' --plugin libmine.so "
#define SLOW_DOWN "sed -i 's/takes 100/takes 300/' mine.c && "

static void make_repository(void) {
    sandbox_write("Makefile", "libmine.so: mine.o\n\tcc -shared mine.o -o $@ -lm\n"
                              "mine.o: mine.c\n\tcc -fPIC -c mine.c\n");
    expect_exit(0,
                IN_REPOSITORY "git init -q .. && mv ../../Makefile . && sed 's/three passes/takes "
                              "100/' \"$SOURCES/examples/plugin_cpu.c\" > mine.c && commit");
}

static void each_side_runs_its_own_build(void **state) {
    (void)state;
    make_repository();
    assert_contains(expect_exit(0, IN_REPOSITORY GATE)->out, "in the 1 row that gates");
    /* What lies built in the tree is of the old source, and newer than the new one. */
    const struct outcome *got = expect_exit(
        4, IN_REPOSITORY "CPATH=$SOURCES/src/providers:$SOURCES/kernels make -s && " SLOW_DOWN
                         "touch mine.o libmine.so && " GATE);
    assert_contains(got->err, "my-cpu on 2x4x8x8-fp32-nchw at 3x");
    expect_exit(4, IN_REPOSITORY "gate --build 'make -s' --plugin \"$PWD/libmine.so\"");
    expect_exit(0, IN_REPOSITORY GATE "--threshold 300");
    expect_exit(1, "ls -d innorm-gate.* 2>&1 | grep '^innorm'");
}

static void a_submodule_is_taken_at_each_sides_commit(void **state) {
    (void)state;
    make_repository();
    expect_exit(4, IN_REPOSITORY "git init -q inner && mv mine.c inner && ln -s inner/mine.c . && "
                                 "(cd inner && commit) && commit && (cd inner && " SLOW_DOWN
                                 "commit) && " GATE);
}

static void a_wrong_kernel_or_a_failed_build_is_named(void **state) {
    (void)state;
    make_repository();
    assert_contains(expect_exit(3, IN_REPOSITORY "gate --build true --plugin libmine.so")->err,
                    "did not make sub folder/libmine.so");
    assert_contains(expect_exit(1, IN_REPOSITORY "sed -i 's/gain + bias/gain/' mine.c; " GATE)->err,
                    "my-cpu: wrong");
    assert_contains(expect_exit(3, IN_REPOSITORY "echo oops >> mine.c; " GATE)->err,
                    "the working tree does not build");
    assert_contains(expect_exit(3, IN_REPOSITORY "commit; sed -i /oops/d mine.c; " GATE)->err,
                    "HEAD does not build");
}

static void the_same_code_on_both_sides_is_refused(void **state) {
    (void)state;
    make_repository();
    assert_contains(expect_exit(2, IN_REPOSITORY "gate --plugin libmine.so")->err, "needs --build");
    assert_contains(expect_exit(2, IN_REPOSITORY "gate --plug=libmine.so")->err, "needs --build");
    assert_contains(expect_exit(2, IN_REPOSITORY "gate --build make")->err, "needs --plugin");
    assert_contains(expect_exit(2, IN_REPOSITORY "gate --build make --plugin ../../a.so")->err,
                    "outside the repository");
    assert_contains(expect_exit(2, IN_REPOSITORY GATE "--build \"make -C '$PWD'\"")->err,
                    "use relative paths");
    assert_contains(expect_exit(3, IN_REPOSITORY GATE "--providers cpu")->err, "ran no case");
    const struct outcome *got = expect_exit(
        2, IN_REPOSITORY "part='cc -shared -xc /dev/null -o libpart.so'; $part && "
                         "LD_LIBRARY_PATH=$PWD " GATE "--build \"$part; make -s mine.o; cc -shared "
                         "mine.o -Wl,--no-as-needed -L. -lpart -lm -o libmine.so\"");
    assert_contains(got->err, "libpart.so on both sides");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(each_side_runs_its_own_build),
        SANDBOXED(a_submodule_is_taken_at_each_sides_commit),
        SANDBOXED(a_wrong_kernel_or_a_failed_build_is_named),
        SANDBOXED(the_same_code_on_both_sides_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
