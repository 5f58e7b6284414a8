#include "config/keys.h"

#include "base/suggest.h"
#include "config/config.h"
#include "config/scalar.h"
#include "op/op.h"

#include <ctype.h>
#include <float.h>

static const struct word kind_words[] = {
    [DATA_VARIED] = {"varied", {0}},
    [DATA_NORMAL] = {"normal", {"gaussian"}},
    [DATA_UNIFORM] = {"uniform", {0}},
    [DATA_CONSTANT] = {"constant", {0}},
    [DATA_CHECKERBOARD] = {"checkerboard", {0}},
    [DATA_SPARSE] = {"sparse", {0}},
    [DATA_OUTLIER] = {"outlier", {0}},
    [DATA_APART] = {"apart", {0}},
    {0},
};

static const struct word affine_words[] = {
    [AFFINE_NONE] = {"false", {0}},    [AFFINE_BOTH] = {"true", {0}},
    [AFFINE_SCALE] = {"scale", {0}},   [AFFINE_BIAS] = {"bias", {0}},
    [AFFINE_SAMPLE] = {"sample", {0}}, {0},
};

static const struct word stats_words[] = {
    [STATS_COMPUTED] = {"computed", {0}},
    [STATS_GIVEN] = {"given", {0}},
    {0},
};

static const struct word pass_words[] = {
    [PASS_FORWARD] = {"forward", {"fwd"}},
    [PASS_BACKWARD] = {"backward", {"bwd"}},
    {0},
};

static bool is_forward(const struct bench_case *c) {
    return c->pass == PASS_FORWARD;
}

static bool is_backward(const struct bench_case *c) {
    return c->pass == PASS_BACKWARD;
}

static bool generates_dy(const struct bench_case *c) {
    return is_backward(c) && !c->files.dy;
}

static bool has_groups(const struct bench_case *c) {
    return c->problem.groups;
}

static bool is_leaky(const struct bench_case *c) {
    return innorm_uses_activation(&c->problem, INNORM_LEAKY_RELU);
}

static bool is_clamp(const struct bench_case *c) {
    return innorm_uses_activation(&c->problem, INNORM_CLAMP);
}

static bool has_input_scale(const struct bench_case *c) {
    return c->input_scale_given && innorm_is_8bit(c->problem.dtype);
}

static bool has_output_scale(const struct bench_case *c) {
    return c->output_scale_given && innorm_is_8bit(c->problem.output_dtype);
}

static bool is_generated(const struct bench_case *c) {
    return !c->files.x;
}

static bool is_given(const struct bench_case *c) {
    return c->stats == STATS_GIVEN;
}

static bool generates_pre_bias(const struct bench_case *c) {
    return c->pre_bias && !c->files.pre_bias;
}

static bool has_threshold(const struct bench_case *c) {
    return c->threshold >= 0;
}

#define FIELD(key_type, member)                                                                    \
    .type = (key_type), .offset = offsetof(struct bench_case, member),                             \
    .size = sizeof(((struct bench_case *)0)->member)
#define FILE_OF(which) FIELD(TYPE_PATH, files.tensor[which]), .tensor = (which)
#define RANGE(low, high, text) .min = (low), .max = (high), .expected = (text)
#define ONE_OR_MORE RANGE(1, CASE_MAX_ELEMENTS, "a whole number from 1 to 2^40")
#define EXTENT(member) FIELD(TYPE_WHOLE, member), ONE_OR_MORE, .in_shape = true
#define NOT_NEGATIVE RANGE(0, FLT_MAX, "a number, 0 or more, within fp32's range")
#define POSITIVE RANGE(FLT_MIN, FLT_MAX, "a number above 0, within fp32's range")
#define ANY_NUMBER "a number within fp32's range"

