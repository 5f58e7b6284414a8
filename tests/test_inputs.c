/* The walk over a layout, packing, and the tensors that a case is given. */
#include "support/host_case.h"
#include "support/sandbox.h"
#include "tensor/dtype.h"

#include <omp.h>
#include <stdlib.h>

static void assert_walk_covers(innorm_problem problem) {
    struct layout layout = layout_of(&problem);
    int64_t stored = innorm_stored_elements(&problem), live = 0;
    unsigned char *visits = calloc(stored, 1);
    for (int64_t index = 0; index < layout.strips; index++) {
        struct patch strip = layout_strip(&layout, index);
        for (struct patch tile = {0}; next_tile(&strip, &tile);) {
            assert_in_range(tile.count, 1, strip.count);
            live += tile.live * tile.rows;
            for (int i = 0; i < tile.count; i++) {
                int64_t at = layout_offset(&layout, tile.n, tile.c + i % tile.width,
                                           tile.s + i / tile.width);
                assert_int_equal(at, tile.offset + i);
                visits[at]++;
            }
        }
    }
    for (int64_t i = 0; i < stored; i++)
        assert_int_equal(visits[i], 1);
    assert_int_equal(live, problem.n * problem.c * problem.spatial);
    free(visits);
}

static void a_walk_visits_each_element_once(void **state) {
    (void)state;
    const int64_t shapes[][3] = {
        {1, 1, 1}, {2, 3, 49}, {1, 2, 33000}, {2, 35, 1030}, {2, 514, 131}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for (innorm_format format = INNORM_NCHW; format <= INNORM_CHW32; format++)
            assert_walk_covers((innorm_problem){
                .n = shapes[i][0], .c = shapes[i][1], .spatial = shapes[i][2], .format = format});
}

static void strips_reach_past_32_bits(void **state) {
    (void)state;
    innorm_problem problem = {.n = 1, .c = 128, .spatial = 28000 * 1200, .format = INNORM_NHWC};
    struct layout layout = layout_of(&problem);
    struct patch last = layout_strip(&layout, layout.strips - 1);
    assert_int_equal(last.offset + last.rows * last.width, 4300800000);
}

static void every_format_and_thread_count_sees_the_same_values(void **state) {
    (void)state;
    const char *kinds[] = {"varied", "normal", "uniform", "checkerboard", "sparse", "outlier"};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        omp_set_num_threads(1);
        struct host_case *first =
            host_case_open("{'shape': '2x35x31x33', 'data': {'kind': '%s'}}", kinds[k]);
        omp_set_num_threads(3);
        innorm_format format = 1 + k % 3;
        struct host_case *other =
            host_case_open("{'shape': '2x35x31x33', 'data': {'kind': '%s'}, 'format': '%s'}",
                           kinds[k], format_name(format));
        for (int i = 0; i < 70; i++)
            for (int s = 0; s < 31 * 33; s++)
                assert_true(host_case_x(first, i / 35, i % 35, s) ==
                            host_case_x(other, i / 35, i % 35, s));
        host_case_close(first);
        host_case_close(other);
    }
}

struct sample {
    double mean, std, kurtosis, zeros, first, next_correlation;
};

static struct sample sample_of(const char *kind) {
    enum { COUNT = 100000 };
    struct host_case *h = host_case_open("{'C': 1, 'W': %d, 'dtype': 'fp32', 'epsilon': 0, 'data': "
                                         "{'kind': '%s', 'mean': 5, 'std': 2}}",
                                         COUNT, kind);
    const struct instance *instance = h->reference.instances;
    struct sample sample = {
        .mean = instance->mean, .std = 1 / instance->rstd, .first = host_case_x(h, 0, 0, 0)};
    double previous = 0;
    for (int s = 0; s < COUNT; s++) {
        double x = host_case_x(h, 0, 0, s), z = (x - instance->mean) * instance->rstd;
        sample.kurtosis += z * z * z * z / COUNT;
        sample.next_correlation += z * previous / COUNT;
        sample.zeros += (x == 0) / (double)COUNT;
        previous = z;
    }
    host_case_close(h);
    return sample;
}

static void each_kind_has_its_distribution(void **state) {
    (void)state;
    struct sample normal = sample_of("normal"), uniform = sample_of("uniform");
    assert_float_equal(normal.mean, 5, 0.03);
    assert_float_equal(normal.std, 2, 0.02);
    assert_float_equal(normal.kurtosis, 3, 0.07);
    assert_float_equal(normal.next_correlation, 0, 0.015);
    assert_float_equal(uniform.mean, 5, 0.03);
    assert_float_equal(uniform.std, 2, 0.02);
    assert_float_equal(uniform.kurtosis, 1.8, 0.03);
    assert_float_equal(uniform.next_correlation, 0, 0.015);
    assert_true(sample_of("constant").std == 0 && sample_of("constant").mean == 5);
    assert_float_equal(sample_of("sparse").zeros, 0.84, 0.01);
    assert_true(sample_of("outlier").first == 2005);
}

