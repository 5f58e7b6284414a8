/* The backward pass: its keys, its files, and its reference against the forward one. */
#include "support/configs.h"
#include "support/host_case.h"
#include "support/sandbox.h"

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SHAPE "shape=2x6x5"
#define CHECK "bench check --device cpu --providers cpu --quiet "

/* A large output's true values, as stored. The caller frees them. */
static double *true_values(const struct reference *reference, enum tensor output) {
    double *values = calloc(tensor_form(reference->inputs->of, output).bytes, sizeof *values);
    struct expectation e;
    for (int64_t i = 0; i < reference->layout.strips; i++) {
        struct patch strip = layout_strip(&reference->layout, i);
        expectation_start(&e, reference, output, &strip);
        for (struct patch tile = {0}; next_tile(&strip, &tile);) {
            expect_tile(&e, &tile);
            memcpy(values + tile.offset, e.value, sizeof *values * (size_t)tile.count);
        }
    }
    return values;
}

/* The sum of dy * y, whose gradients the backward pass gives. */
static double loss(const struct host_case *h) {
    struct bench_case c = *h->inputs.of;
    struct inputs inputs = h->inputs;
    struct reference reference;
    struct error err;
    c.pass = PASS_FORWARD;
    inputs.of = &c;
    assert_true(reference_make(&reference, &inputs, &err));
    double *y = true_values(&reference, TENSOR_Y), sum = 0;
    for (int64_t i = 0; i < tensor_form(&c, TENSOR_Y).count; i++)
        sum += y[i] * ((const float *)h->inputs.dy)[i];
    free(y);
    reference_free(&reference);
    return sum;
}

static double finite_difference(const struct host_case *h, float *input) {
    const float was = *input, above = was + 0x1p-16F, below = was - 0x1p-16F;
    *input = above;
    double rise = loss(h);
    *input = below;
    rise -= loss(h);
    *input = was;
    return rise / ((double)above - below);
}

static void assert_is_gradient(const struct host_case *h, enum tensor gradient, enum tensor input) {
    const struct tensor_form form = tensor_form(h->inputs.of, gradient);
    double *values = form.large ? true_values(&h->reference, gradient) : NULL;
    assert_int_equal(form.count, tensor_form(h->inputs.of, input).count);
    for (int64_t i = 0; i < form.count; i++) {
        double stated = values
                            ? values[i]
                            : op_of(h->inputs.of)->tensors[gradient].truth(&h->reference, i).value;
        double found = finite_difference(h, (float *)h->inputs.tensor[input] + i);
        if (!(fabs(stated - found) < 1e-7))
            fail_msg("%s: %s[%d] is %.12g, not %.12g", h->inputs.of->id, tensor_file_name(gradient),
                     (int)i, stated, found);
    }
    free(values);
}

static void the_reference_is_the_slope_of_the_forward_one(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'affine': false",
        "'groups': 2, 'pre_bias': true, 'activation': 'silu', 'format': 'nhwc'",
        "'groups': 1, 'affine': 'sample', 'residual': true, 'activation': 'gelu'",
        "'activation': 'relu', 'residual': true, 'affine': 'scale'",
        "'activation': 'leaky_relu', 'alpha': -0.3, 'epsilon': 0.5, 'affine': 'bias'",
        "'activation': 'clamp', 'min': -0.5, 'max': 1, 'groups': 3, 'format': 'nhwc'",
        "'activation': 'sigmoid', 'pre_bias': true",
        "'activation': 'wsilu', 'affine': 'sample', 'format': 'nhwc'",
    };
    for (size_t i = 0; i < COUNT(keys); i++) {
        struct host_case *h =
            host_case_open("{'shape': '2x6x5', 'dtype': 'fp32', 'pass': 'backward', %s}", keys[i]);
        assert_is_gradient(h, TENSOR_DX, TENSOR_X);
        assert_is_gradient(h, TENSOR_DSCALE, TENSOR_SCALE);
        assert_is_gradient(h, TENSOR_DBIAS, TENSOR_BIAS);
        assert_is_gradient(h, TENSOR_DRESIDUAL, TENSOR_RESIDUAL);
        assert_is_gradient(h, TENSOR_DPRE_BIAS, TENSOR_PRE_BIAS);
        host_case_close(h);
    }
}