// clang-format off
const struct key keys[KEY_TOTAL] = {
    [KEY_NAME] = {"name", FIELD(TYPE_TEXT, name), .label = true, .synonym = "label",
        .help = "a label, which --filter also matches"},
    [KEY_SHAPE] = {"shape", .type = TYPE_SHAPE, .synonym = "dims", .in_shape = true,
        .help = "NxCxW, NxCxHxW or NxCxDxHxW, in place of the next five"},
    [KEY_N] = {"N", EXTENT(problem.n), .fallback = "1", .synonym = "batch", .help = "samples"},
    [KEY_C] = {"C", EXTENT(problem.c), .synonym = "channels", .help = "channels; required"},
    [KEY_D] = {"D", EXTENT(d), .fallback = "1", .synonym = "depth", .help = "depth"},
    [KEY_H] = {"H", EXTENT(h), .fallback = "1", .synonym = "height", .help = "height"},
    [KEY_W] = {"W", EXTENT(w), .fallback = "1", .synonym = "width",
        .help = "width; give at least one of D, H and W"},
    [KEY_DTYPE] = {"dtype", FIELD(TYPE_WORD, problem.dtype), .words = dtype_words,
        .fallback = "fp16", .synonym = "precision", .in_shape = true},
    [KEY_FORMAT] = {"format", FIELD(TYPE_WORD, problem.format), .words = format_words,
        .fallback = "nchw", .synonym = "layout", .in_shape = true},
    [KEY_OUTPUT_DTYPE] = {"output_dtype", FIELD(TYPE_WORD, problem.output_dtype),
        .words = dtype_words, .tag = "to_",
        .help = "dtype, unless 8-bit from fp16 or fp16 from 8-bit"},
    [KEY_PASS] = {"pass", FIELD(TYPE_WORD, pass), .words = pass_words, .fallback = "forward",
        .tag = "", .in_use = is_backward},
    [KEY_GROUPS] = {"groups", FIELD(TYPE_WHOLE, problem.groups), ONE_OR_MORE, .tag = "groups",
        .in_use = has_groups, .alias = "num_groups",
        .help = "a divisor of C, for group norm; C unless given"},
    [KEY_EPSILON] = {"epsilon", FIELD(TYPE_DOUBLE, problem.epsilon), NOT_NEGATIVE,
        .fallback = "1e-5", .tag = "eps", .help = "added to the variance; 0 or more"},
    [KEY_AFFINE] = {"affine", FIELD(TYPE_SWITCH, affine), .words = affine_words,
        .fallback = "true", .tag = "affine",
        .help = "false; scale or bias for one alone; sample for NxC of each"},
    [KEY_PRE_BIAS] = {"pre_bias", FIELD(TYPE_OPTIONAL, pre_bias), .tensor = TENSOR_PRE_BIAS,
        .fallback = "false", .tag = "prebias",
        .help = "true, or a .npy path: add NxC values to x first"},
    [KEY_PRE_BIAS_MEAN] = {"pre_bias_mean", FIELD(TYPE_DOUBLE, pre_bias_mean),
        RANGE(-FLT_MAX, FLT_MAX, ANY_NUMBER), .fallback = "0", .tag = "about",
        .in_use = generates_pre_bias, .help = "of the generated pre_bias"},
    [KEY_STATS] = {"stats", FIELD(TYPE_WORD, stats), .words = stats_words, .fallback = "computed",
        .tag = "", .in_use = is_given, .help = "given: the mean and variance are inputs"},
    [KEY_RESIDUAL] = {"residual", FIELD(TYPE_OPTIONAL, residual), .tensor = TENSOR_RESIDUAL,
        .fallback = "false",
        .tag = "residual", .help = "true, or a .npy path: add a tensor before the activation"},
    [KEY_ACTIVATION] = {"activation", FIELD(TYPE_WORD, problem.activation),
        .words = activation_words, .fallback = "none", .tag = ""},
    [KEY_ALPHA] = {"alpha", FIELD(TYPE_FLOAT, problem.alpha), RANGE(-1, 1, "a number from -1 to 1"),
        .fallback = "0.01", .tag = "alpha", .in_use = is_leaky, .synonym = "negative_slope",
        .help = "leaky_relu's slope, from -1 to 1"},
    [KEY_MIN] = {"min", FIELD(TYPE_FLOAT, problem.min), RANGE(-INFINITY, FLT_MAX, ANY_NUMBER),
        .fallback = "-inf", .tag = "min", .in_use = is_clamp, .help = "clamp's lower bound"},
    [KEY_MAX] = {"max", FIELD(TYPE_FLOAT, problem.max), RANGE(-FLT_MAX, INFINITY, ANY_NUMBER),
        .fallback = "inf", .tag = "max", .in_use = is_clamp, .help = "clamp's upper bound"},
    [KEY_POST_OPS] = {"post_ops", FIELD(TYPE_STEPS, problem.post_ops), .tensor = TENSOR_OPERAND0,
        .tag = "then", .help = "up to 4 last steps, such as mul:channel relu add:tensor"},
    [KEY_IN_PLACE] = {"in_place", FIELD(TYPE_BOOL, in_place), .fallback = "false",
        .tag = "inplace", .help = "true: y is x, or dx is dy"},
    [KEY_OFFSET] = {"offset", FIELD(TYPE_WHOLE, offset),
        RANGE(0, 0x1p30, "a whole number from 0 to 2^30"), .fallback = "0", .tag = "offset",
        .help = "elements by which x and y are moved off their alignment"},
    [KEY_SAVE_STATS] = {"save_stats", FIELD(TYPE_BOOL, save_stats), .fallback = "false",
        .tag = "stats", .in_use = is_forward,
        .help = "true: also write and check the mean and 1/deviation"},
    [KEY_INPUT_SCALE] = {"input_scale", FIELD(TYPE_FLOAT, problem.input_scale), POSITIVE,
        .tag = "in", .in_use = has_input_scale,
        .help = "the step of an 8-bit x; fitted to the data if not given"},
    [KEY_OUTPUT_SCALE] = {"output_scale", FIELD(TYPE_FLOAT, problem.output_scale), POSITIVE,
        .tag = "out", .in_use = has_output_scale,
        .help = "the step of an 8-bit y; fitted to the data if not given"},
    [KEY_KIND] = {DATA_PREFIX "kind", FIELD(TYPE_WORD, data.kind), .words = kind_words,
        .fallback = "varied", .tag = "", .in_use = is_generated, .synonym = "kind",
        .help = "also normal, uniform, constant, checkerboard, sparse, outlier or apart"},
    [KEY_MEAN] = {DATA_PREFIX "mean", FIELD(TYPE_DOUBLE, data.mean),
        RANGE(-FLT_MAX, FLT_MAX, ANY_NUMBER), .fallback = "0", .tag = "mean",
        .in_use = is_generated, .help = "of the generated x"},
    [KEY_STD] = {DATA_PREFIX "std", FIELD(TYPE_DOUBLE, data.std), NOT_NEGATIVE, .fallback = "1",
        .tag = "std", .in_use = is_generated, .synonym = "std", .help = "of the generated x"},
    [KEY_DY_MEAN] = {"dy_mean", FIELD(TYPE_DOUBLE, dy_data.mean),
        RANGE(-FLT_MAX, FLT_MAX, ANY_NUMBER), .fallback = "0", .tag = "dy", .in_use = generates_dy,
        .help = "of the generated dy, whose deviation is 1"},
    [KEY_SEED] = {"seed", FIELD(TYPE_SEED, seed), .fallback = "2016", .tag = "seed",
        .help = "of everything generated"},
    [KEY_X] = {"x", FILE_OF(TENSOR_X), .synonym = "input",
        .help = ".npy input; supplies the shape, and the dtype unless one is given"},
    [KEY_SCALE] = {"scale", FILE_OF(TENSOR_SCALE), .synonym = "gamma",
        .help = ".npy of C values, or NxC"},
    [KEY_BIAS] = {"bias", FILE_OF(TENSOR_BIAS), .synonym = "beta",
        .help = ".npy of C values, or NxC"},
    [KEY_GIVEN_MEAN] = {"mean", FILE_OF(TENSOR_GIVEN_MEAN),
        .expected = "the path of a .npy file of given means (did you mean \"data.mean\"?)",
        .help = ".npy of given means: N x groups, or groups for all samples"},
    [KEY_GIVEN_VARIANCE] = {"variance", FILE_OF(TENSOR_GIVEN_VARIANCE),
        .help = ".npy of given variances, likewise"},
    [KEY_DY] = {"dy", FILE_OF(TENSOR_DY), .help = ".npy gradient of y; implies the backward pass"},
    [KEY_EXPECTED] = {"expected", FILE_OF(TENSOR_Y), .synonym = "output",
        .help = ".npy of y or dx, to judge against the reference"},
    [KEY_EXPECTED_DSCALE] = {"expected_dscale", FILE_OF(TENSOR_DSCALE), .help = ".npy, likewise"},
    [KEY_EXPECTED_DBIAS] = {"expected_dbias", FILE_OF(TENSOR_DBIAS), .help = ".npy, likewise"},
    [KEY_EXPECTED_TOLERANCE] = {"expected_tolerance", FIELD(TYPE_DOUBLE, expected_tolerance),
        NOT_NEGATIVE, .fallback = "0", .in_use = case_has_expected, .synonym = "atol",
        .help = "the absolute error to forgive in those, if they have few decimals"},
    [KEY_TOLERANCE] = {"tolerance", FIELD(TYPE_TOLERANCE, tolerance),
        RANGE(0, DBL_MAX, "error units (0 or more), or an object from provider name to units"),
        .fallback = "128", .help = "error units, or an object from provider name to units"},
    [KEY_THRESHOLD] = {"threshold", FIELD(TYPE_DOUBLE, threshold),
        RANGE(0, DBL_MAX, "a percentage, 0 or more"), .label = true, .in_use = has_threshold,
        .help = "percent, for the gate, in place of --threshold"},
    [KEY_COUNT] = {"count", FIELD(TYPE_WHOLE, count),
        RANGE(1, 1e9, "a whole number from 1 to 1e9"), .label = true, .fallback = "1",
        .help = "how often the layer occurs in its model"},
};
// clang-format on