static void a_checkerboard_alternates_along_every_axis(void **state) {
    (void)state;
    struct host_case *h =
        host_case_open("{'shape': '1x1x2x2x2', 'data': {'kind': 'checkerboard', 'std': 512}}");
    const int signs[] = {1, -1, -1, 1, -1, 1, 1, -1};
    for (int s = 0; s < 8; s++)
        assert_true(host_case_x(h, 0, 0, s) == 512 * signs[s]);
    host_case_close(h);
}

static void neighbours_differ_clearly(void **state) {
    (void)state;
    struct host_case *h = host_case_open("{'C': 64, 'W': 4096}");
    for (int c = 1; c < 64; c++) {
        const struct instance *a = &h->reference.instances[c], *b = a - 1;
        assert_true(fabs(1 / a->rstd - 1 / b->rstd) > 0.2);
        assert_true(fabsf(h->inputs.scale[c] - h->inputs.scale[c - 1]) > 0.2);
        assert_true(fabsf(h->inputs.bias[c] - h->inputs.bias[c - 1]) > 0.2);
    }
    host_case_close(h);
}

static void padding_holds_junk_and_the_seed_matters(void **state) {
    (void)state;
    struct host_case *h = host_case_open("{'C': 3, 'W': 5, 'format': 'hwc8', 'residual': true}");
    struct host_case *other = host_case_open("{'C': 3, 'W': 5, 'format': 'hwc8', 'seed': 1}");
    for (int i = 0; i < 40; i++) {
        assert_int_equal(isnan(dtype_load(INNORM_FP16, h->inputs.x, i)) != 0, i % 8 >= 3);
        assert_int_equal(isnan(dtype_load(INNORM_FP16, h->inputs.residual, i)) != 0, i % 8 >= 3);
    }
    assert_memory_not_equal(h->inputs.x, h->inputs.residual, 6);
    assert_memory_not_equal(h->inputs.x, other->inputs.x, 6);
    host_case_close(h);
    host_case_close(other);
}

static void scales_are_fitted_to_the_data(void **state) {
    (void)state;
    write_npy("x.npy", NPY_FLOAT32, 1, (const double[]){-254, 51, 2, 201}, 4);
    struct host_case *h = host_case_open(
        "{'x': 'x.npy', 'dtype': 'int8', 'format': 'chw32', 'affine': false, 'epsilon': 0}");
    assert_true(h->inputs.problem.input_scale == 2);
    assert_true(host_case_x(h, 0, 0, 1) == 52 && host_case_x(h, 0, 0, 3) == 200);
    assert_float_equal(h->inputs.problem.output_scale, 254 / sqrt(26806) / 127, 1e-8);
    host_case_close(h);

    h = host_case_open("{'x': 'x.npy', 'dtype': 'uint8'}");
    assert_true(h->inputs.problem.input_scale == (float)(201. / 255) &&
                host_case_x(h, 0, 0, 0) == 0);
    host_case_close(h);

    h = host_case_open(
        "{'C': 2, 'W': 9, 'dtype': 'int8', 'affine': false, 'data': {'kind': 'constant'}}");
    assert_true(h->inputs.problem.input_scale == 1 && h->inputs.problem.output_scale == 1);
    host_case_close(h);
}

static void an_8_bit_file_is_taken_as_it_is(void **state) {
    (void)state;
    const int8_t steps[] = {-128, 3, 0, 127};
    write_npy("x.npy", NPY_INT8, 1, (const double[]){-128, 3, 0, 127}, 4);
    struct host_case *h = host_case_open("{'x': 'x.npy', 'input_scale': 0.1}");
    assert_memory_equal(h->inputs.x, steps, sizeof steps);

    struct inputs again;
    struct error err;
    write_npy("x.npy", NPY_INT8, 1, (const double[]){1, 2}, 2);
    assert_false(inputs_make(&again, h->config.cases, &err));
    assert_contains(err.text, "x.npy: it now holds 2 values, and the case needs 4");
    host_case_close(h);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_visits_each_element_once),
        cmocka_unit_test(strips_reach_past_32_bits),
        cmocka_unit_test(every_format_and_thread_count_sees_the_same_values),
        cmocka_unit_test(each_kind_has_its_distribution),
        cmocka_unit_test(a_checkerboard_alternates_along_every_axis),
        cmocka_unit_test(neighbours_differ_clearly),
        cmocka_unit_test(padding_holds_junk_and_the_seed_matters),
        SANDBOXED(scales_are_fitted_to_the_data),
        SANDBOXED(an_8_bit_file_is_taken_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