static void only_the_backward_pass_is_in_an_id(void **state) {
    (void)state;
    assert_string_equal(ids_of(LOAD(NULL, SHAPE, "pass=forward,backward")),
                        "2x6x5-fp16-nchw*1 2x6x5-fp16-nchw-backward*1");
}

static void what_has_no_backward_pass_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"dtype=int8", "8-bit"},
        {"output_dtype=uint8", "8-bit"},
        {"stats=given", "given"},
        {"post_ops=relu", "post"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *refusal = REFUSAL(NULL, SHAPE, "pass=backward", cases[i][0]);
        assert_contains(refusal, "backward");
        assert_contains(refusal, cases[i][1]);
    }
    assert_contains(REFUSAL(NULL, SHAPE, "pass=backwrd"), "did you mean \"backward\"");
    expect_exit(2, "bench check --shape 2x6x5 --dtype int8 --set pass=backward");
}

/* x^ is -1, -1, 1, 1 and rstd is 1/2, so that each gradient can be worked out by hand. */
static void expected_gradients_are_compared(void **state) {
    (void)state;
    write_npy("x.npy", NPY_FLOAT32, 1, (const double[]){1, 1, 5, 5}, 4);
    write_npy("dy.npy", NPY_FLOAT32, 1, (const double[]){1, 3, 0, 8}, 4);
    write_npy("dx.npy", NPY_FLOAT32, 1, (const double[]){-0.5, 0.5, -2, 2}, 4);
    write_npy("dscale.npy", NPY_FLOAT32, 1, (const double[]){4}, 1);
    write_npy("dbias.npy", NPY_FLOAT32, 1, (const double[]){12}, 1);
    assert_int_equal(LOAD(NULL, "x=x.npy", "dy=dy.npy")->cases->pass, PASS_BACKWARD);
    assert_contains(REFUSAL(NULL, "x=x.npy", "expected_dscale=dscale.npy"), "dy");
#define BY_HAND CHECK "--dtype fp32 --set x=x.npy --set dy=dy.npy --set epsilon=0 --set "
    expect_exit(0, BY_HAND "expected=dx.npy --set expected_dscale=dscale.npy "
                           "--set expected_dbias=dbias.npy");
    expect_exit(1, BY_HAND "expected=dy.npy");
    expect_exit(1, BY_HAND "expected_dscale=dbias.npy");
    expect_exit(1, BY_HAND "expected_dbias=dscale.npy");
}

static void a_dump_replays_with_the_same_gradients(void **state) {
    (void)state;
    assert_string_equal(
        expect_exit(0,
                    CHECK "--shape 2x6x5 --dump a --set pass=backward --set groups=3 "
                          "--set pre_bias=true --set residual=true --set activation=relu && " CHECK
                          "--config a/*/case.json --dump b && cd a/* && "
                          "for f in reference.*; do cmp $f ../../b/*/$f || exit; done && "
                          "LC_ALL=C ls | grep -v ^reference | xargs")
            ->out,
        "bias.npy case.json cpu.dbias.npy cpu.dpre_bias.npy cpu.dresidual.npy cpu.dscale.npy "
        "cpu.npy dy.npy mean.npy pre_bias.npy residual.npy rstd.npy scale.npy x.npy\n");
}

static void a_timed_case_moves_three_tensors(void **state) {
    (void)state;
    const char *out = expect_exit(0, "bench --device cpu --providers cpu --quiet --shape 2x6x50 "
                                     "--set pass=backward --cache hot --output r.json && "
                                     "bench report r.json --as csv")
                          ->out;
    assert_contains(out, ",3600,\"cpu\",false,\"ok\",");
    assert_contains(out, ",\"backward\"\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_is_the_slope_of_the_forward_one),
        cmocka_unit_test(only_the_backward_pass_is_in_an_id),
        SANDBOXED(what_has_no_backward_pass_is_refused),
        SANDBOXED(expected_gradients_are_compared),
        SANDBOXED(a_dump_replays_with_the_same_gradients),
        SANDBOXED(a_timed_case_moves_three_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
