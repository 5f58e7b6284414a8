#include "result/file.h"
#include "support/sandbox.h"

#define RUN(complete, device, method, cases)                                                       \
    "{\"schema\":1,\"complete\":" #complete ",\"environment\":{\"device\":\"" device               \
    "\",\"method\":\"" method "\"},\"cases\":[" cases "]}"
#define CASE(id, copy_us, provider, us)                                                            \
    "{\"id\":\"" id "\",\"copy\":{\"median_us\":" #copy_us                                         \
    "},\"results\":[{\"provider\":\"" provider "\",\"status\":\"ok\",\"median_us\":" #us "}]}"
#define OURS CASE("z", 10, "tuned", 12) "," CASE("a", 20, "tuned", 30)

static void cases_join_on_id_and_rows_on_provider(void **state) {
    (void)state;
    sandbox_write("a.json", RUN(true, "G", "m", OURS));
    sandbox_write("b.json",
                  RUN(false, "G", "m", CASE("m", 1, "torch", 2) "," CASE("z", 11, "torch", 40)));
    assert_contains(expect_exit(0, "bench merge a.json b.json a.json --output a.json")->err,
                    "incomplete");
    struct result result;
    struct error err;
    assert_true(result_load(&result, "a.json", &err));
    assert_false(result.complete);
    assert_int_equal(cJSON_GetArraySize(cJSON_GetObjectItem(result.environment, "merged_from")), 3);
    assert_int_equal(result.case_count, 3);
    assert_string_equal(case_text(&result.cases[0], "id"), "z");
    assert_string_equal(case_text(&result.cases[2], "id"), "m");
    assert_int_equal(result.cases[0].row_count, 2);
    assert_int_equal(result.cases[1].row_count, 1);
    assert_near(case_find_row(&result.cases[0], "torch")->vs_copy, 4);
    result_free(&result);
}

static void a_matching_expected_file_survives(void **state) {
    (void)state;
    sandbox_write("a.json", RUN(true, "G", "m", OURS));
    sandbox_write("b.json",
                  RUN(true, "G", "m", "{\"id\":\"a\",\"expected_matches\":true,\"results\":[]}"));
    assert_contains(expect_exit(0, "bench merge a.json b.json --output c && bench report c")->out,
                    "matches the reference in 1 case.");
}

static void refusals_write_nothing(void **state) {
    (void)state;
    static const struct {
        const char *other;
        int code;
        const char *message;
    } refusals[] = {
        {RUN(true, "H", "m", OURS), 5, "the device differs: \"G\" and \"H\""},
        {RUN(true, "G", "n", OURS), 5, "the method differs"},
        {RUN(true, "G", "m", CASE("a", 20, "tuned", 31)), 2, "b.json: a: its row for tuned"},
        {"{\"schema\":1", 2, "b.json: not valid JSON"},
    };
    sandbox_write("a.json", RUN(true, "G", "m", OURS));
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        sandbox_write("b.json", refusals[i].other);
        assert_contains(
            expect_exit(refusals[i].code, "bench merge a.json b.json --output c.json")->err,
            refusals[i].message);
    }
    expect_exit(1, "test -e c.json");
    expect_exit(2, "bench merge a.json");
    expect_exit(3, "bench merge a.json --output no/such/folder.json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SANDBOXED(cases_join_on_id_and_rows_on_provider),
        SANDBOXED(a_matching_expected_file_survives),
        SANDBOXED(refusals_write_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
