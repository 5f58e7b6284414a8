/* The planner, on described devices: every launch must cover each element once and fit. */
#include "support/testing.h"
#include "tuned/plan/candidates.h"
#include "tuned/plan/planner.h"

#include <stdlib.h>

enum { KIB = 1024, MIB = KIB * KIB };

static const struct card {
    struct gpu_properties gpu;
    int threads, blocks; /* that a multiprocessor holds */
} CARDS[] = {
    {{40, 64 * KIB, 64 * KIB, 0, 4 * MIB}, 1024, 16},        /* T4 */
    {{108, 164 * KIB, 163 * KIB, KIB, 40 * MIB}, 2048, 32},  /* A100 */
    {{58, 100 * KIB, 99 * KIB, KIB, 48 * MIB}, 1536, 24},    /* L4 */
    {{132, 228 * KIB, 227 * KIB, KIB, 50 * MIB}, 2048, 32},  /* H100 */
    {{148, 228 * KIB, 227 * KIB, KIB, 126 * MIB}, 2048, 32}, /* B200 */
};
enum { CARD_COUNT = sizeof CARDS / sizeof *CARDS, H100 = 3 };

static int occupancy(const struct tuned_task *task, struct kernel_key key, int threads,
                     int shared) {
    const struct gpu_properties *gpu = &task->gpu;
    const struct card *card = CARDS;
    while (card->gpu.multiprocessors != gpu->multiprocessors)
        card++;
    if (key.scalar && key.path != PATH_BATCH && (key.path != PATH_RING || key.held != 4))
        return 0;
    int registers = key.path == PATH_RING || key.held > 4 ? 128 : 64;
    int64_t blocks = innorm_min(card->threads / threads, 65536 / (threads * registers));
    int64_t each = innorm_max(shared + gpu->shared_reserved_per_block, 1);
    blocks = innorm_min(blocks, gpu->shared_per_multiprocessor / each);
    return (int)innorm_min(blocks, card->blocks);
}

static int64_t up_to(int bits) {
    return 1 + lrand48() % (INT64_C(1) << lrand48() % (bits + 1));
}

static struct tuned_task task_of(innorm_problem problem, int card, enum alignment alignment) {
    problem.output_dtype = problem.dtype;
    problem.input_scale = problem.output_scale = 1;
    struct tuned_task task = {.problem = problem, .gpu = CARDS[card].gpu, .occupancy = occupancy};
    task_prepare(&task, alignment, false);
    return task;
}

static struct tuned_task random_task(int card, int element_bits) {
    for (;;) {
        innorm_problem problem = {.n = up_to(16), .c = up_to(12), .spatial = up_to(30)};
        problem.c *= lrand48() % 2 ? 8 : 1;
        problem.dtype = (innorm_dtype)(lrand48() % 5);
        problem.format = (innorm_format)(lrand48() % 4);
        if (innorm_stored_elements(&problem) >> element_bits == 0)
            return task_of(problem, card, lrand48() % 2 ? ALIGNMENT_WHOLE : lrand48() % 3);
    }
}

static void expect_fit(const struct tuned_launch *launch, void *context) {
    const struct tuned_task *task = context;
    const struct gpu_grid *grid = &launch->grid;
    int fit = occupancy(task, launch->key, grid->threads, grid->shared_bytes);
    assert_in_range(grid->blocks, 1, INT32_MAX);
    assert_in_range(grid->threads, 32, TUNED_MAX_THREADS);
    assert_in_range(grid->shared_bytes, 0, task->gpu.shared_per_block);
    assert_true(fit > 0);
    if (launch->shape.path == PATH_BATCH)
        return;
    const struct slab_parameters *p = &launch->parameters.slab;
    assert_int_equal(grid->cooperative, p->parts.divisor > 1);
    if (grid->cooperative) {
        assert_in_range(grid->blocks, 1, fit * task->gpu.multiprocessors);
        assert_true(launch->workspace_bytes >= (size_t)16 * grid->blocks * p->width.divisor);
    }
}

static void mark(unsigned char *seen, int64_t total, int64_t from, int64_t count) {
    assert_true(from >= 0 && from + count <= total);
    for (int64_t i = from; i < from + count; i++)
        seen[i]++;
}

static void mark_batches(const struct tuned_task *task, const struct tuned_launch *launch,
                         unsigned char *seen, int64_t total) {
    int64_t each = launch->parameters.batch.batch * task->sheet_elements;
    assert_int_equal(each % task->vector, 0);
    assert_true(each <= (int64_t)TUNED_CHUNK * launch->grid.threads * task->vector);
    for (int64_t start = 0; start < launch->grid.blocks * each; start += each)
        mark(seen, total, start, innorm_min(each, total - start));
}

/* Follows the description of a slab in parameters.h. */
static void mark_slab(const struct tuned_task *task, const struct tuned_launch *launch,
                      int64_t slab, unsigned char *seen, int64_t total) {
    const struct slab_parameters *p = &launch->parameters.slab;
    int64_t v = task->vector;
    int64_t start = slab / p->slabs_per_sheet.divisor * p->sheet_elements;
    int64_t end = start + p->sheet_elements;
    int64_t head = p->ragged ? (v - start % v) % v : 0;
    int64_t long_rows = p->long_rows + (p->ragged && head <= p->sheet_elements % v);
    if (p->ragged) {
        mark(seen, total, start, head);
        mark(seen, total, end - end % v, end % v);
    }
    assert_int_equal(p->stride % task->block_channels, 0);
    for (int64_t row = 0; row < (int64_t)p->parts.divisor * p->rows; row++)
        for (int64_t lane = 0; lane < p->row_vectors.divisor; lane++) {
            int64_t column = slab % p->slabs_per_sheet.divisor * p->width.divisor + lane * v;
            int64_t steps = column < p->block_channels ? p->steps + (row < long_rows) : 0;
            assert_true(steps <= launch->shape.held + TUNED_CHUNK * p->chunks);
            for (int64_t step = 0; step < steps; step++) {
                int64_t at = start + head + row * p->pitch + column + step * p->stride;
                assert_true(at % v == 0);
                mark(seen, total, at, v);
            }
        }
}

