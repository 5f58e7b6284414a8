/* The planner, on described devices: every launch must cover each element once and fit. */
#include "support/testing.h"
#include "tuned/plan/candidates.h"
#include "tuned/plan/cost.h"
#include "tuned/plan/planner.h"

#include <math.h>
#include <stdlib.h>

enum { KIB = 1024, MIB = KIB * KIB };

static const struct card {
    struct gpu_properties gpu;
    int threads, blocks; /* that a multiprocessor holds */
} CARDS[] = {
    {{40, 64 * KIB, 64 * KIB, 0, 4 * MIB, 1}, 1024, 16},        /* T4 */
    {{108, 164 * KIB, 163 * KIB, KIB, 40 * MIB, 1}, 2048, 32},  /* A100 */
    {{58, 100 * KIB, 99 * KIB, KIB, 48 * MIB, 1}, 1536, 24},    /* L4 */
    {{132, 228 * KIB, 227 * KIB, KIB, 50 * MIB, 16}, 2048, 32}, /* H100 */
    {{148, 228 * KIB, 227 * KIB, KIB, 126 * MIB, 8}, 2048, 32}, /* B200 */
};
enum { CARD_COUNT = sizeof CARDS / sizeof *CARDS, H100 = 3 };

static int occupancy(const struct tuned_task *task, struct kernel_key key, int threads,
                     int shared) {
    const struct gpu_properties *gpu = &task->gpu;
    const struct card *card = CARDS;
    while (card->gpu.multiprocessors != gpu->multiprocessors)
        card++;
    if (key.scalar && (key.path == PATH_RESIDENT || (key.path == PATH_RING && key.held != 4)))
        return 0;
    int registers = key.path == PATH_RING || key.held > 4 ? 128 : 64;
    int64_t blocks = innorm_min(card->threads / threads, 65536 / (threads * registers));
    int64_t each = innorm_max(shared + gpu->shared_reserved_per_block, 1);
    blocks = innorm_min(blocks, gpu->shared_per_multiprocessor / each);
    return (int)innorm_min(blocks, card->blocks);
}

static int clusters(const struct tuned_task *task, const struct tuned_launch *launch) {
    return launch->blocks_per_sm * task->gpu.multiprocessors / launch->shape.parts;
}

static int64_t up_to(int bits) {
    return 1 + lrand48() % (INT64_C(1) << lrand48() % (bits + 1));
}

static struct tuned_task task_of(innorm_problem problem, int card, enum alignment alignment) {
    if (problem.output_dtype == INNORM_FP32)
        problem.output_dtype = problem.dtype;
    problem.input_scale = problem.output_scale = 1;
    struct tuned_task task = {
        .problem = problem, .gpu = CARDS[card].gpu, .occupancy = occupancy, .clusters = clusters};
    task_prepare(&task, alignment, false);
    return task;
}

static struct tuned_task random_task(int card, int element_bits) {
    for (;;) {
        innorm_problem problem = {.n = up_to(16), .c = up_to(12), .spatial = up_to(30)};
        problem.c *= lrand48() % 2 ? 8 : 1;
        problem.dtype = (innorm_dtype)(lrand48() % 5);
        if (problem.dtype == INNORM_FP16 && lrand48() % 3 == 0)
            problem.output_dtype = INNORM_INT8;
        if (problem.dtype == INNORM_UINT8 && lrand48() % 3 == 0)
            problem.output_dtype = INNORM_FP16;
        problem.format = (innorm_format)(lrand48() % 4);
        if (innorm_stored_elements(&problem) >> element_bits == 0)
            return task_of(problem, card, lrand48() % 2 ? ALIGNMENT_WHOLE : lrand48() % 3);
    }
}

