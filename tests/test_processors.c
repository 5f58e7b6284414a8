/* What a process may use: limits in made-up /proc and /sys trees, then the real mask. */
#include "device/host.h"
#include "processors.h"
#include "support/sandbox.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define OTHER_MOUNT "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS(top)                                                                             \
    "31 22 0:27 " top " /cg/cpuset rw - cgroup cgroup rw,cpuset\n"                                 \
    "32 22 0:28 " top " /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"                       \
    "33 22 0:29 / /cg/unified rw - cgroup2 cgroup2 rw\n"

static void join(const char *groups, const char *mounts) {
    expect_exit(0, "mkdir -p proc/self");
    sandbox_write("proc/self/cgroup", groups);
    sandbox_write("proc/self/mountinfo", mounts);
}

#define V2(folder, text)                                                                           \
    expect_exit(0, "d=sys/fs/cgroup/" folder "; mkdir -p $d; echo " text " > $d/cpu.max")
#define V1(folder, quota)                                                                          \
    expect_exit(0, "d=cg/" folder "; mkdir -p $d; echo " quota " > $d/cpu.cfs_quota_us;"           \
                   "echo 50000 > $d/cpu.cfs_period_us")

static void a_containers_quota_is_rounded_up(void **state) {
    (void)state;
    join("0::/\n", OTHER_MOUNT V2_MOUNT);
    V2("", "max 100000");
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
    V2("", "250000 100000");
    assert_int_equal(innorm_cpu_quota("."), 3);
    V2("", "1000 100000");
    assert_int_equal(innorm_cpu_quota("."), 1);
}

static void the_tightest_ancestor_counts(void **state) {
    (void)state;
    join("0::/a.slice/job:7/step\n", V2_MOUNT);
    V2("a.slice/other", "100000 100000");
    V2("..", "100000 100000");
    V2("a.slice/job:7/step", "800000 100000");
    assert_int_equal(innorm_cpu_quota("."), 8);
    V2("a.slice/job:7", "max 100000");
    V2("a.slice", "40000 10000");
    assert_int_equal(innorm_cpu_quota("."), 4);
}

static void version_1_follows_the_cpu_controller(void **state) {
    (void)state;
    join("5:cpuset:/other\n4:cpu,cpuacct:/slurm/job\n0::/\n", V1_MOUNTS("/"));
    V1("cpu,cpuacct/other", "50000");
    V1("cpuset/slurm", "50000");
    V1("cpu,cpuacct/slurm/job", "-1");
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
    V1("cpu,cpuacct/slurm", "300000");
    assert_int_equal(innorm_cpu_quota("."), 6);
}

static void a_container_may_mount_only_its_own_part(void **state) {
    (void)state;
    V1("cpu,cpuacct", "250000");
    V1("cpu,cpuacct/inner", "100000");
    join("4:cpu,cpuacct:/docker/abc\n", V1_MOUNTS("/docker/abc"));
    assert_int_equal(innorm_cpu_quota("."), 5);
    join("4:cpu,cpuacct:/docker/abc/inner\n", V1_MOUNTS("/docker/abc"));
    assert_int_equal(innorm_cpu_quota("."), 2);
}

static void missing_or_broken_files_mean_no_quota(void **state) {
    (void)state;
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
    V2("", "100000 100000");
    join("\n0\n0:\n", V2_MOUNT);
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
    join("0::/\n", "\n - \n1 - cgroup2 cgroup2 rw\n30 22 0:26 / /sys/fs/cgroup rw - cgroup2");
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
    join("0::/", V2_MOUNT);
    V2("", "100000 0");
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
    V2("", "100000");
    assert_int_equal(innorm_cpu_quota("."), INT_MAX);
}

static void memory_is_limited_by_the_fullest_ancestor(void **state) {
    (void)state;
    join("0::/job/step\n", V2_MOUNT);
    expect_exit(0,
                "d=sys/fs/cgroup/job; mkdir -p $d/step; cd $d; echo max | tee {.,step}/memory.max;"
                "printf 'anon_thp 1\\nanon 700\\nfile 90\\n' > memory.stat; echo anon 100 > "
                "step/memory.stat");
    assert_true(isinf(host_cgroup_room(".")));
    sandbox_write("sys/fs/cgroup/job/step/memory.max", "500\n");
    assert_int_equal(host_cgroup_room("."), 400);
    sandbox_write("sys/fs/cgroup/job/memory.max", "1000\n");
    assert_int_equal(host_cgroup_room("."), 300);

    join("4:cpu,cpuacct:/\n3:memory:/job/step\n",
         V1_MOUNTS("/") "34 22 0:30 / /cg/memory rw - cgroup cgroup rw,memory\n");
    expect_exit(0, "d=cg/memory/job; mkdir -p $d/step; cd $d; echo 900 > memory.limit_in_bytes;"
                   "printf 'rss 0\\ntotal_rss 250\\n' > memory.stat");
    assert_int_equal(host_cgroup_room("."), 650);
}

/* OpenMP binds as a program starts, so this one is run again, to count its processors. */
static void binding_threads_hides_no_processor(void **state) {
    (void)state;
    char self[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", self));
    setenv("SELF", self, 1);
    expect_exit(0, "set -ex; unset OMP_NUM_THREADS; test $(\"$SELF\" count) = $(nproc);"
                   "test $(OMP_PROC_BIND=true \"$SELF\" count) = $(nproc)");
}

static void threads_follow_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t all;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(innorm_default_threads(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
}

static void openmp_lowers_the_default_and_the_flag_overrules_it(void **state) {
    (void)state;
    expect_exit(0, "unset OMP_NUM_THREADS; threads() { bench check --shape 2x3x4 --device cpu"
                   " --providers cpu \"$@\" | grep -o 'threads: [0-9]*'; }; usual=$(threads);"
                   "set -ex; test \"$(OMP_NUM_THREADS=1 threads)\" = 'threads: 1';"
                   "test \"$(OMP_NUM_THREADS=1 threads --threads 3)\" = 'threads: 3';"
                   "test \"$(OMP_NUM_THREADS=4000 threads)\" = \"$usual\";"
                   "test \"$(OMP_PROC_BIND=true threads)\" = \"$usual\"");
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) {
        cpu_set_t mask = host_processors();
        return printf("%d\n", CPU_COUNT(&mask)) < 0;
    }
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_containers_quota_is_rounded_up),
        SANDBOXED(the_tightest_ancestor_counts),
        SANDBOXED(version_1_follows_the_cpu_controller),
        SANDBOXED(a_container_may_mount_only_its_own_part),
        SANDBOXED(missing_or_broken_files_mean_no_quota),
        SANDBOXED(memory_is_limited_by_the_fullest_ancestor),
        SANDBOXED(binding_threads_hides_no_processor),
        cmocka_unit_test(threads_follow_the_affinity_mask),
        SANDBOXED(openmp_lowers_the_default_and_the_flag_overrules_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
