/* Groups, weights, pre_bias, given statistics and post-ops: their keys, files and reference. */
#include "support/configs.h"
#include "support/host_case.h"
#include "support/sandbox.h"
#include "tensor/dtype.h"

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SHAPE "shape=2x6x5"
#define PLAIN_ID "2x6x5-fp16-nchw"

/* Of rows x columns values from `first` on. */
static void write_table(const char *path, int64_t rows, int64_t columns, double first) {
    struct npy_writer writer;
    struct error err;
    assert_true(npy_create(&writer, path, NPY_FLOAT32, 2, (int64_t[]){rows, columns}, &err));
    for (int i = 0; i < rows * columns; i++)
        npy_append(&writer, &(double){first + i}, 1);
    assert_true(npy_finish(&writer, &err));
}

static void each_key_has_its_part_of_an_id(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"groups=6", ""},
        {"affine=true", ""},
        {"pre_bias=false", ""},
        {"stats=computed", ""},
        {"post_ops=none", ""},
        {"groups=3", "-groups3"},
        {"num_groups=1", "-groups1"},
        {"affine=no", "-noaffine"},
        {"affine=Sample", "-affine_sample"},
        {"pre_bias=true", "-prebias"},
        {"stats=given", "-given"},
        {"post_ops= MUL:channel  swish add:-0.5", "-then_mul.channel_silu_add.-0.5"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char id[CASE_ID_SIZE];
        snprintf(id, sizeof id, PLAIN_ID "%s", cases[i][1]);
        assert_string_equal(LOAD(NULL, SHAPE, cases[i][0])->cases->id, id);
    }
    assert_contains(LOAD(NULL, SHAPE, "post_ops=leaky_relu", "alpha=0.2")->cases->id, "-alpha0.2-");
}

static void files_imply_their_keys(void **state) {
    (void)state;
    write_table("nc.npy", 2, 6, 1);
    write_table("a c.npy", 1, 6, 1);
    write_table("g.npy", 1, 3, 0);
    assert_int_equal(LOAD(NULL, SHAPE, "scale=nc.npy")->cases->affine, AFFINE_SAMPLE);
    assert_int_equal(LOAD(NULL, SHAPE, "scale=a c.npy")->cases->affine, AFFINE_BOTH);
    assert_true(LOAD(NULL, SHAPE, "pre_bias=nc.npy")->cases->problem.flags & INNORM_PRE_BIAS);
    const struct bench_case *c = LOAD(NULL, SHAPE, "post_ops=add:1 mul:a c.npy relu")->cases;
    assert_int_equal(innorm_post_op_count(&c->problem), 3);
    assert_int_equal(c->problem.post_ops[1].operand, INNORM_OPERAND_CHANNEL);
    assert_string_equal(c->files.operand0, "a c.npy");

    struct host_case *h = host_case_open("{'shape': '2x6x5', 'groups': 3, 'variance': 'g.npy'}");
    assert_int_equal(h->inputs.of->stats, STATS_GIVEN);
    assert_memory_equal(h->inputs.given_variance, ((float[]){0, 1, 2, 0, 1, 2}), 6 * sizeof(float));
    host_case_close(h);
}