static void expect_words_fit(const struct tuned_launch *launch) {
    const struct words_parameters *p = &launch->parameters.words;
    const struct gpu_grid *grid = &launch->grid;
    size_t per_column = !p->tally_pitch ? grid->height : p->pixels > TUNED_ONE_TALLY ? 2 : 1;
    bool warp_boards = p->entries_offset < p->inbox_offset && !p->relays;
    size_t columns = warp_boards ? (size_t)grid->threads >> p->members_shift : p->run.divisor;
    size_t words = 2 * (per_column + p->relays) * columns;
    assert_true(columns >= p->run.divisor);
    int most_columns = grid->threads * (launch->key.layout == WORDS_WIDE ? TUNED_WORDS_WIDE : 1);
    assert_int_equal(grid->cooperative + grid->clustered, grid->height > 1);
    assert_int_equal(grid->cooperative, launch->shape.cooperative);
    assert_in_range(p->inbox_words, grid->clustered * p->run.divisor,
                    grid->clustered * (p->share.divisor == p->run.divisor
                                           ? grid->height * p->run.divisor
                                           : (uint32_t)most_columns));
    assert_true(!grid->cooperative ||
                launch->workspace_bytes >= 8 * words * grid->blocks / grid->height);
    assert_true(p->segments == 1 || (p->segment > 0 && p->slots == 2 * p->segment));
    assert_true((int64_t)p->segments * p->segment * TUNED_CHUNK * p->stride.divisor >=
                p->sheet_elements);
    assert_in_range(p->run.divisor, 1, most_columns);
}

