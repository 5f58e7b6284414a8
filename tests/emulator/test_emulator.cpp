// The emulator must itself be right, and must catch the faults that it claims to.
#include "emulator.h"

#include <cuda_runtime.h>

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include <cmocka.h>
}

namespace {

using Kernel = void (*)(int *);

struct Call {
    Kernel kernel;
    int *out;
    char to_be_passed_in_memory[32];
};

void call_kernel(Call call) {
    call.kernel(call.out);
}

constexpr int THREADS = 64;
constexpr int DEFAULT_ROOM = 3 * 16; // blocks of THREADS that the default device holds

cudaError_t launch(Kernel kernel, int blocks, int *out, bool cooperative = false) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative, {cooperative}};
    cudaLaunchConfig_t config = {blocks, THREADS, THREADS * sizeof(int), nullptr, &attribute, 1};
    Call call = {kernel, out, {}};
    void *argument = &call;
    return cudaLaunchKernelExC(&config, reinterpret_cast<const void *>(call_kernel), &argument);
}

int *shared_ints() {
    return static_cast<int *>(emulator::block_shared_memory());
}

void shuffles_move_values_within_their_width(void **) {
    int out[THREADS * 4];
    Kernel kernel = [](int *to) {
        int t = threadIdx.x;
        to[4 * t] = __shfl_sync(~0u, t, 11, 8);
        to[4 * t + 1] = __shfl_up_sync(~0u, t, 3, 8);
        to[4 * t + 2] = __shfl_down_sync(~0u, t, 3, 16);
        to[4 * t + 3] = __shfl_xor_sync(~0u, t, 5);
    };
    assert_int_equal(launch(kernel, 1, out), cudaSuccess);
    for (int t = 0; t < THREADS; t++) {
        assert_int_equal(out[4 * t], t / 8 * 8 + 3);
        assert_int_equal(out[4 * t + 1], t % 8 >= 3 ? t - 3 : t);
        assert_int_equal(out[4 * t + 2], t % 16 < 13 ? t + 3 : t);
        assert_int_equal(out[4 * t + 3], t ^ 5);
    }
}

template <bool BARRIER> void reverse(int *to) {
    shared_ints()[threadIdx.x] = threadIdx.x;
    if (BARRIER)
        __syncthreads();
    to[threadIdx.x] = shared_ints()[THREADS - 1 - threadIdx.x];
}

void a_missing_barrier_reads_poison(void **) {
    int out[THREADS];
    assert_int_equal(launch(reverse<true>, 2, out), cudaSuccess);
    assert_int_equal(out[0], THREADS - 1);
    assert_int_equal(launch(reverse<false>, 2, out), cudaSuccess);
    assert_int_equal(out[0], -1);
    emulated_device.backwards = true;
    assert_int_equal(launch(reverse<false>, 2, out), cudaSuccess);
    emulator_reset();
    assert_int_equal(out[THREADS - 1], 0x3d3d3d3d); // the other direction has its own poison
}

void meet(int *arrived) {
    if (threadIdx.x == 0)
        for (atomicAdd(arrived, 1); *arrived < int(gridDim.x);)
            emulator::poll();
    __syncthreads();
}

void only_a_cooperative_grid_can_meet(void **) {
    int arrived[3] = {};
    assert_int_equal(launch(meet, DEFAULT_ROOM + 1, &arrived[0], true),
                     cudaErrorCooperativeLaunchTooLarge);
    assert_int_equal(launch(meet, 2, &arrived[1]), cudaErrorLaunchFailure);
    assert_non_null(strstr(cudaGetErrorString(cudaErrorLaunchFailure), "deadlock"));
    assert_int_equal(launch(meet, DEFAULT_ROOM, &arrived[2], true), cudaSuccess);
    assert_int_equal(arrived[2], DEFAULT_ROOM);
}

void a_divergent_shuffle_is_a_deadlock(void **) {
    Kernel kernel = [](int *) {
        if (threadIdx.x % 2)
            __shfl_xor_sync(~0u, 1, 1);
        __syncthreads();
    };
    assert_int_equal(launch(kernel, 1, nullptr), cudaErrorLaunchFailure);
}

void an_asynchronous_copy_lands_only_when_awaited(void **) {
    int out[3] = {7, 0, 0};
    Kernel kernel = [](int *to) {
        int *slot = &shared_ints()[threadIdx.x];
        emulator::start_copy(slot, to, sizeof(int));
        emulator::commit_copies();
        emulator::await_copies(1);
        to[1] = *slot;
        emulator::await_copies(0);
        to[2] = *slot;
    };
    assert_int_equal(launch(kernel, 1, out), cudaSuccess);
    assert_int_equal(out[1], -1);
    assert_int_equal(out[2], 7);
}

bool is_fatal(Kernel kernel) {
    pid_t child = fork();
    if (child == 0) {
        alignas(16) int out[8] = {};
        const rlimit no_core = {};
        setrlimit(RLIMIT_CORE, &no_core);
        signal(SIGSEGV, SIG_DFL);
        signal(SIGILL, SIG_DFL);
        close(STDERR_FILENO);
        _exit(launch(kernel, 1, out));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status != 0;
}

void bad_accesses_are_fatal(void **) {
    assert_false(is_fatal([](int *to) { *to = shared_ints()[THREADS - 1]; }));
    assert_true(is_fatal([](int *to) { *to = shared_ints()[THREADS]; }));
    assert_false(is_fatal([](int *to) { *reinterpret_cast<uint4 *>(to + 4) = {1, 2, 3, 4}; }));
    assert_true(is_fatal([](int *to) { *reinterpret_cast<uint4 *>(to + 2) = {1, 2, 3, 4}; }));
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(shuffles_move_values_within_their_width),
        cmocka_unit_test(a_missing_barrier_reads_poison),
        cmocka_unit_test(only_a_cooperative_grid_can_meet),
        cmocka_unit_test(a_divergent_shuffle_is_a_deadlock),
        cmocka_unit_test(an_asynchronous_copy_lands_only_when_awaited),
        cmocka_unit_test(bad_accesses_are_fatal),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