static void mistakes_are_named(void **state) {
    (void)state;
    write_table("cn.npy", 6, 2, 1);
    write_table("low.npy", 2, 6, -1);
    static const char *const cases[][2] = {
        {"groups=4", "key \"groups\": expected a divisor of C, which is 6, got 4"},
        {"groups=0", "a whole number from 1"},
        {"affine=smaple", "did you mean \"sample\""},
        {"scale=cn.npy", "cn.npy has shape 6x2; expected 6 values"},
        {"pre_bias=cn.npy", "expected 2x6 values, one for each sample and channel"},
        {"mean=cn.npy", "one for each sample and group, or 6 for all samples"},
        {"variance=low.npy", "low.npy holds -1; a variance cannot be negative"},
        {"post_ops=mull:2", "unknown post-op \"mull\""},
        {"post_ops=rleu", "did you mean \"relu\""},
        {"post_ops=add:chanel", "did you mean \"channel\""},
        {"post_ops=add", "needs an operand"},
        {"post_ops=relu:0.1", "takes no operand"},
        {"post_ops=div:0", "but not 0"},
        {"post_ops=mul:1e39", "within fp32's range"},
        {"post_ops=relu relu relu relu relu", "at most 4"},
        {"post_ops=add:cn.npy", "expected the case's, 2x6x5, or a value for each channel"},
        {"post_ops=mul:chx add:cn.npy", "got \"chx\""},
        {"post_ops=add:gone.npy", "gone.npy"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(REFUSAL(NULL, SHAPE, cases[i][0]), cases[i][1]);
    write_npy("x.npy", NPY_FLOAT32, 1, (const double[]){1, 3}, 2);
    assert_contains(REFUSAL(NULL, "x=x.npy", "expected=x.npy", "post_ops=mul:channel"),
                    "needs a file for each array");
    assert_contains(REFUSAL(NULL, SHAPE, "grups=2"), "did you mean \"groups\"");
    assert_lacks(REFUSAL(NULL, SHAPE, "momentum=2"), "did you mean");
    expect_exit(2, "bench check --shape 2x6x5 --set groups=4");
}

static void the_reference_agrees_with_a_naive_computation(void **state) {
    (void)state;
    static const char *const keys[] = {
        "'groups': 7, 'data': 'apart', 'affine': 'sample', 'pre_bias': true",
        "'groups': 1, 'affine': 'bias', 'residual': true, 'activation': 'silu'",
        "'groups': 5, 'stats': 'given', 'pre_bias': true, 'affine': 'scale'",
        "'post_ops': 'div:tensor sub:2 gelu max:channel'",
        "'post_ops': 'add:channel mul:-3 min:tensor', 'groups': 5, 'dtype': 'int8'",
    };
    static const char *const formats[] = {"nchw", "nhwc", "hwc8", "chw32"};
    for (size_t i = 0; i < COUNT(keys) * COUNT(formats); i++) {
        struct host_case *h = host_case_open(
            "{'defaults': {'dtype': 'fp32'}, 'cases': [{'shape': '3x35x19', 'format': '%s', %s}]}",
            formats[i % COUNT(formats)], keys[i / COUNT(formats)]);
        host_case_solve(h);
        assert_true(host_case_judge(h).error_units < 0.01);
        host_case_set_y(h, 2, 34, 18, 1e3);
        host_case_set_y(h, 2, 34, 17, -1e3);
        assert_false(host_case_judge(h).ok);
        host_case_close(h);
    }
}

static void a_dump_replays_with_the_same_reference(void **state) {
    (void)state;
    assert_string_equal(
        expect_exit(0, "bench check --device cpu --providers cpu --quiet --shape 2x6x5 --dump a "
                       "--set groups=3 --set affine=sample --set pre_bias=true --set stats=given "
                       "--set 'post_ops=relu mul:channel add:2 sub:tensor' && "
                       "bench check --device cpu --quiet --config a/*/case.json --dump b && "
                       "cmp a/*/reference.npy b/*/reference.npy && ls a/*/ | xargs")
            ->out,
        "bias.npy case.json cpu.npy mean.npy operand0.npy operand1.npy pre_bias.npy reference.npy "
        "scale.npy variance.npy x.npy\n");
}

static void a_report_has_the_keys(void **state) {
    (void)state;
    const char *out =
        expect_exit(0, "bench check --device cpu --providers cpu --quiet --shape 2x6x5 "
                       "--set groups=6,2 --set post_ops=relu --output r.json && "
                       "bench report r.json --as csv")
            ->out;
    assert_contains(out, ",groups,affine,pre_bias,stats,post_ops,pass\n");
    assert_contains(out, ",6,\"true\",false,\"computed\",\"relu\",");
    assert_contains(out, ",2,\"true\",false,\"computed\",\"relu\",");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_has_its_part_of_an_id),
        SANDBOXED(files_imply_their_keys),
        SANDBOXED(mistakes_are_named),
        cmocka_unit_test(the_reference_agrees_with_a_naive_computation),
        SANDBOXED(a_dump_replays_with_the_same_reference),
        SANDBOXED(a_report_has_the_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
