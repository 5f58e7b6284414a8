/* Configs as people save them, their mistakes, and the limits. */
#include "support/configs.h"

#include <stdlib.h>

#define CLEAN_ID "2x64x1000-fp32-nhwc-leaky_relu*1"
#define REST "\"dtype\": \"fp32\", \"format\": \"nhwc\", \"activation\": \"leaky_relu\""

static void untidy_text_reads_like_clean(void **state) {
    (void)state;
    static const char *const texts[] = {
        "\xef\xbb\xbf{\"N\": 2,\r\n\"C\": 64,\r\n\"W\": 1000,\r\n" REST "}\r\n",
        "// a \"case\r[{/* , */ \"shape\": [2, 64, 1000,], # ]\n" REST ", // last\n},]",
        "{\" n \": \"2\", \"c\": 64.0, \"w\": 1e3, \"D\": null, \"DType\": \" Float32\xc2\xa0\","
        " \"FORMAT\": \"Channels-Last\", \"activation\": \"Leaky ReLU\", \"affine\": True}",
        "{\"shape\": \" 2 X 64 \xc3\x97 1e3\", \"dtype\": \"kFLOAT\", \"format\": \"kNDHWC\","
        " \"activation\": \"kLEAKY_RELU\", \"in_place\": \"False\", \"data\": null}",
        "{\"Cases\": {\"shape\": [\"2\", \"64\", \"1000\"], " REST "}, \"defaults\": null}",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_string_equal(ids_of(LOAD(texts[i])), CLEAN_ID);
    assert_string_equal(LOAD("{\"C\": 1, \"W\": 1, \"name\": \"a//B /*\\\",]#\"}")->cases[0].name,
                        "a//B /*\",]#");
}

static void utf16_in_both_orders(void **state) {
    (void)state;
    static const uint16_t text[] = u"\ufeff{\"shape\": \"2x3x4\", \"name\": \"56\u00b2\"}";
    for (size_t variant = 0; variant < 4; variant++) {
        size_t big_endian = variant & 1, size = 0;
        char bytes[sizeof text];
        for (const uint16_t *unit = text + variant / 2; *unit; unit++, size += 2) {
            bytes[size + big_endian] = (char)(*unit & 0xff);
            bytes[size + 1 - big_endian] = (char)(*unit >> 8);
        }
        struct config config;
        struct error err;
        assert_true(config_parse(&config, bytes, size, "a.json", NULL, &err));
        assert_string_equal(config.cases[0].name, "56\xc2\xb2");
        config_free(&config);
    }
}

#define WITH(keys) "{\"C\": 2, \"W\": 3, " keys "}"

static void mistakes_are_named(void **state) {
    (void)state;
    static const char *const mistakes[][2] = {
        {" // nothing", "test.json: is empty"},
        {"{\"C\": 2,\r\n /* \xc3\xa9 */ \"W\" 3}", "test.json: line 2, column 14: not valid JSON"},
        {"[\n{\"C\": 2, \"W\": 3}", "line 1, column 1: this bracket is never closed"},
        {"{\"C\": 2, \"W\": 3} x", "line 1, column 18"},
        {"{\"C\": [,], \"W\": 3}", "not valid JSON"},
        {"{\"C: 2,\n\"W\": 3}", "line 1, column 2: this string has no closing quote"},
        {WITH("\"epsilon\": NaN"), "not valid JSON at \"NaN}\""},
        {"{} /* ", "no closing */"},
        {WITH("\"name\": \"\xe9\""), "save the file as UTF-8"},
        {WITH("\"dtype\": \"fp32\\u0000x\""), "cannot hold \\u0000"},
        {WITH("\"x\": \"data\\x.npy\""), "backslash"},
        {"[]", "expected a case or a list of cases, got []"},
        {"[" WITH("\"N\": 1") ", 7]", "case 2: expected an object"},
        {WITH("\"name\": \"a\", \"fromat\": 1"),
         "test.json: case 1 (\"a\"): unknown key \"fromat\"; did you mean \"format\"?"},
        {WITH("\"layout\": 1"), "did you mean \"format\""},
        {WITH("\"\\u001b[2J\": 1"), "\"\\u001b[2J\""},
        {"{\"casses\": []}", "did you mean \"cases\""},
        {"{\"N\": 2, \"cases\": []}", "key \"N\" belongs in \"defaults\""},
        {"{\"defaults\": {}}", "key \"cases\" is missing"},
        {"{\"defaults\": {\"N\": 0}, \"cases\": []}", "defaults: key \"N\": expected a whole"},
        {"{\"providers\": [1], \"cases\": []}", "key \"providers\": expected a name"},
        {WITH("\"c\": 2"), "repeated key \"C\""},
        {WITH("\"data\": {\"std\": 1, \"STD\": 1}"), "repeated key \"data.std\""},
        {WITH("\"data\": {\"maen\": 1}"), "did you mean \"mean\""},
        {WITH("\"tolerance\": {\"cpu\": 1, \"CPU\": 2}"), "repeated key"},
        {WITH("\"dtype\": \"flaot32\""), "key \"dtype\": expected fp32, fp16, bf16, int8 or uint8, "
                                         "got \"flaot32\"; did you mean \"fp32\"?"},
        {WITH("\"N\": 1.5"), "got 1.5"},
        {WITH("\"N\": 1e999"), "out of range"},
        {WITH("\"N\": true"), "got true"},
        {WITH("\"N\": \"0x10\""), "expected a whole number"},
        {WITH("\"N\": []"), "empty list"},
        {WITH("\"epsilon\": -1e-9"), "0 or more"},
        {WITH("\"epsilon\": \"nan\""), "0 or more"},
        {WITH("\"alpha\": 1.5"), "from -1 to 1"},
        {WITH("\"input_scale\": 0"), "above 0"},
        {WITH("\"affine\": 2"), "false, true, scale, bias or sample"},
        {WITH("\"seed\": 9007199254740993"), "in quotes"},
        {WITH("\"activation\": \"clamp\", \"min\": 2, \"max\": 1"), "min must not exceed max"},
        {WITH("\"output_dtype\": \"fp32\""), "output_dtype must be"},
        {WITH("\"output_dtype\": \"int8\", \"in_place\": true"), "one width, got fp16 to int8"},
        {WITH("\"shape\": \"1x2x3\""), "not beside it"},
        {"{\"shape\": \"1x2x3x4x5x6\"}", "key \"shape\": expected NxCxW"},
        {"{\"shape\": [1, 0, 3]}", "key \"shape\": expected NxCxW"},
        {"{\"W\": 3}", "key \"C\" is missing"},
        {"{\"C\": 3}", "at least one of"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        assert_contains(REFUSAL(mistakes[i][0]), mistakes[i][1]);
}

#define TEN "1,2,3,4,5,6,7,8,9,10"
#define EVERY_EXTENT "N=" TEN, "C=" TEN, "D=" TEN, "H=" TEN, "W=" TEN

static void limits(void **state) {
    (void)state;
    assert_int_equal(LOAD("{}", EVERY_EXTENT)->case_count, 100000);
    assert_contains(REFUSAL("{}", EVERY_EXTENT, "seed=" TEN, "offset=" TEN), "100,000 cases");
    assert_contains(REFUSAL("[{\"N\": 1}, {\"seed\": 1}]", EVERY_EXTENT),
                    "case 2: expands to more");
    assert_true(case_elements(LOAD(NULL, "shape=1024x1024x1024x1024")->cases) == 1LL << 40);
    assert_contains(REFUSAL(NULL, "shape=1024x1024x1024x1025"), "2^40 elements");
    assert_contains(REFUSAL(NULL, "shape=1e12x1e12x1e12x1e12x1e12"), "2^40 elements");

    size_t limit = 16 << 20;
    char *text = calloc(limit + 2, 1);
    assert_non_null(text);
    memset(text, '[', 32);
    assert_contains(REFUSAL(text), "never closed");
    memset(text, '[', limit);
    assert_contains(REFUSAL(text), "column 33: more than 32 levels");
    text[limit] = ' ';
    assert_contains(REFUSAL(text), "16 MiB");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untidy_text_reads_like_clean),
        cmocka_unit_test(utf16_in_both_orders),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
