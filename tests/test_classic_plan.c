/* The classic planner at sizes that the emulator cannot run. */
#include "classic/plan.h"
#include "support/testing.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct gpu_properties GPUS[] = {
    {.multiprocessors = 40, .shared_per_multiprocessor = 64 << 10},
    {.multiprocessors = 58,
     .shared_per_multiprocessor = 100 << 10,
     .shared_reserved_per_block = 1024},
    {.multiprocessors = 108,
     .shared_per_multiprocessor = 164 << 10,
     .shared_reserved_per_block = 1024},
    {.multiprocessors = 132,
     .shared_per_multiprocessor = 228 << 10,
     .shared_reserved_per_block = 1024},
    {.multiprocessors = 148,
     .shared_per_multiprocessor = 228 << 10,
     .shared_reserved_per_block = 1024},
};

static void check_plan(const innorm_problem *problem, const struct gpu_properties *gpu, int lanes,
                       bool aligned) {
    struct classic_variant variant = {.lanes = lanes, .batch_steps = 8, .scratch_bytes = 2 << 10};
    int resident = CLASSIC_BLOCKS_PER_SM * gpu->multiprocessors;
    int keepable = classic_keepable_batches(&variant, problem, gpu);
    struct classic_shape s = classic_shape_of(&variant, problem, aligned, keepable, resident);
    int64_t parts = s.parts;
    int64_t width = (int64_t)CLASSIC_VECTOR * lanes;

    if (s.kind != CLASSIC_ADJACENT) {
        int64_t columns = s.kind == CLASSIC_FEW ? (int64_t)CLASSIC_VECTOR * s.threads : width;
        assert_int_equal(s.instances.count * s.rows, innorm_stored_elements(problem));
        assert_int_equal(s.slabs, innorm_ceil_div(s.instances.count, columns));
        assert_in_range(s.slabs * columns, 1, INT32_MAX);
        assert_in_range((s.row_stride + width) * s.rows, 1, INT32_MAX);
        assert_true(parts == 1 || !s.instances.sheet_elements.divisor);
    } else if (s.pixel_columns) {
        assert_int_equal(s.sheets * (s.rows * s.row_stride + s.tail),
                         innorm_stored_elements(problem));
        assert_int_equal(s.slabs, innorm_ceil_div(s.sheets, s.slab_sheets));
        assert_in_range(s.slab_sheets * s.row_stride, width / 2, width);
    } else {
        assert_int_equal(s.slabs / s.slabs_per_sample * s.rows * s.stored_columns,
                         innorm_stored_elements(problem));
        assert_int_equal(s.slabs_per_sample, innorm_ceil_div(s.stored_columns, width));
    }
    assert_true(s.threads == CLASSIC_THREADS || (parts == 1 && s.kept_batches <= s.laborious));
    assert_true(s.kind == CLASSIC_FEW || parts * s.part_rows >= s.rows);
    assert_true(parts == 1 || (parts - 1) * s.part_rows < s.rows);
    assert_in_range(s.teams * parts, 1, parts > 1 ? resident : INT32_MAX);

    int shared = classic_shared_bytes(&variant, problem, s.threads, s.kept_batches);
    assert_true(CLASSIC_BLOCKS_PER_SM * (shared + gpu->shared_reserved_per_block) <=
                gpu->shared_per_multiprocessor);
}

static void a_plan_covers_the_tensor_and_fits_the_device(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {
        {1, 1, 1},          {2, 3, 49},        {32, 64, 12544},   {2, 32, 2097152},
        {1, 514, 1031},     {65536, 1, 4},     {1, 35, 1166401},  {1, 128, 33600000},
        {1, 1, 5000000001}, {70000, 70001, 1}, {715827882, 3, 2}, {2, 33, 70000000},
        {700000000, 3, 17},
    };
    for (size_t i = 0; i < COUNT(shapes); i++)
        for (innorm_format format = INNORM_NCHW; format <= INNORM_CHW32; format++)
            for (size_t g = 0; g < COUNT(GPUS); g++) {
                innorm_problem problem = {.n = shapes[i][0],
                                          .c = shapes[i][1],
                                          .spatial = shapes[i][2],
                                          .dtype = INNORM_FP16,
                                          .output_dtype = INNORM_FP16,
                                          .format = format};
                for (int k = 0; k < 4; k++)
                    check_plan(&problem, &GPUS[g], k % 2 ? 8 : 16, k / 2);
            }
}

static void odd_channels_leave_few_columns_empty(void **state) {
    (void)state;
    struct classic_variant variant = {.lanes = 8, .batch_steps = 8};
    for (int c = 5; c < 200; c += 2)
        for (int spatial = 11; spatial < 3000; spatial += spatial / 2) {
            innorm_problem problem = {.n = 100000,
                                      .c = c,
                                      .spatial = spatial,
                                      .dtype = INNORM_INT8,
                                      .output_dtype = INNORM_INT8,
                                      .format = INNORM_NHWC};
            struct classic_shape s = classic_shape_of(&variant, &problem, false, 0, 264);
            int64_t places = s.slabs * s.rows * CLASSIC_VECTOR * variant.lanes;
            assert_true(3 * places <= 4 * innorm_stored_elements(&problem));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_covers_the_tensor_and_fits_the_device),
        cmocka_unit_test(odd_channels_leave_few_columns_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
