/* .npy files, and configs that name them. */
#include "support/configs.h"
#include "support/sandbox.h"
#include "tensor/npy.h"

#include <sys/stat.h>

static struct error err;
static const double values[] = {-128, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

static void save(const char *path, enum npy_type type, const double *from, int rank,
                 const int64_t *dims) {
    struct npy_writer writer;
    size_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= (size_t)dims[axis];
    assert_true(npy_create(&writer, path, type, rank, dims, &err));
    npy_append(&writer, from, count);
    assert_true(npy_finish(&writer, &err));
}

static bool parse(struct npy_array *array, int version, const char *header, const char *data,
                  size_t data_size) {
    static char file[256];
    size_t start = version == 1 ? 10 : 12, length = strlen(header);
    memset(file, 0, sizeof file);
    sprintf(file, "\x93NUMPY%c%c%c", version, 0, (int)length);
    sprintf(file + start, "%s", header);
    memcpy(file + start + length, data, data_size);
    return npy_parse(array, file, start + length + data_size, &err);
}

static void every_type_comes_back(void **state) {
    (void)state;
    static const enum npy_type types[] = {NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64,
                                          NPY_INT8,    NPY_INT32,   NPY_INT64};
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        struct npy_array array;
        save("a.npy", types[t], values, 3, (int64_t[]){2, 2, 3});
        assert_true(npy_open(&array, "a.npy", &err));
        assert_true(array.type == types[t] && array.rank == 3 && array.count == 12);
        assert_int_equal((uintptr_t)array.data % 64, 0);
        for (int i = 0; i < 12; i++)
            assert_true(npy_get(&array, i) == values[i]);
        npy_close(&array);
    }
}

static void byte_order_fortran_order_and_versions(void **state) {
    (void)state;
    struct npy_array array;
    for (int version = 1; version <= 3; version++) {
        assert_true(parse(&array, version,
                          "{'descr': '>f2', 'fortran_order': False, 'shape': (2,), }\n",
                          "\x3c\x00\xc1\x00", 4));
        assert_true(npy_get(&array, 0) == 1 && npy_get(&array, 1) == -2.5);
    }
    assert_true(parse(&array, 1, "{\"shape\":(2L,2L,3L),\"fortran_order\":True,\"descr\":\"|u1\"}",
                      "\0\6\3\11\1\7\4\12\2\10\5\13", 12));
    for (int i = 0; i < 12; i++)
        assert_true(npy_get(&array, i) == i);
}

#define HEADER(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape "}"

static void bad_files_say_what_differs(void **state) {
    (void)state;
    static const char *const bad[][2] = {
        {HEADER("'<f4'", "(3,)"),
         "cut short: its header promises 12 bytes of data, and it holds 8"},
        {HEADER("'<f4'", "(1,)"), "too long"},
        {HEADER("'<c8'", "(1,)"), "holds '<c8'"},
        {HEADER("[('a', '<f4')]", "(2,)"), "not a plain number type"},
        {HEADER("'<f4'", "(-2,)"), "whole numbers"},
        {HEADER("'<f4'", "(4294967296, 4294967296)"), "impossibly large"},
        {HEADER("'<f4'", "(1,1,1,1,1,1,1,1,2)"), "more than 8 dimensions"},
        {"{'descr': '<f4', 'shape': (2,)}", "fortran_order"},
    };
    struct npy_array array;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_false(parse(&array, 1, bad[i][0], "12345678", 8));
        assert_contains(err.text, bad[i][1]);
    }
    assert_false(parse(&array, 4, "", "", 0));
    assert_contains(err.text, "version 4");
    assert_false(npy_parse(&array, "\x93NUMPY\1\0\x76\0{", 11, &err));
    assert_contains(err.text, "within its header");
    assert_false(npy_open(&array, ".", &err));
    assert_contains(err.text, "not a regular file");
}

static void x_supplies_shape_dtype_and_id(void **state) {
    (void)state;
    const int64_t dims[] = {2, 2, 3};
    save("a.npy", NPY_FLOAT32, values, 3, dims);
    save("wide.npy", NPY_FLOAT64, values, 3, dims);
    save("other.npy", NPY_FLOAT32, values + 1, 3, dims);
    save("q.npy", NPY_INT8, values, 3, dims);
    const struct config *config = LOAD("{\"x\": [\"a.npy\", \"wide.npy\", \"other.npy\"]}");
    assert_int_equal(config->case_count, 2);
    assert_int_equal(config->cases[0].count, 2);
    assert_string_equal(config->cases[0].id, "2x2x3-fp32-nchw-npy765522ceb8b7");
    assert_contains(LOAD(NULL, "x=q.npy")->cases[0].id, "2x2x3-int8-");
    assert_contains(LOAD(NULL, "x=q.npy", "dtype=bf16")->cases[0].id, "2x2x3-bf16-");
    assert_contains(LOAD("{\"shape\": \"9x9x9\"}", "x=a.npy")->cases[0].id, "2x2x3-");
}

static void paths_start_from_the_config(void **state) {
    (void)state;
    assert_int_equal(mkdir("sub", 0700), 0);
    save("sub/x.npy", NPY_FLOAT16, values, 3, (int64_t[]){2, 2, 3});
    save("sub/scale.npy", NPY_FLOAT32, values, 3, (int64_t[]){1, 2, 1});
    sandbox_write("sub/c.json", "{\"x\": \"x.npy\", \"residual\": \"x.npy\","
                                " \"scale\": \"scale.npy\", \"D\": 1}");
    struct config config;
    assert_true(config_load(&config, "sub/c.json", NULL, &err));
    assert_true(config.cases[0].residual && config.cases[0].rank == 3);
    assert_string_equal(config.cases[0].files.residual, "sub/x.npy");
    assert_string_equal(config.cases[0].files.scale, "sub/scale.npy");
    config_free(&config);
}

static void mismatched_files_are_config_errors(void **state) {
    (void)state;
    save("x.npy", NPY_FLOAT32, values, 3, (int64_t[]){2, 2, 3});
    save("turned.npy", NPY_FLOAT32, values, 3, (int64_t[]){2, 3, 2});
    save("three.npy", NPY_FLOAT32, values, 1, (int64_t[]){3});
    assert_contains(REFUSAL("{\"x\": \"no.npy\"}"), "key \"x\": no.npy: No such file");
    assert_contains(REFUSAL(NULL, "x=three.npy"), "has shape 3; expected NxCxW");
    assert_contains(REFUSAL(NULL, "x=x.npy", "N=1"), "2x2x3; expected the case's, 1x2x3");
    assert_contains(REFUSAL(NULL, "x=x.npy", "expected=turned.npy"), "turned.npy has shape 2x3x2");
    assert_contains(REFUSAL(NULL, "x=x.npy", "bias=three.npy"), "expected 2 values");
    assert_contains(REFUSAL(NULL, "shape=2x2x3", "expected=x.npy"), "needs the \"x\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(every_type_comes_back),
        cmocka_unit_test(byte_order_fortran_order_and_versions),
        cmocka_unit_test(bad_files_say_what_differs),
        SANDBOXED(x_supplies_shape_dtype_and_id),
        SANDBOXED(paths_start_from_the_config),
        SANDBOXED(mismatched_files_are_config_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
