#include "check/dump.h"
#include "support/host_case.h"
#include "support/sandbox.h"

static const char *dumped(const struct host_case *h, const char *name) {
    static char path[2 * CASE_ID_SIZE];
    snprintf(path, sizeof path, "new/folder/%s/%s", h->config.cases->id, name);
    return path;
}

static void a_dump_replays_to_the_same_bits(void **state) {
    (void)state;
    const char *cases[] = {
        "'dtype': 'bf16', 'format': 'hwc8', 'residual': true, 'activation': 'gelu'",
        "'dtype': 'int8', 'format': 'chw32', 'residual': true",
        "'output_dtype': 'uint8', 'affine': false, 'data': {'mean': 3}"};
    for (int i = 0; i < 3; i++) {
        struct host_case *h = host_case_open("{'shape': '2x3x5x7', %s}", cases[i]);
        struct error err;
        struct config replay;
        struct inputs again;
        assert_true(dump_case(&h->reference, "new/folder", &err));
        if (!config_load(&replay, dumped(h, "case.json"), NULL, &err))
            fail_msg("%s", err.text);
        assert_true(inputs_make(&again, replay.cases, &err));
        size_t bytes = stored_input_bytes(&again.problem);
        assert_memory_equal(&again.problem, &h->inputs.problem, sizeof again.problem);
        assert_memory_equal(again.x, h->inputs.x, bytes);
        assert_memory_equal(again.residual, h->inputs.residual, h->inputs.residual ? bytes : 0);
        assert_memory_equal(again.scale, h->inputs.scale, h->inputs.scale ? 3 * sizeof(float) : 0);
        assert_memory_equal(again.bias, h->inputs.bias, h->inputs.bias ? 3 * sizeof(float) : 0);
        inputs_free(&again);
        config_free(&replay);
        host_case_close(h);
    }
}

static void outputs_are_in_logical_order(void **state) {
    (void)state;
    struct host_case *h = host_case_open("{'shape': '2x3x300', 'dtype': 'fp32', 'format': 'hwc8'}");
    struct error err;
    struct npy_array reference, output;
    host_case_solve(h);
    assert_true(dump_case(&h->reference, "new/folder", &err));
    assert_true(
        dump_output(&h->reference, "new/folder", "mine:a/b", &(struct output){.y = h->y}, &err));
    assert_true(npy_open(&reference, dumped(h, "reference.npy"), &err));
    assert_true(npy_open(&output, dumped(h, "mine:a_b.npy"), &err));
    assert_true(reference.type == NPY_FLOAT64 && output.type == NPY_FLOAT32 && output.rank == 3);
    for (int i = 0; i < 1800; i++) {
        float y = ((float *)h->y)[host_case_offset(h, i / 900, i / 300 % 3, i % 300)];
        assert_true(npy_get(&output, i) == y);
        assert_float_equal(npy_get(&reference, i), y, 1e-6);
    }
    npy_close(&reference);
    npy_close(&output);
    host_case_close(h);
}

static void a_folder_that_cannot_be_made_is_named(void **state) {
    (void)state;
    struct host_case *h = host_case_open("{'shape': '1x1x2'}");
    struct error err;
    sandbox_write("taken", "");
    assert_false(dump_case(&h->reference, "taken", &err));
    assert_contains(err.text, "cannot make the folder taken/1x1x2");
    host_case_close(h);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_dump_replays_to_the_same_bits),
        SANDBOXED(outputs_are_in_logical_order),
        SANDBOXED(a_folder_that_cannot_be_made_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