static int fold(char letter) {
    return letter == '-' || letter == ' ' ? '_' : tolower((unsigned char)letter);
}

bool same_word(const char *a, const char *b) {
    while (*a && fold(*a) == fold(*b))
        a++, b++;
    return !*a && !*b;
}

const struct key *key_find(const char *name) {
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++)
        if (same_word(name, key->name) || (key->alias && same_word(name, key->alias)))
            return key;
    return NULL;
}

bool key_unknown(const char *name, const char *const *others, struct error *err) {
    struct suggestion nearest = {.word = name};
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++) {
        suggestion_offer(&nearest, key->name);
        if (key->alias)
            suggestion_offer(&nearest, key->alias);
        if (key->synonym)
            suggestion_offer(&nearest, key->synonym);
        if (nearest.best == key->synonym)
            nearest.best = key->name;
    }
    for (; *others; others++)
        suggestion_offer(&nearest, *others);
    return FAIL(err, "unknown key %s%s", quote_text(name).text, suggestion_text(&nearest));
}

const char *key_expected(const struct key *key, char buffer[KEY_EXPECTED_SIZE]) {
    static const char *const by_type[] = {
        [TYPE_SEED] = "a whole number from 0 (in quotes from 2^53 up to 2^64 - 1)",
        [TYPE_BOOL] = "true or false",
        [TYPE_TEXT] = "text",
        [TYPE_STEPS] = "text such as \"mul:channel relu add:tensor\"",
        [TYPE_PATH] = "the path of a .npy file",
        [TYPE_OPTIONAL] = "true, false or the path of a .npy file",
        [TYPE_SHAPE] = "NxCxW, NxCxHxW or NxCxDxHxW, each a whole number from 1 to 2^40",
    };
    if (!key->words)
        return key->expected ? key->expected : by_type[key->type];
    int length = 0;
    for (const struct word *word = key->words; word->name; word++) {
        const char *separator = word == key->words ? "" : word[1].name ? ", " : " or ";
        length += snprintf(buffer + length, (size_t)(KEY_EXPECTED_SIZE - length), "%s%s", separator,
                           word->name);
    }
    return buffer;
}

void config_print_keys(FILE *out) {
    char buffer[KEY_EXPECTED_SIZE];
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++)
        fprintf(out, "  %-18s %-8s %s\n", key->name, key->fallback ? key->fallback : "",
                key->help ? key->help : key_expected(key, buffer));
}