static void expect_fit(const struct tuned_launch *launch, void *context) {
    const struct tuned_task *task = context;
    const struct gpu_grid *grid = &launch->grid;
    int fit = occupancy(task, launch->key, grid->threads, grid->shared_bytes);
    assert_in_range(grid->blocks, 1, INT32_MAX);
    assert_in_range(grid->threads, 32,
                    launch->shape.path == PATH_WORDS ? TUNED_WORDS_THREADS : TUNED_MAX_THREADS);
    assert_in_range(grid->shared_bytes, 0, task->gpu.shared_per_block);
    assert_true(fit > 0);
    assert_true(isfinite(launch_cost(task, launch)) && launch_cost(task, launch) > 0);
    assert_true(grid->height <= UINT16_MAX && grid->depth <= UINT16_MAX);
    if (grid->cooperative)
        assert_in_range(grid->blocks, 1, fit * task->gpu.multiprocessors);
    if (launch->shape.path == PATH_WORDS)
        expect_words_fit(launch);
    if (launch->shape.path == PATH_BATCH || launch->shape.path == PATH_TILE ||
        launch->shape.path == PATH_WORDS)
        return;
    const struct slab_parameters *p = &launch->parameters.slab;
    assert_int_equal(grid->cooperative + grid->clustered,
                     (p->parts.divisor > 1 || task_entwines(task, launch->shape.row_pixels)) &&
                         !task_is_given(task));
    assert_true(!grid->clustered || (int)grid->height <= task->gpu.largest_cluster);
    if (grid->cooperative) {
        size_t words = launch->shape.path == PATH_LOOSE ? 1 : (size_t)launch_totals(launch);
        size_t posted = launch->key.wrapped && p->block_channels >= words
                            ? (size_t)task->sheets * p->parts.divisor * p->pitch
                            : (launch->key.wrapped ? p->block_channels : words) * grid->blocks;
        assert_true(launch->workspace_bytes >= (p->relayed ? 8 : 16) * posted);
        assert_true(!p->relayed || (size_t)p->relayed * p->parts.divisor >= words);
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
    int v = task->vector;
    assert_true(each % v == 0);
    assert_true(each <= (int64_t)TUNED_CHUNK * launch->grid.threads * v);
    for (int64_t start = 0; start < launch->grid.blocks * each; start += each)
        mark(seen, total, start, innorm_min(each, total - start));
}

/* Follows addressing/tile.cuh. */
static void mark_tiles(const struct tuned_task *task, const struct tuned_launch *launch,
                       unsigned char *seen, int64_t total) {
    const struct tile_parameters *p = &launch->parameters.tile;
    int64_t v = task->vector, span = p->column_span, width = p->width * span;
    assert_int_equal((p->row_pitch - width) % v, 0);
    for (int64_t block = 0; block < launch->grid.blocks; block++) {
        int64_t channel = block % p->runs.divisor * p->columns * span;
        int64_t start = block / p->runs.divisor * p->bands * p->band_elements + channel;
        int64_t elements =
            innorm_min((int64_t)p->bands * p->band_elements, total - start + channel);
        int64_t length =
            p->runs.divisor > 1 ? innorm_min(p->columns * span, width - channel) : elements;
        for (int64_t row = 0; row < (p->runs.divisor > 1 ? elements / width : 1); row++) {
            int64_t begin = (start + task->shifted) % v + row * p->row_pitch;
            assert_true(p->ragged || (begin % v == 0 && length % v == 0));
            assert_true(innorm_ceil_div(begin + length, v) * task_vector_bytes(task) <=
                        p->residual_offset);
            mark(seen, total, start + row * width, length);
        }
    }
}

static void mark_thread(const struct tuned_task *task, const struct tuned_launch *launch,
                        int64_t slab, unsigned char *seen, int64_t total) {
    const struct slab_parameters *p = &launch->parameters.slab;
    bool spread = launch->key.scalar;
    int64_t v = spread ? 1 : task->vector;
    int64_t per_sheet = p->slabs_per_sheet.divisor;
    if (launch->key.planar) {
        assert_true(slab <
                    (int64_t)launch->grid.blocks * launch->grid.threads * launch->shape.held);
        int64_t quad = TUNED_QUAD * task->sheet_elements;
        mark(seen, total, slab * quad, quad);
        return;
    }
    assert_true(p->steps <= launch->shape.held &&
                slab < (int64_t)launch->grid.blocks * launch->grid.threads);
    for (int64_t j = 0; j < (spread ? TUNED_QUAD : 1); j++) {
        int64_t column = slab % per_sheet * v + j * per_sheet;
        for (int64_t step = 0; step < p->steps && column < p->block_channels; step++)
            mark(seen, total, slab / per_sheet * p->sheet_elements + column + step * p->stride, v);
    }
}

/* Follows the description of a slab in parameters.h. */
static void mark_slab(const struct tuned_task *task, const struct tuned_launch *launch,
                      int64_t slab, unsigned char *seen, int64_t total) {
    const struct slab_parameters *p = &launch->parameters.slab;
    int64_t v = task->vector / (1 + launch->shape.halved);
    int64_t phase = task->shifted;
    int64_t start = slab / p->slabs_per_sheet.divisor * p->sheet_elements;
    int64_t end = start + p->sheet_elements;
    int64_t first_column = slab % p->slabs_per_sheet.divisor * p->width.divisor;
    int64_t stored = innorm_min(p->block_channels - first_column, p->width.divisor);
    int64_t head = -(start + phase) & p->edge_mask, tail = (end + phase) & p->edge_mask;
    int64_t long_rows = p->long_rows + (p->edge_mask && head <= p->sheet_elements % v);
    mark(seen, total, start, head);
    mark(seen, total, end - tail, tail);
    assert_int_equal(p->stride % task->block_channels, 0);
    assert_true(p->team_rows <= (int64_t)p->parts.divisor * p->rows);
    for (int64_t row = 0; row < p->team_rows; row++) {
        int64_t first = start + first_column + head + row * p->pitch;
        int64_t steps = p->steps + (row < long_rows), skew = (first + phase) & p->skew_mask;
        int64_t length = p->flat ? v : stored;
        assert_true(steps <= launch->shape.held + TUNED_CHUNK * p->chunks);
        assert_true(skew + length <= p->row_vectors.divisor * v);
        for (int64_t step = 0; step < steps; step++) {
            assert_int_equal((first + step * p->stride - skew + phase) % v, 0);
            mark(seen, total, first + step * p->stride, length);
        }
    }
}

/* Follows addressing/wrapped.cuh. A sheet's first slab stands for all its edges. */
static void mark_wrapped(const struct tuned_task *task, const struct tuned_launch *launch,
                         int64_t slab, unsigned char *seen, int64_t total) {
    const struct slab_parameters *p = &launch->parameters.slab;
    int64_t v = task->vector, start = slab / p->slabs_per_sheet.divisor * p->sheet_elements;
    int64_t first_column = slab % p->slabs_per_sheet.divisor * TUNED_WRAPPED_WIDTH;
    int64_t end_column = innorm_min(first_column + TUNED_WRAPPED_WIDTH, p->pitch);
    int64_t head = -(start + task->shifted) & p->edge_mask, tail = (p->sheet_elements - head) % v;
    if (first_column == 0) {
        mark(seen, total, start, head);
        mark(seen, total, start + p->sheet_elements - tail, tail);
    }
    assert_int_equal(p->pitch % task->block_channels, 0);
    for (int64_t row = 0; row < (int64_t)p->parts.divisor * p->rows; row++)
        for (int64_t column = first_column; column < end_column; column += v) {
            int64_t at = head + row * p->pitch + column;
            int64_t steps = p->steps + (at + v <= p->spare) + (at + v + p->stride <= p->spare);
            assert_true(steps <= launch->shape.held);
            assert_int_equal((start + at + task->shifted) % v, 0);
            for (int64_t step = 0; step < steps; step++)
                mark(seen, total, start + at + step * p->stride, v);
        }
}

/* Follows addressing/words.cuh, for the threads of one block. */
static void mark_words(const struct tuned_task *task, const struct tuned_launch *launch,
                       int64_t block, unsigned char *seen, int64_t total) {
    const struct words_parameters *p = &launch->parameters.words;
    int64_t runs = innorm_ceil_div(p->width, p->run.divisor), parts = launch->grid.height;
    int64_t channel = block % runs * p->run.divisor, part = block / runs % parts;
    int64_t sheet = block / runs / parts * p->sheet_elements, end = sheet + p->sheet_elements;
    int64_t columns = innorm_min(p->run.divisor, p->width - channel);
    assert_int_equal(p->stride.divisor % 4, 0);
    if (launch->key.layout != WORDS_RUNS) {
        int64_t threads = launch->grid.threads,
                first = sheet - ((sheet + task->shifted) & p->skew_mask);
        for (int64_t at = 4 * part * threads; at < 4 * innorm_min((part + 1) * threads, p->busy);
             at++)
            for (int64_t own = first + at; own < end; own += p->stride.divisor)
                if (own >= sheet)
                    mark(seen, total, own, 1);
        return;
    }
    for (int64_t thread = 0; thread < p->busy; thread++) {
        int64_t pixel = sheet + (part * p->rows + thread / p->row_words.divisor) * p->width;
        int64_t column =
            4 * (thread % p->row_words.divisor) - (pixel + channel + task->shifted) % 4;
        for (int64_t c = column; c < column + 4; c++)
            for (int64_t at = pixel + channel + c; at < end; at += p->stride.divisor)
                if (c >= 0 && c < columns)
                    mark(seen, total, at, 1);
    }
}

static void expect_cover(const struct tuned_launch *launch, void *context) {
    const struct tuned_task *task = context;
    int64_t total = innorm_stored_elements(&task->problem);
    unsigned char *seen = calloc((size_t)total, 1);
    assert_non_null(seen);
    if (launch->shape.path == PATH_BATCH)
        mark_batches(task, launch, seen, total);
    else if (launch->shape.path == PATH_TILE)
        mark_tiles(task, launch, seen, total);
    else if (launch->shape.path == PATH_WORDS)
        for (int64_t block = 0; block < launch->grid.blocks; block++)
            mark_words(task, launch, block, seen, total);
    else
        for (int64_t slab = 0; slab < launch->parameters.slab.slabs; slab++)
            (launch->shape.path == PATH_THREAD ? mark_thread
             : launch->key.wrapped             ? mark_wrapped
                                               : mark_slab)(task, launch, slab, seen, total);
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

static void every_member_of_the_family_has_a_launch(void **state) {
    (void)state;
    for (int i = 0; i < 3000; i++) {
        struct tuned_task task = random_task(i % CARD_COUNT, 34);
        innorm_problem problem = task.problem;
        problem.groups = innorm_gcd(problem.c, up_to(7));
        problem.flags = i % 7 == 0 ? INNORM_GIVEN_STATISTICS : 0;
        problem.post_ops[0].step = i % 11 == 0 ? INNORM_STEP_ADD : INNORM_STEP_NONE;
        if (problem.n * problem.c > INT32_MAX / 2)
            continue;
        task = task_of(problem, i % CARD_COUNT, i % 3 ? ALIGNMENT_WHOLE : lrand48() % 3);
        struct tuned_launch launch;
        choose(&task, &launch);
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

struct listing {
    struct launch_shape shapes[2048];
    int count;
};

static void expect_new(const struct tuned_launch *launch, void *context) {
    struct listing *listing = context;
    for (int i = 0; i < listing->count; i++)
        assert_memory_not_equal(&listing->shapes[i], &launch->shape, sizeof launch->shape);
    assert_in_range(listing->count, 0, 2047);
    listing->shapes[listing->count++] = launch->shape;
}

static void no_shape_is_offered_twice(void **state) {
    (void)state;
    static struct listing listing;
    for (int i = 0; i < 500; i++) {
        struct tuned_task task = random_task(H100, 28);
        listing.count = 0;
        candidates_visit(&task, expect_new, &listing);
    }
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
        {"held=4:threads=4096", "up to 1024"},
        {"held=4:path=ring", "comes first"},
        {"path=grid", "batch, resident, ring, thread, tile, words, loose or backward"},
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
        {"path=resident:threads=64:held=4:per_sm=8", "for the ring and words paths"},
        {"path=ring:threads=1024:held=4", "only the words path"},
        {"path=words:threads=64:held=4", "takes only threads"},
        {"path=words:threads=64", "to 8 bits"},
        {"path=ring:threads=64:held=4:lanes=2", "not for a planar format"},
        {"path=ring:threads=64", "needs held"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct launch_shape shape = {0};
        struct tuned_launch launch;
        assert_int_equal(shape_parse(cases[i][0], &shape, NULL), INNORM_OK);
        assert_contains(launch_build(&task, &shape, &launch), cases[i][1]);
    }
}

static void a_released_pin_without_a_kernel_has_an_heir(void **state) {
    (void)state;
    static const struct {
        innorm_problem problem;
        const char *pinned, *heir;
    } cases[] = {
        {{.n = 2, .c = 256, .spatial = 4, .format = INNORM_NHWC},
         "path=resident:threads=64:lanes=32:held=4",
         "path=ring:threads=64:pixel_vectors=32:held=4"},
        {{.n = 70000, .c = 8, .spatial = 64, .format = INNORM_NHWC},
         "path=resident:threads=64:lanes=2:held=4",
         "path=ring:threads=64:pixel_vectors=2:held=4"},
        {{.n = 9, .c = 9, .spatial = 3},
         "path=batch:threads=64:group=2",
         "path=batch:threads=64:instance_lanes=1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct tuned_task task = task_of(cases[i].problem, H100, ALIGNMENT_WHOLE);
        struct launch_shape shape = {0};
        struct tuned_launch launch;
        char text[160];
        assert_int_equal(shape_parse(cases[i].pinned, &shape, NULL), INNORM_OK);
        assert_null(planner_follow(&task, &shape, &launch));
        shape_format(&launch.shape, text, sizeof text);
        assert_string_equal(text, cases[i].heir);
    }
}

int main(void) {
    srand48(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_launch_fits_every_card),
        cmocka_unit_test(every_member_of_the_family_has_a_launch),
        cmocka_unit_test(every_launch_covers_each_element_once),
        cmocka_unit_test(no_shape_is_offered_twice),
        cmocka_unit_test(shapes_read_back_as_written),
        cmocka_unit_test(a_bad_pin_says_what_is_wrong),
        cmocka_unit_test(a_released_pin_without_a_kernel_has_an_heir),
        cmocka_unit_test(a_key_without_effect_is_refused),
        cmocka_unit_test(a_team_that_could_never_meet_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
