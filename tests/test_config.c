/* What a config means: defaults, expansion, overrides, ids, and the way back to text. */
#include "support/configs.h"

#include <stdlib.h>
#include <wordexp.h>

#define assert_ids(config, expected) assert_string_equal(ids_of(config), expected)

static void defaults(void **state) {
    (void)state;
    const struct config *config = LOAD("{\"C\": 3, \"W\": 5}");
    const struct bench_case *c = config->cases;
    assert_string_equal(config->name, "test");
    assert_null(config->providers);
    assert_ids(config, "1x3x5-fp16-nchw*1");
    assert_true(c->problem.epsilon == 1e-5 && c->problem.spatial == 5 && c->rank == 3);
    assert_true(c->affine && !c->residual && !c->in_place && !c->save_stats && c->offset == 0);
    assert_true(c->data.kind == DATA_VARIED && c->data.mean == 0 && c->data.std == 1);
    assert_true(case_tolerance(c, "tuned") == 128 && c->threshold < 0);

    struct bench_case built;
    case_init(&built);
    built.problem.c = 3;
    built.w = 5;
    case_finish(&built);
    assert_string_equal(built.id, c->id);
}

static void lists_expand_in_order(void **state) {
    (void)state;
    assert_ids(LOAD("{\"shape\": [2, 3, 5], \"dtype\": [\"fp16\", \"fp32\"],"
                    " \"format\": [\"nhwc\", \"nchw\"]}"),
               "2x3x5-fp16-nhwc*1 2x3x5-fp16-nchw*1 2x3x5-fp32-nhwc*1 2x3x5-fp32-nchw*1");
    assert_ids(LOAD("{\"shape\": [[1, 2, 3], \"4x5x6x7\"]}"),
               "1x2x3-fp16-nchw*1 4x5x6x7-fp16-nchw*1");
    assert_ids(LOAD("{\"shape\": \"1x2x3\", \"data\": [\"sparse\", {\"mean\": [0, -2.5]}]}"),
               "1x2x3-fp16-nchw-sparse*1 1x2x3-fp16-nchw*1 1x2x3-fp16-nchw-mean-2.5*1");
}

static void equal_cases_add_their_counts(void **state) {
    (void)state;
    const struct config *config =
        LOAD("[{\"C\": 3, \"W\": 5, \"count\": 2}, {\"C\": 1, \"W\": 5},"
             " {\"shape\": \"1x3x1x1x5\", \"name\": \"b\", \"alpha\": 0.5, \"input_scale\": 2,"
             "  \"epsilon\": 0.00001, \"output_dtype\": \"half\", \"count\": 3}]");
    assert_ids(config, "1x3x5-fp16-nchw*5 1x1x5-fp16-nchw*1");
    assert_string_equal(config->cases[0].name, "b");
    assert_true(config->cases[0].problem.input_scale == 1);
}

static const char suite[] =
    "{\"name\": \"net\", \"description\": \"d\", \"providers\": [\"CPU \", \"8x4\"],"
    " \"defaults\": {\"N\": 8, \"dtype\": [\"fp32\", \"bf16\"], \"data\": {\"kind\": \"normal\"}},"
    " \"cases\": [{\"C\": 2, \"W\": 3, \"N\": null},"
    "             {\"shape\": \"1x4x5\", \"dtype\": \"int8\", \"data\": {\"std\": 2}}]}";

static void a_case_overrules_the_defaults(void **state) {
    (void)state;
    const struct config *config = LOAD(suite);
    assert_ids(config, "8x2x3-fp32-nchw-normal*1 8x2x3-bf16-nchw-normal*1 "
                       "1x4x5-int8-nchw-normal-std2*1");
    assert_string_equal(config->name, "net");
    assert_string_equal(config->providers, "cpu,8x4");
}

static void overrides_overrule_every_case(void **state) {
    (void)state;
    assert_ids(LOAD(suite, "dtype=fp32", " DType = half", "N=7", "data.kind=null"),
               "7x2x3-fp16-nchw*1 7x4x5-fp16-nchw-std2*1");
    assert_ids(LOAD(NULL, "shape=2x3x4", "format=nhwc, chw32", "data={\"mean\": 3}"),
               "2x3x4-fp16-nhwc-mean3*1 2x3x4-fp16-chw32-mean3*1");
    assert_ids(LOAD(NULL, "shape=2,3,4"), "2x3x4-fp16-nchw*1");
    assert_string_equal(LOAD(NULL, "shape=2x3x4", "name=a,b=c")->cases[0].name, "a,b=c");
    assert_contains(REFUSAL(NULL, "shape=2x3x4", "dtype"), "KEY=VALUE");
    assert_contains(REFUSAL(NULL, "shape=2x3x4", "mean=1"), "did you mean \"data.mean\"");
    assert_contains(REFUSAL(NULL, "shape=2x3"), "NxCxW");
}

static void tolerance_by_provider(void **state) {
    (void)state;
    static const char *const known[] = {"tuned", "cudnn-bn"};
    struct error err;
    const struct config *config =
        LOAD(NULL, "shape=1x2x3", "tolerance={\"Tuned\": 16, \"cudnn-bn\": \"1e3\"}");
    assert_true(case_tolerance(config->cases, "tuned:threads=64") == 16);
    assert_true(case_tolerance(config->cases, "cudnn-bn") == 1000);
    assert_true(case_tolerance(config->cases, "cpu") == 128);
    assert_true(config_check_tolerances(config, known, 2, &err));
    assert_false(config_check_tolerances(config, known, 1, &err));
    assert_contains(err.text, "unknown provider \"cudnn-bn\"");
}

