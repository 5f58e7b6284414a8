/* Readings from a stand-in NVML, the warnings that they lead to, and when a median is steady. */
#include "device/nvml.h"
#include "result/conditions.h"
#include "result/stats.h"
#include "support/testing.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char library[PATH_MAX];

static void assert_json(const cJSON *json, const char *expected) {
    cJSON *parsed = cJSON_Parse(expected);
    if (!cJSON_Compare(json, parsed, true))
        fail_msg("%s is not %s", cJSON_PrintUnformatted(json), expected);
    cJSON_Delete(parsed);
}

static void fold_reading(cJSON *into, const char *mhz, const char *reasons, const char *processes) {
    const char *const settings[][2] = {
        {"STAND_IN_MHZ", mhz}, {"STAND_IN_REASONS", reasons}, {"STAND_IN_PROCESSES", processes}};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(0, settings[i][1] ? setenv(settings[i][0], settings[i][1], 1)
                                           : unsetenv(settings[i][0]));
    struct nvml *nvml = nvml_open(library, "0000:3B:00.0");
    assert_non_null(nvml);
    cJSON *reading = nvml_read(nvml);
    conditions_fold(into, reading);
    cJSON_Delete(reading);
    nvml_close(nvml);
}

static void a_missing_library_or_card_gives_no_reading(void **state) {
    (void)state;
    assert_null(nvml_open("./no-such-library.so", "0000:3B:00.0"));
    assert_null(nvml_open("libm.so.6", "0000:3B:00.0"));
    assert_null(nvml_open(library, "0000:5E:00.0"));
    assert_null(nvml_read(NULL));
}

static void a_card_to_ourselves_gives_no_warning(void **state) {
    (void)state;
    struct result result = {.environment = cJSON_CreateObject()};
    fold_reading(result.environment, NULL, NULL, NULL);
    assert_json(result.environment, "{}");
    fold_reading(result.environment, "1980", "0x1", "0");
    fold_reading(result.environment, "1980", "0x102", "1");
    assert_json(result.environment,
                "{\"lowest_clock_mhz\":1980,\"throttling\":[],\"other_gpu_processes\":0}");
    assert_null(conditions_warning(&result));
    result_free(&result);
}

static void the_worst_readings_are_kept_and_warned_about(void **state) {
    (void)state;
    struct result result = {.environment = cJSON_CreateObject()};
    setenv("STAND_IN_MEMORY_MHZ", "2619", 1);
    fold_reading(result.environment, "1980", "0x4", "2");
    unsetenv("STAND_IN_MEMORY_MHZ");
    fold_reading(result.environment, "1410", "0x64", "101");
    fold_reading(result.environment, "1980", "0", "1");
    assert_json(result.environment,
                "{\"lowest_clock_mhz\":1410,\"lowest_memory_clock_mhz\":2619,"
                "\"throttling\":[\"power cap\",\"temperature\"],\"other_gpu_processes\":100}");
    char *warning = conditions_warning(&result);
    assert_contains(warning, "100 other processes had the GPU open; the GPU was throttled (power "
                             "cap, temperature)");
    free(warning);
    result_free(&result);
}

static void a_mig_slice_has_the_cards_clocks_but_not_its_processes(void **state) {
    (void)state;
    cJSON *seen = cJSON_CreateObject();
    setenv("STAND_IN_MIG", "1", 1);
    fold_reading(seen, "1410", NULL, "7");
    assert_json(seen, "{\"lowest_clock_mhz\":1410}");
    setenv("STAND_IN_MIG", "0", 1);
    fold_reading(seen, "1410", NULL, "7");
    assert_json(seen, "{\"lowest_clock_mhz\":1410,\"other_gpu_processes\":6}");
    unsetenv("STAND_IN_MIG");
    cJSON_Delete(seen);
}

static void only_a_cold_run_is_held_to_the_peak(void **state) {
    (void)state;
    cJSON *json = cJSON_Parse(
        "{\"id\":\"a\",\"conditions\":{\"other_gpu_processes\":0},\"copy\":{\"gb_per_s\":3400},"
        "\"results\":[{\"provider\":\"p\",\"status\":\"ok\",\"gb_per_s\":3500},"
        "{\"provider\":\"q\",\"status\":\"wrong\",\"gb_per_s\":9000}]}");
    struct result result = {.environment =
                                cJSON_Parse("{\"cache\":\"cold\",\"peak_gb_per_s\":3352}")};
    struct case_result record;
    struct error err;
    assert_true(case_result_from_json(json, &record, &err));
    cJSON_Delete(json);
    json = case_result_to_json(&record);
    assert_json(cJSON_GetObjectItem(json, "conditions"), "{\"other_gpu_processes\":0}");
    cJSON_Delete(json);
    assert_true(result_add_case(&result, &record));
    char *warning = conditions_warning(&result);
    assert_contains(warning, "p reached 3500 GB/s on a, above the card's peak of 3352");
    free(warning);
    cJSON_SetValuestring(result.environment->child, "hot");
    assert_null(conditions_warning(&result));
    result_free(&result);
}

static void a_median_is_steady_despite_outliers_but_not_between_two_modes(void **state) {
    (void)state;
    double samples[15];
    for (int i = 0; i < 15; i++)
        samples[i] = i < 3 ? 500 : 100 + i / 100.0;
    assert_true(fabs(stats_median_spread(samples, 15) - 0.08 / 100.1) < 1e-9);
    for (int i = 0; i < 15; i++)
        samples[i] = i % 2 ? 110 : 100;
    assert_near(stats_median_spread(samples, 15), 0.1);
    assert_true(isinf(stats_median_spread(samples, 3)));
}

int main(int argc, char **argv) {
    (void)argc;
    snprintf(library, sizeof library, "%s/libnvml_stand_in.so", dirname(argv[0]));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_library_or_card_gives_no_reading),
        cmocka_unit_test(a_card_to_ourselves_gives_no_warning),
        cmocka_unit_test(the_worst_readings_are_kept_and_warned_about),
        cmocka_unit_test(a_mig_slice_has_the_cards_clocks_but_not_its_processes),
        cmocka_unit_test(only_a_cold_run_is_held_to_the_peak),
        cmocka_unit_test(a_median_is_steady_despite_outliers_but_not_between_two_modes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