static void expect_cover(const struct tuned_launch *launch, void *context) {
    const struct tuned_task *task = context;
    int64_t total = innorm_stored_elements(&task->problem);
    unsigned char *seen = calloc((size_t)total, 1);
    assert_non_null(seen);
    if (launch->shape.path == PATH_BATCH)
        mark_batches(task, launch, seen, total);
    else
        for (int64_t slab = 0; slab < launch->parameters.slab.slabs; slab++)
            mark_slab(task, launch, slab, seen, total);
    int64_t once = 0;
    for (int64_t i = 0; i < total; i++)
        once += seen[i] == 1;
    free(seen);
    assert_int_equal(once, total);
}

static void choose(struct tuned_task *task, struct tuned_launch *launch) {
    const innorm_problem *p = &task->problem;
    if (!planner_choose(task, launch))
        fail_msg("no plan for %ldx%ldx%ld, dtype %d, format %d, %d multiprocessors", (long)p->n,
                 (long)p->c, (long)p->spatial, p->dtype, p->format, task->gpu.multiprocessors);
}

static void every_launch_fits_every_card(void **state) {
    (void)state;
    for (int i = 0; i < 5000; i++) {
        struct tuned_task task = random_task(i % CARD_COUNT, 34);
        struct tuned_launch launch;
        choose(&task, &launch);
        expect_fit(&launch, &task);
        candidates_visit(&task, expect_fit, &task);
    }
}

static void every_launch_covers_each_element_once(void **state) {
    (void)state;
    for (int i = 0; i < 1000; i++) {
        struct tuned_task task = random_task(i % CARD_COUNT, i % 10 ? 16 : 21);
        struct tuned_launch launch;
        choose(&task, &launch);
        expect_cover(&launch, &task);
        if (i % 10 == 1)
            candidates_visit(&task, expect_cover, &task);
    }
}

static void expect_round_trip(const struct tuned_launch *launch, void *context) {
    char text[160];
    struct launch_shape shape = {.threads = 1, .parts = 7};
    shape_format(&launch->shape, text, sizeof text);
    assert_int_equal(shape_parse(text, &shape, NULL), INNORM_OK);
    assert_memory_equal(&shape, &launch->shape, sizeof shape);
    ++*(int *)context;
}

static void shapes_read_back_as_written(void **state) {
    (void)state;
    int visited = 0;
    for (int i = 0; i < 50; i++) {
        struct tuned_task task = random_task(H100, 28);
        candidates_visit(&task, expect_round_trip, &visited);
    }
    assert_true(visited > 50);
}

static void a_bad_pin_says_what_is_wrong(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"thread=64", "unknown key \"thread\"; the keys are path, threads"},
        {"threads", "is not KEY=VALUE"},
        {"threads=", "threads is a whole number"},
        {"threads=64x", "not \"64x\""},
        {"held=4:threads=4096", "up to 512"},
        {"held=4:path=ring", "comes first"},
        {"path=grid", "batch, resident or ring"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct launch_shape shape = {0};
        innorm_message why;
        assert_int_equal(shape_parse(cases[i][0], &shape, &why), INNORM_INVALID);
        assert_contains(why.text, cases[i][1]);
    }
}

static void a_team_that_could_never_meet_is_refused(void **state) {
    (void)state;
    struct tuned_task task =
        task_of((innorm_problem){.n = 1, .c = 1, .spatial = 1 << 24}, H100, ALIGNMENT_WHOLE);
    struct launch_shape shape = {.path = PATH_RING, .threads = 512, .held = 4, .parts = 133};
    struct tuned_launch launch;
    assert_contains(launch_build(&task, &shape, &launch), "per_sm");
    shape.per_sm = 2;
    assert_contains(launch_build(&task, &shape, &launch), "cannot hold that many parts");
}

static void a_key_without_effect_is_refused(void **state) {
    (void)state;
    struct tuned_task task =
        task_of((innorm_problem){.n = 1, .c = 1, .spatial = 64}, H100, ALIGNMENT_WHOLE);
    static const char *const cases[][2] = {
        {"path=resident:threads=64:held=4:parts=8", "for the ring path"},
        {"path=ring:threads=64:held=4:lanes=2", "not for a planar format"},
        {"path=ring:threads=64", "held is 4 or 8"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct launch_shape shape = {0};
        struct tuned_launch launch;
        assert_int_equal(shape_parse(cases[i][0], &shape, NULL), INNORM_OK);
        assert_contains(launch_build(&task, &shape, &launch), cases[i][1]);
    }
}

int main(void) {
    srand48(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_launch_fits_every_card),
        cmocka_unit_test(every_launch_covers_each_element_once),
        cmocka_unit_test(shapes_read_back_as_written),
        cmocka_unit_test(a_bad_pin_says_what_is_wrong),
        cmocka_unit_test(a_key_without_effect_is_refused),
        cmocka_unit_test(a_team_that_could_never_meet_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