/* Baselines are joined on these, so they must never change. */
static const char *const pinned_ids[][2] = {
    {"{\"shape\": \"2x3x4x5x6\", \"output_dtype\": \"u8\", \"output_scale\": 1, \"epsilon\": 0,"
     " \"affine\": false, \"residual\": true, \"activation\": \"leaky_relu\", \"alpha\": 0.2,"
     " \"offset\": 3, \"save_stats\": true, \"seed\": \"18446744073709551615\"}",
     "2x3x4x5x6-fp16-nchw-to_uint8-eps0-noaffine-residual-leaky_relu-alpha0.2-offset3-stats-out1-"
     "seed18446744073709551615"},
    {"{\"C\": 3, \"H\": 4, \"dtype\": \"s8\", \"input_scale\": 0.1, \"in_place\": true,"
     " \"activation\": \"clamp\", \"max\": 6, \"epsilon\": 9.999999747378752e-06,"
     " \"data\": {\"kind\": \"outlier\", \"mean\": 1e30}, \"tolerance\": {\"it's\": 4}}",
     "1x3x4x1-int8-nchw-eps9.999999747378752e-06-clamp-max6-inplace-in0.1-outlier-mean1e30"},
};

static void ids_json_and_flags_all_name_the_same_case(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof pinned_ids / sizeof *pinned_ids; i++) {
        const struct bench_case *c = LOAD(pinned_ids[i][0])->cases;
        assert_string_equal(c->id, pinned_ids[i][1]);
        double tolerance = case_tolerance(c, "it's");
        cJSON *json = case_to_json(c);
        char *text = cJSON_Print(json), *flags = case_to_flags(c);
        c = LOAD(text)->cases;
        assert_string_equal(c->id, pinned_ids[i][1]);
        assert_true(case_tolerance(c, "it's") == tolerance);

        wordexp_t words;
        char items[32][64];
        const char *arguments[34] = {NULL};
        assert_int_equal(wordexp(flags, &words, WRDE_NOCMD), 0);
        for (size_t w = 0; w < words.we_wordc / 2; w++) {
            const char *flag = words.we_wordv[2 * w] + 2, *value = words.we_wordv[2 * w + 1];
            snprintf(items[w], sizeof items[w], "%s=%s", flag, value);
            arguments[w + 1] = strcmp(flag, "set") == 0 ? items[w] + 4 : items[w];
        }
        c = config_accepted(arguments)->cases;
        assert_string_equal(c->id, pinned_ids[i][1]);
        assert_true(case_tolerance(c, "it's") == tolerance);
        wordfree(&words);
        free(flags);
        free(text);
        cJSON_Delete(json);
    }
}

static void long_ids_stay_distinct(void **state) {
    (void)state;
    const struct config *config = LOAD(
        NULL, "shape=100x100x100x100x100", "dtype=int8", "epsilon=1.2345678901234567e-30",
        "activation=clamp", "min=-1.2345678e-20", "max=1.2345678e-20", "affine=no", "residual=yes",
        "in_place=1", "offset=1e9", "save_stats=on", "input_scale=1.2345678e-9",
        "output_scale=1.2345678e-9", "data.kind=checkerboard", "data.std=1.2345678901234567e-9",
        "data.mean=-1.2345678901234567e-9", "seed=11111111111111111111,11111111111111111112");
    assert_int_equal(config->case_count, 2);
    assert_int_equal(strlen(config->cases[0].id), CASE_ID_SIZE - 1);
}

static void shipped_configs(void **state) {
    (void)state;
    static const struct {
        const char *path;
        size_t cases;
        int64_t layers;
    } shipped[] = {
        {"configs/resnet.json", 40, 4 * 18},
        {"configs/unet3d.json", 30, 5 * 22},
        {"configs/generative.json", 24, 4 * 38},
        {"configs/variants.json", 42, 42},
        {"configs/smoke.json", 4, 4},
        {"configs/fused.json", 31, 132},
        {"configs/edge.json", 286, 286},
        {"configs/training.json", 192, 8 * 123},
        {"configs/diffusion.json", 160, 548},
        {"configs/adain.json", 76, 340},
        {"configs/given.json", 20, 20},
        {"configs/huge.json", 8, 8},
        {"configs/paths.json", 76, 76},
        {"configs/activations.json", 72, 72},
        {"configs/batches.json", 16, 16},
        {"configs/cliffs.json", 65, 65},
        {"configs/unseen.json", 40, 40},
    };
    for (size_t i = 0; i < sizeof shipped / sizeof *shipped; i++) {
        struct config config;
        struct error err;
        if (!config_load(&config, shipped[i].path, NULL, &err))
            fail_msg("%s", err.text);
        int64_t layers = 0;
        for (size_t k = 0; k < config.case_count; k++)
            layers += config.cases[k].count;
        assert_int_equal(config.case_count, shipped[i].cases);
        assert_int_equal(layers, shipped[i].layers);
        config_free(&config);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(lists_expand_in_order),
        cmocka_unit_test(equal_cases_add_their_counts),
        cmocka_unit_test(a_case_overrules_the_defaults),
        cmocka_unit_test(overrides_overrule_every_case),
        cmocka_unit_test(tolerance_by_provider),
        cmocka_unit_test(ids_json_and_flags_all_name_the_same_case),
        cmocka_unit_test(long_ids_stay_distinct),
        cmocka_unit_test(shipped_configs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
