/* Counts what the whole process allocates during innorm_run on the CPU, OpenMP included. */
#include "innorm.h"
#include "support/testing.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int allocations;

#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void *block, size_t size) {
    (void)block;
    (void)size;
    allocations++;
}
#else
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
#define COUNTED(name, real, parameters, arguments)                                                 \
    void *real parameters;                                                                         \
    void *name parameters {                                                                        \
        allocations++;                                                                             \
        return real arguments;                                                                     \
    }
COUNTED(malloc, __libc_malloc, (size_t size), (size))
COUNTED(calloc, __libc_calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, __libc_realloc, (void *block, size_t size), (block, size))
COUNTED(memalign, __libc_memalign, (size_t alignment, size_t size), (alignment, size))

void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif

enum { ELEMENTS = 1 << 18, CALLS = 10 };

/* In CALLS calls, after a first that lets OpenMP start its threads. */
static int allocations_of(int channels, innorm_format format, int threads) {
    static float x[ELEMENTS];
    innorm_problem problem = {.size = sizeof problem,
                              .n = 1,
                              .c = channels,
                              .spatial = ELEMENTS / channels,
                              .epsilon = 1e-5,
                              .format = format};
    innorm_options options = {.size = sizeof options, .device = INNORM_CPU, .threads = threads};
    innorm_plan *plan;
    allocations = 0;
    assert_int_equal(innorm_plan_create(&problem, &options, &plan, NULL), INNORM_OK);
    assert_true(allocations > 0);

    innorm_tensors tensors = {.size = sizeof tensors, .x = x, .y = x};
    tensors.workspace = calloc(1, innorm_workspace_size(plan));
    assert_int_equal(innorm_run(plan, &tensors, NULL, NULL), INNORM_OK);
    allocations = 0;
    for (int i = 0; i < CALLS; i++)
        assert_int_equal(innorm_run(plan, &tensors, NULL, NULL), INNORM_OK);
    int count = allocations;
    free(tensors.workspace);
    innorm_plan_destroy(plan);
    return count;
}

static void a_started_team_allocates_nothing(void **state) {
    (void)state;
    assert_int_equal(allocations_of(1, INNORM_NCHW, 2), 0);
    assert_int_equal(allocations_of(64, INNORM_NCHW, 2), 0);
    assert_int_equal(allocations_of(64, INNORM_NHWC, 2), 0);
}

static void one_thread_allocates_nothing(void **state) {
    (void)state;
    assert_int_equal(allocations_of(64, INNORM_NCHW, 1), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_started_team_allocates_nothing),
        cmocka_unit_test(one_thread_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
